"""What a sampler's new rows look like. Only aggregates leave this module, never a row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from autobalance.encoding.layout import kinds_of, layout_of, origins_of
from autobalance.errors import InputError
from autobalance.samplers._comparable import comparable
from autobalance.samplers.lineage import equal_rows
from autobalance.samplers.plausibility import rules_of

# The start of the key that gives one column's share of impossible values.
IMPOSSIBLE_IN = "impossible_in."

_MAX_COLUMNS_AT_FAULT = 5
_MAX_QUERIES = 128
_MAX_REFERENCE_CELLS = 400_000
_MAX_NEW_ROWS = 1_000
_MAX_ROWS_FOR_SHIFT = 400
# Rows are the same if their distance is this share of the usual distance between neighbours.
_SAME = 1e-6

Labelled = tuple[Any, np.ndarray]


def diagnose(
    X: Any,
    y: Any,
    X_resampled: Any,
    y_resampled: Any,
    *,
    X_valid: Any = None,
    y_valid: Any = None,
) -> dict[str, float]:
    """Describe the rows that any sampler added and removed.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_rows, n_columns)
        The rows that the sampler was given. Distances in a table of finite numbers are measured
        as it is, so pass it scaled as the sampler saw it. A table with categories, dates or
        missing values is scaled here.
    y : array-like of shape (n_rows,)
        Their labels.
    X_resampled, y_resampled : array-like
        What the sampler returned, in any order.
    X_valid, y_valid : array-like, optional
        Held-out rows, for `noise_rate_held_out` and `coverage`.

    Returns
    -------
    dict
        Always `rows_added`, `rows_removed` and `class_ratio`. If rows were added, also those of
        the following that are defined. A sparse matrix gets only the first two.

        - `impossible_rate`: the share of new rows that could not exist, judged from X.
        - `impossible_in.<column>`: that share for each of the five columns most at fault.
        - `noise_rate`: the share whose nearest real row is of another class.
        - `noise_rate_held_out`: the same, against the held-out rows.
        - `duplicate_rate`: the share that are copies of a real row.
        - `novelty`: their distance to the real rows of their class, over that among those rows.
        - `coverage`: the share of the class's held-out rows whose nearest row is now a new one.
        - `shift`: the Kolmogorov-Smirnov distance from the real class, averaged over columns.

    Examples
    --------
    >>> import pandas as pd
    >>> from autobalance import diagnose
    >>> X = pd.DataFrame({"term": [12, 36, 60] * 20, "amount": range(60)})
    >>> y = [0] * 50 + [1] * 10
    >>> new = pd.DataFrame({"term": [25, 36, 12, 60], "amount": [52.5, 53.5, 55.5, 58.5]})
    >>> found = diagnose(X, y, pd.concat([X, new]), y + [1] * 4)
    >>> found["rows_added"], found["impossible_rate"], found["impossible_in.term"]
    (4.0, 0.25, 0.25)
    """
    real = _checked(X, y, "X")
    new = _checked(X_resampled, y_resampled, "X_resampled")
    held = None if X_valid is None else _checked(X_valid, y_valid, "X_valid")
    if len({np.shape(rows)[1] for rows, _ in filter(None, (real, new, held))}) > 1:
        raise InputError("X, X_resampled and X_valid must have the same columns")
    return describe(real, new, held)


def _checked(X: Any, y: Any, name: str) -> Labelled:
    shape = np.shape(X)
    if len(shape) != 2 or np.shape(y) != shape[:1]:
        raise InputError(
            f"{name} must be a table with one label a row. "
            f"Its shape is {shape}, and that of its labels {np.shape(y)}"
        )
    if sparse.issparse(X) and not np.isfinite(X.sum()):
        raise InputError(f"{name} is sparse and holds NaN or infinity. Impute it first")
    return X, np.asarray(y)


def describe(
    real: Labelled,
    new: Labelled,
    held: Labelled | None,
    r: float = 2,
    sources: Sequence[str] = (),
) -> dict[str, float]:
    """`diagnose` without its checks, with distances of the Minkowski order `r`.

    For a matrix that a search encoded, `sources` are its `source_columns`.
    """
    tables = comparable([rows for rows, _ in filter(None, (real, new, held))])
    real_values, new_values = tables.values[:2]
    added = np.flatnonzero(equal_rows(real_values, real[1], new_values, new[1]) < 0)
    counts = np.unique(new[1], return_counts=True)[1]
    found = {
        "rows_added": len(added),
        "rows_removed": len(real[1]) + len(added) - len(new[1]),
        "class_ratio": counts.min() / counts.max(),
    }
    if len(added):
        names = tables.names
        made = new_values[added]
        if sources:
            basic = [position for position, source in enumerate(sources) if source]
            names = [sources[position] for position in basic]
            real_values = real_values[:, basic]
            made = made[:, basic]
        found |= _impossible(real_values, made, names, tables.coded)
    if len(added) and not sparse.issparse(real_values):  # distances would need it made dense
        real_points = tables.points[0], real[1]
        new_points = tables.points[1][added], new[1][added]
        held_points = None if held is None else (tables.points[2], held[1])
        found |= _distances(real_points, new_points, held_points, r)
    return {name: float(value) for name, value in found.items()}


def source_columns(X: Any) -> list[str]:
    """For each column of an encoded matrix, the user's column that it shows. "" if it is derived.

    The list is empty for a matrix that we did not encode.
    """
    if not layout_of(X):
        return []
    names = [", ".join(origin.columns) for origin in origins_of(X)]
    return np.where(kinds_of(X) == "", names, "").tolist()


def _impossible(real: Any, made: Any, names: list[str], coded: list[int]) -> dict[str, float]:
    """The share of the rows `made` that could not exist, in all and by the columns at fault."""
    faults = rules_of(real, coded).faults(made) if names else {}
    by_name: dict[str, np.ndarray] = {}
    for columns, positions in faults.items():
        name = _common_name([names[column] for column in columns])
        by_name[name] = np.union1d(by_name.get(name, positions), positions)
    n_rows = made.shape[0]
    impossible = np.unique(np.concatenate([[], *by_name.values()]))
    worst = sorted(by_name, key=lambda name: -len(by_name[name]))[:_MAX_COLUMNS_AT_FAULT]
    shares = {IMPOSSIBLE_IN + name: len(by_name[name]) / n_rows for name in worst}
    return {"impossible_rate": len(impossible) / n_rows, **shares}


def _common_name(names: list[str]) -> str:
    """A name for the flags of one category. `town_Lyon` and `town_Linz` would quote cells."""
    if len(set(names)) == 1:
        return names[0]
    if all(re.fullmatch(r"x?\d+", name) for name in names):
        return f"{names[0]} to {names[-1]}"
    stems = (names[0][: mark.end()] for mark in re.finditer(r"[_=]", names[0]))
    shared = [stem for stem in stems if all(name.startswith(stem) for name in names)]
    return shared[-1][:-1] if shared else "one-hot flags"


def _distances(real: Labelled, made: Labelled, held: Labelled | None, r: float) -> dict[str, float]:
    """The measures of distance, each averaged over the classes by their new rows."""
    labels, sizes = np.unique(made[1], return_counts=True)
    n_queries = max(_MAX_QUERIES // len(labels), 8)
    by_class = [
        _distances_of_class(real, made[0][made[1] == label], label, held, r, n_queries)
        for label in labels
    ]
    averages = {}
    for name in dict.fromkeys(name for found in by_class for name in found):
        has_it = [name in found for found in by_class]
        values = [found[name] for found in by_class if name in found]
        averages[name] = float(np.average(values, weights=sizes[has_it]))
    return averages


def _distances_of_class(
    real: Labelled, made: np.ndarray, label: Any, held: Labelled | None, r: float, n_queries: int
) -> dict[str, float]:
    own = real[0][real[1] == label]
    if len(own) < 2:
        return {}
    queries = _some(made, n_queries)
    to_own = _apart(queries, own, r).min(axis=1)
    # The nearest row to a real one is itself, so the second nearest is its neighbour.
    spacing = np.partition(_apart(_some(own, n_queries), own, r), 1, axis=1)[:, 1].mean()
    found = {
        "noise_rate": _noise_rate(queries, label, real, r),
        "duplicate_rate": float((to_own <= _SAME * spacing).mean()),
        "shift": _mean_ks(_some(own, _MAX_ROWS_FOR_SHIFT), _some(made, _MAX_ROWS_FOR_SHIFT)),
    }
    if spacing > 0:
        found["novelty"] = to_own.mean() / spacing
    if held is not None and (held[1] == label).any():
        unseen = _some(held[0][held[1] == label], n_queries)
        to_new = _apart(unseen, _some(made, _MAX_NEW_ROWS), r).min(axis=1)
        to_real = _apart(unseen, own, r).min(axis=1)
        found["noise_rate_held_out"] = _noise_rate(queries, label, held, r)
        found["coverage"] = float((to_new < to_real * (1 - _SAME)).mean())
    return found


def _noise_rate(queries: np.ndarray, label: Any, reference: Labelled, r: float) -> float:
    """The share of the `queries` whose nearest reference row has another label."""
    rows = _some(np.arange(len(reference[1])), _MAX_REFERENCE_CELLS // queries.shape[1])
    distances = _apart(queries, reference[0][rows], r)
    is_same = reference[1][rows] == label
    to_same = distances[:, is_same].min(axis=1, initial=np.inf)
    to_other = distances[:, ~is_same].min(axis=1, initial=np.inf)
    return float((to_other * (1 + 1e-4) < to_same).mean())


def _apart(a: np.ndarray, b: np.ndarray, r: float) -> np.ndarray:
    return cdist(a, b, "minkowski", p=r)


def _some(rows: np.ndarray, limit: int) -> np.ndarray:
    if len(rows) <= limit:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), limit, replace=False)]


def _mean_ks(a: np.ndarray, b: np.ndarray) -> float:
    """The two-sample Kolmogorov-Smirnov distance, averaged over the columns."""
    both = np.vstack([a, b])
    order = np.argsort(both, axis=0)
    gaps = np.where(order < len(a), 1 / len(a), -1 / len(b)).cumsum(axis=0)[:-1]
    steps = np.diff(np.take_along_axis(both, order, axis=0), axis=0) > 0
    return float(np.abs(gaps * steps).max(axis=0).mean())
