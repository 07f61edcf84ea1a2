"""Everything that depends on the operating point, from evidence that needs no refit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from autobalance.decision.budget import within_budget
from autobalance.decision.constraint_warnings import unmet_floor
from autobalance.decision.curves import class_curves, point_of, tradeoff
from autobalance.decision.estimate import (
    estimate,
    measure_model,
    with_all_rows,
    with_pooled_precision,
)
from autobalance.decision.evidence import Evidence, Validation, replay
from autobalance.decision.goal import PLAIN_METRICS, Goal, check_goal, costs_as_given
from autobalance.decision.guarantee import floor_chance, one_row_weights
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import choose_rule
from autobalance.errors import InputError
from autobalance.metrics.definitions import DEFINITIONS
from autobalance.metrics.metrics import confusion
from autobalance.metrics.own_metric import Function

_YARDSTICK = "metric", "metric_sign", "costs", "cost_columns"


@dataclass(frozen=True)
class Assessment:
    """The part of a summary that follows from the operating point. Fields are its keys.

    `yardstick` is the search's metric with the latest costs, which stay in the estimate wherever
    the point moves. With two classes, `tradeoff` has precision, recall, the share flagged and any
    cost along the `threshold` (or along `min_saving`, where costs name a column), and `point` has
    the same for the rule in use. `growth` has the log odds by which the estimate of some metrics
    is raised, as the final model has more rows than the folds had. `floor_chance` is the chance
    that the floors hold on new rows, and `cost_unflagged` the cost per row if no row is flagged.
    """

    goal: dict[str, Any]
    threshold: float | None
    estimate: dict[str, dict[str, float]]
    unmet_floor: str | None
    confusion: list[list[int]]
    curves: list[dict[str, list[float]]]
    yardstick: dict[str, Any] | None = None
    tradeoff: dict[str, list[float]] = field(default_factory=dict)
    point: dict[str, float] = field(default_factory=dict)
    growth: dict[str, float] = field(default_factory=dict)
    floor_chance: float | None = None
    cost_unflagged: float | None = None


def assess(seen: Validation, goal: Goal, yardstick: Goal) -> tuple[Rule, Assessment]:
    """The decision rule for `goal`, and the parts of the summary that follow from it."""
    truth, proba, size = seen.truth, seen.proba, seen.truth.n_classes
    rule, floor_met = choose_rule(proba, truth, goal)
    shipped = within_budget(rule, seen.final, truth, goal)
    decisions = rule.decide(proba, truth.columns)
    matrix = np.bincount(truth.y * size + decisions, truth.weight, size**2).reshape(size, size)
    counts = confusion(decisions, truth, truth.weight)
    expected = estimate(seen.probas, truth, seen.draws, goal, yardstick)
    if not yardstick.is_plain:
        apparent = measure_model(proba, decisions, truth, truth.weight, yardstick)
        expected = with_all_rows(expected, apparent, truth.rare_rows)
    if size == 2:
        expected = with_pooled_precision(expected, float(np.average(truth.y, weights=truth.weight)))
    costs = yardstick.costs_of(truth)
    point = point_of(rule, proba, truth, costs) if size == 2 else {}
    return shipped, Assessment(
        goal=asdict(goal),
        threshold=shipped.threshold,
        estimate=expected,
        unmet_floor=unmet_floor(rule, floor_met, proba, truth, goal, expected),
        confusion=matrix.round().astype(int).tolist(),
        curves=[
            class_curves(*pair, truth.weight) for pair in zip(proba, truth.targets, strict=True)
        ],
        yardstick={name: getattr(yardstick, name) for name in _YARDSTICK},
        tradeoff=tradeoff(proba, truth, goal, costs) if size == 2 else {},
        point=point | dict.fromkeys(point.keys() & {"threshold", "min_saving"}, shipped.cut),
        cost_unflagged=costs and float(np.average(truth.y * costs[1], weights=truth.weight)),
        floor_chance=floor_chance(counts, one_row_weights(proba, truth), goal)
        if goal.floors
        else None,
    )


def grown(assessment: Assessment, growth: dict[str, float]) -> Assessment:
    """The lower ends stay where they are, as the gain is itself only an estimate."""
    expected = dict(assessment.estimate)
    for name, gain in growth.items():
        raised = {end: float(expit(logit(expected[name][end]) + gain)) for end in ("value", "high")}
        expected[name] = expected[name] | raised
    return replace(assessment, estimate=expected, growth=growth)


def yardstick_of(assessment: Assessment, function: Function | None = None) -> Goal:
    """The metric and costs that a model is measured by. The user's own metric needs `function`."""
    stored = assessment.yardstick or assessment.goal
    is_own = stored["metric"] not in DEFINITIONS
    return Goal(
        metric="f1" if is_own and function is None else stored["metric"],
        costs=stored["costs"] and tuple(stored["costs"]),
        cost_columns=stored.get("cost_columns") and tuple(stored["cost_columns"]),
        metric_sign=stored.get("metric_sign") if function else None,
        function=function if is_own else None,
    )


def reassess(
    evidence: Evidence,
    earlier: Assessment,
    function: Function | None = None,
    labels: Sequence[Any] = (),
    **point: Any,
) -> tuple[Rule, Assessment]:
    """The same at another threshold, or at the best one for floors, costs or a review budget.

    `function` is the user's own metric, if the search had one, and `labels` are what it takes.
    """
    yardstick = yardstick_of(earlier, function)
    point = _completed({name: value for name, value in point.items() if value is not None}, earlier)
    metric = _metric_for(point, yardstick, function)
    typical = _typical_costs(evidence, point.get("costs"))
    goal = check_goal(len(earlier.confusion), metric, typical=typical, **point)
    if goal.costs is not None:
        yardstick = replace(yardstick, costs=goal.costs, cost_columns=goal.cost_columns)
    rule, assessment = assess(replay(evidence, labels), goal, yardstick)
    assessment = grown(assessment, earlier.growth)
    # The user's own metric keeps its name, even while its function is not at hand.
    stored = earlier.yardstick or earlier.goal
    named = {name: stored.get(name) for name in ("metric", "metric_sign")}
    return rule, replace(assessment, yardstick=(assessment.yardstick or {}) | named)


def cautions(assessment: Assessment) -> list[str]:
    """What to tell the user after the operating point has moved."""
    found = [assessment.unmet_floor] if assessment.unmet_floor else []
    if (name := (assessment.yardstick or assessment.goal)["metric"]) not in assessment.estimate:
        found.append(
            f"the search's metric {name} is a function that the saved model does not hold, so the "
            "estimate leaves it out. Set the estimator's `metric` to it to have it back"
        )
    return found


def _completed(point: dict[str, Any], earlier: Assessment) -> dict[str, Any]:
    """A budget alone keeps the costs, and a confidence without a floor keeps all that was set."""
    if not point or ("threshold" in point and len(point) > 1):
        raise InputError(
            "give either a threshold, or min_precision, min_recall, costs, max_flagged or "
            "confidence"
        )
    before = earlier.goal | {"costs": costs_as_given(earlier.goal)}
    kept: tuple[str, ...] = ()
    if "confidence" in point and not point.keys() & {"min_precision", "min_recall"}:
        kept = "min_precision", "min_recall", "costs", "max_flagged"
    elif point.keys() == {"max_flagged"}:
        kept = ("costs",)
    return {name: before[name] for name in kept if before.get(name) is not None} | point


def _metric_for(point: dict[str, Any], yardstick: Goal, function: Function | None) -> Any:
    if "costs" in point:
        return "cost"
    if len(point.keys() & {"min_precision", "min_recall"}) == 1:
        return "recall" if "min_precision" in point else "precision"
    if yardstick.metric == "recall" and point.keys() == {"max_flagged"}:
        return "recall"
    if yardstick.metric in ("recall", "precision", "cost", *PLAIN_METRICS):
        return "f1"
    return function if yardstick.is_own else yardstick.metric


def _typical_costs(evidence: Evidence, costs: Any) -> dict[str, float]:
    typical = dict(zip(evidence.get("column_names", ()), evidence.get("typical", ()), strict=True))
    for cost in costs if isinstance(costs, list | tuple) else ():
        if isinstance(cost, str) and cost not in typical and not cost.replace(".", "").isdigit():
            raise InputError(
                f"costs name the column {cost!r}, whose values this model's search did not keep. "
                "Search again with these costs; after that they can be changed freely"
            )
    return {str(name): float(value) for name, value in typical.items()}
