"""What is kept of a search so that its operating point can move without a refit.

It is the out-of-fold scores of the trials that any draw picked, those picks, and the seed of the
bootstrap draws. All are plain arrays, so that a stored copy does not depend on any class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.estimate import replay_probas, with_own_curves
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.metrics.bootstrap import Draws, draw

Evidence = dict[str, Any]


@dataclass(frozen=True)
class Validation:
    """What a decision rule is chosen and judged on.

    `proba` is the final model's out-of-fold probability, and `probas` that of each draw's model.
    `final` shows how the refitted model's probabilities are spread on new rows, if that is known.
    """

    truth: Truth
    proba: np.ndarray
    draws: Draws
    probas: np.ndarray
    final: np.ndarray | None = None


def gather_evidence(
    truth: Truth,
    proba: np.ndarray,
    draws: Draws,
    trials: Sequence[Scored],
    picks: np.ndarray,
    goal: Goal,
) -> Evidence:
    """Pack what `replay` needs. `picks` counts how often each draw picked each of the trials."""
    used = np.flatnonzero(picks.any(axis=0)).tolist()
    evidence = {
        "y": _narrow(truth.y),
        "risk": proba.astype(np.float32),
        "scores": np.array([trials[index].scores for index in used]),
        "calibration": np.array([trials[index].calibration for index in used]),
        "picks": _narrow(picks[:, used]),
        "draws": np.array([draws.asked, draws.seed]),
        "recalibrate": np.array(not goal.is_plain),
    }
    # What is left out here gets its usual value when it is read.
    if (truth.weight != 1).any():
        evidence["weight"] = truth.weight
    for name, positions in (("unit", truth.unit), ("rows", truth.rows)):
        if not np.array_equal(positions, np.arange(len(positions))):
            evidence[name] = _narrow(positions)
    if truth.columns:
        evidence["column_names"] = np.array(list(truth.columns))
        evidence["columns"] = np.array(list(truth.columns.values()))
        typical = dict(zip(goal.cost_columns or (), goal.costs or (), strict=True))
        evidence["typical"] = np.array([typical[name] for name in truth.columns])
    return evidence


def stored_truth(evidence: Evidence, labels: Sequence[Any] = ()) -> Truth:
    """Rebuild the validated rows' labels, weights and cost columns from the stored evidence."""
    size = len(evidence["y"])
    names = map(str, evidence.get("column_names", ()))
    return Truth(
        y=evidence["y"].astype(int),
        weight=evidence.get("weight", np.ones(size, dtype=np.float32)),
        unit=evidence.get("unit", np.arange(size)).astype(int),
        n_classes=max(len(evidence["risk"]), 2),
        rows=evidence.get("rows", np.arange(size)).astype(int),
        labels=tuple(labels),
        columns=dict(zip(names, evidence.get("columns", ()), strict=True)),
    )


def replay(evidence: Evidence, labels: Sequence[Any] = ()) -> Validation:
    """Rebuild the draws and each draw's probabilities from the stored evidence."""
    truth = stored_truth(evidence, labels)
    if "risks" in evidence:  # the first release stored every draw whole
        draws = Draws(evidence["inside"] * truth.weight, evidence["outside"] * truth.weight)
        return Validation(truth, evidence["risk"], draws, evidence["risks"])
    draws = draw(truth, *evidence["draws"].tolist()).first(len(evidence["picks"]))
    probas = replay_probas(
        evidence["scores"],
        evidence["calibration"],
        evidence["picks"],
        truth,
        draws,
        bool(evidence["recalibrate"]),
    )
    if "calibration_curve" in evidence:
        probas = with_own_curves(probas, truth, draws)
    return Validation(truth, evidence["risk"], draws, probas, evidence.get("final"))


def out_of_fold(evidence: Evidence, n_rows: int) -> np.ndarray | None:
    """Return the out-of-fold probabilities by row of the table, with NaN where there is none.

    Of repeated folds it takes the first, as their mean would be better than the model is. The
    result is None where the first release validated only some rows, as it did not store which.
    """
    if "risks" in evidence and len(evidence["y"]) != n_rows:
        return None
    rows, first = np.unique(stored_truth(evidence).rows, return_index=True)
    proba = np.full((len(evidence["risk"]), n_rows), np.nan)
    proba[:, rows] = evidence["risk"][:, first]
    return proba


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max())))
