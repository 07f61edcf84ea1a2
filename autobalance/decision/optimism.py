"""How much better a model's members look on the rows that they were selected on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autobalance.decision.assessment import Assessment, yardstick_of
from autobalance.decision.estimate import estimate
from autobalance.decision.evidence import Evidence, replay
from autobalance.metrics.definitions import DEFINITIONS
from autobalance.metrics.own_metric import Function

_DRAWS = 40


def selection_optimism(
    evidence: Evidence, assessment: Assessment, function: Function | None, labels: Sequence[Any]
) -> dict[str, float]:
    """The estimate with the members held fixed, minus that in which each draw selects its own."""
    goal = yardstick_of(assessment, function)
    seen = replay(evidence, labels)
    draws, selected = seen.draws.first(_DRAWS), seen.probas[:_DRAWS]
    fixed = estimate(np.broadcast_to(seen.proba, selected.shape), seen.truth, draws, goal)
    honest = estimate(selected, seen.truth, draws, goal)
    optimism = {}
    for name in sorted(fixed.keys() - {"flagged"}):
        gain = fixed[name]["value"] - honest[name]["value"]
        is_loss = DEFINITIONS[name].is_loss if name in DEFINITIONS else goal.sign < 0
        optimism[name] = min(gain, 0.0) if is_loss else max(gain, 0.0)
    return optimism


def less_optimism(assessment: Assessment, optimism: Mapping[str, float]) -> Assessment:
    """Each estimate and its interval, moved by its optimism but not to below 0."""
    expected = {
        name: {end: max(v - optimism.get(name, 0), min(v, 0)) for end, v in found.items()}
        for name, found in assessment.estimate.items()
    }
    return replace(assessment, estimate=expected)
