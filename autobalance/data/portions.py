"""Cut a large table into portions that keep the rare rows and share out the common ones."""

import math
from dataclasses import dataclass

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.spaces.suggest import balancing_percent

_MAX_ROWS = 100_000
_MAX_CELLS, _CELLS_PER_CLASS = 10_000_000, 10
_MIN_ROWS_WHEN_WIDE = 2_000


@dataclass(frozen=True)
class Portions:
    """The search sees portion 0, and the refit as many as it can; most tables are one portion.

    Every portion has the same class sizes, so a calibration learned on one holds for the others.
    """

    shuffled: list[np.ndarray]
    quotas: np.ndarray

    def __len__(self) -> int:
        return math.ceil(self.class_weights.max())

    @property
    def class_weights(self) -> np.ndarray:
        """How many rows of the table each row of a portion stands for."""
        return np.array([len(rows) for rows in self.shuffled]) / self.quotas

    @property
    def balance(self) -> int:
        """The N that evens the classes of a portion."""
        return balancing_percent(self.quotas.tolist())

    def rows(self, index: int, span: int = 1) -> np.ndarray:
        """The distinct rows of `span` portions, from portion `index` on."""
        taken = [
            rows.take(index * quota + np.arange(min(span * quota, len(rows))), mode="wrap")
            for rows, quota in zip(self.shuffled, self.quotas, strict=True)
        ]
        return np.sort(np.concatenate(taken))


def plan_portions(data: Dataset, seed: int) -> Portions:
    counts = np.bincount(data.y)
    width = max(data.width, _CELLS_PER_CLASS * len(counts))  # each trial keeps a score a class
    size = min(_MAX_ROWS, max(_MAX_CELLS // width, _MIN_ROWS_WHEN_WIDE))
    quotas = counts
    if counts.sum() > 1.25 * size:
        quotas = np.minimum(counts, size // (2 * len(counts)))
        rest = counts - quotas
        quotas = quotas + rest * (size - quotas.sum()) // rest.sum()
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(np.flatnonzero(data.y == code)) for code in range(len(counts))]
    return Portions(shuffled, quotas)
