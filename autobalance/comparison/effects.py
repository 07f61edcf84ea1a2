"""What each value of a sampler's parameter does to the metric, against no resampling."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from autobalance.comparison.ranking import tuned_trials
from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.metrics.bootstrap import LEVEL, Draws
from autobalance.search.surface import Surface
from autobalance.search.trial import Trial
from autobalance.spaces.space import NONE, Choice

COLUMNS = "sampler", "parameter", "value", "difference", "low", "high"
# A curve should follow the trials more closely than a choice among them should.
_NOISE = 0.05


def effects(
    trials: Sequence[Trial], truth: Truth, draws: Draws, goal: Goal
) -> list[dict[str, Any]]:
    """From completed trials that differ only in the sampler.

    One parameter takes each value that its sampler was tried with, while the others stay at their
    tuned values. The interval joins the luck of the rows and the doubt between the trials.
    """
    tuned = tuned_trials(trials)
    baseline = tuned.pop(NONE, None)
    sampled = [trial for trial in trials if trial is not baseline]
    tried = [trial.candidate.sampler for trial in sampled]
    points = [
        p for trial in reversed(tuned.values()) for p in _sweeps(trial.candidate.sampler, tried)
    ]
    if baseline is None or not points:
        return []
    weightings = np.vstack([truth.weight, draws.inside])
    scores = np.array([trial.scored.metric(truth, weightings, goal) for trial in sampled])
    gains = scores - baseline.scored.metric(truth, weightings, goal)
    surface, at = Surface(tried, _NOISE), [choice for _, choice in points]
    fitted = surface.weights(at) @ gains
    spread = np.hypot(fitted[:, 1:].std(axis=1), surface.doubt(at, gains[:, 0]))
    margins = stats.norm.isf((1 - LEVEL) / 2) * spread
    return [
        dict(zip(COLUMNS, (c.name, name, c.values[name], gap, gap - m, gap + m), strict=True))
        for (name, c), gap, m in zip(points, fitted[:, 0].tolist(), margins.tolist(), strict=True)
    ]


def _sweeps(tuned: Choice, tried: Sequence[Choice]) -> Iterator[tuple[str, Choice]]:
    """A parameter that had one value shows nothing, and is left out."""
    for name in tuned.values:
        own = [choice for choice in tried if choice.name == tuned.name and name in choice.values]
        values = {choice.places[name]: choice.values[name] for choice in own}
        for place in sorted(values) if len(values) > 1 else ():
            yield name, replace(tuned, values={**tuned.values, name: values[place]})
