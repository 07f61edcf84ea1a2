"""Operations that give the same answer for a NumPy array and for a SciPy CSR array."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

_BLOCK_CELLS = 2**13


def dense(rows: Any) -> np.ndarray:
    """For small blocks of rows."""
    return rows.toarray() if sparse.issparse(rows) else rows


def stored_width(X: Any) -> int:
    """How many values a row takes in memory, on average."""
    return X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]


def column_ranges(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The smallest and the largest value of each column."""
    if sparse.issparse(X) or X.size <= 4 * _BLOCK_CELLS or X.shape[1] > _BLOCK_CELLS:
        return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
    # NumPy is slow over many short rows. Comparing whole blocks is quick, and reads X only once.
    step = _BLOCK_CELLS // X.shape[1]
    low, high = X[-step:].copy(), X[-step:].copy()
    for start in range(0, len(X) - step, step):
        np.minimum(low, X[start : start + step], out=low)
        np.maximum(high, X[start : start + step], out=high)
    return low.min(axis=0), high.max(axis=0)


def distinct_rows(rows: Any) -> np.ndarray:
    """The first position of each distinct row, in the rows' lexicographic order."""
    if not sparse.issparse(rows):
        order = np.lexsort(rows.T[::-1])
        ordered = rows[order]
        return order[np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]]
    # A value in an earlier column moves a row further up, or down if it is negative. The last
    # 0 stands for all the zeros that follow.
    pairs = np.column_stack([np.sign(rows.data) / (rows.indices + 1.0), rows.data])
    first: dict[tuple, int] = {}
    for position, row in enumerate(np.split(pairs, rows.indptr[1:-1])):
        first.setdefault((*row.ravel().tolist(), 0.0), position)
    return np.array([first[key] for key in sorted(first)])


def copy_columns(rows: Any, donors: Any, mask: np.ndarray) -> Any:
    """`rows` with the masked columns of `donors`. It may overwrite both."""
    if not sparse.issparse(donors):
        rows[:, mask] = donors[:, mask]
        return rows
    rows = sparse.csr_array(rows)
    rows.data[mask[rows.indices]] = 0
    donors.data[~mask[donors.indices]] = 0
    return rows + donors


def stacked(X: Any, batches: Iterable[Any], n_new: int) -> Any:
    """X and the new rows below it, in its type. Dense batches are never all held at once."""
    if sparse.issparse(X):
        return sparse.vstack([X, *batches], format="csr", dtype=X.dtype)
    result = np.empty((len(X) + n_new, X.shape[1]), dtype=X.dtype)
    result[: len(X)] = X
    start = len(X)
    for rows in batches:
        result[start : start + len(rows)] = rows
        start += len(rows)
    return result
