"""What an algorithm is given, and the ways of drawing rows that several share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._distance import blocks
from ._matrices import distinct_rows, stored_width

# New rows in blocks. With each row comes its donor: the position in `ClassTask.minority` of the
# real row whose flags and categories it takes.
Batches = Iterator[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class ClassTask:
    """Make `n` rows of one class, the minority, with all other classes as the majority."""

    X: Any  # an array or, for the samplers that keep it so, a CSR array
    positions: np.ndarray  # of the minority rows in X
    frozen: np.ndarray  # mask of the columns with at most two values
    label: Any
    n: int
    rng: np.random.Generator

    @cached_property
    def minority(self) -> Any:
        return self.X[self.positions].astype(np.float64, copy=False)

    @cached_property
    def is_majority(self) -> np.ndarray:
        mask = np.ones(self.X.shape[0], dtype=bool)
        mask[self.positions] = False
        return mask

    @property
    def majority(self) -> Any:
        """A fresh copy, so that it is freed as soon as a search is done with it."""
        return self.X[self.is_majority]

    @cached_property
    def distinct(self) -> np.ndarray:
        """Positions in `minority` of its distinct rows, in lexicographic order."""
        return distinct_rows(self.minority)


def spread_evenly(n_rows: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """n seeds: every row equally often, and the remainder drawn without replacement."""
    counts = np.full(n_rows, n // n_rows)
    counts[rng.choice(n_rows, n % n_rows, replace=False)] += 1
    return np.repeat(np.arange(n_rows), counts)


def spread_by_weight(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """n seeds by systematic sampling: each row's count is within 1 of its share."""
    if n == 0:
        return np.empty(0, dtype=np.intp)
    rows = np.flatnonzero(weights)
    edges = np.cumsum(weights[rows])
    marks = (np.arange(n) + rng.random()) / n * edges[-1]
    return rows[np.searchsorted(edges[:-1], marks, side="right")]


def group_mates(groups: np.ndarray, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each seed a random other row of its group, or itself if it is alone there."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    start = (np.cumsum(sizes) - sizes)[groups[seeds]]
    size = sizes[groups[seeds]]
    place = np.argsort(order)[seeds] - start
    return order[start + (place + rng.integers(1, np.maximum(size, 2))) % size]


def on_segments(task: ClassTask, starts: np.ndarray, ends: np.ndarray, gaps: np.ndarray) -> Batches:
    """Rows a share `gaps` of the way between minority rows; the nearer end is the donor."""
    donors = np.where(gaps <= 0.5, starts, ends)
    for block in blocks(len(starts), stored_width(task.X)):
        origins = task.minority[starts[block]]
        rows = task.minority[ends[block]]
        rows -= origins
        rows *= gaps[block, None]
        rows += origins
        yield rows, donors[block]
