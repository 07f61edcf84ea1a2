"""The rules that all real rows keep, learned from a matrix, and their use on new rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from autobalance.samplers._distance import blocks
from autobalance.samplers._matrices import column_ranges, dense
from autobalance.samplers._neighbors import remembered
from autobalance.samplers.plausibility import links
from autobalance.samplers.plausibility.gaps import count_columns_with_gaps, find_gaps
from autobalance.samplers.plausibility.one_hot import find_groups
from autobalance.samplers.plausibility.ranges import limits
from autobalance.samplers.plausibility.values import count_values

# In a table of word counts every column is a category. Only this many are searched for links.
_MAX_SINGLE_COLUMNS = 100
# A matrix with less than this share of its cells filled may be of text.
_VERY_SPARSE = 0.1


class Rules:
    """What the real rows `X`, a finite array or CSR matrix, show about the rows that can exist.

    A *category* is a one-hot group, or a column with gaps, whose levels are the stretches between
    them. The columns `coded` are known to hold the codes of a category, however many there are.

    The rules refer to X, so they must never be saved.
    """

    def __init__(self, X: Any, coded: Sequence[int] = ()) -> None:
        self._real = X
        self._low, self._high = column_ranges(X)
        if not np.isfinite([self._low, self._high]).all():
            raise ValueError("the rows hold NaN or infinity. Impute them before sampling")
        counted = count_columns_with_gaps(X, self._low, self._high)
        is_very_sparse = sparse.issparse(X) and X.nnz < _VERY_SPARSE * X.shape[0] * X.shape[1]
        self._gaps = find_gaps(counted, np.array(coded), may_hold_weights=is_very_sparse)
        self._gap_start, self._gap_end = self._gaps.spans(X.shape[1])

        n_values = np.bincount(counted.columns, minlength=X.shape[1])
        self._groups = find_groups(X, np.flatnonzero(n_values == 2), self._low, self._high)
        commonest = np.zeros(X.shape[1], dtype=int)
        np.maximum.at(commonest, counted.columns, counted.counts)
        n_gaps = np.bincount(self._gaps.columns, minlength=X.shape[1])
        self._singles = self._choose_single_columns(n_gaps, commonest)
        self._categories = [group.columns for group in self._groups] + list(self._singles[:, None])
        sizes = [len(group.columns) + 1 for group in self._groups] + list(n_gaps[self._singles] + 1)
        self._links = links.find_links(X, self._levels, np.array(sizes))

    def mend(self, rows: Any, donors_of: Callable[[np.ndarray], np.ndarray]) -> Any:
        """Change `rows` as little as it takes to keep every rule. An array is changed in place.

        A row that breaks a link takes the linked categories from a real row, its donor.
        `donors_of` maps the positions of such rows to those of their donors.
        """
        if sparse.issparse(rows):
            rows = self._mend_sparse_values(rows)
        else:
            self._mend_dense_values(rows)
        if not self._links:
            return rows
        levels = self._levels(rows)
        broken = np.flatnonzero(links.broken_cells(self._links, levels).any(axis=1))
        if not len(broken):
            return rows
        donors = donors_of(broken)
        is_replaced = links.cells_to_replace(
            self._links, levels[broken], self._levels(self._real[donors])
        )
        for category in np.flatnonzero(is_replaced.any(axis=0)):
            chosen = is_replaced[:, category]
            rows = self._copy_cells(
                rows, broken[chosen], donors[chosen], self._categories[category]
            )
        return rows

    def faults(self, rows: Any) -> dict[tuple[int, ...], np.ndarray]:
        """For each column or one-hot group at fault, the positions of the rows that are."""
        found: dict[tuple[int, ...], np.ndarray] = {}
        for columns, positions in (*self._value_faults(rows), *self._category_faults(rows)):
            if len(positions):
                key = tuple(columns.tolist())
                found[key] = np.union1d(found.get(key, positions), positions)
        return found

    def _choose_single_columns(self, n_gaps: np.ndarray, commonest: np.ndarray) -> np.ndarray:
        """The columns that are a category by themselves. Those that vary most are preferred."""
        is_category = n_gaps > 0
        for group in self._groups:
            is_category[group.columns] = False
        columns = np.flatnonzero(is_category)
        return columns[np.argsort(commonest[columns], kind="stable")[:_MAX_SINGLE_COLUMNS]]

    def _levels(self, rows: Any) -> np.ndarray:
        levels = np.empty((rows.shape[0], len(self._categories)), dtype=np.intp, order="F")
        for category, group in enumerate(self._groups):
            levels[:, category] = group.levels(rows)
        singles = dense(rows[:, self._singles])
        for position, column in enumerate(self._singles):
            category = len(self._groups) + position
            levels[:, category] = self._gaps.levels(column, singles[:, position])
        return levels

    def _mend_dense_values(self, rows: np.ndarray) -> None:
        for group in self._groups:
            group.mend(rows)
        _clip(rows, self._low, self._high)
        if not len(self._gaps.columns):
            return
        for block in blocks(*rows.shape):
            part = rows[block]
            may_be_in_gap = (self._gap_start < part) & (part < self._gap_end)
            positions, columns = np.divmod(np.flatnonzero(may_be_in_gap), rows.shape[1])
            part[positions, columns] = self._gaps.snap(columns, part[positions, columns])

    def _mend_sparse_values(self, rows: Any) -> Any:
        cells = self._stored_cells(rows)
        positions = [cells.row]
        columns = [cells.col]
        values = [cells.data]
        is_grouped = np.zeros(rows.shape[1], dtype=bool)
        for group in self._groups:
            is_grouped[group.columns] = True
            flags = group.encode(group.levels(rows))
            positions.append(flags.row)
            columns.append(group.columns[flags.col])
            values.append(group.on[flags.col])
        mended = cells.data.clip(self._low[cells.col], self._high[cells.col])
        if len(self._gaps.columns):
            mended = self._gaps.snap(cells.col, mended)
        values[0] = np.where(is_grouped[cells.col], 0, mended)
        places = np.concatenate(positions), np.concatenate(columns)
        result = type(rows)((np.concatenate(values), places), shape=rows.shape, dtype=rows.dtype)
        result.eliminate_zeros()
        return result

    def _stored_cells(self, rows: Any) -> Any:
        """The sparse rows' cells, with the zeros spelled out in columns that have no real zero."""
        cells = rows.tocoo()
        n_stored = np.bincount(self._real.indices, minlength=rows.shape[1])
        full = np.flatnonzero(n_stored == self._real.shape[0])
        positions, slots = np.nonzero(dense(rows[:, full]) == 0)
        places = np.r_[cells.row, positions], np.r_[cells.col, full[slots]]
        spelled = sparse.coo_array((np.r_[cells.data, np.zeros(len(slots))], places), rows.shape)
        if len(slots):
            spelled.sum_duplicates()  # some of the zeros may have been stored already
        return spelled

    def _copy_cells(
        self, rows: Any, positions: np.ndarray, donors: np.ndarray, columns: np.ndarray
    ) -> Any:
        """`rows`, with the donors' `columns` in the rows at `positions`."""
        if not sparse.issparse(rows):
            rows[np.ix_(positions, columns)] = self._real[np.ix_(donors, columns)]
            return rows

        def in_place(block: Any) -> Any:
            cells = block[:, columns].tocoo()
            return type(rows)((cells.data, (positions[cells.row], columns[cells.col])), rows.shape)

        return rows - in_place(rows[positions]) + in_place(self._real[donors])

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        lowest, highest = limits(count_values(self._real, np.arange(self._real.shape[1])))
        rounding = 1e-6 * np.maximum(abs(self._low), abs(self._high))
        return lowest - rounding, highest + rounding

    def _value_faults(self, rows: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if sparse.issparse(rows):
            cells = self._stored_cells(rows)
            positions = cells.row
            columns = cells.col
            values = cells.data
        else:
            is_outside = (rows < self._low) | (rows > self._high)
            may_be_in_gap = (self._gap_start < rows) & (rows < self._gap_end)
            positions, columns = np.nonzero(is_outside | may_be_in_gap)
            values = rows[positions, columns]

        is_fault = (values < self._low[columns]) | (values > self._high[columns])
        if is_fault.any():
            lowest, highest = self._limits
            is_fault = (values < lowest[columns]) | (values > highest[columns])
        if len(self._gaps.columns):
            is_fault |= self._gaps.are_faults(columns, values)

        positions = positions[is_fault]
        columns = columns[is_fault]
        group_of = {column: group.columns for group in self._groups for column in group.columns}
        for column in np.unique(columns):
            yield group_of.get(column, np.array([column])), positions[columns == column]

    def _category_faults(self, rows: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for group in self._groups:
            yield group.columns, np.flatnonzero(group.are_faults(rows))
        if not self._links:
            return
        levels = self._levels(rows)
        for category, group in enumerate(self._groups):
            levels[group.are_unknown(rows), category] = links.UNKNOWN
        levels[:, len(self._groups) :][self._are_unseen(rows)] = links.UNKNOWN
        is_broken = links.broken_cells(self._links, levels)
        for category, columns in enumerate(self._categories):
            yield columns, np.flatnonzero(is_broken[:, category])

    def _are_unseen(self, rows: Any) -> np.ndarray:
        """For the single columns: which cells lie in a gap or out of range, and so at no level."""
        values = dense(rows[:, self._singles])
        if not values.size:
            return np.zeros(values.shape, dtype=bool)
        inside = values.clip(self._low[self._singles], self._high[self._singles])
        columns = np.broadcast_to(self._singles, values.shape)
        nearest = self._gaps.snap(columns.ravel(), inside.ravel()).reshape(values.shape)
        return ~np.isclose(values, nearest, rtol=1e-6, atol=0)


def rules_of(X: Any, coded: Sequence[int] = ()) -> Rules:
    """The rules of X. Inside `reuse_neighbors` they are learned once for all trials on a fold."""
    return remembered(("rules", tuple(coded)), [X], lambda: Rules(X, coded))


def _clip(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Clip in place. Most samplers stay in range, and looking is quicker than writing."""
    if len(rows):
        smallest, largest = column_ranges(rows)
        if (smallest < low).any() or (largest > high).any():
            np.clip(rows, low, high, out=rows)
