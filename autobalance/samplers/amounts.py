"""What N, the amount of resampling in percent, means for each class's size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

BALANCE = "balance"


def count_classes(y: Any) -> dict[Any, int]:
    y = np.asarray(y).ravel()
    if y.dtype.kind == "i" and len(y) and 0 <= y.min() <= y.max() < len(y):  # quicker than sorting
        return {label: n for label, n in enumerate(np.bincount(y).tolist()) if n}
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def percent_of(size: int, N: float) -> int:
    """N percent of `size`, rounded down."""
    return int(size * N / 100 + 1e-9)  # 0.57 * 100 is just under 57


def rows_to_add(counts: Mapping[Any, int], N: float) -> dict[Any, int]:
    """The new rows that N gives each class but the largest, in our samplers and so in a trial.

    Each class grows by N percent. With three classes or more, the N that suits the rarest would
    swamp the table with a middling one. So that one stops at the size of the largest class, or at
    the new size of the rarest if this is more.
    """
    largest = max(counts, key=counts.__getitem__)
    rarest_size = min(counts.values())
    limit = max(counts[largest], rarest_size + percent_of(rarest_size, N))
    return {
        label: min(percent_of(size, N), limit - size)
        for label, size in counts.items()
        if label != largest
    }


def grown_counts(counts: Mapping[Any, int], N: Any) -> dict[Any, int]:
    """The class sizes for what has no N of its own: other libraries' samplers, and class weights.

    Each class grows by N percent, by at least one row, and at most to the size of the largest.
    """
    largest = max(counts.values())
    if N in (None, BALANCE):
        return dict.fromkeys(counts, largest)
    return {
        label: min(largest, size + max(1, percent_of(size, N))) for label, size in counts.items()
    }


def shrunk_counts(counts: Mapping[Any, int], N: Any) -> dict[Any, int]:
    """The larger classes cut to the class ratio that growing the rarest by N percent gives."""
    smallest = min(counts.values())
    limit = round(max(counts.values()) * smallest / min(grown_counts(counts, N).values()))
    return {label: min(count, limit) for label, count in counts.items()}
