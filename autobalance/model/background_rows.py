"""Typical values of each column, which reasons are measured against.

Columns are summed up one by one, and a value that occurs only once is not kept, so no training
row can be read back.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

VALUES = 16
_MAX_ROWS = 1000
_EPOCH, _MILLISECOND = np.datetime64(0, "ms"), np.timedelta64(1, "ms")

# Evenly spaced quantiles by column: numbers, dates as milliseconds, levels as text, gaps as None.
Quantiles = dict[str, list[Any]]


@dataclass(frozen=True)
class Typical:
    """`common` is for the negative class, or the commonest of several, and `rare` for the rest."""

    common: Quantiles
    rare: Quantiles

    @classmethod
    def learn(cls, frame: pd.DataFrame, common: np.ndarray, rare: np.ndarray) -> Self:
        """`frame` is conformed, and `common` and `rare` are positions in it."""
        rng = np.random.default_rng(0)
        samples = (frame.iloc[rng.permutation(rows)[:_MAX_ROWS]] for rows in (common, rare))
        return cls(*map(_quantiles, samples))

    def to_plain(self) -> dict[str, Quantiles]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Quantiles]) -> Self:
        return cls(plain["common"], plain["rare"])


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
    """A value that occurs once gives way to the point half way to its neighbour."""
    ordered = np.sort(np.where(np.isinf(matrix), np.nan, matrix), axis=0)
    at = _midpoints(VALUES, len(ordered)).clip(1)
    value, below = ordered[at], ordered[at - 1]
    recurs = (value == ordered[(at + 1) % len(ordered)]) | (value == below)
    kept = np.where(recurs, value, value / 2 + below / 2)
    return np.where(np.isnan(kept), np.array(None), kept).T.tolist()


def _of_levels(column: pd.Series) -> list[str | None]:
    """Levels in proportion to their rows, commonest first. One that occurs once counts as a gap."""
    codes, rows = np.unique(column.cat.codes.to_numpy(), return_counts=True)
    order = np.argsort(-rows, kind="stable")
    ordered = np.repeat(np.where(rows > 1, codes, -1)[order], rows[order])
    picked = ordered[_midpoints(VALUES, len(ordered))]
    return [None if code < 0 else str(column.cat.categories[code]) for code in picked]
