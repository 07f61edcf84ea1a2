"""The validation rows' curves as plain data, for the report and `operating_points`."""

import numpy as np
from sklearn.metrics import precision_recall_curve

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.rule import RowCosts, Rule
from autobalance.decision.threshold import cuts
from autobalance.metrics.metrics import measure

_CURVE_POINTS = 150
_TRADEOFF_POINTS = 60
_RELIABILITY_EDGES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])


def tradeoff(
    proba: np.ndarray, observed: ValidationLabels, goal: Goal, costs: RowCosts | None
) -> dict[str, list[float]]:
    """Measure a range of cuts as `point_of` does, from few rows flagged to all of them."""
    options = cuts(proba, observed, goal).thinned(_TRADEOFF_POINTS)
    rules = map(options.rule, range(1, len(options.settings)))
    points = [point_of(rule, proba, observed, costs) for rule in rules]
    return {name: [point[name] for point in points] for name in points[0]}


def point_of(
    rule: Rule, proba: np.ndarray, observed: ValidationLabels, costs: RowCosts | None
) -> dict[str, float]:
    """Return the rule's `threshold` or `min_saving`, and what it gives on the validation rows."""
    names = ["flagged", "recall", "precision", "f1"]
    if costs:
        names.append("cost")
    decisions = rule.decide(proba, observed.columns)
    found = measure(names, proba, decisions, observed, observed.weight, costs)
    # The cut keeps all its digits: near 1, the fifth can decide many rows.
    return {rule.cut_name: rule.cut} | {name: float(f"{found[name]:.5g}") for name in names}


def on_final_scale(proba: np.ndarray, final: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Replace each out-of-fold probability by the final model's probability of the same rank.

    That model is surer than the folds' were, so a high threshold flags more rows with it.
    """
    order = np.argsort(proba[0])
    last_equal = proba[0, order].searchsorted(proba[0], side="right") - 1
    ranks = weight[order].cumsum(dtype=float)[last_equal]
    final_order = np.argsort(final[0])
    final_ranks = weight[final_order].cumsum(dtype=float)
    return np.interp(ranks, final_ranks, final[0, final_order])[None]


def class_curves(
    proba: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> dict[str, list[float]]:
    """Trace precision against recall, and observed against predicted risk, for one class."""
    precision, recall, _ = precision_recall_curve(target, proba, sample_weight=weight)
    steps = np.flatnonzero(np.diff(recall))
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, _CURVE_POINTS).astype(int))]
    band = np.searchsorted(_RELIABILITY_EDGES, proba, side="right")
    rows = np.bincount(band, weight)
    predicted = np.bincount(band, weight * proba)
    observed = np.bincount(band, weight * target)
    filled = rows > 0
    curves = {
        "precision": precision[steps],
        "recall": recall[steps],
        "predicted": predicted[filled] / rows[filled],
        "observed": observed[filled] / rows[filled],
        "rows": rows[filled],
    }
    return {name: values.round(4).tolist() for name, values in curves.items()}
