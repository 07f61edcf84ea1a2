"""Which trials make the final model, and with which weights."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.scoring import score_trial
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


def shortlist_of(ranked: Sequence[Trial], truth: Truth, task: Task) -> list[Trial]:
    """The trials to choose from. A candidate that was repeated has the mean scores of its runs."""
    if task.members:
        return list(ranked)
    size = shortlist_size(truth.targets.size)
    if task.picks == 1:
        return list(ranked[:size])
    return [_pooled(runs, truth, task) for runs in leaders(_few_of_each_base(ranked), size)]


def _few_of_each_base(ranked: Sequence[Trial]) -> list[Trial]:
    seen: dict[object, set[object]] = {}
    kept = []
    for trial in ranked:
        candidate = trial.candidate
        peers = seen.setdefault(candidate.base_classifier, set())
        if len(peers) < _PER_BASE_CLASSIFIER or candidate.sampler.name == NONE:
            peers.add(candidate.identity)
        if candidate.identity in peers:
            kept.append(trial)
    return kept


def _pooled(runs: Sequence[Trial], truth: Truth, task: Task) -> Trial:
    if len(runs) == 1:
        return runs[0]
    scores = np.mean([run.scored.scores for run in runs], axis=0)
    outcome = replace(runs[0].outcome, scored=score_trial(scores, truth, task.goal)[0])
    return replace(runs[0], outcome=outcome)


def choose(shortlist: Sequence[Trial], truth: Truth, task: Task) -> Weighted:
    """The members and their shares, heaviest first."""
    if task.members:
        shares = np.array([task.members[trial.number][1] for trial in shortlist])
    elif task.picks == 1:
        return [(shortlist[0], 1.0)]
    else:
        probas = np.array([calibrated(t.scored.scores, t.scored.calibration) for t in shortlist])
        shares = greedy_shares(probas, truth, task.picks, task.goal.metric)
    order = np.argsort(-shares, kind="stable")
    return [(shortlist[i], float(shares[i] / shares.sum())) for i in order if shares[i]]


def with_repeats(chosen: Weighted, ranked: Sequence[Trial], task: Task) -> Weighted:
    """A repeated member is fitted with the seed of each run. The first runs come first."""
    if task.members or task.picks == 1:
        return chosen
    fits = []
    for trial, share in chosen:
        identity = trial.candidate.identity
        repeats = [run for run in ranked if run.repeat and run.candidate.identity == identity]
        seeds = [
            trial,
            *(
                replace(trial, number=r.number, repeat=r.repeat)
                for r in repeats
                if r.number != trial.number
            ),
        ]
        fits += [(each, share / len(seeds)) for each in seeds]
    return sorted(fits, key=lambda fit: fit[0].repeat)
