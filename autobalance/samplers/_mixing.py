"""Unlabelled rows that mix a real row with a neighbour of any class, for a teacher to label.

TeacherSMOTE and the compact model both draw their rows here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ._matrices import column_ranges, copy_columns
from ._neighbors import neighbors_within

# The group of a column that holds numbers. Columns of any other group are taken from one row.
NUMBERS = -1

# Among the seeds, the rare classes together count as at least this share of the table.
_RARE_SHARE = 0.45
# Finding neighbours takes the square of the rows, so a large table gives only this many.
_MAX_PARENTS = 4_000
_MAX_SPARSE_PARENTS = 2_500
# A number may end this share of the way between the two rows beyond either of them.
_OVERSHOOT = 0.5
_BATCH_ROWS = 8_192


def mixed_rows(
    X: Any, y: np.ndarray, groups: np.ndarray, n: int, k: int, r: float, rng: np.random.Generator
) -> Iterator[tuple[Any, np.ndarray]]:
    """Batches of `n` rows in all, each row with the positions of its seed and its k neighbours.

    Each number moves by its own random share of the way to one neighbour, within the column's
    range. Group 0 stays the seed's. Each higher group, such as the flags of one category, is the
    seed's or the neighbour's as a whole; a sparse matrix has none.
    """
    pool = np.arange(len(y))
    most = _MAX_SPARSE_PARENTS if sparse.issparse(X) else _MAX_PARENTS
    if len(y) > most:
        pool = rng.choice(len(y), most, replace=False, p=_seed_chances(y))
    k = min(k, len(pool) - 1)
    near = np.column_stack([pool, pool[neighbors_within(X[pool], k, r).indices]])
    chances, (low, high) = _seed_chances(y[pool]), column_ranges(X)
    for start in range(0, n, _BATCH_ROWS):
        size = min(_BATCH_ROWS, n - start)
        drawn = near[rng.choice(len(pool), size, p=chances)]
        own, other = X[drawn[:, 0]], X[drawn[np.arange(size), rng.integers(1, k + 1, size)]]
        rows = copy_columns(_moved(own, other, low, high, rng), own, groups != NUMBERS)
        if groups.max() > 0:
            is_swapped = rng.random((size, groups.max() + 1))[:, groups] < 0.5
            rows = np.where(is_swapped & (groups > 0), other, rows)
        yield rows, drawn


def _seed_chances(y: np.ndarray) -> np.ndarray:
    """Each row's chance to be a seed. Rare classes are favoured, as the risk changes there."""
    sizes = np.bincount(y)
    shares = np.maximum(sizes / len(y), _RARE_SHARE / max(len(sizes) - 1, 1))
    chances = shares[y] / sizes[y]
    return chances / chances.sum()


def _moved(
    own: Any, other: Any, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
) -> Any:
    offsets = other - own
    if sparse.issparse(offsets):
        offsets.data *= rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, offsets.nnz)
        rows = own + offsets
        rows.data = rows.data.clip(low[rows.indices], high[rows.indices])
        return rows
    offsets *= rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, offsets.shape)
    return (own + offsets).clip(low, high)
