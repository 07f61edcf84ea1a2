"""From finished trials to the model and its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.data.portions import Portions
from autobalance.decision.assessment import Assessment
from autobalance.decision.evidence import Evidence
from autobalance.ensemble.assemble import assemble
from autobalance.ensemble.growth import allow_for_growth, measure_slopes
from autobalance.ensemble.members import choose, completed, shortlist_of
from autobalance.ensemble.refit import Allowance, RefitError, portion_ratio, refit
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import Draws, draw
from autobalance.metrics.calibration import calibrated
from autobalance.metrics.names import title
from autobalance.model.predictor import Predictor
from autobalance.search.budget import Budget
from autobalance.search.settings import Task
from autobalance.search.trial import Trial
from autobalance.spaces.estimators import keeps_rows
from autobalance.store.summary import Compaction

# Dropping members costs more than running a little over; a budget allows 10% and a second.
_GRACE_SECONDS = 0.4
_NOTABLE_SHARE = 0.4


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
    while True:
        shortlist = shortlist_of(ranked, truth, task)
        chosen = choose(shortlist, truth, task)
        slopes = measure_slopes([trial for trial, _ in chosen], folds, task, budget, trials)
        seconds = budget.left_for_refit(ranked) + _GRACE_SECONDS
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
    members = [
        (trial, fitted.shares[trial.number]) for trial, _ in chosen if trial.number in fitted.shares
    ]
    proba = np.sum(
        [share * calibrated(t.scored.scores, t.scored.calibration) for t, share in members], axis=0
    )

    draws = draw(truth, budget.draws(len(ranked), truth.targets.size)[0], seed)
    scored = [trial.scored for trial in shortlist]
    predictor, assessment, evidence = assemble(
        data, fitted.members, truth, scored, proba, draws, task, fitted.fitted_proba
    )
    assessment, said = allow_for_growth(assessment, slopes, folds, fitted.counts)
    notes += said
    warnings = failures + cautions + _kept_rows(members)
    return Conclusion(
        predictor, members, draws, assessment, evidence, notes, warnings, fitted.interrupted
    )


def _kept_rows(members: Sequence[tuple[Trial, float]]) -> list[str]:
    entries = [trial.candidate.classifier.entry for trial, _ in members]
    return [
        f"the model holds training rows, which {title(name)} keeps: guard it like the table"
        for name in dict.fromkeys(entry.name for entry in entries if keeps_rows(entry))
    ]
