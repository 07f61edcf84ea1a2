"""Pairs of categories whose levels do not combine freely, such as a town and its country.

Everything here works on a table of levels: integers from 0, with one column for each category.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.samplers.plausibility.gaps import some_rows
from autobalance.samplers.plausibility.values import FALSE_ALARM_RATE, tolerated

# The level of a cell that matches no real row. It is linked to nothing.
UNKNOWN = -1
# Links are sought between all pairs of levels, so a table gives only this many.
_MAX_CATEGORIES = 150
_MAX_LEVELS = 3_000
# A combination is forbidden if no real row has it, though chance would have given it this many.
_MIN_EXPECTED_ROWS = 10


@dataclass(frozen=True)
class Link:
    """Two categories, and by their levels whether a combination is forbidden."""

    first: int
    second: int
    is_forbidden: np.ndarray

    def is_broken(self, levels: np.ndarray) -> np.ndarray:
        first = levels[:, self.first]
        second = levels[:, self.second]
        return self.is_forbidden[first, second] & (first != UNKNOWN) & (second != UNKNOWN)


def find_links(X: Any, levels_of: Callable[[Any], np.ndarray], sizes: np.ndarray) -> list[Link]:
    """The links between the categories of the real rows X, which have `sizes` levels each.

    A sample of the rows shows which pairs may be linked, and all rows decide what is forbidden.
    """
    if len(sizes) < 2:
        return []
    sample = levels_of(some_rows(X))
    # The category of most levels comes first, so only the first of a pair can fix the second.
    smallest = np.argsort(sizes, kind="stable")[:_MAX_CATEGORIES]
    order = smallest[np.cumsum(sizes[smallest]) <= _MAX_LEVELS][::-1]
    scans = [_Scan(sample, sizes, order[at], order[at + 1 :]) for at in range(len(order) - 1)]
    # Among many pairs, some combinations are missing by chance. Those seen once show how many.
    seen_once = np.concatenate([[], *(scan.expected_if_seen_once for scan in scans)])
    min_expected = max(_MIN_EXPECTED_ROWS, tolerated(seen_once, len(sample)))

    pairs = [(scan.first, second) for scan in scans for second in scan.suspects(min_expected)]
    if not pairs:
        return []

    levels = levels_of(X)
    links = []
    for first, second in pairs:
        counts = _cross_counts(levels, sizes, first, np.array([second]))
        is_forbidden = counts == 0
        if not _are_fixed(counts, np.array([0]))[0]:
            expected_in_sample = _expected(counts) * len(sample) / len(levels)
            is_forbidden &= expected_in_sample > min_expected
        if is_forbidden.any():
            links.append(Link(first, second, is_forbidden))
    return links


def broken_cells(links: list[Link], levels: np.ndarray) -> np.ndarray:
    """Mask of the cells that take part in a forbidden combination."""
    is_broken = np.zeros(levels.shape, dtype=bool, order="F")
    for link in links:
        rows = link.is_broken(levels)
        is_broken[:, link.first] |= rows
        is_broken[:, link.second] |= rows
    return is_broken


def cells_to_replace(links: list[Link], levels: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Mask of the cells that must take their donor's level. `donors` has a real row for each row.

    A replaced cell may break another link, so this repeats. It ends, since a real row breaks none.
    """
    is_replaced = np.zeros(levels.shape, dtype=bool)
    while True:
        is_broken = broken_cells(links, np.where(is_replaced, donors, levels))
        if not (is_broken & ~is_replaced).any():
            return is_replaced
        is_replaced |= is_broken


class _Scan:
    """What a sample shows of one category against several others."""

    def __init__(
        self, sample: np.ndarray, sizes: np.ndarray, first: int, others: np.ndarray
    ) -> None:
        counts = _cross_counts(sample, sizes, first, others)
        expected = _expected(counts)
        starts = np.cumsum(sizes[others]) - sizes[others]
        self.first = int(first)
        self.others = others
        self.is_fixed = _are_fixed(counts, starts)
        self.expected_if_seen_once = expected[(counts == 1) & (expected > _MIN_EXPECTED_ROWS)]
        most_missed = np.where(counts == 0, expected, 0).max(axis=0)
        self.most_missed = np.maximum.reduceat(most_missed, starts)

    def suspects(self, min_expected: float) -> list[int]:
        return self.others[self.is_fixed | (self.most_missed > min_expected)].tolist()


def _cross_counts(
    levels: np.ndarray, sizes: np.ndarray, first: int, others: np.ndarray
) -> np.ndarray:
    """The contingency tables of the category `first` with each of the `others`, side by side."""
    width = sizes[others].sum()
    starts = np.cumsum(sizes[others]) - sizes[others]
    cells = levels[:, [first]] * width + starts + levels[:, others]
    return np.bincount(cells.ravel("K"), minlength=sizes[first] * width).reshape(-1, width)


def _expected(counts: np.ndarray) -> np.ndarray:
    """The counts that independent categories would have."""
    row_shares = counts.sum(axis=1) / counts.sum()
    return np.outer(row_shares, counts.sum(axis=0))


def _are_fixed(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each table that begins at `starts`: does a row's level nearly always fix its column's?"""
    level_sizes = counts.sum(axis=1) / len(starts)
    n_rows = level_sizes.sum()
    commonest = np.maximum.reduceat(counts, starts, axis=1)
    exceptions = n_rows - commonest.sum(axis=0)
    # The first row of a level agrees with itself. Each further row might have disagreed.
    further_rows = np.maximum(level_sizes - 1, 0).sum()
    largest_share = np.maximum.reduceat(counts.sum(axis=0), starts) / n_rows
    by_chance = further_rows * (1 - largest_share)
    are_rare = exceptions <= np.minimum(2 * FALSE_ALARM_RATE * n_rows, by_chance / 20)
    return are_rare & (by_chance > _MIN_EXPECTED_ROWS)
