"""From finished trials to the model that ships, with its decision rule and its estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.assessment import Assessment
from autobalance.decision.evidence import Evidence
from autobalance.decision.scoring import Scored
from autobalance.ensemble.assemble import assemble
from autobalance.ensemble.growth import allow_for_growth
from autobalance.ensemble.members import Weighted
from autobalance.metrics.bootstrap import BootstrapSamples, bootstrap
from autobalance.model.predictor import Member, Predictor
from autobalance.search.budget import Budget
from autobalance.search.problem import Problem
from autobalance.search.settings import Task
from autobalance.search.trial import Trial, best_first
from autobalance.store.summary import Compaction


@dataclass(frozen=True)
class FinalFit:
    """An ensemble or a compact model, fitted on the whole table but not yet calibrated.

    Attributes
    ----------
    members : list of Member
        The fitted pipelines, whose weighted mean is the model.
    trials : list of (Trial, float)
        The trials that the model was made from, with their weights.
    chosen_from : list of Scored
        The out-of-fold scores that it was chosen from, so that the estimate can choose again.
    proba : ndarray
        Its out-of-fold probabilities.
    fitted_proba : callable
        Gives its probabilities, after the final fit, for the validated rows.
    counts : ndarray
        The rows of each class that it learned from.
    slopes : dict
        What each metric gains from more rows, as `measure_slopes` gives it.
    """

    members: list[Member]
    trials: Weighted
    chosen_from: list[Scored]
    proba: np.ndarray
    fitted_proba: Callable[[ValidationLabels], np.ndarray]
    counts: np.ndarray
    slopes: dict[str, float]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    interrupted: bool = False
    compaction: Compaction | None = None


@dataclass(frozen=True)
class FinalModel:
    """The model that ships, what it is expected to do on new rows, and how it was made."""

    predictor: Predictor
    assessment: Assessment
    evidence: Evidence
    fit: FinalFit


def finish(problem: Problem, fit: FinalFit, task: Task, samples: BootstrapSamples) -> FinalModel:
    """Calibrate a final fit, choose its threshold, and estimate what it will do on new rows."""
    if fit.compaction is not None:
        task = replace(task, ensemble_size=1)
    predictor, assessment, evidence = assemble(
        problem.data,
        fit.members,
        problem.folds.observed,
        fit.chosen_from,
        fit.proba,
        samples,
        task,
        fit.fitted_proba,
    )
    assessment, notes = allow_for_growth(assessment, fit.slopes, problem.folds, fit.counts)
    return FinalModel(predictor, assessment, evidence, replace(fit, notes=fit.notes + notes))


def bootstrap_samples(
    problem: Problem, trials: Sequence[Trial], budget: Budget
) -> BootstrapSamples:
    """As many bootstrap samples of the validated rows as there is time for."""
    observed = problem.folds.observed
    count, _ = budget.samples(len(best_first(trials)), observed.targets.size)
    return bootstrap(observed, count, problem.seed)
