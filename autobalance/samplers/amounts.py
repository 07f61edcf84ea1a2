"""What N means for each class's size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

BALANCE = "balance"


def count_classes(y: Any) -> dict[Any, int]:
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def grown_counts(counts: Mapping[Any, int], N: Any) -> dict[Any, int]:
    """Each class grown by N percent, at least by one row, and at most to the largest's size."""
    largest = max(counts.values())
    if N in (None, BALANCE):
        return dict.fromkeys(counts, largest)
    return {c: min(largest, n + max(1, int(n * N / 100 + 1e-9))) for c, n in counts.items()}


def shrunk_counts(counts: Mapping[Any, int], N: Any) -> dict[Any, int]:
    """The larger classes cut to the class ratio that growing the rarest by N percent gives."""
    smallest = min(counts.values())
    limit = round(max(counts.values()) * smallest / min(grown_counts(counts, N).values()))
    return {label: min(count, limit) for label, count in counts.items()}
