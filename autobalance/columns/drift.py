"""Notice new rows that don't look like the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from autobalance.columns.cells import percent
from autobalance.columns.levels import Coded
from autobalance.columns.reading import Reading, Values

_SAMPLE = 2000
_MIN_ROWS = 3  # fewer gaps than this, or fewer new levels where new ones are usual, are chance
_MIN_ROWS_FOR_SCALE = 10
_MIN_SHARE = 0.02
_MIN_RATIO = 1.5
_MIN_DAYS = 31  # new rows come later than the training rows, and the next weeks are never far
_EPOCH = np.datetime64(0, "us")


@dataclass(frozen=True)
class Profile:
    """What is ordinary for a column.

    `gaps` and `novel` are the shares of rows to expect empty, and with a level that is not stored.
    Numbers outside `limits` are far off. `sizes` are the 1st, 50th and 99th percentiles of the
    magnitudes that are not zero. Both are rounded, so that they give away no row's value. Dates
    count in days since 1970.
    """

    rows: int
    gaps: float
    novel: float = 0.0
    limits: tuple[float, ...] = ()
    sizes: tuple[float, ...] = ()

    @classmethod
    def learn(cls, reading: Reading, values: Values) -> Self:
        rows = _length(values)
        share = int(np.count_nonzero(_gaps(values))) / rows
        if isinstance(values, Coded):
            counts = np.bincount(values.codes + 1, minlength=len(values.levels) + 1)[1:]
            # Left out of training, a row whose level occurs twice would find it not stored.
            novel = _unknown(reading, values) | (counts <= 2)
            return cls(rows, share, float(counts[novel].sum() / rows))
        numbers = _numbers(values)
        finite = numbers[np.isfinite(numbers)]
        if not len(finite):
            return cls(rows, share)
        sizes = _magnitudes(finite[:: 1 + len(finite) // (5 * _SAMPLE)])
        ranks = (0.01, 0.5, 0.99) if len(sizes) and reading.kind != "date" else ()
        percentiles = np.sort(sizes)[[int(rank * len(sizes)) for rank in ranks]]
        low, high = float(finite.min()), float(finite.max())
        width = max(high - low, _MIN_DAYS) if reading.kind == "date" else high - low or abs(high)
        limits = _limits(low, high, width or 1.0)
        return cls(rows, share, 0.0, limits, tuple(float(f"{size:.2g}") for size in percentiles))

    def exceeds(self, hits: np.ndarray, expected: float, margin: float) -> bool:
        """Whether more rows are `hits` than chance and the `margin` explain."""
        noise = (expected * (1 - expected) * (1 / len(hits) + 1 / self.rows)) ** 0.5
        return bool(hits.mean() > expected + margin + 4 * noise)


def find_changes(
    columns: Mapping[str, Values], readings: Mapping[str, Reading], profiles: Mapping[str, Profile]
) -> dict[str, str]:
    """For each column that has changed, the rest of a sentence that starts with its name."""
    rows = _length(next(iter(columns.values())))
    if rows > _SAMPLE:
        chosen = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
        columns = {name: _take(values, chosen) for name, values in columns.items()}
    found = {}
    for name, values in columns.items() if rows else ():
        profile = profiles[name]
        if isinstance(values, Coded):
            change = _new_levels(readings[name], profile, values) or _emptied(profile, values)
        else:
            change = (
                _far(profile, values) or _emptied(profile, values) or _rescaled(profile, values)
            )
        if change:
            found[name] = change
    return found


def _new_levels(reading: Reading, profile: Profile, values: Coded) -> str:
    if reading.kind != "category":
        return ""
    if "None" in reading.speller and not profile.gaps and (gaps := _gaps(values)).any():
        return (
            f"is empty in {percent(gaps.mean())} of the rows, and training had 'None' instead "
            "(pandas.read_csv keeps that word with keep_default_na=False)"
        )
    if all(level in reading.speller for level in values.levels):
        return ""
    hits = np.append(_unknown(reading, values), False)[values.codes]
    enough = hits.sum() >= _MIN_ROWS or not profile.novel
    if not (enough and profile.exceeds(hits, profile.novel, _MIN_SHARE)):
        return ""
    example = values.levels[values.codes[hits.argmax()]][:80]
    return f"has unseen levels in {hits.mean():.0%} of the rows, such as {example!r}"


def _far(profile: Profile, values: np.ndarray) -> str:
    numbers = _numbers(values)
    low, high = profile.limits or (-np.inf, np.inf)
    if len(numbers) == 1 and low <= numbers[0] <= high:  # spares one row the arrays below
        return ""
    far = ((numbers < low) | (numbers > high)) & np.isfinite(numbers)
    if np.count_nonzero(far) <= _MIN_SHARE * len(far):
        return ""
    first = values[far.argmax()]
    example = first.astype("datetime64[D]") if values.dtype.kind == "M" else f"{first:.6g}"
    return f"is far outside the training range in {far.mean():.0%} of the rows, such as {example}"


def _emptied(profile: Profile, values: Values) -> str:
    if _length(values) < _MIN_ROWS:
        return ""
    gaps = _gaps(values)
    margin = min(0.25, (1 - profile.gaps) / 2)
    if np.count_nonzero(gaps) < _MIN_ROWS or not profile.exceeds(gaps, profile.gaps, margin):
        return ""
    return f"is empty in {gaps.mean():.0%} of the rows, against {profile.gaps:.0%} in training"


def _rescaled(profile: Profile, values: np.ndarray) -> str:
    """Another unit moves the typical size, and takes many values past the usual sizes."""
    if not profile.sizes or len(values) < _MIN_ROWS_FOR_SCALE:
        return ""
    sizes = _magnitudes(values)
    small, typical, large = profile.sizes
    unusual = np.count_nonzero((sizes < small) | (sizes > large))
    if unusual < max(_MIN_ROWS_FOR_SCALE / 2, len(sizes) / 4):
        return ""
    ratio = float(np.median(sizes)) / typical
    if 1 / _MIN_RATIO < ratio < _MIN_RATIO:
        return ""
    return (
        f"has values about {ratio:.3g} times as large as in training, and of an unusual size in "
        f"{unusual / len(values):.0%} of the rows"
    )


def _unknown(reading: Reading, values: Coded) -> np.ndarray:
    return np.array([level not in reading.speller for level in values.levels], dtype=bool)


def _limits(low: float, high: float, width: float) -> tuple[float, ...]:
    """The range widened by `width` on each side, and rounded outwards."""
    step = 10 ** np.floor(np.log10(width) - 0.5)
    if not (step and np.isfinite(4 * width + abs(high))):  # at the ends of what a float holds
        return ()
    return float((low - width) // step * step), float(((high + width) // step + 1) * step)


def _numbers(values: np.ndarray) -> np.ndarray:
    return (values - _EPOCH) / np.timedelta64(1, "D") if values.dtype.kind == "M" else values


def _magnitudes(values: np.ndarray) -> np.ndarray:
    return np.abs(values[np.isfinite(values) & (values != 0)])


def _gaps(values: Values) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Coded) else np.isnan(values)


def _length(values: Values) -> int:
    return len(values.codes if isinstance(values, Coded) else values)


def _take(values: Values, rows: np.ndarray) -> Values:
    return Coded(values.levels, values.codes[rows]) if isinstance(values, Coded) else values[rows]
