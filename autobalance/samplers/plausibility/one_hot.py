"""The runs of flags that encode one category, such as the output of `OneHotEncoder`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

# Flags that are never on together, but may all be off, form a group only if chance would have put
# two of them on in this many rows.
_MIN_EXPECTED_CLASHES = 5


@dataclass(frozen=True)
class OneHotGroup:
    """Neighbouring columns of two values, `off` and `on`, of which at most one is on in a row.

    A row's level is the position of its flag that is on, or the number of flags if none is.
    """

    columns: np.ndarray
    off: np.ndarray
    on: np.ndarray
    may_be_all_off: bool

    def levels(self, rows: Any) -> np.ndarray:
        """The level that each row is nearest to."""
        shares = self._shares(rows)
        if sparse.issparse(shares):
            levels = np.zeros(shares.shape[0], dtype=np.intp)
            largest = np.zeros(shares.shape[0])
            np.maximum.at(largest, shares.row, shares.data)
            is_largest = shares.data == largest[shares.row]
            levels[shares.row[is_largest]] = shares.col[is_largest]
        else:
            levels = shares.argmax(axis=1)
            largest = shares[np.arange(len(levels)), levels]
        if self.may_be_all_off:
            levels[largest < 0.5] = len(self.columns)
        return levels

    def mend(self, rows: np.ndarray) -> None:
        """Give each row of an array the flags of its nearest level, in place."""
        flags = rows[:, self.columns[0] : self.columns[-1] + 1]
        is_on = self.levels(rows)[:, None] == np.arange(len(self.columns))
        flags[:] = self.off
        np.copyto(flags, self.on, where=is_on)

    def are_faults(self, rows: Any) -> np.ndarray:
        """Whether each row has several flags on. None on may be a level that was not seen."""
        return np.asarray((self._shares(rows) >= 0.5).sum(axis=1)).ravel() > 1

    def are_unknown(self, rows: Any) -> np.ndarray:
        """Whether each row has no flag on, though every real row has one."""
        has_one = np.asarray((self._shares(rows) >= 0.5).sum(axis=1)).ravel() > 0
        return ~(has_one | self.may_be_all_off)

    def encode(self, levels: np.ndarray) -> Any:
        """A sparse matrix with a 1 in each row's flag that is on."""
        has_one = np.flatnonzero(levels < len(self.columns))
        cells = np.ones(len(has_one)), (has_one, levels[has_one])
        return sparse.coo_array(cells, shape=(len(levels), len(self.columns)))

    def _shares(self, rows: Any) -> Any:
        """How far each flag is on its way from off to on."""
        flags = rows[:, self.columns[0] : self.columns[-1] + 1]
        if not sparse.issparse(flags):
            return (flags - self.off) / (self.on - self.off)
        shares = flags.tocoo()
        shares.data = shares.data / self.on[shares.col]
        return shares


def find_groups(X: Any, flags: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[OneHotGroup]:
    """The one-hot groups among `flags`, which are the columns of X that have two values."""
    if sparse.issparse(X):
        flags = flags[low[flags] == 0]
    if len(flags) < 2:
        return []
    if sparse.issparse(X):
        rows, positions = X[:, flags].sorted_indices().nonzero()
    else:
        rows, positions = np.divmod(np.flatnonzero(X[:, flags] == high[flags]), len(flags))
    n_rows = X.shape[0]
    n_on = np.bincount(positions, minlength=len(flags))
    ends = _ends_of_exclusive_runs(rows, positions, flags)
    n_on_before = np.r_[0, np.cumsum(n_on)]
    is_complete = n_on_before[ends] - n_on_before[:-1] == n_rows

    groups = []
    start = 0
    while start < len(flags):
        end = ends[start]
        if not is_complete[start]:  # a rare flag must not take the first flags of a complete group
            end = next((at for at in range(start + 1, end) if is_complete[at]), end)
        counts = n_on[start:end]
        expected_clashes = (counts.sum() ** 2 - counts @ counts) / (2 * n_rows)
        if is_complete[start] or expected_clashes >= _MIN_EXPECTED_CLASHES:
            columns = flags[start:end]
            groups.append(OneHotGroup(columns, low[columns], high[columns], not is_complete[start]))
        start = end
    return groups


def _ends_of_exclusive_runs(rows: np.ndarray, positions: np.ndarray, flags: np.ndarray) -> Any:
    """For each flag, where the run from it ends in which no two flags are on in the same row.

    `rows` and `positions` are the cells that are on, row by row.
    """
    ends = np.full(len(flags), len(flags))
    share_a_row = rows[1:] == rows[:-1]
    np.minimum.at(ends, positions[:-1][share_a_row], positions[1:][share_a_row])
    before_a_number = np.flatnonzero(np.diff(flags) > 1)
    ends[before_a_number] = before_a_number + 1
    return np.minimum.accumulate(ends[::-1])[::-1]
