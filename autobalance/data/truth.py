"""The validated rows' labels, which predictions are judged against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from autobalance.data.dataset import Dataset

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


def truth_of(table: Dataset, rows: np.ndarray, class_weights: np.ndarray) -> Truth:
    """`rows` are positions in the table. A row that repeated folds validate twice comes twice.

    `class_weights` says how many rows of the table a row of each class stands for.
    """
    data, unit = table.take(rows), rows
    if data.groups is not None:
        unit = data.groups
    elif data.times is not None:
        unit = np.searchsorted(np.sort(data.times), data.times) * _TIME_BLOCKS // len(unit)
    if unit.min() == unit.max():  # a single group or moment leaves nothing else to draw
        unit = rows
    unit = np.unique(unit, return_inverse=True)[1]
    weight = class_weights[data.y] / np.bincount(rows)[rows]
    return Truth(data.y, weight.astype(np.float32), unit, len(data.classes))
