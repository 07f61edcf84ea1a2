"""How far beyond the real rows' range a value must lie to count as impossible."""

import numpy as np

from autobalance.samplers.plausibility.values import (
    FALSE_ALARM_RATE,
    FIRM_COUNT,
    ValueCounts,
    tolerated,
)

# The distance from a column's extreme to the value this many rows further in measures its tail.
_TAIL_ROWS = 5


def limits(counted: ValueCounts) -> tuple[np.ndarray, np.ndarray]:
    """The smallest and the largest value that each column could hold.

    These lie outside the real range by a margin. The margin is small where values crowd at the
    end of the range, as amounts do at zero, and large where they thin out.
    """
    low, high = counted.values_at(0), counted.values_at(-1)
    lowest = low - _margins(counted, end=0, inward=1)
    highest = high + _margins(counted, end=-1, inward=-1)
    is_positive = low > 0
    lowest[is_positive] = np.maximum(lowest[is_positive], 0)
    is_share = (low >= 0) & (high > low) & (high < 1)
    highest[is_share] = np.minimum(highest[is_share], 1)
    return lowest, highest


def _margins(counted: ValueCounts, end: int, inward: int) -> np.ndarray:
    """The margin at one end of each column: the rank `end`, from which ranks run `inward`."""
    is_firm, unit = _describe_end(counted, end, inward)
    # Each column's most extreme row, as the other rows would have judged it.
    was_firm, earlier_unit = _describe_end(counted, end + inward, inward)
    overshoot = np.abs(counted.values_at(end) - counted.values_at(end + inward))
    surprises = overshoot / earlier_unit

    firm_margin = tolerated(surprises[was_firm], counted.n_rows)
    tail_margin = tolerated(surprises[~was_firm], counted.n_rows)
    if counted.n_rows * FALSE_ALARM_RATE < 1:  # too few rows to show how far a record can go
        tail_margin = max(tail_margin, 1)
    return unit * np.where(is_firm, firm_margin, tail_margin)


def _describe_end(counted: ValueCounts, end: int, inward: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether many rows share the value at the rank `end`, and the unit of distances beyond it."""
    extreme = counted.values_at(end)
    is_firm = counted.counts[counted.entries_at(end)] >= FIRM_COUNT
    tail = np.abs(extreme - counted.values_at(end + inward * _TAIL_ROWS))
    width = np.abs(extreme - counted.values_at(-1 if inward > 0 else 0))
    unit = np.where(is_firm, width, tail)
    return is_firm, np.where(unit > 0, unit, 1)
