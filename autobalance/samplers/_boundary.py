"""Support boundary points: minority rows that are mutually nearest with a majority row."""

from typing import Any

import numpy as np

from ._distance import blocks, nearest, rank
from ._matrices import distinct_rows


def find_support(minority: Any, majority: Any, r: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance to the majority, and its mutually nearest majority row or else -1."""
    gaps, partners, unsettled = _examine(minority, majority, minority, 2, r)
    pending = np.flatnonzero(unsettled)
    # Any of the tied nearest rows may be the mutual one, so look deeper where ties remain.
    # Duplicates would only lengthen the ties.
    kept = np.sort(distinct_rows(majority)) if len(pending) else pending
    candidates = majority[kept]
    depth = 2
    while len(pending):
        depth *= 8
        for block in blocks(len(pending), depth // 16):
            rows = pending[block]
            _, found, unsettled[rows] = _examine(minority[rows], candidates, minority, depth, r)
            partners[rows] = np.where(found >= 0, kept[found], -1)
        pending = np.flatnonzero(unsettled)
    return gaps, partners


def _examine(
    rows: Any, majority: Any, minority: Any, depth: int, r: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaps, partners among the `depth` nearest, and the rows whose ties may go on beyond them."""
    indices, distances = nearest(rows, majority, min(depth, majority.shape[0]), r)
    gaps = distances[:, 0].copy()
    ranks = rank(distances)
    tied = (ranks == ranks[:, :1]) & (gaps > 0)[:, None]
    mutual = np.zeros_like(tied)
    if tied.any():
        asked, back = np.unique(indices[tied], return_inverse=True)
        reverse = nearest(majority[asked], minority, 1, r).distances[back, 0]
        mutual[tied] = rank(reverse) >= ranks[tied]
    supported = mutual.any(axis=1)
    partners = np.where(supported, indices[np.arange(len(gaps)), mutual.argmax(axis=1)], -1)
    return gaps, partners, ~supported & tied[:, -1] & (depth < majority.shape[0])
