"""What is kept of a search so that its operating point can move without a refit.

It is the out-of-fold scores of the trials that any sample picked, those picks, and the seed of the
bootstrap samples. All are plain arrays, so that a stored copy does not depend on any class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.estimate import replay_probas, with_own_curves
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.metrics.bootstrap import BootstrapSamples, bootstrap

Evidence = dict[str, Any]


@dataclass(frozen=True)
class Validation:
    """What a decision rule is chosen and judged on.

    `proba` is the final model's out-of-fold probability, and `probas` that of each sample's model.
    `final` shows how the refitted model's probabilities are spread on new rows, if that is known.
    """

    observed: ValidationLabels
    proba: np.ndarray
    samples: BootstrapSamples
    probas: np.ndarray
    final: np.ndarray | None = None


def gather_evidence(
    observed: ValidationLabels,
    proba: np.ndarray,
    samples: BootstrapSamples,
    trials: Sequence[Scored],
    picks: np.ndarray,
    goal: Goal,
) -> Evidence:
    """Pack what `replay` needs. `picks` counts how often each sample picked each of the trials."""
    used = np.flatnonzero(picks.any(axis=0)).tolist()
    evidence = {
        "y": _narrow(observed.y),
        "risk": proba.astype(np.float32),
        "scores": np.array([trials[index].scores for index in used]),
        "calibration": np.array([trials[index].calibration for index in used]),
        "picks": _narrow(picks[:, used]),
        "draws": np.array([samples.asked, samples.seed]),
        "recalibrate": np.array(not goal.is_plain),
    }
    # What is left out here gets its usual value when it is read.
    if (observed.weight != 1).any():
        evidence["weight"] = observed.weight
    for name, positions in (("unit", observed.unit), ("rows", observed.rows)):
        if not np.array_equal(positions, np.arange(len(positions))):
            evidence[name] = _narrow(positions)
    if observed.columns:
        evidence["column_names"] = np.array(list(observed.columns))
        evidence["columns"] = np.array(list(observed.columns.values()))
        typical = dict(zip(goal.cost_columns or (), goal.costs or (), strict=True))
        evidence["typical"] = np.array([typical[name] for name in observed.columns])
    return evidence


def stored_labels(evidence: Evidence, labels: Sequence[Any] = ()) -> ValidationLabels:
    """Rebuild the validated rows' labels, weights and cost columns from the stored evidence."""
    size = len(evidence["y"])
    names = map(str, evidence.get("column_names", ()))
    return ValidationLabels(
        y=evidence["y"].astype(int),
        weight=evidence.get("weight", np.ones(size, dtype=np.float32)),
        unit=evidence.get("unit", np.arange(size)).astype(int),
        n_classes=max(len(evidence["risk"]), 2),
        rows=evidence.get("rows", np.arange(size)).astype(int),
        labels=tuple(labels),
        columns=dict(zip(names, evidence.get("columns", ()), strict=True)),
    )


def replay(evidence: Evidence, labels: Sequence[Any] = ()) -> Validation:
    """Rebuild the samples and each sample's probabilities from the stored evidence."""
    observed = stored_labels(evidence, labels)
    if "risks" in evidence:  # the first release stored every sample whole
        samples = BootstrapSamples(
            evidence["inside"] * observed.weight, evidence["outside"] * observed.weight
        )
        return Validation(observed, evidence["risk"], samples, evidence["risks"])
    samples = bootstrap(observed, *evidence["draws"].tolist()).first(len(evidence["picks"]))
    probas = replay_probas(
        evidence["scores"],
        evidence["calibration"],
        evidence["picks"],
        observed,
        samples,
        bool(evidence["recalibrate"]),
    )
    if "calibration_curve" in evidence:
        probas = with_own_curves(probas, observed, samples)
    return Validation(observed, evidence["risk"], samples, probas, evidence.get("final"))


def out_of_fold(evidence: Evidence, n_rows: int) -> np.ndarray | None:
    """Return the out-of-fold probabilities by row of the table, with NaN where there is none.

    Of repeated folds it takes the first, as their mean would be better than the model is. The
    result is None where the first release validated only some rows, as it did not store which.
    """
    if "risks" in evidence and len(evidence["y"]) != n_rows:
        return None
    rows, first = np.unique(stored_labels(evidence).rows, return_index=True)
    proba = np.full((len(evidence["risk"]), n_rows), np.nan)
    proba[:, rows] = evidence["risk"][:, first]
    return proba


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max())))
