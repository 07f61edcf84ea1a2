"""Column names and kinds: decided once from the training table, then imposed on every table."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cache, cached_property
from itertools import islice
from typing import Any, Self

import pandas as pd

from autobalance.columns.cells import Source, Unreadable
from autobalance.columns.drift import Profile, find_changes
from autobalance.columns.levels import Coded
from autobalance.columns.numerals import shown_mark
from autobalance.columns.reading import Context, Reading, Values
from autobalance.columns.tables import View, folded_name, view
from autobalance.errors import InputError

_CELLS_FOR_MARK = 100_000


@dataclass(frozen=True)
class Schema:
    """The training table's columns (`names`), and how to read those that the model uses (`kinds`).

    A model of format 1 has no `readings` and no `profiles`. If the training file had no header,
    `numbered` lists all its columns but the target.
    """

    names: tuple[str, ...]
    kinds: dict[str, str]
    named: bool
    readings: dict[str, Reading] | None = field(default=None, repr=False)
    profiles: dict[str, Profile] | None = field(default=None, repr=False)
    numbered: tuple[str, ...] = field(default=(), repr=False)

    def conform(self, X: Any, check: bool = True) -> pd.DataFrame:
        """The model's columns as a frame of floats, dates without a zone, and categoricals."""
        return frame_of(dict(zip(self.kinds, self.read(X, check), strict=True)))

    def read(self, X: Any, check: bool = True) -> list[Values]:
        """The model's columns in the order of `kinds`, by name where both tables have names.

        With `check`, rows that don't look like the training rows give one warning.
        """
        table = view(X, self._is_numeric)
        raw = dict(zip(self.kinds, map(table.column, self._positions(table)), strict=True))
        context = context_of(raw, table.source, self._readings)
        columns, problems, changes = {}, {}, {}
        for name, cells in raw.items():
            written: list[str] = []
            try:
                columns[name] = self._readings[name].read(cells, context.for_column(name), written)
            except Unreadable as error:
                problems[name] = str(error)
            if written:
                changes[name] = " and ".join(written)
        if problems:
            raise refusal(problems)
        if check and self.profiles:
            changes = find_changes(columns, self._readings, self.profiles) | changes
        if check and changes:
            listing = "; ".join(f"{name!r} {change}" for name, change in changes.items())
            message = f"The new rows differ from the training rows: {listing}."
            warnings.warn(message, UserWarning, stacklevel=2)
        return list(columns.values())

    def positions(self, X: Any) -> list[int]:
        """Where each of the model's columns is in `X`."""
        return self._positions(view(X))

    def describe(self) -> dict[str, str]:
        """How each column is read, in a few words."""
        return {name: reading.describe() for name, reading in self._readings.items()}

    def to_plain(self) -> dict[str, Any]:
        """Data that JSON can hold."""
        return {
            "names": list(self.names),
            "named": self.named,
            "numbered": list(self.numbered),
            "readings": {name: asdict(reading) for name, reading in self._readings.items()},
            "profiles": {name: asdict(found) for name, found in (self.profiles or {}).items()},
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        readings = {name: _record(Reading, found) for name, found in plain["readings"].items()}
        profiles = {name: _record(Profile, found) for name, found in plain["profiles"].items()}
        kinds = {name: reading.kind for name, reading in readings.items()}
        numbered = tuple(plain.get("numbered", ()))
        return cls(tuple(plain["names"]), kinds, plain["named"], readings, profiles, numbered)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        known = self.readings or {}
        return {n: known.get(n) or Reading(kind, levels=None) for n, kind in self.kinds.items()}

    @cached_property
    def _is_numeric(self) -> bool:
        return {"number", "flag"}.issuperset(self.kinds.values())

    def _positions(self, table: View) -> list[int]:
        """Where each of the model's columns is in the table."""
        position = {label: at for at, label in enumerate(table.labels)}
        needed = self.kinds.keys() if table.named else set(self.names)
        # pandas numbers unnamed columns from 0, and a file without a header has them from 1.
        is_labelled = table.named or not (table.is_array or self.numbered)
        if is_labelled and position.keys() >= needed:
            return [position[name] for name in self.kinds]
        if self.named and table.named:
            return self._by_similar_name(position)
        order = [str(at) for at in range(len(self.names))]
        # The labels 0, 1, 2 that pandas gives unnamed columns still tell them apart when moved.
        if {label for label in position if label.isdigit()} != set(order):
            if len(position) != len(order):
                raise InputError(
                    f"X has {len(position)} features, but AutoBalanceClassifier is expecting "
                    f"{len(order)} features as input"
                )
            order = table.labels
        label_of = dict(zip(self.names, order, strict=True))
        return [position[label_of[name]] for name in self.kinds]

    def _by_similar_name(self, position: dict[str, int]) -> list[int]:
        alike: dict[str, list[int]] = {}
        for label in position.keys() - set(self.names):
            alike.setdefault(folded_name(label), []).append(position[label])
        found = {
            name: [position[name]] if name in position else alike.pop(folded_name(name), [])
            for name in self.kinds
        }
        if missing := [name for name, places in found.items() if len(places) != 1]:
            raise InputError(
                f"the table lacks {len(missing)} column(s) that the model was trained on: "
                f"{', '.join(map(repr, missing))}. It has {', '.join(map(repr, position))}"
            )
        return [places[0] for places in found.values()]


def context_of(
    columns: Mapping[str, Any], source: Source, readings: Mapping[str, Reading]
) -> Context:
    """The columns' common decimal mark is looked for once, and only if a value needs it.

    A column that is written as it was in training says nothing new about the others.
    """

    @cache
    def common_mark() -> str | None:
        marks = set()
        for name, column in columns.items():
            reading = readings.get(name, Reading("number"))
            if reading.kind == "number":
                head = islice(column, min(1000, _CELLS_FOR_MARK // len(columns)))
                marks |= {shown_mark(head)} - {None, reading.decimal}
        return marks.pop() if len(marks) == 1 else None

    return Context(source, common_mark)


def refusal(problems: Mapping[str, str], advice: str = "") -> InputError:
    """One error for all the columns that cannot be read."""
    lines = [f"column {name!r}: {problem}" for name, problem in problems.items()]
    if len(lines) > 1:
        lines.insert(0, f"{len(lines)} columns cannot be read:")
    return InputError("\n  ".join(lines) + advice)


def frame_of(columns: Mapping[str, Values]) -> pd.DataFrame:
    arrays = {n: v.categorical() if isinstance(v, Coded) else v for n, v in columns.items()}
    return pd.DataFrame(arrays, copy=False)


def _record(type_: Any, plain: Mapping[str, Any]) -> Any:
    return type_(**{key: tuple(v) if isinstance(v, list) else v for key, v in plain.items()})
