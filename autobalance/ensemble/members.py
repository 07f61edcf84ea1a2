"""Which trials make the final model, and with which weights."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.ensemble.greedy import greedy_shares
from autobalance.errors import InputError
from autobalance.metrics.calibration import calibrated
from autobalance.search.budget import shortlist_size
from autobalance.search.settings import Task
from autobalance.search.trial import Trial, best_first, leaders
from autobalance.spaces.space import NONE

Weighted = list[tuple[Trial, float]]

# The ranking gives one classifier dozens of trials, which would fill the shortlist.
_PER_BASE_CLASSIFIER = 6


def completed(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials, best first; an error with the commonest reasons if there is none."""
    if ranked := best_first(trials):
        return ranked
    reasons = Counter(trial.outcome.reason for trial in trials).most_common(3)
    found = "; ".join(f"{reason} ({count} of {len(trials)})" for reason, count in reasons)
    raise InputError(f"no trial completed: {found}. Change the space or budget")


def shortlist_of(ranked: Sequence[Trial], observed: ValidationLabels, task: Task) -> list[Trial]:
    """The trials to choose the members from, out of those `ranked` best first."""
    if task.members:
        return list(ranked)
    size = shortlist_size(observed.targets.size)
    if task.picks == 1:
        return list(ranked[:size])
    return leaders(_few_of_each_base(ranked), size)


def _few_of_each_base(ranked: Sequence[Trial]) -> list[Trial]:
    """Keep the best few of the trials that differ only in the sampler, and the one without any."""
    seen: Counter[object] = Counter()
    kept = []
    for trial in ranked:
        base = trial.candidate.base_classifier
        if seen[base] < _PER_BASE_CLASSIFIER or trial.candidate.sampler.name == NONE:
            seen[base] += 1
            kept.append(trial)
    return kept


def choose(shortlist: Sequence[Trial], observed: ValidationLabels, task: Task) -> Weighted:
    """The members and their shares, heaviest first."""
    if task.members:
        shares = np.array([_given_weight(trial, task) for trial in shortlist])
    elif task.picks == 1:
        return [(shortlist[0], 1.0)]
    else:
        probas = np.array([calibrated(t.scored.scores, t.scored.calibration) for t in shortlist])
        shares = greedy_shares(probas, observed, task.picks, task.goal.metric)
    order = np.argsort(-shares, kind="stable")
    return [(shortlist[i], float(shares[i] / shares.sum())) for i in order if shares[i]]


def _given_weight(trial: Trial, task: Task) -> float:
    """A trial's weight in the model that is being refitted, which may hold it more than once."""
    identity = trial.candidate.identity
    return sum(weight for member, weight in task.members if member.identity == identity)
