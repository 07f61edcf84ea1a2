"""From fitted members to the model that ships, with its calibration, rule and estimate."""

from collections.abc import Callable, Sequence

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.trained_rows import remember_rows
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.assessment import Assessment, assess
from autobalance.decision.budget import without_own_labels
from autobalance.decision.estimate import with_own_curves
from autobalance.decision.evidence import Evidence, Validation, gather_evidence
from autobalance.decision.scoring import Scored
from autobalance.ensemble.selection import select_in_each_sample
from autobalance.metrics.bootstrap import BootstrapSamples
from autobalance.metrics.calibration import apply_curve
from autobalance.metrics.calibration_curve import fit_curve
from autobalance.model.background_rows import Typical
from autobalance.model.predictor import Member, Predictor
from autobalance.search.settings import Task

# Each sample calls the user's own metric about a dozen times.
_OWN_METRIC_SAMPLES = 40


def assemble(
    data: Dataset,
    members: list[Member],
    observed: ValidationLabels,
    scored: Sequence[Scored],
    proba: np.ndarray,
    samples: BootstrapSamples,
    task: Task,
    fitted_proba: Callable[[ValidationLabels], np.ndarray],
) -> tuple[Predictor, Assessment, Evidence]:
    """Calibrate the members' mean, choose the decision rule, and estimate what both will deliver.

    `scored` are the trials that the members were chosen from, and `proba` is the members'
    out-of-fold mean. `fitted_proba` gives their mean after the refit, for the validated rows.
    """
    goal = task.goal
    if goal.is_own:
        samples = samples.first(_OWN_METRIC_SAMPLES)
    picks, probas = select_in_each_sample(scored, observed, samples, goal, task.ensemble_size)
    curve = None
    of_final_model = {}
    if observed.n_classes == 2 and not goal.is_plain:
        curve = fit_curve(proba[0], observed.targets[0], observed.weight)
        final = without_own_labels(fitted_proba(observed), proba, observed)
        of_final_model = {"calibration_curve": curve, "final": apply_curve(final, curve)}
        proba = apply_curve(proba, curve)
        probas = with_own_curves(probas, observed, samples)

    evidence = gather_evidence(observed, proba, samples, scored, picks, goal)
    evidence |= of_final_model | remember_rows(data)
    seen = Validation(observed, evidence["risk"], samples, probas, evidence.get("final"))
    rule, assessment = assess(seen, goal, goal)
    predictor = Predictor(
        data.schema, data.classes, data.positive, members, rule, _typical(data), curve
    )
    return predictor, assessment, evidence


def _typical(data: Dataset) -> Typical | None:
    """Learn the typical values of the common and of the rare rows, which reasons start from."""
    if data.is_sparse:
        return None
    rows = np.arange(len(data.y)) if data.weights is None else np.flatnonzero(data.weights)
    common = 0 if data.positive is not None else np.bincount(data.y, data.weights).argmax()
    is_common = data.y[rows] == common
    return Typical.learn(data.frame, rows[is_common], rows[~is_common])
