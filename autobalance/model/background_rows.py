"""Typical values of each column, which reasons are measured against.

Columns are summed up one by one, and every value that is kept stands for several rows, so no
training row can be read back. The levels of a large category are kept as digests.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from autobalance.columns.levels import MIN_ROWS
from autobalance.encoding.levels import MAX_ONE_HOT
from autobalance.encoding.rows import DIGEST_MARK, marked_digest

VALUES = 16
_MAX_ROWS = 1000
_EPOCH = np.datetime64(0, "ms")
_MILLISECOND = np.timedelta64(1, "ms")

# Evenly spaced quantiles by column: numbers, dates as milliseconds, levels as text, gaps as None.
Quantiles = dict[str, list[Any]]


@dataclass(frozen=True)
class Typical:
    """Quantiles of the `common` class (the negative or the commonest one), and of the others."""

    common: Quantiles
    rare: Quantiles

    @classmethod
    def learn(cls, frame: pd.DataFrame, common: np.ndarray, rare: np.ndarray) -> Self:
        """`frame` is conformed, and `common` and `rare` are positions in it."""
        rng = np.random.default_rng(0)
        samples = (frame.iloc[rng.permutation(rows)[:_MAX_ROWS]] for rows in (common, rare))
        return cls(*map(_quantiles, samples))

    def middle_row(self, kinds: Mapping[str, str]) -> dict[str, Any]:
        """The common rows' median of each column, or their commonest level if its text is kept."""
        middle = {name: [_middle(values)] * VALUES for name, values in self.common.items()}
        return dict(made_up_rows(middle, kinds, 1, np.random.default_rng(0)).iloc[0])


def made_up_rows(
    quantiles: Quantiles, kinds: Mapping[str, str], count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A conformed frame in which each column runs through its quantiles, in an order of its own."""
    columns: dict[str, Any] = {}
    for name, kind in kinds.items():
        values = [quantiles[name][at] for at in rng.permutation(_midpoints(count, VALUES))]
        if kind in ("category", "text"):
            levels = pd.Index(sorted(set(values) - {None}), dtype=object)
            columns[name] = pd.Categorical(values, levels)
        elif kind == "date":
            columns[name] = _EPOCH + np.array(values, dtype=float) * _MILLISECOND
        else:
            columns[name] = np.array(values, dtype=float)
    return pd.DataFrame(columns)


def _middle(values: list[Any]) -> Any:
    filled = [value for value in values if value is not None]
    if filled and isinstance(filled[0], str):
        return None if filled[0].startswith(DIGEST_MARK) else filled[0]
    return filled[len(filled) // 2] if filled else None


def _midpoints(count: int, size: int) -> np.ndarray:
    """The middle positions of `count` equal parts of `size` sorted values."""
    return ((np.arange(count) + 0.5) * size / count).astype(int)


def _quantiles(frame: pd.DataFrame) -> Quantiles:
    floats, others = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    found: Quantiles = dict(zip(floats.columns, _of_numbers(floats.to_numpy(float)), strict=True))
    for name, column in others.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            found[name] = _of_levels(column)
        else:
            since = (column.to_numpy("datetime64[ms]") - _EPOCH) / _MILLISECOND
            found[name] = _of_numbers(since[:, None])[0]
    return found


def _of_numbers(matrix: np.ndarray) -> list[list[float | None]]:
    """Each quantile is the mean of several rows, and two quantiles share all of those or none."""
    ordered = np.sort(np.where(np.isinf(matrix), np.nan, matrix), axis=0)
    width = min(MIN_ROWS, len(ordered))
    count = min(len(ordered) // width, VALUES)
    starts = _midpoints(count, len(ordered))[_midpoints(VALUES, count)] - width // 2
    windows = ordered[starts[:, None] + np.arange(width)]
    means = np.where(windows[:, 0] == windows[:, -1], windows[:, 0], (windows / width).sum(axis=1))
    kept = np.where((windows % 1 == 0).all(axis=1), means.round(), means)
    return np.where(np.isnan(kept), np.array(None), kept).T.tolist()


def _of_levels(column: pd.Series) -> list[str | None]:
    """Levels in proportion to their rows, commonest first. One of few rows counts as a gap."""
    codes, rows = np.unique(column.cat.codes.to_numpy(), return_counts=True)
    order = np.argsort(-rows, kind="stable")
    ordered = np.repeat(np.where(rows >= MIN_ROWS, codes, -1)[order], rows[order])
    levels = column.cat.categories
    write = marked_digest if len(levels) > MAX_ONE_HOT else str
    return [
        None if at < 0 else write(levels[at]) for at in ordered[_midpoints(VALUES, len(ordered))]
    ]
