"""What a sampler's new rows look like. Only aggregates leave this module, never a row."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from autobalance.errors import InputError
from autobalance.samplers.lineage import equal_rows

_MAX_QUERIES = 128
_MAX_REFERENCE_CELLS = 400_000
_MAX_SAME_CLASS = 1_000
_SAME = 1e-6


def diagnose(
    X: Any,
    y: Any,
    X_resampled: Any,
    y_resampled: Any,
    *,
    X_valid: Any = None,
    y_valid: Any = None,
) -> dict[str, float]:
    """Describe the rows that a sampler added and removed.

    Parameters
    ----------
    X, y : array-like of shape (n_rows, n_columns) and (n_rows,)
        The numeric rows that the sampler was given, scaled as it saw them.
    X_resampled, y_resampled : array-like
        What it returned, in any order.
    X_valid, y_valid : array-like, optional
        Held-out rows, for `noise_rate_held_out` and `coverage`.

    Returns
    -------
    dict
        `rows_added`, `rows_removed` and `class_ratio`; if rows were added, also `noise_rate`,
        `duplicate_rate`, `novelty` and `shift`. A value that is undefined is left out.
    """
    real, new = _labelled(X, y, "X"), _labelled(X_resampled, y_resampled, "X_resampled")
    held = None if X_valid is None else _labelled(X_valid, y_valid, "X_valid")
    if len({rows.shape[1] for rows, _ in filter(None, (real, new, held))}) > 1:
        raise InputError("X, X_resampled and X_valid must have the same columns")
    return describe(real, new, held)


Labelled = tuple[np.ndarray, np.ndarray]


def _labelled(X: Any, y: Any, name: str) -> Labelled:
    try:
        rows = np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers only; encode it first") from None
    if rows.ndim != 2 or np.shape(y) != (len(rows),) or not np.isfinite(rows).all():
        raise InputError(f"{name} must be a table of finite numbers with one label a row")
    return rows, np.asarray(y)


def describe(
    real: Labelled, new: Labelled, held: Labelled | None, r: float = 2
) -> dict[str, float]:
    added = np.flatnonzero(equal_rows(*real, *new) < 0)
    counts = np.unique(new[1], return_counts=True)[1]
    values = {
        "rows_added": len(added),
        "rows_removed": len(real[1]) + len(added) - len(new[1]),
        "class_ratio": counts.min() / counts.max(),
    }
    if not isinstance(real[0], np.ndarray):  # distances would need a sparse matrix made dense
        added = added[:0]
    labels, sizes = np.unique(new[1][added], return_counts=True)
    by_class = [
        _describe_class(real, new[0][added[new[1][added] == label]], label, held, r, len(labels))
        for label in labels
    ]
    for name in dict.fromkeys(name for found in by_class for name in found):
        known = [(f[name], size) for f, size in zip(by_class, sizes, strict=True) if name in f]
        values[name] = np.average([v for v, _ in known], weights=[size for _, size in known])
    return {name: float(value) for name, value in values.items()}


def _some(n: int, limit: int) -> np.ndarray:
    if n <= limit:
        return np.arange(n)
    return np.random.default_rng(0).choice(n, limit, replace=False)


def _describe_class(
    real: Labelled, made: np.ndarray, label: Any, held: Labelled | None, r: float, n_classes: int
) -> dict[str, float]:
    def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        named = {1: "cityblock", 2: "euclidean"}
        return cdist(a, b, named[int(r)]) if r in named else cdist(a, b, "minkowski", p=r)

    def noise(reference: Labelled) -> float:
        some = _some(len(reference[1]), _MAX_REFERENCE_CELLS // made.shape[1])
        apart, same = distances(queries, reference[0][some]), reference[1][some] == label
        own_gap, other_gap = (apart[:, s].min(axis=1, initial=np.inf) for s in (same, ~same))
        return float((other_gap * (1 + 1e-4) < own_gap).mean())

    own = real[0][real[1] == label]
    if len(own) < 2:
        return {}
    limit = max(_MAX_QUERIES // n_classes, 8)
    queries, made = made[_some(len(made), limit)], made[_some(len(made), _MAX_SAME_CLASS)]
    gaps = distances(queries, own).min(axis=1)
    spacing = np.partition(distances(own[_some(len(own), limit)], own), 1, axis=1)[:, 1].mean()
    values = {
        "noise_rate": noise(real),
        "duplicate_rate": float((gaps <= _SAME * spacing).mean()),
        "shift": _mean_ks(own[_some(len(own), _MAX_SAME_CLASS)], made),
    }
    if spacing > 0:
        values["novelty"] = gaps.mean() / spacing
    if held is not None and (held[1] == label).any():
        unseen = held[0][held[1] == label]
        unseen = unseen[_some(len(unseen), limit)]
        nearest_new, nearest_real = (distances(unseen, rows).min(axis=1) for rows in (made, own))
        values["noise_rate_held_out"] = noise(held)
        values["coverage"] = float((nearest_new < nearest_real * (1 - _SAME)).mean())
    return values


def _mean_ks(a: np.ndarray, b: np.ndarray) -> float:
    """The two-sample Kolmogorov-Smirnov distance, averaged over the columns."""
    both = np.vstack([a, b])
    order = np.argsort(both, axis=0)
    gaps = np.where(order < len(a), 1 / len(a), -1 / len(b)).cumsum(axis=0)[:-1]
    steps = np.diff(np.take_along_axis(both, order, axis=0), axis=0) > 0
    return float(np.abs(gaps * steps).max(axis=0).mean())
