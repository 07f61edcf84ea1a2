"""Turn constraints on the user's columns into a classifier's arguments for an encoded matrix."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobalance.encoding.layout import Origin, bare, layout_of, named, origins_of
from autobalance.spaces.boosting import booster_of
from autobalance.spaces.estimators import library_of, takes


def directions_of(origins: Sequence[Origin], monotone: Mapping[str, int]) -> list[int]:
    """Return 1 or -1 for each matrix column that holds a monotone column's value, and else 0."""
    return [
        monotone.get(origin.columns[0], 0) if origin.kind == "value" else 0 for origin in origins
    ]


def would_break(
    origins: Sequence[Origin],
    monotone: Mapping[str, int],
    interactions: Sequence[Sequence[str]] = (),
) -> np.ndarray:
    """Mark the matrix columns through which a model could break a constraint.

    They are derived from a monotone column, or join columns that must not act together.
    """

    def breaks(origin: Origin) -> bool:
        if origin.kind not in ("value", "gap") and monotone.keys() & origin.columns:
            return True
        if not interactions or len(origin.columns) <= 1:
            return False
        return not any(set(origin.columns) <= set(group) for group in interactions)

    return np.array([breaks(origin) for origin in origins], dtype=bool)


def monotone_argument(classifier: Any) -> str | None:
    """Return the name of the classifier's argument for monotone columns, if it has one."""
    if booster_of(classifier):
        return "monotone_constraints"
    return "monotonic_cst" if takes(classifier, "monotonic_cst") else None


def constrain(
    classifier: Any,
    X: Any,
    monotone: Mapping[str, int],
    interactions: Sequence[Sequence[str]],
    targets: Sequence[Any] | None = None,
) -> Any:
    """Set the classifier's constraints, and return the matrix that it may learn from.

    A column that would break a constraint is zero there, and no tree splits on a constant.
    `targets` are what the classifier will learn for the class codes, if not the codes.
    """
    if not monotone and not interactions:
        return X
    origins = origins_of(X)
    if monotone:
        directions = directions_of(origins, monotone)
        # Our directions are those of class 1, and a library's those of the later label.
        if targets is not None and targets[1] < targets[0]:
            directions = [-direction for direction in directions]
        _set_directions(classifier, directions)
    if interactions:
        _set_interactions(classifier, origins, interactions)
    allowed = np.where(would_break(origins, monotone, interactions), 0, bare(X))
    return named(allowed, layout_of(X))


def _set_directions(classifier: Any, directions: list[int]) -> None:
    value = tuple(directions) if library_of(classifier) == "xgboost" else directions
    classifier.set_params(**{str(monotone_argument(classifier)): value})


def _set_interactions(
    classifier: Any, origins: Sequence[Origin], interactions: Sequence[Sequence[str]]
) -> None:
    groups = []
    for names in interactions:
        group = [at for at, origin in enumerate(origins) if set(origin.columns) <= set(names)]
        if group:
            groups.append(group)
    argument = "interaction_constraints" if booster_of(classifier) else "interaction_cst"
    value = json.dumps(groups) if library_of(classifier) == "xgboost" else groups
    classifier.set_params(**{argument: value})
