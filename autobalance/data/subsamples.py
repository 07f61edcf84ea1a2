"""Cut a large table into subsamples that keep the rare rows and share out the common ones."""

import math
from dataclasses import dataclass

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.spaces.suggest import balancing_percent

_MAX_ROWS = 100_000
_MAX_CELLS = 10_000_000
_CELLS_PER_CLASS = 10
_MAX_EXCESS = 1.25  # a table that is only this much too large stays whole
_MIN_ROWS_WHEN_WIDE = 2_000


@dataclass(frozen=True)
class Subsamples:
    """Samples of a table, each small enough to search on. Most tables are one subsample.

    The search sees subsample 0, and the final fit as many as it has time for. Every subsample has
    the same class sizes, so a calibration learned on one holds for the others.

    Attributes
    ----------
    shuffled : list of ndarray
        The rows of each class, in random order. Subsamples take them in turn, and start again at
        the end, so each holds all the rows of a small class.
    rows_per_class : ndarray
        How many rows of each class a subsample has.
    """

    shuffled: list[np.ndarray]
    rows_per_class: np.ndarray

    def __len__(self) -> int:
        return math.ceil(self.class_weights.max())

    @property
    def class_weights(self) -> np.ndarray:
        """How many rows of the table each row of a subsample stands for."""
        return np.array([len(rows) for rows in self.shuffled]) / self.rows_per_class

    @property
    def balance(self) -> int:
        """The N that evens the classes of a subsample."""
        return balancing_percent(self.rows_per_class.tolist())

    def rows(self, index: int, span: int = 1) -> np.ndarray:
        """Give the distinct rows of `span` subsamples, from subsample `index` on."""
        taken = []
        for class_rows, quota in zip(self.shuffled, self.rows_per_class, strict=True):
            count = min(span * quota, len(class_rows))
            taken.append(class_rows.take(index * quota + np.arange(count), mode="wrap"))
        return np.sort(np.concatenate(taken))


def plan_subsamples(data: Dataset, seed: int) -> Subsamples:
    """Choose the size of a subsample, and how many rows of each class it has."""
    counts = np.bincount(data.y)
    width = max(data.width, _CELLS_PER_CLASS * len(counts))  # each trial keeps a score a class
    size = min(_MAX_ROWS, max(_MAX_CELLS // width, _MIN_ROWS_WHEN_WIDE))
    rows_per_class = counts
    if counts.sum() > _MAX_EXCESS * size:
        # Half of a subsample is shared equally among the classes, and the rest by their sizes.
        rows_per_class = np.minimum(counts, size // (2 * len(counts)))
        rest = counts - rows_per_class
        rows_per_class = rows_per_class + rest * (size - rows_per_class.sum()) // rest.sum()
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(np.flatnonzero(data.y == code)) for code in range(len(counts))]
    return Subsamples(shuffled, rows_per_class)
