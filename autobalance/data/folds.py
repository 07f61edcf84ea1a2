"""Folds, split and encoded once, and the labels that their predictions are judged against."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.portions import Portions
from autobalance.data.splits import digest_of, make_splits
from autobalance.model.encoder import Encoder

_TIME_BLOCKS = 50


@dataclass(frozen=True)
class Truth:
    """The validated rows: class, the table rows that each stands for, and resampling unit.

    Rows of one unit (a group or a stretch of time) are always kept or left out together.
    """

    y: np.ndarray
    weight: np.ndarray
    unit: np.ndarray
    n_classes: int

    @cached_property
    def scored_classes(self) -> np.ndarray:
        """The classes that have a row in a score array: just the positive one of two."""
        return np.arange(self.n_classes)[int(self.n_classes == 2) :]

    @cached_property
    def targets(self) -> np.ndarray:
        return self.y == self.scored_classes[:, None]

    def take(self, rows: np.ndarray, weight: np.ndarray | None = None) -> Self:
        weight = self.weight if weight is None else weight
        return type(self)(self.y[rows], weight[rows], self.unit[rows], self.n_classes)


@dataclass(frozen=True)
class Fold:
    """`slots` are the validation rows' positions in the `Truth`."""

    X: np.ndarray
    y: np.ndarray
    X_valid: np.ndarray
    y_valid: np.ndarray
    slots: np.ndarray
    neighbours: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Folds:
    """All that a worker needs, sent to it once."""

    folds: list[Fold]
    truth: Truth
    scheme: str
    fingerprint: str


def make_folds(data: Dataset, portions: Portions, cv: Any, seed: int) -> Folds:
    rows = portions.rows(0)
    splits, scheme = make_splits(data, rows, cv, seed)
    sample = data.take(rows)
    validated = np.unique(np.concatenate([valid for _, valid in splits]))
    folds = []
    for train, valid in splits:
        encoder = Encoder(data.schema)
        X = encoder.learn(sample.frame.iloc[train], sample.y[train])
        X_valid = encoder.encode(sample.frame.iloc[valid])
        slots = np.searchsorted(validated, valid)
        folds.append(Fold(X, sample.y[train], X_valid, sample.y[valid], slots))
    truth = truth_of(sample.take(validated), portions.class_weights)
    return Folds(folds, truth, scheme, digest_of([(rows[a], rows[b]) for a, b in splits]))


def truth_of(data: Dataset, class_weights: np.ndarray) -> Truth:
    unit = np.arange(len(data.y))
    if data.groups is not None:
        unit = data.groups
    elif data.times is not None:
        unit = np.searchsorted(np.sort(data.times), data.times) * _TIME_BLOCKS // len(unit)
    if unit.min() == unit.max():  # a single group or moment leaves nothing else to draw
        unit = np.arange(len(data.y))
    unit = np.unique(unit, return_inverse=True)[1]
    return Truth(data.y, class_weights[data.y].astype(np.float32), unit, len(data.classes))
