"""A checked search space, and one point in it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autobalance.samplers.amounts import BALANCE

NONE = "none"
CLASS_WEIGHT = "class_weight"
# The parameters that most samplers share, which get columns of their own in a ranking.
TUNED = "k", "N", "r", "alpha_enh"
ENCODING = "encoding."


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

    def size(self, balance: int) -> float:
        """The number of its values."""
        if self.kind == "choice":
            return len(self.values)
        low, high = self.bounds(balance)
        return high - low + 1 if self.kind == "int" or low == high else math.inf

    def holds(self, value: Any, balance: int) -> bool:
        if self.kind == "choice":
            return value in self.values
        low, high = self.bounds(balance)
        wanted = int if self.kind == "int" else int | float
        return isinstance(value, wanted) and low <= value <= high

    @cached_property
    def tokens(self) -> tuple[Any, ...]:
        """The choices as Optuna gets them. It takes 1.0 for 1, so the later of two such is text."""
        return tuple(
            repr(value) if value in self.values[:position] else value
            for position, value in enumerate(self.values)
        )

    def token(self, value: Any) -> Any:
        if self.kind != "choice":
            return value
        alike = [at for at, choice in enumerate(self.values) if choice == value]
        exact = [at for at in alike if type(self.values[at]) is type(value)]
        return self.tokens[(exact or alike)[0]]

    def place(self, value: Any, balance: int) -> float:
        """Where a value lies in the range, from 0 to 1."""
        if self.kind == "choice":
            return self.tokens.index(self.token(value)) / max(len(self.values) - 1, 1)
        low, high, value = map(math.log if self.log else float, (*self.bounds(balance), value))
        return (value - low) / (high - low) if high > low else 1.0

    def at(self, place: float, balance: int) -> Any:
        """The value that lies at `place`."""
        if self.kind == "choice":
            return self.values[min(int(place * len(self.values)), len(self.values) - 1)]
        low, high = self.bounds(balance)
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        value = round(value) if self.kind == "int" else float(f"{value:.3g}")
        return min(max(value, low), high)


@dataclass(frozen=True)
class Entry:
    """One sampler or classifier of a space.

    `path` names its class. It is None for no sampler, for class weights, and for a classifier
    that the user gave as an `estimator`. A classifier that is `compare_only` keeps training rows
    and was not asked for by name, so it must not join a final model. `monotone` has the direction,
    1 or -1, in which the classifier's probability must follow each of these columns. If there
    are `interactions`, only the columns of one such group may act together.
    """

    name: str
    path: str | None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    search: Mapping[str, Range] = field(default_factory=dict)
    max_rows: int | None = None
    max_columns: int | None = None
    estimator: Any = None
    compare_only: bool = False
    monotone: Mapping[str, int] = field(default_factory=dict)
    interactions: Sequence[Sequence[str]] = ()

    def too_large(self, shape: tuple[int, ...]) -> str | None:
        """Why a matrix of this shape is beyond the entry's limits, if it is."""
        limits = ("rows", self.max_rows), ("columns", self.max_columns)
        for (what, limit), size in zip(limits, shape, strict=True):
            if limit is not None and size > limit:
                return f"{self.name} is limited to {limit:,} {what} (max_{what}), and got {size:,}"
        return None


@dataclass(frozen=True)
class Space:
    """The samplers and classifiers to search. `source` is the plain data that was parsed."""

    name: str
    samplers: Mapping[str, Entry]
    classifiers: Mapping[str, Entry]
    source: Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    """An entry with a value for each of its searched parameters, on a table with this `balance`."""

    entry: Entry
    values: Mapping[str, Any]
    balance: int = 100

    @cached_property
    def places(self) -> dict[str, float]:
        search = self.entry.search
        return {name: search[name].place(v, self.balance) for name, v in self.values.items()}

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.entry.fixed, **self.values}

    def keyed(self, role: str) -> dict[str, Any]:
        """As Optuna parameters, where each entry has keys of its own."""
        search = self.entry.search
        own = {f"{self.name}.{name}": search[name].token(v) for name, v in self.values.items()}
        return {role: self.name, **own}


@dataclass(frozen=True)
class Candidate:
    """What one trial runs. `feature_groups` says which of the derived columns are in use."""

    sampler: Choice
    classifier: Choice
    feature_groups: Mapping[str, bool] = field(default_factory=dict)

    @property
    def active_groups(self) -> tuple[str, ...]:
        return tuple(name for name, is_on in self.feature_groups.items() if is_on)

    @cached_property
    def base_classifier(self) -> tuple[Any, ...]:
        """All but the sampler. Trials that share it show what their samplers do."""
        search, values = self.classifier.entry.search, self.classifier.values
        own = [(n, repr(v)) for n, v in values.items() if "sampler" not in search[n].when]
        return self.classifier.name, *own, *sorted(self.active_groups)

    @cached_property
    def identity(self) -> tuple[Any, ...]:
        return (
            *self.sampler.keyed("sampler").items(),
            *self.classifier.keyed("classifier").items(),
            *sorted(self.active_groups),
        )

    @property
    def params(self) -> dict[str, Any]:
        """The flat names that users see: `k`, `N`, ..., then `classifier.<name>`."""
        return {
            "sampler": self.sampler.name,
            "classifier": self.classifier.name,
            **self.sampler.arguments,
            **{f"classifier.{name}": value for name, value in self.classifier.values.items()},
            **self._group_params,
        }

    @cached_property
    def keyed(self) -> dict[str, Any]:
        chosen = self.sampler.keyed("sampler") | self.classifier.keyed("classifier")
        return chosen | self._group_params

    @property
    def _group_params(self) -> dict[str, bool]:
        return {ENCODING + name: is_on for name, is_on in self.feature_groups.items()}
