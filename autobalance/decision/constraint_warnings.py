"""Say which limit a model's operating point does not meet, and why."""

import math
from dataclasses import replace

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.guarantee import fewest_rare_rows, rare_rows_needed
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import choose_rule
from autobalance.metrics.metrics import confusion

# A rule that just meets a floor is estimated a little above or below it, which is no news.
_CLEARLY_BELOW = 0.05


def unmet_floor(
    rule: Rule,
    met: bool,
    proba: np.ndarray,
    truth: Truth,
    goal: Goal,
    estimate: dict[str, dict[str, float]],
) -> str | None:
    """`met` says whether the rule meets the floors on the validation rows."""
    if met:
        return _contradiction(goal, estimate)
    precision, recall = _reached(rule, proba, truth)
    point = "its own decisions, with" if goal.is_plain else "the nearest operating point, which has"
    return (
        f"{_obstacle(rule, proba, truth, goal)}. The model uses {point} precision {precision:.2f} "
        f"and recall {recall:.2f} on the validation rows"
    )


def _contradiction(goal: Goal, estimate: dict[str, dict[str, float]]) -> str | None:
    for name, floor in goal.floors.items():
        found = estimate[name]
        if found["high"] < floor or found["value"] < floor - _CLEARLY_BELOW:
            return (
                f"min_{name}={floor:g} is met on the validation rows, but may not hold on new "
                f"ones: the estimated {name} is {found['value']:.2f} ({found['low']:.2f} to "
                f"{found['high']:.2f}). Lower the floor, or collect more rare rows"
            )
    return None


def _obstacle(rule: Rule, proba: np.ndarray, truth: Truth, goal: Goal) -> str:
    asked = " with ".join(f"min_{name}={floor:g}" for name, floor in goal.floors.items())
    if goal.max_flagged is not None:
        unlimited, met = choose_rule(proba, truth, replace(goal, max_flagged=None))
        if met:
            decisions = unlimited.decide(proba, truth.columns)
            return (
                f"{asked} cannot be met within max_flagged={goal.max_flagged:g}: without that "
                f"budget it is met by flagging {np.average(decisions, weights=truth.weight):.1%}"
            )
    if goal.confidence is None:
        return f"{asked} cannot be met reliably on this table"
    rows = int(truth.class_rows[1])
    refusal = f"{asked} cannot be promised at confidence={goal.confidence:g} from {rows} rare rows"
    if needed := rare_rows_needed(goal, *_reached(rule, proba, truth), rows):
        return f"{refusal}: about {needed:,} are needed"
    if rows < (fewest := fewest_rare_rows(goal)) < math.inf:
        return f"{refusal}: even a model without errors needs {fewest:,}"
    return f"{refusal}: it needs a lower floor, or a better model and more rare rows"


def _reached(rule: Rule, proba: np.ndarray, truth: Truth) -> tuple[float, float]:
    counts = confusion(rule.decide(proba, truth.columns), truth, truth.weight)
    return float(counts.metric("precision")), float(counts.metric("recall"))
