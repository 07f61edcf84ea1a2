"""A checked search space, and one point in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

NONE = "none"
CLASS_WEIGHT = "class_weight"
BALANCE = "balance"


@dataclass(frozen=True)
class Range:
    """The values of one parameter. `when` limits it to trials whose other values match."""

    kind: str
    values: tuple[Any, ...]
    log: bool = False
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def bounds(self, balance: int) -> tuple[Any, Any]:
        low, high = (balance if value == BALANCE else value for value in self.values)
        return min(low, high), high

    def holds(self, value: Any, balance: int) -> bool:
        if self.kind == "choice":
            return value in self.values
        low, high = self.bounds(balance)
        wanted = int if self.kind == "int" else int | float
        return isinstance(value, wanted) and low <= value <= high


@dataclass(frozen=True)
class Entry:
    """One sampler or classifier of a space.

    `path` names its class. It is None for no sampler, for class weights, and for a classifier
    that the user gave as an `estimator`.
    """

    name: str
    path: str | None
    fixed: Mapping[str, Any]
    search: Mapping[str, Range]
    max_rows: int | None
    max_columns: int | None
    estimator: Any = None

    def too_large(self, shape: tuple[int, ...]) -> str | None:
        """Why a matrix of this shape is beyond the entry's limits, if it is."""
        limits = ("rows", self.max_rows), ("columns", self.max_columns)
        for (what, limit), size in zip(limits, shape, strict=True):
            if limit is not None and size > limit:
                return f"{self.name} is limited to {limit:,} {what} (max_{what}), and got {size:,}"
        return None


@dataclass(frozen=True)
class Space:
    """`source` is the space as plain data, from which it can be parsed again."""

    name: str
    samplers: Mapping[str, Entry]
    classifiers: Mapping[str, Entry]
    source: Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    """An entry with a value for each of its searched parameters."""

    entry: Entry
    values: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.entry.fixed, **self.values}

    def keyed(self, role: str) -> dict[str, Any]:
        """As Optuna parameters, where each entry has keys of its own."""
        return {role: self.name, **{f"{self.name}.{k}": v for k, v in self.values.items()}}


@dataclass(frozen=True)
class Candidate:
    sampler: Choice
    classifier: Choice

    @property
    def params(self) -> dict[str, Any]:
        """The flat names that users see: `k`, `N`, ..., then `classifier.<name>`."""
        return {
            "sampler": self.sampler.name,
            "classifier": self.classifier.name,
            **self.sampler.arguments,
            **{f"classifier.{name}": value for name, value in self.classifier.values.items()},
        }

    @property
    def keyed(self) -> dict[str, Any]:
        return self.sampler.keyed("sampler") | self.classifier.keyed("classifier")
