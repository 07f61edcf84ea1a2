"""The stretches inside a column's range where no real value lies.

A column has a gap between two neighbouring real values if they are far apart, as 30 and the code
999 are. In a column of few values, such as a term of 12, 36 or 60 months, every step is a gap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from autobalance.samplers.plausibility.values import (
    FIRM_COUNT,
    ValueCounts,
    cell_keys,
    count_values,
    tolerated,
)

_FEW_VALUES = 20
# Up to this many values that nearly all repeat, such as ages or codes, are also kept to. A value
# between them is no fault, though: they may just be rounded.
_REPEATED_VALUES = 256
_MAX_SHARE_OF_SINGLE_VALUES = 0.15
# A gap is wide if it takes this share of the range, or twice that of the range without outliers.
_WIDE_SHARE = 0.25
_OUTLIER_SHARE = 0.01
_SCREENED_ROWS = 2_000


@dataclass(frozen=True)
class Gaps:
    """Open intervals from `left` to `right`, sorted by column and then by value.

    A value counts as a fault only between `sure_left` and `sure_right`. That leaves out the parts
    of a gap that may be empty by chance.
    """

    columns: np.ndarray
    left: np.ndarray
    right: np.ndarray
    sure_left: np.ndarray
    sure_right: np.ndarray

    def snap(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The cells' values, with those that lie in a gap moved to its nearer end."""
        gaps = self._last_gap_before(columns, values)
        left, right = self.left[gaps], self.right[gaps]
        is_inside = (self.columns[gaps] == columns) & (left < values) & (values < right)
        nearer_end = np.where(values - left <= right - values, left, right)
        return np.where(is_inside, nearer_end, values)

    def are_faults(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        gaps = self._last_gap_before(columns, values)
        is_inside = (self.sure_left[gaps] < values) & (values < self.sure_right[gaps])
        return is_inside & (self.columns[gaps] == columns)

    def levels(self, column: int, values: np.ndarray) -> np.ndarray:
        """The column as a category: each value's level is the number of gaps below it."""
        own = slice(*np.searchsorted(self.columns, [column, column + 1]))
        middles = self.left[own] / 2 + self.right[own] / 2
        return np.searchsorted(middles, values)

    def spans(self, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """For each column, the start of its first gap and the end of its last."""
        start = np.full(n_columns, np.inf)
        end = np.full(n_columns, -np.inf)
        np.minimum.at(start, self.columns, self.left)
        np.maximum.at(end, self.columns, self.right)
        return start, end

    @cached_property
    def _keys(self) -> np.ndarray:
        return cell_keys(self.columns, self.left)

    def _last_gap_before(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._keys, cell_keys(columns, values)) - 1


def count_columns_with_gaps(X: Any, low: np.ndarray, high: np.ndarray) -> ValueCounts:
    """Count the values of the columns that may have gaps. `low` and `high` are their ranges.

    Sorting a long column is slow, so a sample rules out most continuous columns first.
    """
    columns = np.arange(X.shape[1])
    if sparse.issparse(X) or len(X) <= 2 * _SCREENED_ROWS:
        return count_values(X, columns)
    sample = np.vstack([some_rows(X), low, high]).T.copy()
    sample.sort(axis=1)
    steps = np.diff(sample, axis=1)
    outliers = int(_OUTLIER_SHARE * sample.shape[1])
    wide = _wide_step(high - low, sample[:, -1 - outliers] - sample[:, outliers])
    may_have_few = np.count_nonzero(steps, axis=1) < _REPEATED_VALUES
    may_have_wide_gap = steps.max(axis=1) > wide
    return count_values(X, columns[may_have_few | may_have_wide_gap])


def some_rows(X: Any) -> Any:
    """A fixed random sample of the rows, large enough to show a table's pattern."""
    if X.shape[0] <= _SCREENED_ROWS:
        return X
    return X[np.random.default_rng(0).choice(X.shape[0], _SCREENED_ROWS, replace=False)]


def find_gaps(counted: ValueCounts, coded: np.ndarray, may_hold_weights: bool) -> Gaps:
    """The gaps of the counted columns. Every step of the columns `coded` is one.

    If the table `may_hold_weights`, as a very sparse one may, columns of weights have no gaps.
    """
    values = counted.values
    counts = counted.counts
    n_rows = counted.n_rows
    above = np.flatnonzero(counted.rows_below > 0)  # each entry that has a step before it
    owners = counted.owners[above]

    outliers = int(_OUTLIER_SHARE * n_rows)
    whole_range = counted.values_at(-1) - counted.values_at(0)
    usual_range = counted.values_at(-1 - outliers) - counted.values_at(outliers)
    is_wide = values[above] - values[above - 1] > _wide_step(whole_range, usual_range)[owners]
    n_values = np.bincount(counted.owners)
    has_few = n_values <= min(_FEW_VALUES, n_rows / 3)
    is_coded = np.isin(counted.columns[counted.entries_at(0)], coded)
    is_gap = is_wide | (has_few | is_coded | _all_repeat(counted))[owners]
    if may_hold_weights:
        is_gap &= ~_are_weights(counted)[owners]
    above = above[is_gap]
    is_wide = is_wide[is_gap]
    has_few = has_few[owners[is_gap]]
    below = above - 1

    # A gap is surely empty if it parts two of a few common values, or is wide and parts many rows.
    smaller_side = np.minimum(counted.rows_below[above], n_rows - counted.rows_below[above])
    has_firm_ends = np.minimum(counts[below], counts[above]) >= FIRM_COUNT
    is_sure = (has_few & has_firm_ends) | (is_wide & (smaller_side >= FIRM_COUNT))

    left, right = values[below], values[above]
    rounding = np.minimum(1e-6 * np.maximum(abs(left), abs(right)), (right - left) / 8)
    margins = np.full((2, len(above)), np.inf)
    margins[:, is_sure] = _margins(counted, below[is_sure], above[is_sure]) + rounding[is_sure]
    return Gaps(counted.columns[above], left, right, left + margins[0], right - margins[1])


def _wide_step(whole_range: np.ndarray, usual_range: np.ndarray) -> np.ndarray:
    """The step beyond which a gap is wide. One wild value must not hide the column's gaps."""
    usual_range = np.where(usual_range > 0, usual_range, whole_range)
    return _WIDE_SHARE * np.minimum(whole_range, 2 * usual_range)


def _all_repeat(counted: ValueCounts) -> np.ndarray:
    n_values = np.bincount(counted.owners)
    n_single = np.bincount(counted.owners, counted.counts == 1)
    return (n_values <= _REPEATED_VALUES) & (n_single <= _MAX_SHARE_OF_SINGLE_VALUES * n_values)


def _are_weights(counted: ValueCounts) -> np.ndarray:
    """Which columns are like a word's TF-IDF: mostly zero, and else fractions that seldom repeat.

    Such a weight falls with a text's length, so any value down to zero could exist.
    """
    n_stored = np.bincount(counted.owners, counted.counts * (counted.values != 0))
    n_fractions = np.bincount(counted.owners, counted.values % 1 != 0)
    return (n_stored < counted.n_rows / 2) & (n_fractions > n_stored / 2)


def _margins(counted: ValueCounts, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """How far an unseen real value may reach into each gap, from its left and from its right."""
    ends = np.array([below, above])
    width = counted.values[above] - counted.values[below]
    # How far each row that is alone at an end reaches into the gap that the others leave.
    further = np.array([below - 1, above + 1]).clip(0, len(counted.values) - 1)
    reach = np.abs(counted.values[ends] - counted.values[further])
    surprises = (reach / (reach + width))[counted.counts[ends] == 1]
    share = max(tolerated(surprises, counted.n_rows), 0.02)
    return np.where(counted.counts[ends] >= FIRM_COUNT, 0, share * width)
