"""What the user asked for: a metric and an operating point."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.rule import (
    CostColumns,
    Costs,
    RowCosts,
    check_threshold,
    cost_values,
    describe_gaps,
    row_costs,
)
from autobalance.errors import InputError
from autobalance.metrics.definitions import DEFINITIONS, searchable_metrics
from autobalance.metrics.own_metric import Function, OwnMetric, name_of

METRICS = searchable_metrics()
PLAIN_METRICS = tuple(name for name in METRICS if DEFINITIONS[name].is_at_half)
# The fields of a goal, besides its costs, that set the operating point.
LIMITS = "threshold", "min_precision", "min_recall", "max_flagged", "confidence"
# The user's own metric stands beside these in the estimate, the leaderboard and the rankings.
_TAKEN = (
    *DEFINITIONS,
    *("objective", "floor_shortfall", "fit_seconds", "number", "rounds"),
    *("state", "origin", "reason", "notes", "sampler", "classifier", "k", "N", "r", "alpha_enh"),
    *("table", "rank", "trials", "score", "low", "high", "difference", "outcome", "smoothed"),
)


@dataclass(frozen=True)
class Goal:
    """A metric and an operating point.

    A `threshold` set by hand overrides the rest of the operating point.
    Where `cost_columns` names a column, `costs` holds its typical value. The user's own metric is
    kept beside the fields, which are plain data; `metric_probe` is its value on fixed rows, and
    `metric_sign` is -1 if it is a loss.
    """

    metric: str = "f1"
    min_precision: float | None = None
    min_recall: float | None = None
    costs: Costs | None = None
    threshold: float | None = None
    cost_columns: CostColumns | None = None
    max_flagged: float | None = None
    confidence: float | None = None
    metric_probe: str | None = None
    metric_sign: int | None = None
    function: InitVar[Function | None] = None

    def __post_init__(self, function: Function | None) -> None:
        object.__setattr__(self, "function", function)

    @cached_property
    def measured(self) -> str:
        """The metric as `measure` takes it."""
        function = vars(self)["function"]
        return self.metric if function is None else OwnMetric(self.metric, function)

    @property
    def is_own(self) -> bool:
        """Whether the metric is the user's function, which is slow to call."""
        return isinstance(self.measured, OwnMetric)

    @property
    def is_plain(self) -> bool:
        """Whether one classifier is judged by its own decisions, without calibration."""
        return self.metric in PLAIN_METRICS

    @property
    def floors(self) -> dict[str, float]:
        """The floors that are set, by the metric that each is for."""
        floors = {"precision": self.min_precision, "recall": self.min_recall}
        return {name: floor for name, floor in floors.items() if floor is not None}

    @property
    def decision_metric(self) -> str:
        """What the threshold is chosen for."""
        if self.costs is not None:
            return "cost"
        if self.metric == "recall" and (self.min_precision or self.max_flagged):
            return "recall"
        if self.metric == "precision" and self.min_recall is not None:
            return "precision"
        if self.metric not in DEFINITIONS:
            return self.measured
        definition = DEFINITIONS[self.metric]
        has_a_best_threshold = definition.of_counts and not definition.needs_argument
        return self.metric if has_a_best_threshold else "f1"

    @property
    def sign(self) -> int:
        """1 where a higher metric is better, and -1 where a lower one is."""
        if self.metric in DEFINITIONS:
            return -1 if DEFINITIONS[self.metric].is_loss else 1
        return self.metric_sign or 1

    def probed(self, labels: Sequence[Any]) -> Self:
        """Try the user's own metric on these labels, and record its direction and its value."""
        if not isinstance(own := self.measured, OwnMetric):
            return self
        is_loss = own.usage(labels).sign < 0
        return replace(self, metric_probe=own.probe(labels), metric_sign=-1 if is_loss else None)

    def costs_of(self, observed: ValidationLabels) -> RowCosts | None:
        """Return the two costs, each as a number or as an array with a value for each row."""
        return self.costs and row_costs(self.costs, self.cost_columns, observed.columns)


def costs_as_given(stored: Mapping[str, Any]) -> tuple[float | str, ...] | None:
    """Return a stored goal's costs as the user gave them: each a number or a column's name."""
    if not stored["costs"]:
        return None
    pairs = zip(stored.get("cost_columns") or (None, None), stored["costs"], strict=True)
    return tuple(name or amount for name, amount in pairs)


def check_goal(
    n_classes: int,
    metric: Any,
    min_precision: Any = None,
    min_recall: Any = None,
    costs: Any = None,
    threshold: Any = None,
    *,
    max_flagged: Any = None,
    confidence: Any = None,
    typical: dict[str, float] | None = None,
) -> Goal:
    """Check the user's metric and operating point, and return them as a goal.

    `typical` has the typical value of each column that a cost may name.
    """
    if metric is None:
        metric = "f1" if costs is None else "cost"
    function = metric if callable(metric) else None
    if function is None and metric not in METRICS:
        raise InputError(
            f"metric must be one of {', '.join(METRICS)}, a function of (y_true, y_pred) or a "
            f"scikit-learn scorer, got {metric!r}"
        )
    if n_classes != 2 and (costs is not None or max_flagged is not None):
        subject = "max_flagged needs" if costs is None else "costs need"
        raise InputError(f"{subject} two classes, and the target has {n_classes}")
    amounts, columns = (None, None) if costs is None else _costs(costs, typical)
    goal = Goal(
        metric=metric if function is None else name_of(function, _TAKEN),
        min_precision=_share("min_precision", min_precision, 0.8),
        min_recall=_share("min_recall", min_recall, 0.8),
        costs=amounts,
        threshold=None if threshold is None else check_threshold(threshold, n_classes),
        cost_columns=columns,
        max_flagged=_share("max_flagged", max_flagged, 0.02),
        confidence=_share("confidence", confidence, 0.9),
        function=function,
    )
    _check_together(goal)
    return goal


def goal_for(data: Dataset, metric: Any, **point: Any) -> tuple[Dataset, Goal]:
    """Check the goal against a table. Return the table with its cost columns marked, and it."""
    given = point.get("costs")
    named = [cost for cost in given if isinstance(cost, str)] if np.iterable(given) else []
    typical, notes = {}, []
    for name in named:
        if data.schema.kinds.get(name) == "number":
            values = cost_values(data.frame, name)
            typical[name] = float(np.nanmedian(values))
            notes += describe_gaps(values, name, typical[name])
        elif name in data.schema.names:
            found = data.dropped.get(name) or f"a {data.schema.kinds[name]} column"
            raise InputError(f"the cost column {name!r} must hold amounts that vary; it is {found}")
    goal = check_goal(len(data.classes), metric, typical=typical, **point).probed(data.labels)
    return replace(data, cost_columns=tuple(typical), notes=(*data.notes, *notes)), goal


def _check_together(goal: Goal) -> None:
    """Refuse arguments that are each valid, but not together."""
    needed = None if goal.is_own else DEFINITIONS[goal.metric].needs_argument
    if goal.metric == "recall" and goal.max_flagged is not None:
        needed = None  # a budget limits the flagged rows as well as a floor does
    if needed and getattr(goal, needed[0]) is None:
        name, why = needed
        flag = name.replace("_", "-")
        raise InputError(f"the metric {goal.metric} needs {name} (--{flag}): {why}")
    if goal.confidence is not None and not goal.floors:
        raise InputError("confidence is for a floor: give min_precision or min_recall with it")
    if goal.confidence is not None and not 0.5 <= goal.confidence < 1:
        raise InputError(f"confidence must be at least 0.5 and below 1, got {goal.confidence:g}")
    if goal.is_plain and (goal.costs or goal.max_flagged or goal.confidence):
        raise InputError(
            f"the metric {goal.metric} fixes the threshold at 0.5, and costs, max_flagged and "
            "confidence need to move it. Use another metric"
        )


def _share(name: str, value: Any, example: float) -> float | None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise InputError(f"{name} must be above 0 and at most 1, such as {example}, got {value!r}")
    return None if value is None else float(value)


def _costs(costs: Any, typical: dict[str, float] | None) -> tuple[Costs, CostColumns | None]:
    """Read the two costs. Return their amounts, and the columns that they name, if any."""
    pair = list(costs) if np.iterable(costs) and not isinstance(costs, str) else []
    amounts: list[float] = []
    names: list[str | None] = []
    for cost in pair:
        if typical and isinstance(cost, str) and cost in typical:
            names.append(cost)
            amounts.append(typical[cost])
        else:
            names.append(None)
            amounts.append(_amount(cost, typical))
    if len(pair) != 2 or np.isnan(amounts).any():
        raise InputError(
            "costs must be two numbers above 0 or names of columns, "
            f"(false_positive, false_negative), got {costs!r}"
        )
    columns = (names[0], names[1]) if any(names) else None
    return (amounts[0], amounts[1]), columns


def _amount(cost: Any, typical: dict[str, float] | None) -> float:
    """Read a fixed cost. The result is NaN if it is no number above 0."""
    try:
        return float(cost) if 0 < float(cost) < math.inf else math.nan
    except TypeError:
        return math.nan
    except ValueError:
        if typical is None:
            raise InputError(f"costs must be two numbers here, not the column {cost!r}") from None
        raise InputError(f"costs name {cost!r}, which is not a column of the table") from None
