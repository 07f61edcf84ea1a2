"""The records of a search space, and of one point in it.

A `Space` has an `Entry` for each sampler and classifier, and an entry has a `Range` for each
searched parameter. A trial picks a value from each range: an entry with its values is a `Choice`,
and a sampler's choice with a classifier's is a `Candidate`.

`balance` is always the N that evens the classes of the table at hand. A range of N may end there.
"""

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
    """The values of one searched parameter.

    Attributes
    ----------
    kind : {"int", "float", "choice"}
    values : tuple
        The two bounds, or all the choices.
    log : bool
        Whether numbers are drawn on a logarithmic scale.
    when : mapping
        The parameter is searched only if each of these other parameters has one of these values.
    """

    kind: str
    values: tuple[Any, ...]
    log: bool = False
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def bounds(self, balance: int) -> tuple[Any, Any]:
        """Return the least and the greatest value of a numeric range."""
        low, high = (balance if value == BALANCE else value for value in self.values)
        return min(low, high), high

    def size(self, balance: int) -> float:
        """Return the number of values, which for floats is infinite."""
        if self.kind == "choice":
            return len(self.values)
        low, high = self.bounds(balance)
        if self.kind == "float" and low < high:
            return math.inf
        return high - low + 1

    def holds(self, value: Any, balance: int) -> bool:
        """Say whether the value is in the range."""
        if self.kind == "choice":
            return value in self.values
        low, high = self.bounds(balance)
        wanted = int if self.kind == "int" else int | float
        return isinstance(value, wanted) and low <= value <= high

    @cached_property
    def tokens(self) -> tuple[Any, ...]:
        """The choices as Optuna gets them.

        Optuna cannot tell 1.0 from 1, though scikit-learn does. So the later of two choices that
        are equal is given to it as text.
        """
        return tuple(
            repr(value) if value in self.values[:position] else value
            for position, value in enumerate(self.values)
        )

    def token(self, value: Any) -> Any:
        """Return a value as Optuna gets it."""
        if self.kind != "choice":
            return value
        alike = [at for at, choice in enumerate(self.values) if choice == value]
        exact = [at for at in alike if type(self.values[at]) is type(value)]
        return self.tokens[(exact or alike)[0]]

    def place(self, value: Any, balance: int) -> float:
        """Return where a value lies in the range, from 0 to 1."""
        if self.kind == "choice":
            return self.tokens.index(self.token(value)) / max(len(self.values) - 1, 1)
        scale: Any = math.log if self.log else float
        low, high = map(scale, self.bounds(balance))
        return (scale(value) - low) / (high - low) if high > low else 1.0

    def at(self, place: float, balance: int) -> Any:
        """Return the value that lies at `place`, from 0 to 1, rounded to be easy to read."""
        if self.kind == "choice":
            return self.values[min(int(place * len(self.values)), len(self.values) - 1)]
        low, high = self.bounds(balance)
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        value = round(value) if self.kind == "int" else float(f"{value:.3g}")
        return min(max(value, low), high)


@dataclass(frozen=True)
class Entry:
    """One sampler or classifier of a space.

    Attributes
    ----------
    name : str
    path : str or None
        Its class. None for no resampling, for class weights, and for a user's own classifier.
    fixed : mapping
        The arguments that every trial gives the class.
    search : mapping
        The range of each argument that trials vary.
    max_rows, max_columns : int or None
        The entry is skipped on a larger matrix.
    estimator : object or None
        The object that the user gave in the place of a class.
    compare_only : bool
        The classifier keeps training rows and was not asked for, so it must not join a model.
    monotone : mapping
        For these columns, the direction in which the probability must follow them: 1 or -1.
    interactions : sequence of sequences
        If there are any, only the columns within one of these groups may act together.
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
        """Say why a matrix of this shape is beyond the entry's limits, if it is."""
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
        """Where each value lies in its range, from 0 to 1."""
        search = self.entry.search
        return {name: search[name].place(v, self.balance) for name, v in self.values.items()}

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def arguments(self) -> dict[str, Any]:
        """The fixed and the chosen arguments together, as a new dict."""
        return {**self.entry.fixed, **self.values}

    def keyed(self, role: str) -> dict[str, Any]:
        """Return Optuna's parameters, such as `{"sampler": "smote", "smote.k": 5}`."""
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
        """The groups of derived columns that are turned on."""
        return tuple(name for name, is_on in self.feature_groups.items() if is_on)

    @cached_property
    def base_classifier(self) -> tuple[Any, ...]:
        """A key for all but the sampler. Trials that share it show what their samplers do."""
        search = self.classifier.entry.search
        follow_the_sampler = {"sampler"}
        for name, span in search.items():  # a condition names only earlier parameters
            if follow_the_sampler & span.when.keys():
                follow_the_sampler.add(name)
        values = self.classifier.values.items()
        own = [(name, repr(value)) for name, value in values if name not in follow_the_sampler]
        return self.classifier.name, *own, *sorted(self.active_groups)

    @cached_property
    def identity(self) -> tuple[Any, ...]:
        """A key that is equal for two candidates exactly if they are the same."""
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
        """The parameters under Optuna's names, such as `smote.k` and `svm.C`."""
        chosen = self.sampler.keyed("sampler") | self.classifier.keyed("classifier")
        return chosen | self._group_params

    @property
    def _group_params(self) -> dict[str, bool]:
        return {ENCODING + name: is_on for name, is_on in self.feature_groups.items()}
