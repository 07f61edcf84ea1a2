"""The other model in an evaluation: its answers, and which of the two models is better."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.data.new_rows import class_codes
from autobalance.decision.goal import LIMITS, Goal, costs_as_given
from autobalance.errors import InputError
from autobalance.metrics.metrics import RANKING_METRICS
from autobalance.metrics.names import metric_title


@dataclass(frozen=True)
class Answers:
    """What a model says of the new rows: `proba` of shape (classes, rows), and class codes.

    `rule` says in words how it came to its decisions.
    """

    proba: np.ndarray
    decisions: np.ndarray
    rule: str


def rival_answers(model: Any, X: Any, labels: list[Any], goal: Mapping[str, Any] | None) -> Answers:
    """The answers of any fitted classifier, with its classes in the order of `labels`."""
    if not all(hasattr(model, name) for name in ("classes_", "predict", "predict_proba")):
        raise InputError(
            "against must be an output folder or a fitted classifier with predict_proba, "
            f"got a {type(model).__name__} that is neither"
        )
    codes = class_codes(model.classes_, labels, "the other model")
    if len(codes) != len(labels):
        raise InputError(f"the other model has {len(codes)} classes, and this one {len(labels)}")
    proba = np.asarray(model.predict_proba(X), dtype=float).T[np.argsort(codes)]
    decisions = class_codes(model.predict(X), labels, "the other model")
    rule = rule_title(goal) if goal else "a rule of its own"
    return Answers(proba[1:] if len(labels) == 2 else proba, decisions, rule)


def rule_title(goal: Mapping[str, Any]) -> str:
    """What a stored goal asked of the rule, such as `the best F1 with max_flagged=0.02`."""
    limits = [f"{name}={goal[name]:g}" for name in LIMITS if goal.get(name) is not None]
    if goal.get("threshold") is not None:
        return limits[0]
    metric = "f1" if goal["metric"] in RANKING_METRICS else goal["metric"]
    aim = f"the best {metric_title(metric)}"
    if costs := costs_as_given(goal):
        aim = f"the least cost at costs={costs}"
    return f"{aim} with {' and '.join(limits)}" if limits else aim


def conclusion(
    found: Mapping[str, Mapping[str, float]], ours: Answers, rival: Answers, goal: Goal
) -> str:
    """Which model is better by the search's metric or, under different rules, ranks rows better."""
    metric, sign, caveat = goal.metric, goal.sign, ""
    if ours.rule != rival.rule:
        caveat = (
            f"The rules differ: this model decides by {ours.rule}, and the other by {rival.rule}. "
            "So recall, precision and cost also compare the rules. "
        )
        metric, sign = metric if metric in RANKING_METRICS else "average_precision", 1
    row, name = found[metric], metric_title(metric)
    if np.isnan(row["difference"]):
        return f"{caveat}These rows cannot tell the models apart: their {name} is undefined."
    ends = sign * row["difference_low"], sign * row["difference_high"]
    verdict = "Neither model is clearly better"
    if min(ends) > 0 or max(ends) < 0:
        verdict = "This model is better" if min(ends) > 0 else "The other model is better"
    return (
        f"{caveat}{verdict}: {name} is {row['value']:.3f} here and {row['other']:.3f} for the "
        f"other (difference {row['difference_low']:+.3f} to {row['difference_high']:+.3f})."
    )
