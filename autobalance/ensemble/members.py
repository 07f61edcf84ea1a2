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
from autobalance.search.trial import PORTFOLIO, Trial, best_first, leaders
from autobalance.spaces.space import NONE

Weighted = list[tuple[Trial, float]]

# The ranking gives one classifier dozens of trials, which would fill the shortlist.
_PER_BASE_CLASSIFIER = 6
# A classifier may give the ensemble one trial for this many rare rows, and at least its share of
# this many trials.
_RARE_ROWS_A_VARIANT = 100
_VARIANTS = 7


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
        shortlist = _without_near_copies(shortlist, observed)
        probas = np.array([calibrated(t.scored.scores, t.scored.calibration) for t in shortlist])
        shares = greedy_shares(probas, observed, task.picks, task.goal.metric)
    order = np.argsort(-shares, kind="stable")
    return [(shortlist[i], float(shares[i] / shares.sum())) for i in order if shares[i]]


def _without_near_copies(trials: Sequence[Trial], observed: ValidationLabels) -> list[Trial]:
    """Keep the starts, and as many of each classifier's best trials as the rare rows can judge.

    A long search finds many variants of whichever classifier was lucky on these folds. With few
    rare rows, an ensemble of them is worse than one of the starts alone. The estimate still
    chooses among all, so that it pays for the luck of each classifier's best.
    """
    classifiers = {trial.candidate.classifier.name for trial in trials}
    allowed = max(observed.rare_rows // _RARE_ROWS_A_VARIANT, _VARIANTS // len(classifiers), 1)
    seen: Counter[str] = Counter()
    kept = []
    for trial in best_first(trials):
        seen[trial.candidate.classifier.name] += 1
        if seen[trial.candidate.classifier.name] <= allowed or trial.origin == PORTFOLIO:
            kept.append(trial)
    return kept


def _given_weight(trial: Trial, task: Task) -> float:
    """A trial's weight in the model that is being refitted, which may hold it more than once."""
    identity = trial.candidate.identity
    return sum(weight for member, weight in task.members if member.identity == identity)
