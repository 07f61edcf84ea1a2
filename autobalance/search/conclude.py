"""From finished trials to the model, its estimate and the sampler ranking."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.portions import Portions
from autobalance.data.truth import Truth
from autobalance.errors import InputError
from autobalance.model.predictor import Predictor, calibrated
from autobalance.planning.budget import Budget, shortlist_size
from autobalance.planning.rounds import equal_chances
from autobalance.search.assemble import assemble
from autobalance.search.refit import RefitError, refit
from autobalance.search.settings import Task
from autobalance.selection.assessment import Assessment, Evidence
from autobalance.selection.bootstrap import Draws, draw
from autobalance.selection.ensemble import greedy_shares
from autobalance.selection.names import title
from autobalance.selection.ranking import COLUMNS, rank_samplers, verdict
from autobalance.selection.record import COMPLETE, Trial, best_first
from autobalance.spaces.space import NONE
from autobalance.store.summary import Findings, TrialBrief

# Dropping members costs more than running a little over; a budget allows 10% and a second.
_GRACE_SHARE, _GRACE_SECONDS = 0.04, 0.3
# A large table's refit loses mostly spare copies of its members, so it stops in good time.
_MARGIN_SHARE = 0.02
_NOTABLE_SHARE = 0.4
_WELL_BEHIND = 0.1


@dataclass(frozen=True)
class Conclusion:
    predictor: Predictor
    findings: Findings
    assessment: Assessment
    evidence: Evidence
    notes: list[str]
    warnings: list[str]
    interrupted: bool


def conclude(
    data: Dataset,
    portions: Portions,
    truth: Truth,
    trials: Sequence[Trial],
    task: Task,
    budget: Budget,
) -> Conclusion:
    seed = task.seed or 0
    ranked, failures = completed(trials), []
    seconds = budget.seconds or 0
    grace = _GRACE_SHARE * seconds + _GRACE_SECONDS
    if len(portions) > 1:
        grace = -_MARGIN_SHARE * seconds
    while True:
        shortlist = _shortlist(ranked, shortlist_size(truth.targets.size))
        risks = np.array([calibrated(t.scored.scores, t.scored.calibration) for t in shortlist])
        chosen = _choose(shortlist, risks, truth, task.ensemble_size)
        try:
            fitted = refit(chosen, data, portions, seed, budget.left_for_refit(ranked) + grace)
            break
        except RefitError as error:
            failures.append(f"{error}; it is left out")
            ranked = [trial for trial in ranked if trial.number != error.number]
            if not ranked:
                raise InputError(f"no model could be fitted: {error}") from error
    lost = sum(share for trial, share in chosen if trial.number not in fitted.shares)
    # Without its lightest members an ensemble is much the same, and the estimate still holds.
    cautions, notes = (fitted.notes, []) if lost > _NOTABLE_SHARE else ([], fitted.notes)
    risk = np.tensordot([fitted.shares.get(trial.number, 0.0) for trial in shortlist], risks, 1)

    draws = draw(truth, budget.draws(len(ranked), truth.targets.size)[0], seed)
    scored = [trial.scored for trial in shortlist]
    predictor, assessment, evidence = assemble(
        data, fitted.members, truth, scored, risk, draws, task
    )
    ranking = _ranking(trials, truth, draws, task)
    plain = next((trial for trial in ranked if trial.candidate.sampler.name == NONE), None)
    findings = Findings(
        verdict=_qualified(verdict(ranking, task.goal.metric), ranked),
        best_params=ranked[0].candidate.params,
        best_trial=_brief(ranked[0]),
        best_without_sampler=None if plain is None else _brief(plain),
        ensemble=[
            {"number": number, "weight": share, **trials[number].candidate.params}
            for number, share in fitted.shares.items()
        ],
        sampler_ranking=ranking,
    )
    warnings = failures + cautions
    return Conclusion(
        predictor, findings, assessment, evidence, notes, warnings, fitted.interrupted
    )


def _choose(
    shortlist: list[Trial], risks: np.ndarray, truth: Truth, size: int
) -> list[tuple[Trial, float]]:
    if size == 1:
        return [(shortlist[0], 1.0)]
    shares = greedy_shares(risks, truth, size)
    order = np.argsort(-shares, kind="stable")
    return [(shortlist[index], float(shares[index])) for index in order if shares[index]]


def completed(trials: Sequence[Trial]) -> list[Trial]:
    """The completed trials, best first; an error with the commonest reasons if there is none."""
    if ranked := best_first(trials):
        return ranked
    reasons = Counter(trial.outcome.reason for trial in trials).most_common(3)
    found = "; ".join(f"{reason} ({count} times)" for reason, count in reasons)
    raise InputError(f"none of {len(trials)} trials completed: {found}. Change the space or budget")


def _shortlist(ranked: list[Trial], size: int) -> list[Trial]:
    """The classifiers take turns, so that near-copies of the leader do not crowd out the rest."""
    seen: Counter[str] = Counter()
    turns = {}
    for trial in ranked:
        turns[trial.number] = seen[trial.candidate.classifier.name]
        seen[trial.candidate.classifier.name] += 1
    leading, rest = ranked[: size // 2], ranked[size // 2 :]
    return (leading + sorted(rest, key=lambda trial: turns[trial.number]))[:size]


def _qualified(sentence: str, ranked: list[Trial]) -> str:
    """A short budget may allow rounds only with a quick, weak classifier; the verdict says so."""
    best, seated = ranked[0], next((trial for trial in ranked if trial.seat), ranked[0])
    gap = best.outcome.metrics["objective"] - seated.outcome.metrics["objective"]
    name = best.candidate.classifier.name
    if gap < _WELL_BEHIND or name == seated.candidate.classifier.name:
        return sentence
    return f"{sentence[:-1]}; but {title(name)} does far better, and a longer search would test it."


def _brief(trial: Trial) -> TrialBrief:
    candidate = trial.candidate
    names = candidate.sampler.name, candidate.classifier.name
    return TrialBrief(trial.number, *names, candidate.keyed, trial.outcome.metrics)


def _ranking(
    trials: Sequence[Trial], truth: Truth, draws: Draws, task: Task
) -> list[dict[str, Any]]:
    seats = equal_chances(trials, task.space)
    entries = {
        sampler: [
            (t.candidate.classifier.name, t.scored) for t in own if t.outcome.state == COMPLETE
        ]
        for sampler, own in seats.items()
    }
    able = {sampler: pairs for sampler, pairs in entries.items() if pairs}
    return rank_samplers(able, truth, draws, task.goal) + [
        dict.fromkeys(COLUMNS)
        | {"sampler": sampler, "trials": 0, "outcome": "could not run" if own else "not compared"}
        for sampler, own in seats.items()
        if sampler not in able
    ]
