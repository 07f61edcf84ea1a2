"""Operations that give the same answer for a NumPy array and for a SciPy CSR array."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

_FOLDED_ROWS = 128


def dense(rows: Any) -> np.ndarray:
    """For small blocks of rows."""
    return rows.toarray() if sparse.issparse(rows) else rows


def stored_width(X: Any) -> int:
    """How many values a row takes in memory, on average."""
    return X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]


def column_ranges(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The smallest and the largest value of each column."""
    if not sparse.issparse(X) and X.flags.c_contiguous and len(X) > _FOLDED_ROWS > X.shape[1]:
        # NumPy is slow over many short rows, so first reduce a view that has few long ones.
        whole = len(X) // _FOLDED_ROWS * _FOLDED_ROWS
        folded = X[:whole].reshape(-1, _FOLDED_ROWS, X.shape[1])
        X = np.vstack([folded.min(axis=0), folded.max(axis=0), X[whole:]])
    return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()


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
