"""How one column is read: what training decided, applied to its cells in any table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from autobalance.columns import dates
from autobalance.columns.cells import (
    FALSE,
    FEW_ROWS,
    GAPS,
    NO_VALUE,
    TRUE,
    Cells,
    Source,
    Unreadable,
    percent,
)
from autobalance.columns.levels import Coded, Speller, digest
from autobalance.columns.numerals import numeral, plain_numbers, read_numbers
from autobalance.columns.zones import UTC, Times

Values = np.ndarray | Coded
SECONDS = "seconds"
_PLAIN_CELLS = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}


@dataclass(frozen=True)
class Context:
    """The table around a column. `shown_mark` gives the decimal mark of its other columns."""

    source: Source
    shown_mark: Callable[[], str | None]

    def for_column(self, name: str) -> Self:
        declared = self.source.declared_formats.get(name)
        if not declared:
            return self
        return replace(self, source=replace(self.source, date_format=declared))

    def mark(self, remembered: str | None = None) -> str | None:
        """The mark for a bare 1.234 or 1,234."""
        usual = "." if self.source.point_is_usual else None
        return self.source.decimal or self.shown_mark() or remembered or usual


@dataclass(frozen=True)
class Reading:
    """A column's kind, and all that was learned of how it is written.

    `words` are the digests of the texts that stood among the numbers or dates more than once, and
    None if there never was one. A large category has its levels `sealed` instead. `levels` is None
    in a model of format 1, which takes every text as it is. Two-digit years lie in the hundred
    years up to `last_year`. The defaults are what earlier releases did.
    """

    kind: str  # "number", "flag", "date", "category" or "text"
    decimal: str | None = None
    unit: str = ""
    date_format: str | None = None
    day_first: bool | None = None
    words: tuple[str, ...] | None = None
    levels: tuple[str, ...] | None = ()
    sealed: tuple[str, ...] = ()
    last_year: int | None = None
    zones: tuple[str, ...] = (UTC,)

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.levels or (), self.sealed)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "speller"}

    def describe(self) -> str:
        details = {
            "decimal comma": self.decimal == ",",
            f"in {self.unit}": self.unit,
            f"as {self.date_format}": self.date_format,
            "day first" if self.day_first else "month first": self.day_first is not None,
            f"in {' or '.join(self.zones)}": self.zones not in ((), (UTC,)),
            "words are gaps": self.words is not None,
        }
        return ", ".join([self.kind, *(detail for detail, holds in details.items() if holds)])

    def read(self, column: Any, context: Context, changes: list[str]) -> Values:
        """Floats, dates or levels. `changes` gets what is written unlike in training."""
        if self.kind in ("category", "text"):
            return self.levels_of(Cells.of(column, context.source))
        if self.kind == "date":
            return self._dates(column, context.source, changes)
        if (values := stored_numbers(column)) is not None:
            return values
        if self.kind == "number" and is_long_text(column):
            plain = plain_numbers(column, lambda: context.mark(self.decimal))
            if plain:
                return plain[0].values
        cells = Cells.of(column, context.source).without(NO_VALUE)
        if self.kind == "flag":
            unknown = [not known for known in cells.among(TRUE | FALSE)]
            cells.refuse(unknown, "is neither true nor false; correct or empty the cell")
            return cells.spread(np.array(cells.among(TRUE), dtype=float))
        return cells.spread(self._numbers(cells, context, changes))

    def levels_of(self, cells: Cells) -> Coded:
        if self.levels is not None or cells.source.is_file:
            cells = cells.without(GAPS)
            if self.kind == "category":
                cells = cells.respelled(list(map(self.speller, cells.texts)))
        return Coded(cells.texts, cells.codes)

    def _numbers(self, cells: Cells, context: Context, changes: list[str]) -> np.ndarray:
        numerals = [numeral(text, self.unit) for text in cells.texts]
        if self.unit:
            other = [bool(found and found.unit not in ("", self.unit)) for found in numerals]
            cells.refuse(other, f"is not in {self.unit}, as the training rows were; convert it")
        values, _, unit = read_numbers(
            cells, numerals, lambda: context.shown_mark() or self.decimal
        )
        if unit == "%" != self.unit and self.levels is not None:
            changes.append("has a percent sign, and 1% is read as 0.01")
        for at in np.flatnonzero(np.isnan(values)):
            if cells.texts[at].lower() in ("true", "false"):
                values[at] = cells.texts[at].lower() == "true"
        if self.unit == SECONDS or any(map(dates.is_duration, cells.texts)):
            values = np.where(np.isnan(values), dates.read_durations(cells.texts), values)
        self._check_words(cells, np.isnan(values), "a number", changes)
        return values

    def _dates(self, column: Any, source: Source, changes: list[str]) -> np.ndarray:
        if type_code(column) == "M":
            return Times.stored(column).clock(self.zones)
        date_format = source.date_format or self.date_format
        is_free = not date_format and is_long_text(column)
        if is_free and (values := dates.plain_dates(column)) is not None:
            return values
        cells = Cells.of(column, source).without(NO_VALUE)
        values, day_first = dates.read_dates(cells, date_format, self.day_first)
        if {day_first, self.day_first} == {True, False} and not source.date_format:
            changes.append(f"has the {'day' if day_first else 'month'} first, and is read so")
        self._check_words(cells, np.isnat(values), "a date", changes)
        values = Times.written(values, cells.texts).clock(self.zones)
        if self.last_year:
            is_short = dates.has_short_year(cells.texts, date_format)
            values = dates.in_century(values, is_short, self.last_year)
        return cells.spread(values, dates.NO_DATE)

    def _check_words(self, cells: Cells, unread: np.ndarray, what: str, changes: list[str]) -> None:
        """A word is a gap in a column that had words in training, and a mistake in any other."""
        if not unread.any():
            return
        if self.words is None:
            cells.refuse(unread, f"is not {what}; correct or empty the cell")
            return
        new = unread.copy()
        for at in np.flatnonzero(unread):
            word = cells.texts[at].lower()  # which earlier releases stored as it is
            new[at] = digest(word) not in self.words and word not in self.words
        if new.any():
            share = cells.counts[new].sum() / len(cells.codes)
            changes.append(f"has new words, read as gaps, in {percent(share)}: {cells.first(new)}")


def type_code(column: Any) -> str:
    """NumPy's letter for the column's type."""
    return str(column.dtype.kind) if hasattr(column, "dtype") else "O"


def stored_numbers(column: Any) -> np.ndarray | None:
    """The values of a column that needs no parsing, since its type says that they are numbers."""
    kind = type_code(column)
    if kind == "c":
        raise Unreadable("Complex data not supported")
    if kind == "m":
        return dates.seconds(column)
    if kind in "fiub":
        if isinstance(column.dtype, np.dtype):
            return np.asarray(column, dtype=float)
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind == "O" and not is_long_text(column) and _PLAIN_CELLS.issuperset(map(type, column)):
        return np.array(column, dtype=float)
    return None


def is_long_text(column: Any) -> bool:
    return len(column) > FEW_ROWS and isinstance(getattr(column, "dtype", None), pd.StringDtype)
