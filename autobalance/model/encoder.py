"""From a raw table to the finite, scaled matrix that samplers and classifiers work on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from autobalance.model.columns import Schema

MAX_ONE_HOT = 24
_RATE_PRIOR_ROWS = 30
_RATE_FOLDS = 5
_MAX_DEVIATIONS = 1e4


def _numbers(frame: pd.DataFrame, kinds: dict[str, str]) -> list[np.ndarray]:
    """The columns that are not categories, a date as its time, month, weekday and hour."""
    columns = []
    for name, kind in kinds.items():
        column = frame[name]
        if kind == "date":
            # Milliseconds reach the year 9999, which often stands for "no end".
            since = column.to_numpy(dtype="datetime64[ms]") - np.datetime64(0, "ms")
            columns.append(since / np.timedelta64(1, "D"))
            parts = column.dt.month, column.dt.day_of_week, column.dt.hour
            columns += [part.to_numpy(dtype=float, na_value=np.nan) for part in parts]
        elif kind not in ("category", "text"):
            columns.append(column.to_numpy())
    return columns


@dataclass(frozen=True)
class Scale:
    """One numeric column: two values become 0 and 1, more are centred and scaled."""

    fill: float
    low: float
    high: float
    centre: float
    spread: float
    has_gaps: bool

    @classmethod
    def learn(cls, values: np.ndarray) -> Self:
        finite = np.sort(values[np.isfinite(values)])
        has_gaps = 0 < len(finite) < len(values)
        if not len(finite):
            return cls(0.0, 0.0, 0.0, 0.0, 0.0, has_gaps)
        low, fill, high = finite[[0, len(finite) // 2, -1]].tolist()
        if ((finite == low) | (finite == high)).all():
            return cls(fill, low, high, low, high - low, has_gaps)
        largest = max(-low, high)  # squares of values near the float limit would overflow
        return cls(fill, low, high, fill, float((finite / largest).std()) * largest, has_gaps)

    def apply(self, values: np.ndarray) -> list[np.ndarray]:
        columns = [~np.isfinite(values)] if self.has_gaps else []
        if self.spread > 0:
            filled = np.nan_to_num(values, nan=self.fill, neginf=self.low, posinf=self.high)
            scaled = (filled - self.centre) / self.spread
            columns.append(scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS))
        return columns


def _codes(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Positions in `levels`, where "" stands for a missing value; -1 for an unseen level."""
    known = pd.Index(levels, dtype=object).get_indexer([*column.cat.categories, ""])
    return known[column.cat.codes.to_numpy()]


def _seen_levels(column: pd.Series) -> list[str]:
    names = [*column.cat.categories, ""]
    return sorted(names[code] for code in np.unique(column.cat.codes))


def _class_rates(codes: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """Each level's log rate of each class over the base rate, shrunk to 0; last, an unseen one."""
    base = (targets.sum(axis=1, keepdims=True) + 0.5) / (targets.shape[1] + 1)
    hits = np.array([np.bincount(codes, target, size + 1) for target in targets])
    rows = np.bincount(codes, minlength=size + 1)
    return np.log((hits + _RATE_PRIOR_ROWS * base) / (rows + _RATE_PRIOR_ROWS) / base)


class Encoder(TransformerMixin, BaseEstimator):
    """Impute, scale and encode a table, learning from the rows given to `fit` alone.

    Categories of up to `MAX_ONE_HOT` levels become 0/1 columns. Larger ones become their class
    rates, which `fit_transform` computes out of fold so that no row sees its own label.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> np.ndarray:
        return self.learn(self.schema.conform(X), np.asarray(y))

    def transform(self, X: Any) -> np.ndarray:
        return self.encode(self.schema.conform(X))

    def learn(self, frame: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        """`fit_transform` for a frame that the schema has already conformed."""
        kinds = self.schema.kinds
        self.scales_ = [Scale.learn(values) for values in _numbers(frame, kinds)]
        self.levels_ = {
            n: _seen_levels(frame[n]) for n in kinds if kinds[n] in ("category", "text")
        }
        classes, counts = np.unique(y, return_counts=True)
        targets = y == np.delete(classes, counts.argmax())[:, None]
        fold = np.random.default_rng(0).permutation(len(y)) % _RATE_FOLDS
        self.rates_, held_out = {}, {}
        for name, levels in self.levels_.items():
            if len(levels) > MAX_ONE_HOT:
                codes = _codes(frame[name], levels)
                self.rates_[name] = _class_rates(codes, targets, len(levels))
                held_out[name] = np.empty(targets.shape)
                for held in (fold == part for part in range(_RATE_FOLDS)):
                    rates = _class_rates(codes[~held], targets[:, ~held], len(levels))
                    held_out[name][:, held] = rates[:, codes[held]]
        return self._matrix(frame, held_out)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """`transform` for a frame that the schema has already conformed."""
        rates = {
            name: table[:, _codes(frame[name], self.levels_[name])]
            for name, table in self.rates_.items()
        }
        return self._matrix(frame, rates)

    def _matrix(self, frame: pd.DataFrame, rates: dict[str, np.ndarray]) -> np.ndarray:
        columns = []
        for scale, values in zip(self.scales_, _numbers(frame, self.schema.kinds), strict=True):
            columns += scale.apply(values)
        for name, levels in self.levels_.items():
            if name in rates:
                columns += list(rates[name])
            else:
                codes = _codes(frame[name], levels)
                first = 0 if len(levels) > 2 else 1
                columns += [codes == code for code in range(first, len(levels))]
        matrix = np.zeros((len(frame), max(len(columns), 1)), dtype=np.float32)
        for position, column in enumerate(columns):
            matrix[:, position] = column
        return matrix
