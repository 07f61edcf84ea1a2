"""Choose the rule that turns calibrated probabilities into decisions."""

import numpy as np

from autobalance.data.truth import Truth
from autobalance.model.predictor import Rule
from autobalance.selection.goal import Goal
from autobalance.selection.metrics import Confusion, descending

# The best cut on the labels alone is noisy with few positives. Each label is therefore mixed
# with its calibrated probability, which is what the label is expected to be on new rows.
_LABEL_SHARE = 0.25
_PRIOR_POWERS = np.linspace(0, 1, 11)

Options = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def choose_rule(risk: np.ndarray, truth: Truth, goal: Goal) -> tuple[Rule, bool]:
    """The best rule, and whether it meets the goal's floors; if none does, the nearest miss."""
    if goal.threshold is not None:
        return Rule(goal.threshold), True
    binary = truth.n_classes == 2
    rules, flagged, found, expected = (_thresholds if binary else _class_factors)(risk, truth)
    positives, total = truth.targets @ truth.weight, np.array(truth.weight.sum(dtype=float))
    seen = Confusion(found, flagged, positives, total)
    smooth = Confusion(_mix(found, expected), flagged, _mix(positives, risk @ truth.weight), total)
    shortfall = np.zeros(len(rules))
    for name, floor in (("precision", goal.min_precision), ("recall", goal.min_recall)):
        if floor is not None:
            # Probabilities never reach 0 or 1, so a floor may be met on the labels alone, but
            # only by more than chance would: hence one miss is added to what was seen.
            cautious = Confusion(found, flagged + 1, positives + 1, total).metric(name)
            reached = np.minimum(seen.metric(name), np.maximum(smooth.metric(name), cautious))
            shortfall += (floor - reached - 1e-9).clip(0)
    value = smooth.metric(goal.decision_metric, goal.costs)
    value = -value if goal.decision_metric == "cost" else value
    best = np.where(shortfall <= shortfall.min() + 1e-9, value, -np.inf).argmax()
    rule = Rule(float(rules[best])) if binary else Rule(factors=rules[best])
    return rule, bool(shortfall[best] < 1e-6)


def _mix(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return _LABEL_SHARE * seen + (1 - _LABEL_SHARE) * expected


def _thresholds(risk: np.ndarray, truth: Truth) -> Options:
    """Every cut between two distinct probabilities, from flagging no row to flagging all."""
    order, ends = descending(risk[0])
    ordered, weight = risk[0, order].astype(float), truth.weight[order].astype(float)
    edges = np.concatenate([[1], ordered[ends], [0]])
    flagged, found, expected = (
        np.append(0, (weight * part).cumsum()[ends])[:, None]
        for part in (1, truth.targets[0, order], ordered)
    )
    return (edges[:-1] + edges[1:]) / 2, flagged, found, expected


def _class_factors(risk: np.ndarray, truth: Truth) -> Options:
    """From the likeliest class (power 0) to the likeliest relative to its frequency (power 1)."""
    prior = (truth.targets @ truth.weight + 1) / truth.weight.sum()
    factors = prior ** -_PRIOR_POWERS[:, None]
    rows, counts = np.arange(len(truth.y)), []
    for row in factors:
        chosen = Rule(factors=row).decide(risk)
        parts = 1, chosen == truth.y, risk[chosen, rows]
        counts.append([np.bincount(chosen, truth.weight * part, len(risk)) for part in parts])
    flagged, found, expected = np.swapaxes(counts, 0, 1)
    return factors, flagged, found, expected
