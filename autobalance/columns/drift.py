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


@dataclass(frozen=True)
class Profile:
    """What is ordinary for a column.

    `gaps` and `novel` are the shares of rows to expect empty, and with a level that is not stored.
    Numbers outside `limits` are far off. `sizes` are the 1st, 50th and 99th percentiles of the
    magnitudes that are not zero.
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
        finite = values[np.isfinite(values)] if reading.kind != "date" else values[:0]
        if not len(finite):
            return cls(rows, share)
        low, high = float(finite.min()), float(finite.max())
        span = high - low or abs(high)
        limits = np.nan_to_num([low - span, high + span]).tolist()  # JSON has no infinity
        sizes = np.sort(_magnitudes(finite[:: 1 + len(finite) // (5 * _SAMPLE)]))
        ranks = (np.array([0.01, 0.5, 0.99]) * len(sizes)).astype(int)
        percentiles = tuple(sizes[ranks].tolist()) if len(sizes) else ()
        return cls(rows, share, 0.0, tuple(limits), percentiles)

    def exceeds(self, hits: np.ndarray, expected: float, margin: float) -> bool:
        """Whether more rows are `hits` than chance and the `margin` explain."""
        noise = (expected * (1 - expected) * (1 / len(hits) + 1 / self.rows)) ** 0.5
        return bool(hits.mean() > expected + margin + 4 * noise)


class Watch:
    """Compares new rows with the profiles; a long table by a sample of its rows."""

    def __init__(self, readings: Mapping[str, Reading], profiles: Mapping[str, Profile]) -> None:
        self.readings, self.profiles = readings, profiles
        self.categories = [name for name in profiles if readings[name].kind == "category"]
        self.bounded = [name for name, profile in profiles.items() if profile.limits]
        limits = np.array([profiles[name].limits for name in self.bounded]).reshape(-1, 2)
        self.low, self.high = limits[:, :1], limits[:, 1:]

    def changes(self, columns: Mapping[str, Values]) -> dict[str, str]:
        """For each column that has changed, the rest of a sentence that starts with its name.

        A single row may come without its numbers, and without some of its other columns.
        """
        rows = _length(next(iter(columns.values())))
        if not rows:
            return {}
        if rows > _SAMPLE:
            chosen = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
            columns = {name: _take(values, chosen) for name, values in columns.items()}
        categories = [name for name in self.categories if name in columns]
        found = {name: self._new_levels(name, columns[name]) for name in categories}
        if self.bounded and self.bounded[0] in columns:
            found |= self._far_values(np.array([columns[name] for name in self.bounded]))
        if rows >= _MIN_ROWS:
            for name, profile in self.profiles.items():
                values = columns[name]
                found[name] = (
                    found.get(name) or _emptied(profile, values) or _rescaled(profile, values)
                )
        return {name: change for name, change in found.items() if change}

    def _new_levels(self, name: str, values: Values) -> str:
        assert isinstance(values, Coded)
        reading, profile = self.readings[name], self.profiles[name]
        if "None" in reading.speller.known and not profile.gaps and (gaps := _gaps(values)).any():
            return (
                f"is empty in {percent(gaps.mean())} of the rows, and training had 'None' instead "
                "(pandas.read_csv keeps that word with keep_default_na=False)"
            )
        if all(map(reading.speller.known.__contains__, values.levels)):
            return ""
        hits = np.append(_unknown(reading, values), False)[values.codes]
        enough = hits.sum() >= _MIN_ROWS or not profile.novel
        if not (enough and profile.exceeds(hits, profile.novel, _MIN_SHARE)):
            return ""
        example = values.levels[values.codes[hits.argmax()]][:80]
        return f"has unseen levels in {hits.mean():.0%} of the rows, such as {example!r}"

    def _far_values(self, numbers: np.ndarray) -> dict[str, str]:
        far = (numbers < self.low) | (numbers > self.high)
        if not far.any():
            return {}
        far &= np.isfinite(numbers)
        return {
            name: f"is far outside the training range in {hits.mean():.0%} of the rows, "
            f"such as {values[hits.argmax()]:.6g}"
            for name, hits, values in zip(self.bounded, far, numbers, strict=True)
            if hits.mean() > _MIN_SHARE
        }


def _emptied(profile: Profile, values: Values) -> str:
    gaps = _gaps(values)
    margin = min(0.25, (1 - profile.gaps) / 2)
    if np.count_nonzero(gaps) < _MIN_ROWS or not profile.exceeds(gaps, profile.gaps, margin):
        return ""
    return f"is empty in {gaps.mean():.0%} of the rows, against {profile.gaps:.0%} in training"


def _rescaled(profile: Profile, values: Values) -> str:
    """Another unit moves the typical size, and takes many values past the usual sizes."""
    if isinstance(values, Coded) or not profile.sizes or len(values) < _MIN_ROWS_FOR_SCALE:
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
    known = reading.speller.known
    return np.array([level not in known for level in values.levels], dtype=bool)


def _magnitudes(values: np.ndarray) -> np.ndarray:
    return np.abs(values[np.isfinite(values) & (values != 0)])


def _gaps(values: Values) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Coded) else np.isnan(values)


def _length(values: Values) -> int:
    return len(values.codes if isinstance(values, Coded) else values)


def _take(values: Values, rows: np.ndarray) -> Values:
    return Coded(values.levels, values.codes[rows]) if isinstance(values, Coded) else values[rows]
