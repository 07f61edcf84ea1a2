"""Everything that depends on the operating point, from evidence that needs no refit."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from autobalance.data.truth import Truth
from autobalance.errors import InputError
from autobalance.model.predictor import Rule
from autobalance.selection.bootstrap import Draws
from autobalance.selection.estimate import estimate
from autobalance.selection.goal import Goal, check_goal
from autobalance.selection.metrics import confusion
from autobalance.selection.threshold import choose_rule

# Plain arrays, so that a stored copy does not depend on any class.
Evidence = dict[str, Any]

_CURVE_POINTS = 150
_RELIABILITY_EDGES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class Assessment:
    """The part of a summary that follows from the operating point. Fields are its keys."""

    goal: dict[str, Any]
    threshold: float | None
    estimate: dict[str, dict[str, float]]
    unmet_floor: str | None
    confusion: list[list[int]]
    curves: list[dict[str, list[float]]]


def gather_evidence(truth: Truth, risk: np.ndarray, draws: Draws, risks: np.ndarray) -> Evidence:
    """`risk` is the final ensemble's out-of-fold probability, `risks` that of each draw's."""
    counts = {name: (w / truth.weight).round().astype("u1") for name, w in vars(draws).items()}
    return {"y": truth.y, "weight": truth.weight, "risk": risk, "risks": risks, **counts}


def assess(evidence: Evidence, goal: Goal) -> tuple[Rule, Assessment]:
    """The decision rule for `goal`, and the parts of the summary that follow from it."""
    y, weight, risk = evidence["y"], evidence["weight"], evidence["risk"]
    truth = Truth(y, weight, np.arange(len(y)), max(len(risk), 2))
    draws = Draws(evidence["inside"] * weight, evidence["outside"] * weight)
    rule, floor_met = choose_rule(risk, truth, goal)
    decisions, size = rule.decide(risk), truth.n_classes
    matrix = np.bincount(y * size + decisions, weight, size * size).reshape(size, size)
    return rule, Assessment(
        goal=asdict(goal),
        threshold=rule.threshold,
        estimate=estimate(evidence["risks"], truth, draws, goal),
        unmet_floor=None if floor_met else _unmet(decisions, truth, goal),
        confusion=matrix.round().astype(int).tolist(),
        curves=[_curves(*pair, weight) for pair in zip(risk, truth.targets, strict=True)],
    )


def reassess(evidence: Evidence, earlier: Assessment, **point: Any) -> tuple[Rule, Assessment]:
    """The same at another threshold, or at the best one for floors or costs."""
    point = {name: value for name, value in point.items() if value is not None}
    if not point or ("threshold" in point and len(point) > 1):
        raise InputError("give either a threshold, or min_precision, min_recall or costs")
    metric = earlier.goal["metric"]
    if "costs" in point:
        metric = "cost"
    elif len(point.keys() & {"min_precision", "min_recall"}) == 1:
        metric = "recall" if "min_precision" in point else "precision"
    elif metric in ("recall", "precision", "cost"):
        metric = "f1"
    return assess(evidence, check_goal(len(earlier.confusion), metric, **point))


def _unmet(decisions: np.ndarray, truth: Truth, goal: Goal) -> str:
    floors = {"min_precision": goal.min_precision, "min_recall": goal.min_recall}
    asked = " with ".join(f"{name}={floor:g}" for name, floor in floors.items() if floor)
    counts = confusion(decisions, truth, truth.weight)
    return (
        f"{asked} cannot be met reliably on this table. The model uses the nearest operating "
        f"point, which has precision {counts.metric('precision'):.2f} and recall "
        f"{counts.metric('recall'):.2f} on the validation rows"
    )


def _curves(risk: np.ndarray, target: np.ndarray, weight: np.ndarray) -> dict[str, list[float]]:
    precision, recall, _ = precision_recall_curve(target, risk, sample_weight=weight)
    steps = np.flatnonzero(np.diff(recall))
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _CURVE_POINTS).astype(int))]
    band = np.searchsorted(_RELIABILITY_EDGES, risk, side="right")
    rows, predicted, observed = (np.bincount(band, weight * part) for part in (1, risk, target))
    filled = rows > 0
    curves = {
        "precision": precision[steps],
        "recall": recall[steps],
        "predicted": predicted[filled] / rows[filled],
        "observed": observed[filled] / rows[filled],
        "rows": rows[filled],
    }
    return {name: values.round(4).tolist() for name, values in curves.items()}
