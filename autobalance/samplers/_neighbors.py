"""The neighbour questions that samplers ask, and the reuse of their answers between trials."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from ._distance import Neighbors, nearest

Answer = TypeVar("Answer")

_STORE: ContextVar[dict | None] = ContextVar("neighbor_store", default=None)
_STORED_DEPTHS = (16, 32, 101)


@contextmanager
def reuse_neighbors(store: dict) -> Iterator[None]:
    """Within this context, keep what samplers learn from the real rows in `store`, and reuse it.

    That is the neighbours, the teachers, and the rules by which new rows are mended. Entries are
    keyed by the arrays' content, so one store can serve any folds and samplers. Output is the same
    with and without a store. It holds real rows, so never save it.
    """
    token = _STORE.set(store)
    try:
        yield
    finally:
        _STORE.reset(token)


def remembered(question: Hashable, arrays: list[np.ndarray], ask: Callable[[], Answer]) -> Answer:
    """The result of `ask`, which must depend on `question` and `arrays` alone. Do not alter it."""
    store = _STORE.get()
    if store is None:
        return ask()
    key = (question, *map(_digest, arrays))
    if key not in store:
        store[key] = ask()
    return store[key]


def neighbors_among(queries: np.ndarray, points: np.ndarray, k: int, r: float) -> Neighbors:
    """The k points nearest to each query, for arrays that will come again in later trials."""
    depth = k
    if k > 1 and _STORE.get() is not None:
        # One deeper search answers every k that a study is likely to try.
        enough = next((each for each in _STORED_DEPTHS if each >= k), k)
        depth = min(points.shape[0], enough)
    found = remembered(
        ("nearest", depth, r), [queries, points], lambda: nearest(queries, points, depth, r)
    )
    return Neighbors(found.indices[:, :k].copy(), found.distances[:, :k].copy())


def neighbors_within(
    points: np.ndarray, k: int, r: float, of: np.ndarray | None = None, *, reuse: bool = True
) -> Neighbors:
    """The k nearest other points of each point, or of the points at the positions `of`."""
    own = np.arange(points.shape[0]) if of is None else of
    search = neighbors_among if reuse else nearest
    indices, distances = search(points if of is None else points[of], points, k + 1, r)
    # Among duplicates a row need not come first in its own list, or be in it at all.
    others = indices != own[:, None]
    others[others.all(axis=1), -1] = False
    return Neighbors(indices[others].reshape(len(own), k), distances[others].reshape(len(own), k))


def _digest(array: Any) -> tuple:
    if sparse.issparse(array):
        return array.shape, *map(_digest, (array.data, array.indices, array.indptr))
    content = hashlib.sha256(np.ascontiguousarray(array).data).digest()
    return array.shape, array.dtype.str, content
