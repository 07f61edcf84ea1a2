"""From finished trials to the model and its estimate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.data.portions import Portions
from autobalance.data.truth import Truth
from autobalance.decision.assessment import Assessment, Evidence
from autobalance.ensemble.assemble import assemble
from autobalance.ensemble.greedy import greedy_shares
from autobalance.ensemble.growth import allow_for_growth, measure_slopes
from autobalance.ensemble.refit import Allowance, RefitError, portion_ratio, refit
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import Draws, draw
from autobalance.metrics.calibration import calibrated
from autobalance.model.predictor import Predictor
from autobalance.search.budget import Budget, shortlist_size
from autobalance.search.settings import Task
from autobalance.search.trial import Trial, standings
from autobalance.spaces.space import NONE
from autobalance.store.summary import Compaction

# Dropping members costs more than running a little over; a budget allows 10% and a second.
_GRACE_SHARE, _GRACE_SECONDS = 0.04, 0.3
_NOTABLE_SHARE = 0.4
_PER_HOST = 6


@dataclass(frozen=True)
class Conclusion:
    predictor: Predictor
    members: list[tuple[Trial, float]]
    draws: Draws
    assessment: Assessment
    evidence: Evidence
    notes: list[str]
    warnings: list[str]
    interrupted: bool
    compaction: Compaction | None = None


def conclude(
    data: Dataset,
    portions: Portions,
    folds: Folds,
    trials: Sequence[Trial],
    task: Task,
    budget: Budget,
    threads: int = 1,
) -> Conclusion:
    seed, truth = task.seed or 0, folds.truth
    ranked, failures = completed(trials), []
    size = 1 if task.goal.is_plain else task.ensemble_size
    while True:
        shortlist = shortlist_of(ranked, truth)
        probas = np.array([calibrated(t.scored.scores, t.scored.calibration) for t in shortlist])
        chosen = choose(shortlist, probas, truth, size)
        slopes = measure_slopes([trial for trial, _ in chosen], folds, task, budget, trials)
        seconds = budget.left_for_refit(ranked) + _grace(budget, portions)
        ratio, encoding = portion_ratio(folds, portions), budget.encoding_seconds(trials)
        try:
            fitted = refit(
                chosen, data, portions, seed, Allowance(seconds, ratio, encoding, threads)
            )
            break
        except RefitError as error:
            failures.append(f"{error}; it is left out")
            ranked = [trial for trial in ranked if trial.number != error.number]
            if not ranked:
                raise InputError(f"no model could be fitted: {error}") from error
    lost = sum(share for trial, share in chosen if trial.number not in fitted.shares)
    # Without its lightest members an ensemble is much the same, and the estimate still holds.
    cautions, notes = (fitted.notes, []) if lost > _NOTABLE_SHARE else ([], fitted.notes)
    proba = np.tensordot([fitted.shares.get(trial.number, 0.0) for trial in shortlist], probas, 1)

    draws = draw(truth, budget.draws(len(ranked), truth.targets.size)[0], seed)
    scored = [trial.scored for trial in shortlist]
    predictor, assessment, evidence = assemble(
        data, fitted.members, truth, scored, proba, draws, task, fitted.fitted_proba
    )
    assessment, said = allow_for_growth(assessment, slopes, folds, fitted.counts)
    notes += said
    members = [(trials[number], share) for number, share in fitted.shares.items()]
    warnings = failures + cautions
    return Conclusion(
        predictor, members, draws, assessment, evidence, notes, warnings, fitted.interrupted
    )


def _grace(budget: Budget, portions: Portions) -> float:
    seconds = budget.seconds or 0
    return _GRACE_SHARE * seconds + _GRACE_SECONDS if len(portions) == 1 else 0.0


def choose(
    shortlist: list[Trial], probas: np.ndarray, truth: Truth, size: int
) -> list[tuple[Trial, float]]:
    if size == 1:
        return [(shortlist[0], 1.0)]
    shares = greedy_shares(probas, truth, size)
    order = np.argsort(-shares, kind="stable")
    return [(shortlist[index], float(shares[index])) for index in order if shares[index]]


def completed(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials, best first; an error with the commonest reasons if there is none."""
    if ranked := standings(trials):
        return ranked
    reasons = Counter(trial.outcome.reason for trial in trials).most_common(3)
    found = "; ".join(f"{reason} ({count} of {len(trials)})" for reason, count in reasons)
    raise InputError(f"no trial completed: {found}. Change the space or budget")


def shortlist_of(ranked: list[Trial], truth: Truth) -> list[Trial]:
    """The classifiers take turns, so that near-copies of the leader do not crowd out the rest."""
    ranked, size = _few_of_each_host(ranked), shortlist_size(truth.targets.size)
    seen: Counter[str] = Counter()
    turns = {}
    for trial in ranked:
        turns[trial.number] = seen[trial.candidate.classifier.name]
        seen[trial.candidate.classifier.name] += 1
    leading, rest = ranked[: size // 2], ranked[size // 2 :]
    return (leading + sorted(rest, key=lambda trial: turns[trial.number]))[:size]


def _few_of_each_host(ranked: list[Trial]) -> list[Trial]:
    """A round's best trials, and its trial without a sampler."""
    seen: Counter[object] = Counter()
    kept = []
    for trial in ranked:
        seen[trial.candidate.host] += 1
        if seen[trial.candidate.host] <= _PER_HOST or trial.candidate.sampler.name == NONE:
            kept.append(trial)
    return kept
