"""How much better a model's members look on the rows that they were selected on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autobalance.decision.assessment import Assessment, reported_goal
from autobalance.decision.estimate import estimate
from autobalance.decision.evidence import Evidence, replay
from autobalance.metrics.definitions import DEFINITIONS
from autobalance.metrics.own_metric import Function

_SAMPLES = 40


def selection_optimism(
    evidence: Evidence, assessment: Assessment, function: Function | None, labels: Sequence[Any]
) -> dict[str, float]:
    """Subtract the estimate in which each sample selects its members from that with fixed ones."""
    goal = reported_goal(assessment, function)
    seen = replay(evidence, labels)
    samples = seen.samples.first(_SAMPLES)
    selected = seen.probas[:_SAMPLES]
    fixed = estimate(np.broadcast_to(seen.proba, selected.shape), seen.observed, samples, goal)
    honest = estimate(selected, seen.observed, samples, goal)
    optimism = {}
    for name in sorted(fixed.keys() - {"flagged"}):
        gain = fixed[name]["value"] - honest[name]["value"]
        is_loss = DEFINITIONS[name].is_loss if name in DEFINITIONS else goal.sign < 0
        optimism[name] = min(gain, 0.0) if is_loss else max(gain, 0.0)
    return optimism


def less_optimism(assessment: Assessment, optimism: Mapping[str, float]) -> Assessment:
    """Move each estimate and its interval by its optimism, but not from above 0 to below it."""
    expected = {}
    for name, found in assessment.estimate.items():
        amount = optimism.get(name, 0)
        expected[name] = {end: max(value - amount, min(value, 0)) for end, value in found.items()}
    return replace(assessment, estimate=expected)
