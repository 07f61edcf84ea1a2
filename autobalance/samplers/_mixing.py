"""Unlabelled rows that mix a real row with a neighbour of any class, for a teacher to label.

TeacherSMOTE and the compact model both draw their rows here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ._matrices import column_ranges, copy_columns, stored_width
from ._neighbors import neighbors_within

# The group of a column that holds numbers. Columns of any other group are taken from one row.
NUMBERS = -1
# The cells of one batch. Mixing needs several temporary arrays of this size.
BATCH_CELLS = 2**20

_BATCH_ROWS = 8_192
# Finding neighbours takes the square of the rows, so a large table gives only this many seeds.
_MAX_SEEDS = 4_000
_MAX_SPARSE_SEEDS = 2_500
# A number may end this share of the way between the two rows beyond either of them.
_OVERSHOOT = 0.5


class Mixer:
    """Mixes seed rows of X with their k nearest neighbours, of any class.

    Each number moves by its own random share of the way to one neighbour, within the column's
    range. `groups` has a number for each column. Group 0 stays the seed's. Each higher group, such
    as the flags of one category, is the seed's or the neighbour's as a whole; a sparse matrix has
    no such group.

    Among the seeds, the rare classes together count as at least `rare_share` of the table, because
    the risk changes most around them.
    """

    def __init__(
        self,
        X: Any,
        y: np.ndarray,
        groups: np.ndarray,
        k: int,
        r: float,
        rare_share: float,
        rng: np.random.Generator,
    ) -> None:
        self._X = X
        self._groups = groups
        self._low, self._high = column_ranges(X)

        seeds = np.arange(len(y))
        most = _MAX_SPARSE_SEEDS if sparse.issparse(X) else _MAX_SEEDS
        if len(y) > most:
            seeds = rng.choice(len(y), most, replace=False, p=_seed_chances(y, rare_share))
        neighbors = neighbors_within(X[seeds], min(k, len(seeds) - 1), r).indices
        self._near = np.column_stack([seeds, seeds[neighbors]])
        self._chances = _seed_chances(y[seeds], rare_share)

    def batches(
        self,
        n: int,
        rng: np.random.Generator,
        *,
        k: int | None = None,
        max_cells: float = BATCH_CELLS,
    ) -> Iterator[tuple[Any, np.ndarray]]:
        """`n` rows in all, each with the positions in X of its seed and of the seed's neighbours.

        `k` narrows the choice to the nearest neighbours.
        """
        near = self._near if k is None else self._near[:, : k + 1]
        batch_rows = int(np.clip(max_cells / stored_width(self._X), 1, _BATCH_ROWS))
        for start in range(0, n, batch_rows):
            size = min(batch_rows, n - start)
            drawn = near[rng.choice(len(near), size, p=self._chances)]
            partners = drawn[np.arange(size), rng.integers(1, near.shape[1], size)]
            yield self._mixed(self._X[drawn[:, 0]], self._X[partners], rng), drawn

    def _mixed(self, own: Any, other: Any, rng: np.random.Generator) -> Any:
        groups = self._groups
        rows = copy_columns(self._moved(own, other, rng), own, groups != NUMBERS)
        if groups.max() <= 0:
            return rows
        is_swapped = rng.random((len(rows), groups.max() + 1)) < 0.5
        return np.where(is_swapped[:, groups] & (groups > 0), other, rows)

    def _moved(self, own: Any, other: Any, rng: np.random.Generator) -> Any:
        offsets = other - own
        if sparse.issparse(offsets):
            offsets.data *= rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, offsets.nnz)
            rows = own + offsets
            rows.data = rows.data.clip(self._low[rows.indices], self._high[rows.indices])
            return rows
        offsets *= rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, offsets.shape)
        return (own + offsets).clip(self._low, self._high)


def mixed_rows(
    X: Any, y: np.ndarray, groups: np.ndarray, n: int, k: int, r: float, rng: np.random.Generator
) -> Iterator[tuple[Any, np.ndarray]]:
    """The batches of a `Mixer` whose seeds mildly favour the rare classes."""
    return Mixer(X, y, groups, k, r, 0.45, rng).batches(n, rng)


def _seed_chances(y: np.ndarray, rare_share: float) -> np.ndarray:
    sizes = np.bincount(y)
    shares = np.maximum(sizes / len(y), rare_share / max(len(sizes) - 1, 1))
    chances = shares[y] / sizes[y]
    return chances / chances.sum()
