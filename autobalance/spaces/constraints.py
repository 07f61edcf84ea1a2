"""Constraints on the user's columns, turned into a classifier's arguments for an encoded matrix."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobalance.encoding.layout import Origin, bare, layout_of, named, origins_of
from autobalance.spaces.boosting import booster_of
from autobalance.spaces.estimators import library_of, takes


def directions_of(origins: Sequence[Origin], monotone: Mapping[str, int]) -> list[int]:
    """1 or -1 for each matrix column that is the value of a monotone column, and otherwise 0."""
    return [monotone.get(o.columns[0], 0) if o.kind == "value" else 0 for o in origins]


def would_break(
    origins: Sequence[Origin],
    monotone: Mapping[str, int],
    interactions: Sequence[Sequence[str]] = (),
) -> np.ndarray:
    """Which matrix columns move with a monotone column, or join columns that must stay apart."""

    def breaks(origin: Origin) -> bool:
        if origin.kind not in ("value", "gap") and monotone.keys() & origin.columns:
            return True
        is_joint = bool(interactions) and len(origin.columns) > 1
        return is_joint and not any(set(origin.columns) <= set(group) for group in interactions)

    return np.array([breaks(origin) for origin in origins], dtype=bool)


def monotone_argument(classifier: Any) -> str | None:
    if booster_of(classifier):
        return "monotone_constraints"
    return "monotonic_cst" if takes(classifier, "monotonic_cst") else None


def constrain(
    classifier: Any, X: Any, monotone: Mapping[str, int], interactions: Sequence[Sequence[str]]
) -> Any:
    """Set the classifier's constraints, and give back the matrix that it may learn from.

    A column that would break a constraint is zero there, and no tree splits on a constant.
    """
    if not monotone and not interactions:
        return X
    origins, is_xgboost = origins_of(X), library_of(classifier) == "xgboost"
    if monotone:
        directions = directions_of(origins, monotone)
        argument = str(monotone_argument(classifier))
        classifier.set_params(**{argument: tuple(directions) if is_xgboost else directions})
    if interactions:
        groups = [
            [at for at, origin in enumerate(origins) if set(origin.columns) <= set(group)]
            for group in interactions
        ]
        groups = list(filter(None, groups))
        argument = "interaction_constraints" if booster_of(classifier) else "interaction_cst"
        classifier.set_params(**{argument: json.dumps(groups) if is_xgboost else groups})
    return named(np.where(would_break(origins, monotone, interactions), 0, bare(X)), layout_of(X))
