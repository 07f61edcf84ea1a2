"""Column names and kinds: decided once from the training table, then imposed on every table."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import pandas as pd

from autobalance.columns.cells import FRAME, Source, Unreadable
from autobalance.columns.drift import Profile, Watch
from autobalance.columns.levels import Coded
from autobalance.columns.numerals import shown_mark
from autobalance.columns.reading import Context, Reading, Values
from autobalance.columns.tables import View, folded_name, view
from autobalance.errors import InputError

_CELLS_FOR_MARK = 100_000


@dataclass(frozen=True)
class Schema:
    """The training table's columns (`names`), and how to read those that the model uses (`kinds`).

    A model of format 1 has no `readings` and no `profiles`.
    """

    names: tuple[str, ...]
    kinds: dict[str, str]
    named: bool
    readings: dict[str, Reading] | None = field(default=None, repr=False)
    profiles: dict[str, Profile] | None = field(default=None, repr=False)

    def conform(self, X: Any, check: bool = True) -> pd.DataFrame:
        """The model's columns as a frame of floats, naive UTC dates and categoricals of text."""
        return frame_of(dict(zip(self.kinds, self.read(X, check), strict=True)))

    def read(self, X: Any, check: bool = True) -> list[Values]:
        """The model's columns in the order of `kinds`, by name where both tables have names.

        With `check`, rows that don't look like the training rows give one warning.
        """
        table = view(X, self._is_numeric)
        raw = dict(zip(self.kinds, map(table.column, self._positions(table)), strict=True))
        return list(self._read(raw, table.source, check).values())

    def read_cells(self, row: Mapping[str, Any], names: list[str]) -> dict[str, Values]:
        """`read` for some cells of one row."""
        return self._read({name: [row[name]] for name in names}, FRAME, check=True)

    def _read(self, raw: Mapping[str, Any], source: Source, check: bool) -> dict[str, Values]:
        context = context_of(raw, source, self._readings)
        columns, problems, changes = {}, {}, {}
        for name, cells in raw.items():
            written: list[str] = []
            try:
                columns[name] = self._readings[name].read(cells, context, written)
            except Unreadable as error:
                problems[name] = str(error)
            if written:
                changes[name] = " and ".join(written)
        if problems:
            raise refusal(problems)
        if check and (changes := self._watch.changes(columns) | changes):
            listing = "; ".join(f"{name!r} {change}" for name, change in changes.items())
            message = f"The new rows differ from the training rows: {listing}."
            warnings.warn(message, UserWarning, stacklevel=3)
        return columns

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
            "readings": {name: _plain(reading) for name, reading in self._readings.items()},
            "profiles": {name: _plain(found) for name, found in (self.profiles or {}).items()},
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        readings = {name: _record(Reading, found) for name, found in plain["readings"].items()}
        profiles = {name: _record(Profile, found) for name, found in plain["profiles"].items()}
        kinds = {name: reading.kind for name, reading in readings.items()}
        return cls(tuple(plain["names"]), kinds, plain["named"], readings, profiles)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        known = self.readings or {}
        return {n: known.get(n) or Reading(kind, levels=None) for n, kind in self.kinds.items()}

    @cached_property
    def _watch(self) -> Watch:
        profiles = {n: found for n, found in (self.profiles or {}).items() if n in self.kinds}
        return Watch(self._readings, profiles)

    @cached_property
    def _is_numeric(self) -> bool:
        return {"number", "flag"}.issuperset(self.kinds.values())

    def _positions(self, table: View) -> list[int]:
        """Where each of the model's columns is in the table."""
        position = {label: at for at, label in enumerate(table.labels)}
        needed = self.kinds.keys() if table.named else set(self.names)
        if not table.is_array and position.keys() >= needed:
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
    found: list[str | None] = []

    def common_mark() -> str | None:
        if not found:
            marks = set()
            for name, column in columns.items():
                reading = readings.get(name, Reading("number"))
                if reading.kind == "number":
                    head = getattr(column, "iloc", column)[
                        : min(1000, _CELLS_FOR_MARK // len(columns))
                    ]
                    marks |= {shown_mark(head)} - {None, reading.decimal}
            found.append(marks.pop() if len(marks) == 1 else None)
        return found[0]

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


def _plain(record: Any) -> dict[str, Any]:
    return {key: list(v) if isinstance(v, tuple) else v for key, v in asdict(record).items()}


def _record(type_: Any, plain: Mapping[str, Any]) -> Any:
    return type_(**{key: tuple(v) if isinstance(v, list) else v for key, v in plain.items()})
