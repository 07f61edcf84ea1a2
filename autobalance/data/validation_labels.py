"""The validated rows' labels, which predictions are judged against."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.weights import rarest_class

_TIME_BLOCKS = 50


@dataclass(frozen=True)
class ValidationLabels:
    """The validated rows. Repeated folds give a row of the table one entry for each repeat.

    Attributes
    ----------
    y : ndarray
        Each entry's class. Of two classes, 1 is the positive one.
    weight : ndarray
        How much an entry matters. A typical rare row has 1, whatever the scale of the user's
        weights.
    unit : ndarray
        A number for each row, group or stretch of time. A bootstrap sample keeps or leaves out
        all the entries of a unit together.
    n_classes : int
    rows : ndarray
        Each entry's position in the table.
    count : ndarray
        How many observed rows an entry amounts to: less than one with repeated folds, and maybe
        several in a bootstrap sample.
    labels : tuple
        The user's label for each value of `y`.
    columns : mapping
        The values of the cost columns, by name.
    """

    y: np.ndarray
    weight: np.ndarray
    unit: np.ndarray
    n_classes: int
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    count: np.ndarray = field(default_factory=lambda: np.empty(0))
    labels: tuple[Any, ...] = ()
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.rows):
            object.__setattr__(self, "rows", np.arange(len(self.y)))
        if not self.labels:
            object.__setattr__(self, "labels", tuple(range(self.n_classes)))
        if not len(self.count):
            share = (self.weight > 0) / np.bincount(self.rows)[self.rows]
            object.__setattr__(self, "count", share.astype(np.float32))

    @cached_property
    def scored_classes(self) -> np.ndarray:
        """The classes that have a row in a score array: just the positive one of two."""
        first = 1 if self.n_classes == 2 else 0
        return np.arange(first, self.n_classes)

    @cached_property
    def targets(self) -> np.ndarray:
        """Shape (scored classes, entries): whether each entry is of that class."""
        return self.y == self.scored_classes[:, None]

    @cached_property
    def class_rows(self) -> np.ndarray:
        """The number of distinct rows in each class, without those of no weight."""
        counted = np.flatnonzero(self.weight)
        first = np.unique(self.rows[counted], return_index=True)[1]
        return np.bincount(self.y[counted[first]], minlength=self.n_classes)

    @property
    def rare_rows(self) -> int:
        """The number of distinct validated rows in the rarest class that has any."""
        return int(self.class_rows[self.class_rows > 0].min())

    def take(self, rows: np.ndarray, weight: np.ndarray | None = None) -> Self:
        """Select entries. `weight` is that of a bootstrap sample, which may repeat an entry."""
        own = self.weight[rows]
        count = self.count[rows]
        if weight is not None:
            count = count * weight[rows] / np.where(own > 0, own, 1)
        return replace(
            self,
            y=self.y[rows],
            weight=own if weight is None else weight[rows],
            unit=self.unit[rows],
            rows=self.rows[rows],
            count=count,
            columns={name: values[rows] for name, values in self.columns.items()},
        )


def validation_labels(
    table: Dataset, rows: np.ndarray, class_weights: np.ndarray
) -> ValidationLabels:
    """Gather the labels, weights and costs of the validated `rows` of the table.

    A row that repeated folds validate twice comes twice. `class_weights` says how many rows of the
    table a row of each class stands for.
    """
    y = table.y[rows]
    unit = rows
    if table.groups is not None:
        unit = table.groups[rows]
    elif table.times is not None:
        times = table.times[rows]
        earlier_rows = np.searchsorted(np.sort(times), times)
        unit = earlier_rows * _TIME_BLOCKS // len(rows)
    if unit.min() == unit.max():  # a single group or moment leaves nothing else to draw
        unit = rows
    times_validated = np.bincount(rows)[rows]
    weight = class_weights[y] / times_validated
    if table.weights is not None:
        weight = weight * in_rare_rows(table.weights, table.y)[rows]
    return ValidationLabels(
        y=y,
        weight=weight.astype(np.float32),
        unit=np.unique(unit, return_inverse=True)[1],
        n_classes=len(table.classes),
        rows=rows,
        labels=tuple(table.labels),
        columns={name: table.frame[name].to_numpy(float)[rows] for name in table.cost_columns},
    )


def in_rare_rows(weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scale the weights so that those of the rarest class sum to its effective number of rows.

    That number is Kish's. Priors and margins of "one row" then mean the same at any scale.
    """
    weights = weights / weights.max()
    rare = weights[y == rarest_class(y, weights)]
    return weights * rare.sum() / (rare @ rare)
