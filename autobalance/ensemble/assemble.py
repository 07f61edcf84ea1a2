"""From fitted members to the model that ships, with its decision rule and its estimate."""

from collections.abc import Callable, Sequence

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.trained_rows import remember_rows
from autobalance.data.truth import Truth
from autobalance.decision.assessment import Assessment, assess
from autobalance.decision.budget import as_on_new_rows
from autobalance.decision.evidence import Evidence, Validation, gather_evidence
from autobalance.decision.scoring import Scored
from autobalance.ensemble.selection import select_in_each_draw
from autobalance.metrics.bootstrap import Draws
from autobalance.model.background_rows import Typical
from autobalance.model.predictor import Member, Predictor
from autobalance.search.settings import Task

# Each draw calls the user's own metric about a dozen times.
_OWN_METRIC_DRAWS = 40


def assemble(
    data: Dataset,
    members: list[Member],
    truth: Truth,
    scored: Sequence[Scored],
    proba: np.ndarray,
    draws: Draws,
    task: Task,
    fitted_proba: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[Predictor, Assessment, Evidence]:
    """`scored` are the trials that the members were chosen from, and `proba` is out of fold.

    `fitted_proba` is that of the `Refit` which the members came from.
    """
    goal = task.goal
    if goal.is_own:
        draws = draws.first(_OWN_METRIC_DRAWS)
    picks, probas = select_in_each_draw(scored, truth, draws, goal, task.ensemble_size)
    evidence = gather_evidence(truth, proba, draws, scored, picks, goal) | remember_rows(data)
    if fitted_proba is not None and truth.n_classes == 2 and not goal.is_plain:
        evidence["final"] = as_on_new_rows(fitted_proba(truth.rows), proba, truth)
    seen = Validation(truth, evidence["risk"], draws, probas, evidence.get("final"))
    rule, assessment = assess(seen, goal, goal)
    predictor = Predictor(data.schema, data.classes, data.positive, members, rule, _typical(data))
    return predictor, assessment, evidence


def _typical(data: Dataset) -> Typical | None:
    if data.is_sparse:
        return None
    rows = np.arange(len(data.y)) if data.weights is None else np.flatnonzero(data.weights)
    common = 0 if data.positive is not None else np.bincount(data.y, data.weights).argmax()
    return Typical.learn(data.frame, rows[data.y[rows] == common], rows[data.y[rows] != common])
