"""What the ranking and the effects need to know of a trial, whichever study it is from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.metrics.bootstrap import BootstrapSamples

AUC = Goal("roc_auc")


@dataclass(frozen=True)
class Bootstrapped:
    """A score on all rows, and on each bootstrap sample's rows and on those that it left out.

    All trials get the same samples, so their differences are paired. A gap below `resolution`, the
    worth of one rare row, is no evidence however steady it is.
    """

    value: float
    inside: np.ndarray
    outside: np.ndarray
    resolution: float


@dataclass(frozen=True)
class TrialScores:
    """A trial's sampler, settings and scores. `objective` picks among trials in each sample.

    `places` says where each varied parameter lies in its range, from 0 to 1.
    """

    sampler: str
    metric: Bootstrapped
    auc: Bootstrapped
    objective: np.ndarray
    settings: Mapping[str, Any] = field(default_factory=dict)
    places: Mapping[str, float] = field(default_factory=dict)


def bootstrap_scores(
    sampler: str, scored: Scored, observed: ValidationLabels, samples: BootstrapSamples, goal: Goal
) -> TrialScores:
    def bootstrapped(goal: Goal) -> Bootstrapped:
        weights = observed.weight, samples.inside, samples.outside
        value, inside, outside = (scored.metric(observed, weight, goal) for weight in weights)
        return Bootstrapped(float(value), inside, outside, one_row(observed, goal))

    metric = bootstrapped(goal)
    if goal.metric == AUC.metric and not goal.floors:
        return TrialScores(sampler, metric, metric, metric.inside)
    return TrialScores(
        sampler, metric, bootstrapped(AUC), scored.objective(observed, samples.inside, goal)
    )


def one_row(observed: ValidationLabels, goal: Goal) -> float:
    """About how much one rare row moves the metric."""
    if goal.costs is not None and goal.metric == "cost":
        return float(max(goal.costs) / observed.weight.sum())
    return 1 / observed.rare_rows
