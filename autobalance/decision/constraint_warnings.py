"""Say which limit a model's operating point does not meet, and why."""

import math
from dataclasses import replace

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.guarantee import (
    DEFAULT_CONFIDENCE,
    fewest_rare_rows,
    floor_chance,
    one_row_weights,
    rare_rows_needed,
)
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import choose_rule
from autobalance.metrics.metrics import confusion

# A rule that just meets a floor is estimated a little above or below it, which is no news.
_CLEARLY_BELOW = 0.05


def unmet_floor(
    rule: Rule,
    met: bool,
    proba: np.ndarray,
    observed: ValidationLabels,
    goal: Goal,
    estimate: dict[str, dict[str, float]],
) -> str | None:
    """Word a warning if a floor may not hold on new rows, and return None otherwise.

    `met` says whether the validation rows prove the floors for this rule.
    """
    if met:
        return _contradiction(goal, estimate)
    counts = confusion(rule.decide(proba, observed.columns), observed, observed.weight)
    margins = [counts.by_class(name) - floor for name, floor in goal.floors.items()]
    weakest = int(np.min(margins, axis=0).argmin())
    precision = float(counts.precision[weakest])
    recall = float(counts.recall[weakest])
    code = observed.scored_classes[weakest]
    obstacle = _obstacle(proba, observed, goal, precision, recall, int(observed.class_rows[code]))
    point = "its own decisions, with" if goal.is_plain else "the nearest operating point, which has"
    whose = f" for class {observed.labels[code]!r}" if observed.n_classes > 2 else ""
    return (
        f"{obstacle}. The model uses {point} precision {precision:.2f} and recall {recall:.2f}"
        f"{whose} on the validation rows. The chance of meeting that on new rows is "
        f"{floor_chance(counts, one_row_weights(proba, observed), goal):.0%}"
    )


def _contradiction(goal: Goal, estimate: dict[str, dict[str, float]]) -> str | None:
    """Word a warning if the estimate is clearly below a floor that the validation rows meet."""
    for name, floor in goal.floors.items():
        found = estimate[name]
        if found["high"] < floor or found["value"] < floor - _CLEARLY_BELOW:
            return (
                f"min_{name}={floor:g} is met on the validation rows, but may not hold on new "
                f"ones: the estimated {name} is {found['value']:.2f} ({found['low']:.2f} to "
                f"{found['high']:.2f}). Lower the floor, or collect more rare rows"
            )
    return None


def _obstacle(
    proba: np.ndarray,
    observed: ValidationLabels,
    goal: Goal,
    precision: float,
    recall: float,
    rows: int,
) -> str:
    """Say what stands in the way of the floors: the budget, too few rare rows, or the model."""
    asked = " with ".join(f"min_{name}={floor:g}" for name, floor in goal.floors.items())
    if goal.max_flagged is not None:
        unlimited, met = choose_rule(proba, observed, replace(goal, max_flagged=None))
        if met:
            decisions = unlimited.decide(proba, observed.columns)
            return (
                f"{asked} cannot be met within max_flagged={goal.max_flagged:g}: without that "
                f"budget it is met by flagging {np.average(decisions, weights=observed.weight):.1%}"
            )
    if observed.n_classes > 2:
        return f"{asked} cannot be met reliably for every class"
    if goal.is_plain:
        return f"{asked} cannot be met reliably"
    confidence = goal.confidence or DEFAULT_CONFIDENCE
    refusal = f"{asked} cannot be promised at confidence={confidence:g} from {rows} rare rows"
    if needed := rare_rows_needed(goal, precision, recall, rows):
        return f"{refusal}: about {needed:,} are needed"
    fewest = fewest_rare_rows(goal)
    if rows < fewest < math.inf:
        return f"{refusal}: even a model without errors needs {fewest:,}"
    return f"{refusal}: it needs a lower floor, or a better model and more rare rows"
