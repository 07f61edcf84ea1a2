"""The encoder of a number, a flag or one aspect of a date."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autobalance.encoding.layout import Origin
from autobalance.encoding.rows import Learned, Rows

DATE_ASPECTS = ("time", "month", "weekday", "hour")
_MAX_DEVIATIONS = 1e4
_WILD_DEVIATIONS = 1e4
_THURSDAY = 3


@dataclass(frozen=True)
class Scale:
    """One numeric column: two values become 0 and 1, more are centred and scaled.

    A gap gets the value `fill`, and scaled values are kept within `limit` of zero.
    """

    fill: float
    low: float
    high: float
    centre: float
    spread: float
    has_gaps: bool
    limit: float = _MAX_DEVIATIONS

    @classmethod
    def learn(cls, values: np.ndarray) -> Self:
        finite = np.sort(values[np.isfinite(values)])
        has_gaps = 0 < len(finite) < len(values)
        if not len(finite):
            return cls(0.0, 0.0, 0.0, 0.0, 0.0, has_gaps)
        low, median, high = finite[[0, len(finite) // 2, -1]].tolist()
        if ((finite == low) | (finite == high)).all():
            # Without a column that marks gaps, only a value in between tells them from the two.
            share = float((finite == high).mean())
            fill = median if has_gaps else low * (1 - share) + high * share
            return cls(fill, low, high, low, high - low, has_gaps)
        # A wild cell would set the spread, and leave every other value at zero.
        offsets = finite / 2 - median / 2
        sizes = np.abs(offsets[offsets != 0])
        usual = np.partition(sizes, (len(sizes) - 1) // 2)[(len(sizes) - 1) // 2]
        tame = offsets[np.abs(offsets) / _WILD_DEVIATIONS <= usual] / usual
        limit = _MAX_DEVIATIONS if len(tame) == len(finite) else 2 * np.abs(tame).max() / tame.std()
        spread = float(2 * usual * tame.std())
        # The extremes are single rows' values, so they are rounded outwards to whole spreads.
        low, high = low - (low - median) % spread, high + (median - high) % spread
        return cls(median, low, high, median, spread, has_gaps, float(limit))

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        gaps = ~np.isfinite(values)
        columns = [gaps] if self.has_gaps else []
        if self.spread > 0:
            if gaps.any():
                values = np.nan_to_num(values, nan=self.fill, neginf=self.low, posinf=self.high)
            reach = self.limit * self.spread
            offsets = np.minimum(np.maximum(values - self.centre, -reach), reach)
            columns.append(offsets / self.spread)
        return columns


@dataclass(frozen=True)
class Number:
    """The encoder of one number. `aspect` is one of `DATE_ASPECTS` for a date, or else empty."""

    column: str
    aspect: str
    scale: Scale

    @property
    def names(self) -> list[str]:
        name = f"{self.column}_{self.aspect}" if self.aspect else self.column
        return [f"{name}_missing"] * self.scale.has_gaps + [name] * (self.scale.spread > 0)

    @property
    def origins(self) -> list[Origin]:
        kind = "value" if self.aspect in ("", "time") else "date"
        kinds = ["gap"] * self.scale.has_gaps + [kind] * (self.scale.spread > 0)
        return [Origin(each, (self.column,)) for each in kinds]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return self.scale.apply(_numbers(rows, self.column, self.aspect))


def learn_number(rows: Rows, column: str, aspect: str = "") -> Learned:
    values = _numbers(rows, column, aspect)
    scale = Scale.learn(values)
    outputs = [output.astype(np.float32) for output in scale.apply(values)]
    return Learned(Number(column, aspect, scale), outputs)


def _numbers(rows: Rows, column: str, aspect: str) -> np.ndarray:
    if not aspect:
        return rows.values(column).astype(float, copy=False)
    # Milliseconds reach the year 9999, which often stands for "no end".
    moments = rows.values(column).astype("datetime64[ms]")
    days = (moments - np.datetime64(0, "ms")) / np.timedelta64(1, "D")
    if aspect == "month":
        return np.where(np.isnan(days), np.nan, moments.astype("datetime64[M]").view("i8") % 12 + 1)
    if aspect == "weekday":
        return (np.floor(days) + _THURSDAY) % 7  # the first day of 1970 was one
    if aspect == "hour":
        return np.where(np.isnan(days), np.nan, moments.astype("datetime64[h]").view("i8") % 24)
    return days
