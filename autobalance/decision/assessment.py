"""Choose the decision rule, and work out all that follows from it, without fitting a model.

Two goals meet here. One is what the rule is chosen for, and changes with `set_threshold`. The
other, the reported goal, is the search's metric with the latest costs: it stays in the estimate
wherever the operating point moves.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.budget import within_budget
from autobalance.decision.constraint_warnings import unmet_floor
from autobalance.decision.curves import class_curves, point_of, tradeoff
from autobalance.decision.estimate import (
    Estimate,
    estimate,
    measure_model,
    with_all_rows,
    with_pooled_precision,
)
from autobalance.decision.evidence import Evidence, Validation, replay
from autobalance.decision.goal import Goal, check_goal, costs_as_given
from autobalance.decision.guarantee import floor_chance, one_row_weights
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import choose_rule
from autobalance.errors import InputError
from autobalance.metrics.definitions import DEFINITIONS
from autobalance.metrics.metrics import confusion
from autobalance.metrics.own_metric import Function

_REPORTED_FIELDS = "metric", "metric_sign", "costs", "cost_columns"
_FLOORS = {"min_precision", "min_recall"}


@dataclass(frozen=True)
class Assessment:
    """The part of a summary that follows from the operating point. Its fields are stored keys.

    Attributes
    ----------
    goal : dict
        What the rule was chosen for, as the fields of a `Goal`.
    threshold : float or None
        The rule's threshold, if one threshold decides.
    estimate : dict
        Each metric's expected value on new rows, with its 90% interval.
    unmet_floor : str or None
        A warning, if a floor cannot be promised.
    confusion : list
        The validation rows' confusion matrix, by true and then predicted class.
    curves : list
        For each class, the precision-recall curve and the reliability curve.
    yardstick : dict or None
        The reported goal: the search's metric with the latest costs.
    tradeoff, point : dict
        For two classes: precision, recall, the share flagged and any cost, along the `threshold`
        (or `min_saving`, where a cost names a column) and at the rule in use.
    growth : dict
        The log odds by which the estimate of some metrics is raised, as the final model has more
        rows than the folds had.
    floor_chance : float or None
        The chance that the floors hold on new rows.
    cost_unflagged : float or None
        The cost per row if no row is flagged.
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

    @property
    def reported(self) -> dict[str, Any]:
        """The reported goal's fields. The earliest folders stored only one goal."""
        return self.yardstick or self.goal


def assess(seen: Validation, goal: Goal, reported: Goal) -> tuple[Rule, Assessment]:
    """Return the rule that ships for `goal`, and the parts of the summary that follow from it."""
    observed = seen.observed
    proba = seen.proba
    rule, floors_met = choose_rule(proba, observed, goal)
    decisions = rule.decide(proba, observed.columns)
    # Under a budget, the shipped model needs a cut of its own to flag the same share of rows.
    shipped = replace(rule, max_flagged=goal.max_flagged)
    if goal.max_flagged is not None and seen.final is not None:
        shipped = within_budget(proba, seen.final, observed, goal)

    expected = _expected(seen, decisions, goal, reported)
    classes = zip(proba, observed.targets, strict=True)
    assessment = Assessment(
        goal=asdict(goal),
        threshold=shipped.threshold,
        estimate=expected,
        unmet_floor=unmet_floor(rule, floors_met, proba, observed, goal, expected),
        confusion=_confusion_matrix(decisions, observed),
        curves=[class_curves(own, target, observed.weight) for own, target in classes],
        yardstick={name: getattr(reported, name) for name in _REPORTED_FIELDS},
    )
    if goal.floors:
        counts = confusion(decisions, observed, observed.weight)
        chance = floor_chance(counts, one_row_weights(proba, observed), goal)
        assessment = replace(assessment, floor_chance=chance)
    if observed.n_classes == 2:
        costs = reported.costs_of(observed)
        point = point_of(rule, proba, observed, costs) | {shipped.cut_name: shipped.cut}
        assessment = replace(
            assessment, point=point, tradeoff=tradeoff(proba, observed, goal, costs)
        )
        if costs is not None:
            unflagged = np.average(observed.y * costs[1], weights=observed.weight)
            assessment = replace(assessment, cost_unflagged=float(unflagged))
    return shipped, assessment


def _expected(seen: Validation, decisions: np.ndarray, goal: Goal, reported: Goal) -> Estimate:
    """Estimate the metrics on new rows. `decisions` are those of the rule from all the rows."""
    observed = seen.observed
    expected = estimate(seen.probas, observed, seen.samples, goal, reported)
    if not reported.is_plain:
        apparent = measure_model(seen.proba, decisions, observed, observed.weight, reported)
        expected = with_all_rows(expected, apparent, observed.rare_rows)
    if observed.n_classes == 2:
        expected = with_pooled_precision(
            expected, float(np.average(observed.y, weights=observed.weight))
        )
    return expected


def _confusion_matrix(decisions: np.ndarray, observed: ValidationLabels) -> list[list[int]]:
    size = observed.n_classes
    cells = np.bincount(observed.y * size + decisions, observed.weight, size**2)
    return cells.reshape(size, size).round().astype(int).tolist()


def grown(assessment: Assessment, growth: dict[str, float]) -> Assessment:
    """Raise the estimate of each metric in `growth` by that many log odds.

    The lower ends stay where they are, as the gain is itself only an estimate.
    """
    expected = dict(assessment.estimate)
    for name, gain in growth.items():
        raised = {end: float(expit(logit(expected[name][end]) + gain)) for end in ("value", "high")}
        expected[name] = expected[name] | raised
    return replace(assessment, estimate=expected, growth=growth)


def reported_goal(assessment: Assessment, function: Function | None = None) -> Goal:
    """Return the metric and the costs that a model is measured by.

    The user's own metric needs its `function`. Without that, F1 stands in.
    """
    stored = assessment.reported
    goal = Goal(
        costs=stored["costs"] and tuple(stored["costs"]),
        cost_columns=stored.get("cost_columns") and tuple(stored["cost_columns"]),
    )
    if stored["metric"] in DEFINITIONS:
        return replace(goal, metric=stored["metric"])
    if function is None:
        return goal
    sign = stored.get("metric_sign")
    return replace(goal, metric=stored["metric"], metric_sign=sign, function=function)


def reassess(
    evidence: Evidence,
    earlier: Assessment,
    function: Function | None = None,
    labels: Sequence[Any] = (),
    **point: Any,
) -> tuple[Rule, Assessment]:
    """Assess a stored model at another threshold, or for other floors, costs or a review budget.

    `function` is the user's own metric, if the search had one, and `labels` are what it takes.
    """
    reported = reported_goal(earlier, function)
    given = {name: value for name, value in point.items() if value is not None}
    point = _with_kept_limits(given, earlier)
    metric = _metric_for(point, reported, function)
    typical = _typical_costs(evidence, point.get("costs"))
    goal = check_goal(len(earlier.confusion), metric, typical=typical, **point)
    if goal.costs is not None:
        reported = replace(reported, costs=goal.costs, cost_columns=goal.cost_columns)
    rule, assessment = assess(replay(evidence, labels), goal, reported)
    assessment = grown(assessment, earlier.growth)
    # The user's own metric keeps its name, even while its function is not at hand.
    named = {name: earlier.reported.get(name) for name in ("metric", "metric_sign")}
    return rule, replace(assessment, yardstick=assessment.reported | named)


def cautions(assessment: Assessment) -> list[str]:
    """List what to tell the user after the operating point has moved."""
    found = [assessment.unmet_floor] if assessment.unmet_floor else []
    name = assessment.reported["metric"]
    if name not in assessment.estimate:
        found.append(
            f"the search's metric {name} is a function that the saved model does not hold, so the "
            "estimate leaves it out. Set the estimator's `metric` to it to have it back"
        )
    return found


def _with_kept_limits(point: dict[str, Any], earlier: Assessment) -> dict[str, Any]:
    """Add the earlier limits that stay.

    A budget alone keeps the costs, and a confidence without a floor keeps all that was set.
    """
    if not point or ("threshold" in point and len(point) > 1):
        raise InputError(
            "give either a threshold, or min_precision, min_recall, costs, max_flagged or "
            "confidence"
        )
    before = earlier.goal | {"costs": costs_as_given(earlier.goal)}
    kept: tuple[str, ...] = ()
    if "confidence" in point and not point.keys() & _FLOORS:
        kept = "min_precision", "min_recall", "costs", "max_flagged"
    elif point.keys() == {"max_flagged"}:
        kept = ("costs",)
    return {name: before[name] for name in kept if before.get(name) is not None} | point


def _metric_for(point: dict[str, Any], reported: Goal, function: Function | None) -> Any:
    """Choose the metric that the new rule is to be best in."""
    if "costs" in point:
        return "cost"
    if len(point.keys() & _FLOORS) == 1:
        return "recall" if "min_precision" in point else "precision"
    if reported.metric == "recall" and point.keys() == {"max_flagged"}:
        return "recall"
    if reported.is_own:
        return function
    if reported.is_plain or DEFINITIONS[reported.metric].needs_argument:
        return "f1"
    return reported.metric


def _typical_costs(evidence: Evidence, costs: Any) -> dict[str, float]:
    """Return the typical value of each cost column that the search kept, and refuse any other."""
    typical = dict(zip(evidence.get("column_names", ()), evidence.get("typical", ()), strict=True))
    for cost in costs if isinstance(costs, list | tuple) else ():
        if isinstance(cost, str) and cost not in typical and not cost.replace(".", "").isdigit():
            raise InputError(
                f"costs name the column {cost!r}, whose values this model's search did not keep. "
                "Search again with these costs; after that they can be changed freely"
            )
    return {str(name): float(value) for name, value in typical.items()}
