"""Exact Minkowski nearest neighbours, in tiles of bounded size.

A cheap lower bound rules out nearly every pair, and the rest are measured exactly. Answers
therefore depend neither on the BLAS build nor on the tiling: duplicates are at distance 0, and
ties go to the lower index.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ._matrices import stored_width

_TILE_QUERIES = 256
_TILE_POINTS = 4096
_GROUPS_PER_NEIGHBOR = 16
_MANY_NEIGHBORS = 32
_POINTS_PER_NEIGHBOR = 16
_SPARSE_TILE_PAIRS = 2**18
# Below this share of the two rows' sizes, a distance found by subtraction has lost digits.
_CANCELLED = 1e-4
_BLOCK_VALUES = 2**15  # a few float64 temporaries of this size fit the processor's cache


class Neighbors(NamedTuple):
    """For each query, its nearest points, nearest first; both of shape (n_queries, k)."""

    indices: np.ndarray
    distances: np.ndarray


def blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Split rows into slices whose temporaries stay small."""
    step = max(1, _BLOCK_VALUES // max(1, n_columns))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def norm(vectors: Any, r: float) -> np.ndarray:
    """The Minkowski norm of each row."""
    if sparse.issparse(vectors):  # zeros do not count, so push each row's values to the left
        places = np.arange(vectors.nnz) - np.repeat(vectors.indptr[:-1], np.diff(vectors.indptr))
        shape = vectors.shape[0], places.max(initial=0) + 1
        vectors = sparse.csr_array((vectors.data, places, vectors.indptr), shape).toarray()
    if r == 2:
        return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    sizes = np.abs(vectors)
    if r == 1:
        return sizes.sum(axis=1)
    largest = sizes.max(axis=1, initial=0.0)
    if np.isinf(r):
        return largest
    # Dividing by the largest entry keeps high powers from overflowing.
    sizes /= np.where(largest > 0, largest, 1.0)[:, None]
    return largest * (sizes**r).sum(axis=1) ** (1 / r)


def unit(vectors: np.ndarray, r: float) -> np.ndarray:
    """Each row scaled to norm 1; a zero row stays zero."""
    lengths = norm(vectors, r)
    return vectors / np.where(lengths > 0, lengths, 1.0)[:, None]


def rank(distances: np.ndarray) -> np.ndarray:
    """Integers that order non-negative float64 values and tie those within about 1e-9.

    Rounding to 30 bits, unlike a tolerance, is transitive, so the k nearest are always the start
    of the k + 1 nearest.
    """
    return (distances.view(np.int64) + (1 << 21)) >> 22


def nearest(queries: Any, points: Any, k: int, r: float) -> Neighbors:
    """The k points nearest to each query, for 1 <= k <= len(points)."""
    queries = queries.astype(np.float64, copy=False)
    if sparse.issparse(queries):
        return _nearest_sparse(queries, points.astype(np.float64, copy=False), k, r)
    if k >= _MANY_NEIGHBORS and len(points) <= _POINTS_PER_NEIGHBOR * k and r in (1, 2):
        return _nearest_of_few(queries, points, k, r)
    shape = (len(queries), k)
    best = Neighbors(np.full(shape, len(points), dtype=np.int32), np.full(shape, np.inf))
    bounds = _LowerBounds(queries, points, r)
    n_tiles = max(1, len(points) // max(_TILE_POINTS, k))
    for tile in range(n_tiles):
        # A strided tile samples all of a sorted table, so the first already gives tight limits.
        members = np.arange(tile, len(points), n_tiles, dtype=np.int32)
        tile_points = points[tile::n_tiles]
        prepared = bounds.prepare(tile_points)
        for start in range(0, len(queries), _TILE_QUERIES):
            rows = slice(start, start + _TILE_QUERIES)
            found = Neighbors(best.indices[rows], best.distances[rows])
            lower = bounds.between(queries[rows], prepared)
            if tile == 0:
                pairs = np.flatnonzero(lower <= _cut_for(lower, k))
                _admit(found, pairs, queries[rows], tile_points, members, r)
                lower.flat[pairs] = np.inf
            pairs = np.flatnonzero(lower <= bounds.limit(found.distances[:, -1:]))
            _admit(found, pairs, queries[rows], tile_points, members, r)
    return best


def _nearest_of_few(queries: np.ndarray, points: np.ndarray, k: int, r: float) -> Neighbors:
    """Measure every pair. That is quicker where a good share of the points are neighbours."""
    shape = (len(queries), k)
    best = Neighbors(np.empty(shape, dtype=np.int32), np.empty(shape))
    for start in range(0, len(queries), _TILE_QUERIES):
        rows = slice(start, start + _TILE_QUERIES)
        distances = cdist(queries[rows], points, "minkowski", p=r)
        by_rank_then_index = rank(distances) * len(points) + np.arange(len(points))
        best.indices[rows] = np.sort(by_rank_then_index)[:, :k] % len(points)
        best.distances[rows] = np.take_along_axis(distances, best.indices[rows], axis=1)
    return best


def _nearest_sparse(queries: Any, points: Any, k: int, r: float) -> Neighbors:
    shape = (queries.shape[0], k)
    best = Neighbors(np.empty(shape, dtype=np.int32), np.empty(shape))
    for tile, distances in _sparse_distances(queries, points, r):
        ranks = rank(distances)
        rows, columns = np.nonzero(ranks <= np.partition(ranks, k - 1)[:, k - 1 : k])
        order = np.lexsort((ranks[rows, columns], rows))
        keep = order[np.searchsorted(rows, np.arange(len(ranks)))[:, None] + np.arange(k)]
        best.indices[tile] = columns[keep]
        best.distances[tile] = distances[rows, columns][keep]
    return best


def _sparse_distances(queries: Any, points: Any, r: float) -> Iterator[tuple[slice, np.ndarray]]:
    """For tiles of queries, the distances to all points.

    At r = 1 and 2, a distance to the power r is the two rows' sizes less a term for each column
    that both fill. Only the pairs for which that is inexact are subtracted in full.
    """
    by_column = points.T.tocsr()
    step = max(1, _SPARSE_TILE_PAIRS // points.shape[0])
    power = r if r in (1, 2) else 1
    point_sizes = abs(points).power(power).sum(axis=1)
    for start in range(0, queries.shape[0], step):
        tile = queries[start : start + step]
        sizes = abs(tile).power(power).sum(axis=1)[:, None] + point_sizes
        powers = sizes - _overlaps(tile, by_column, r) if r == power else np.zeros_like(sizes)
        rows, columns = np.nonzero(powers < _CANCELLED * sizes)
        distances = np.abs(powers) ** (1 / power)
        for block in blocks(len(rows), stored_width(points)):
            pairs = rows[block], columns[block]
            distances[pairs] = norm(tile[pairs[0]] - points[pairs[1]], r)
        yield slice(start, start + step), distances


def _overlaps(tile: Any, by_column: Any, r: float) -> np.ndarray:
    """For each query and point, the sum of |a|**r + |b|**r - |a - b|**r over their columns."""
    if r == 2:
        return 2 * (tile @ by_column).toarray()
    met = by_column[tile.indices]  # a row for each of the tile's values
    own = np.repeat(tile.data, np.diff(met.indptr))
    terms = np.abs(own) + np.abs(met.data) - np.abs(own - met.data)
    shape = tile.shape[0], by_column.shape[1]
    return sparse.csr_array((terms, met.indices, met.indptr[tile.indptr]), shape).toarray()


def _cut_for(values: np.ndarray, k: int) -> np.ndarray:
    """For each row, a value that at least k of its entries do not exceed, and seldom many more.

    It is the kth of the minima of groups of entries, as partitioning whole rows is slow.
    """
    n_groups = min(values.shape[1], _GROUPS_PER_NEIGHBOR * k)
    whole = values[:, : values.shape[1] // n_groups * n_groups]
    minima = whole.reshape(len(values), -1, n_groups).min(axis=1)
    return np.partition(minima, k - 1)[:, k - 1 : k]


class _LowerBounds:
    """Values never above `limit(distance)`: one float32 matrix product at r = 2."""

    def __init__(self, queries: np.ndarray, points: np.ndarray, r: float) -> None:
        self.r = r
        self.center = queries.mean(axis=0)
        low, high = min(queries.min(), points.min()), max(queries.max(), points.max())
        self.scale = 1 / ((float(high) - float(low)) or 1.0)
        # Shrinking the squared norms by this much outweighs the product's rounding error.
        self.shrink = 1 - 2 * (queries.shape[1] + 8) * float(np.finfo(np.float32).eps)

    def prepare(self, points: np.ndarray) -> np.ndarray:
        moved = (points - self.center) * self.scale
        if self.r != 2:
            return moved
        return np.column_stack([moved, self._squares(moved), np.ones(len(moved))]).astype("f4")

    def between(self, queries: np.ndarray, prepared: np.ndarray) -> np.ndarray:
        moved = (queries - self.center) * self.scale
        if self.r != 2:
            return cdist(moved, prepared, "minkowski", p=self.r)
        left = np.column_stack([-2 * moved, np.ones(len(moved)), self._squares(moved)])
        return left.astype("f4") @ prepared.T

    def limit(self, distances: np.ndarray) -> np.ndarray:
        # The margins keep ties, and cover the rounding of `moved`.
        padded = distances * (self.scale * (1 + 1e-6)) + 1e-15 * len(self.center)
        return (padded**2).astype("f4") if self.r == 2 else padded

    def _squares(self, moved: np.ndarray) -> np.ndarray:
        return self.shrink * np.einsum("ij,ij->i", moved, moved)


def _admit(
    best: Neighbors,
    pairs: np.ndarray,
    queries: np.ndarray,
    points: np.ndarray,
    members: np.ndarray,
    r: float,
) -> None:
    """Measure the pairs (flat positions in a tile) and merge the nearer ones into `best`."""
    rows, columns = np.divmod(pairs, len(points))
    distances = np.empty(len(pairs))
    for block in blocks(len(pairs), points.shape[1]):
        distances[block] = norm(queries[rows[block]] - points[columns[block]], r)
    indices = members[columns]
    ranks = rank(distances)
    worst = rank(best.distances[rows, -1])
    nearer = (ranks < worst) | ((ranks == worst) & (indices < best.indices[rows, -1]))
    if not nearer.any():
        return
    k = best.indices.shape[1]
    changed, counts = np.unique(rows[nearer], return_counts=True)
    rows = np.concatenate([np.repeat(changed, k), rows[nearer]])
    indices = np.concatenate([best.indices[changed].ravel(), indices[nearer]])
    distances = np.concatenate([best.distances[changed].ravel(), distances[nearer]])
    order = np.lexsort((indices, rank(distances), rows))
    starts = np.cumsum(counts + k) - (counts + k)
    keep = order[starts[:, None] + np.arange(k)]
    best.indices[changed] = indices[keep]
    best.distances[changed] = distances[keep]
