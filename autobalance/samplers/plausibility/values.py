"""The distinct values of each column of a dense or sparse matrix, in one flat table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

# A value that this many rows share is no accident: it is a limit, a code or a level.
FIRM_COUNT = 4
# Each test for faults is tuned to fail about this share of unseen real rows.
FALSE_ALARM_RATE = 0.002


@dataclass(frozen=True)
class ValueCounts:
    """One entry for each distinct value of each column, sorted by column and then by value."""

    columns: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    n_rows: int

    @cached_property
    def _cells_before(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def rows_below(self) -> np.ndarray:
        """For each entry, how many rows have a smaller value in its column."""
        return self._cells_before - self.owners * self.n_rows

    @cached_property
    def owners(self) -> np.ndarray:
        """For each entry, the position of its column among the counted columns."""
        return self._cells_before // self.n_rows

    def entries_at(self, rank: int) -> np.ndarray:
        """For each counted column, the entry of the value that comes at `rank` when it is sorted.

        A negative rank counts from the largest value, as a negative index does.
        """
        rank = int(np.clip(rank, -self.n_rows, self.n_rows - 1)) % self.n_rows
        cells = np.arange(rank, self.counts.sum(), self.n_rows)
        return np.searchsorted(self._cells_before, cells, side="right") - 1

    def values_at(self, rank: int) -> np.ndarray:
        return self.values[self.entries_at(rank)]


def count_values(X: Any, columns: np.ndarray) -> ValueCounts:
    """Count the distinct values in the given `columns` of X."""
    if sparse.issparse(X):
        owners, values, counts = _count_sparse(X[:, columns].tocoo())
    else:
        owners, values, counts = _count_dense(X.T[columns])
    return ValueCounts(columns[owners], values.astype(float), counts, X.shape[0])


def _count_dense(by_column: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    by_column.sort(axis=1)
    is_first = np.ones(by_column.shape, dtype=bool)
    is_first[:, 1:] = by_column[:, 1:] != by_column[:, :-1]
    starts = np.flatnonzero(is_first)
    counts = np.diff(starts, append=by_column.size)
    return starts // by_column.shape[1], by_column.ravel()[starts], counts


def _count_sparse(cells: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_rows, n_columns = cells.shape
    zeros = n_rows - np.bincount(cells.col, minlength=n_columns)
    with_zeros = np.flatnonzero(zeros)
    # All the zeros that a column does not store stand in the list as one cell of that weight.
    keys = cell_keys(np.r_[cells.col, with_zeros], np.r_[cells.data, np.zeros(len(with_zeros))])
    weights = np.r_[np.ones(cells.nnz), zeros[with_zeros]]
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct.real.astype(np.intp), distinct.imag, np.bincount(places, weights).astype(int)


def cell_keys(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Keys that sort by column and then by value, as NumPy sorts complex numbers."""
    keys = np.empty(len(values), dtype=complex)
    keys.real = columns
    keys.imag = values
    return keys


def tolerated(surprises: np.ndarray, n_rows: int) -> float:
    """How large a surprise a test must forgive to keep to `FALSE_ALARM_RATE`.

    `surprises` says how far real rows would have broken a rule that was learned without them.
    Unseen real rows will break the rule about as often, and about as far.
    """
    allowed = int(FALSE_ALARM_RATE * n_rows)
    if len(surprises) <= allowed:
        return 0.0
    return float(np.sort(surprises)[-1 - allowed])
