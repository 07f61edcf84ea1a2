"""Choose the ensemble's members among the trials, and fit them on the whole table."""

from collections.abc import Sequence

import numpy as np

from autobalance.ensemble.finish import FinalFit
from autobalance.ensemble.growth import measure_slopes
from autobalance.ensemble.members import Weighted, choose, completed, shortlist_of
from autobalance.ensemble.refit import Allowance, RefitError, refit, subsample_ratio
from autobalance.errors import InputError
from autobalance.metrics.calibration import calibrated
from autobalance.metrics.names import title
from autobalance.search.budget import Budget
from autobalance.search.problem import Problem
from autobalance.search.settings import Task
from autobalance.search.trial import Trial
from autobalance.spaces.estimators import keeps_rows

# Dropping members costs more than running a little over; a budget allows 10% and a second.
_GRACE_SECONDS = 0.4
# Without members of less weight than this, an ensemble is much the same and its estimate holds.
_NOTABLE_SHARE = 0.4


def fit_ensemble(
    problem: Problem, trials: Sequence[Trial], task: Task, budget: Budget, threads: int = 1
) -> FinalFit:
    """Fit the best ensemble of the trials. A trial that fails on all rows gives way to others."""
    folds = problem.folds
    ranked = completed(trials)
    warnings = []
    while True:
        shortlist = shortlist_of(ranked, folds.observed, task)
        chosen = choose(shortlist, folds.observed, task)
        slopes = measure_slopes(problem, [trial for trial, _ in chosen], budget, trials)
        allowance = Allowance(
            seconds=budget.left_for_refit(ranked) + _GRACE_SECONDS,
            ratio=subsample_ratio(folds, problem.subsamples),
            encoding_seconds=budget.encoding_seconds(trials),
            threads=threads,
        )
        try:
            fitted = refit(chosen, problem.data, problem.subsamples, problem.seed, allowance)
            break
        except RefitError as error:
            warnings.append(f"{error}; it is left out")
            ranked = [trial for trial in ranked if trial.number != error.number]
            if not ranked:
                raise InputError(f"no model could be fitted: {error}") from error

    shares = fitted.shares
    members = [(trial, shares[trial.number]) for trial, _ in chosen if trial.number in shares]
    lost_share = sum(share for trial, share in chosen if trial.number not in shares)
    notes = []
    if lost_share > _NOTABLE_SHARE:
        warnings += fitted.notes
    else:
        notes += fitted.notes
    return FinalFit(
        members=fitted.members,
        trials=members,
        chosen_from=[trial.scored for trial in shortlist],
        proba=_out_of_fold_mean(members),
        fitted_proba=fitted.fitted_proba,
        counts=fitted.counts,
        slopes=slopes,
        notes=notes,
        warnings=warnings + _kept_rows(members),
        interrupted=fitted.interrupted,
    )


def _out_of_fold_mean(members: Weighted) -> np.ndarray:
    parts = [
        share * calibrated(trial.scored.scores, trial.scored.calibration)
        for trial, share in members
    ]
    return np.sum(parts, axis=0)


def _kept_rows(members: Weighted) -> list[str]:
    """A warning for each classifier among the members that stores training rows."""
    entries = [trial.candidate.classifier.entry for trial, _ in members]
    names = dict.fromkeys(entry.name for entry in entries if keeps_rows(entry))
    return [
        f"the model holds training rows, which {title(name)} keeps: guard it like the table"
        for name in names
    ]
