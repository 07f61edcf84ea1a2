"""The rule from a row's probabilities to an action. It needs only NumPy."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from autobalance.errors import InputError

# Pairs are for a false positive and a false negative, in that order.
Costs = tuple[float, float]
CostColumns = tuple[str | None, str | None]
RowCosts = tuple[float | np.ndarray, float | np.ndarray]


@dataclass(frozen=True)
class Rule:
    """One of three rules, each of which decides a row without regard to any other row.

    With two classes, a row is flagged from a probability of `threshold`. If `cost_columns` names
    a column, it is flagged when that is expected to save at least `min_saving`. With more
    classes, a row gets the class whose probability is highest after `factors`.

    `max_flagged` is the review budget that the rule was set for, and decides nothing itself.
    """

    threshold: float | None = None
    factors: np.ndarray | None = None
    min_saving: float = 0.0
    costs: Costs | None = None
    cost_columns: CostColumns | None = None
    max_flagged: float | None = None

    @property
    def cut(self) -> float:
        """The priority from which a row is flagged."""
        return self.min_saving if self.threshold is None else self.threshold

    @property
    def cut_name(self) -> str:
        """What the cut is called in a table of operating points."""
        return "threshold" if self.costs is None else "min_saving"

    def priority(self, proba: np.ndarray, table: Any = None) -> np.ndarray:
        """Return what orders the rows for review: the probability, or the expected saving."""
        if self.costs is None:
            return proba[0]
        false_positive, false_negative = row_costs(self.costs, self.cost_columns, table)
        return proba[0] * false_negative - (1 - proba[0]) * false_positive

    def decide(self, proba: np.ndarray, table: Any = None) -> np.ndarray:
        """Turn `proba`, of shape (classes, rows), into class codes. `table` has the costs."""
        if self.factors is None:
            return (self.priority(proba, table) >= self.cut).astype(np.int8)
        return (proba * self.factors[:, None]).argmax(axis=0).astype(np.int8)

    def to_plain(self) -> dict[str, Any]:
        return asdict(self) | {"factors": None if self.factors is None else self.factors.tolist()}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        readers: dict[str, Any] = {"factors": np.array, "costs": tuple, "cost_columns": tuple}
        given = {name: value for name, value in plain.items() if value is not None}
        return cls(**{name: readers.get(name, float)(value) for name, value in given.items()})


def plain_rule(n_classes: int) -> Rule:
    """Return the rule of a classifier's own `predict`: the likeliest class."""
    return Rule(0.5) if n_classes == 2 else Rule(factors=np.ones(n_classes))


def row_costs(costs: Costs, columns: CostColumns | None, table: Any) -> RowCosts:
    """Return each cost as a number, or as its column of `table` with that number in the gaps."""
    false_positive, false_negative = (
        cost if name is None else np.nan_to_num(cost_values(table, name), nan=cost)
        for cost, name in zip(costs, columns or (None, None), strict=True)
    )
    return false_positive, false_negative


def cost_values(table: Any, name: str) -> np.ndarray:
    """Read a cost column, and refuse a negative or infinite cost."""
    values = np.asarray(table[name], dtype=float)
    wrong = (values < 0) | np.isinf(values)
    if wrong.any():
        raise InputError(
            f"the cost column {name!r} is negative or infinite in {wrong.sum():,} row(s), such as "
            f"{values[wrong][0]:g}. A cost is 0 or more: correct those rows"
        )
    return values


def describe_gaps(values: np.ndarray, name: str, typical: float) -> list[str]:
    """Return a note if the cost column has gaps, and none otherwise."""
    gaps = int(np.isnan(values).sum())
    note = (
        f"the cost column {name!r} is missing in {gaps:,} row(s), which get its typical "
        f"training value, the median {typical:g}"
    )
    return [note] if gaps else []


def check_threshold(value: Any, n_classes: int) -> float:
    if n_classes != 2:
        raise InputError(f"a threshold needs two classes, and this model has {n_classes}")
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"threshold must be a number from 0 to 1, got {value!r}")
    return float(value)
