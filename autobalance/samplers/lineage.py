"""Which real row each row of a sampler's output is, or descends from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from autobalance.samplers._teacher_smote import TeacherSMOTE


@dataclass(frozen=True)
class Lineage:
    """Each output row's position in the input. A new row's parent is a nearby row of its class."""

    parents: np.ndarray
    is_new: np.ndarray


def equal_rows(X: Any, y: np.ndarray, new_X: Any, new_y: np.ndarray) -> np.ndarray:
    """For each output row the input row that it is, or -1. Each input row is taken once."""
    size = len(y)
    found = np.full(len(new_y), -1)
    if np.array_equal(y, new_y[:size]) and _are_equal(X, new_X[:size]):
        found[:size] = np.arange(size)
        return found
    if X.dtype != new_X.dtype:  # a sampler may have rounded the real rows to single precision
        return equal_rows(X.astype(np.float32), y, new_X.astype(np.float32), new_y)
    contents = [*_contents(X), *_contents(new_X)]
    both = pd.DataFrame({"row": pd.factorize(np.array(contents, dtype=object))[0]})
    both["label"] = pd.factorize(np.concatenate([y, new_y]))[0]
    is_output = np.arange(len(both)) >= size
    both["copy"] = both.groupby([is_output, "row", "label"]).cumcount()
    keys = pd.MultiIndex.from_frame(both)
    return keys[:size].get_indexer(keys[size:])


def trace(X: Any, y: np.ndarray, new_X: Any, new_y: np.ndarray, sampler: Any) -> Lineage:
    """What the fitted `sampler` says of its output's origin or, failing that, what the rows do."""
    if isinstance(sampler, TeacherSMOTE):
        return Lineage(sampler.parents_, np.arange(len(new_y)) >= len(y))
    copied = getattr(sampler, "sample_indices_", None)
    if copied is not None and len(copied) == len(new_y) and _are_equal(X[copied], new_X):
        return Lineage(np.asarray(copied), pd.Series(copied).duplicated().to_numpy())
    parents = equal_rows(X, y, new_X, new_y)
    is_new = parents < 0
    made = np.flatnonzero(is_new)
    parents[made] = nearby_of_class(X, y, new_X[made], new_y[made])
    return Lineage(parents, is_new)


def nearby_of_class(X: Any, y: np.ndarray, rows: Any, labels: np.ndarray) -> np.ndarray:
    """For each of the `rows`, the position of the nearest row of X that has its label."""
    found = np.empty(len(labels), dtype=np.intp)
    for label in np.unique(labels):
        real = np.flatnonzero(y == label)
        asked = np.flatnonzero(labels == label)
        found[asked] = real[pairwise_distances_argmin(rows[asked], X[real])]
    return found


def _are_equal(a: Any, b: Any) -> bool:
    if sparse.issparse(a):
        return a.shape == b.shape and not (a != b).nnz
    return np.array_equal(a, b)


def _contents(X: Any) -> list[bytes]:
    if not sparse.issparse(X):
        return [row.tobytes() for row in X]
    X = X.sorted_indices()
    ends = zip(X.indptr[:-1], X.indptr[1:], strict=True)
    return [X.indices[a:b].astype("i4").tobytes() + X.data[a:b].tobytes() for a, b in ends]
