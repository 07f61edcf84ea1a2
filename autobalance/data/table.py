"""The columns of a training table: their kinds, their values, and which are of no use."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from autobalance.columns.cells import FRAME, Source, Unreadable
from autobalance.columns.drift import Profile
from autobalance.columns.kinds import Decision, decide
from autobalance.columns.levels import Coded
from autobalance.columns.reading import Reading
from autobalance.columns.schema import Schema, context_of, frame_of, refusal
from autobalance.columns.tables import as_frame, view
from autobalance.columns.zones import UTC
from autobalance.encoding.sparse import SparseSchema
from autobalance.errors import InputError

_MIN_IDENTIFIER_ROWS = 50
_MAX_NAMES = 10


@dataclass(frozen=True)
class Columns:
    """A checked table. `dropped` gives the reason for each unused column.

    `notes` say what was assumed, and name no cell. `quoted_notes` has each of them again with its
    cells, which are for the user's eyes only: never store or log it.
    """

    frame: pd.DataFrame
    schema: Schema
    dropped: dict[str, str]
    notes: tuple[str, ...] = ()
    quoted_notes: dict[str, str] = field(default_factory=dict)


def check_columns(X: Any) -> Columns:
    if sparse.issparse(X) and X.ndim == 2 and 0 not in X.shape:
        packing = SparseSchema.of(X)
        return Columns(packing.conform(X), packing, {})
    table, raw = view(X), as_frame(X)
    if 0 in raw.shape:
        what = "sample(s)" if raw.empty and raw.shape[1] else "feature(s)"
        raise InputError(
            f"the table has 0 {what} (shape={raw.shape}) while a minimum of 1 is required."
        )
    decisions = decide_columns(raw, table.source)
    dropped = {name: why for name, found in decisions.items() if (why := _useless(found))}
    kept = {name: found for name, found in decisions.items() if name not in dropped}
    if not kept:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in dropped.items())
        raise InputError(f"no column can help to predict, in {len(raw):,} sample(s): {reasons}")
    readings = _with_common_mark({name: found.reading for name, found in kept.items()})
    schema = Schema(
        names=tuple(decisions),
        kinds={name: reading.kind for name, reading in readings.items()},
        named=table.named,
        readings=readings,
        profiles={
            name: Profile.learn(readings[name], found.values) for name, found in kept.items()
        },
    )
    frame = frame_of({name: found.values for name, found in kept.items()})
    notes = _merged_notes(kept, quoted=False)
    quoted = dict(zip(notes, _merged_notes(kept, quoted=True), strict=True))
    return Columns(frame, schema, dropped, notes, quoted)


def column_values(table: pd.DataFrame, name: str, source: Source = FRAME) -> pd.Series:
    """A column with a role. Times with zones come in UTC, which keeps their order."""
    column = table[name]
    if column.dtype.kind in "iu" and not column.hasnans:
        return column
    reading, values, _ = decide_columns(table[[name]], source, beside=table)[name]
    if reading.kind == "date":
        context = context_of({}, source, {}).for_column(name)
        values = replace(reading, zones=(UTC,)).read(column, context, [])
    return frame_of({name: values})[name]


def decide_columns(
    frame: pd.DataFrame, source: Source = FRAME, beside: pd.DataFrame | None = None
) -> dict[str, Decision]:
    """Read every column, or refuse once and name all that cannot be read.

    `beside` is the whole table, if `frame` is only some of its columns.
    """
    columns = dict(frame.items())
    context = context_of(columns if beside is None else dict(beside.items()), source, {})
    decisions, problems = {}, {}
    for name, column in columns.items():
        try:
            decisions[name] = decide(column, context.for_column(name))
        except Unreadable as error:
            problems[name] = str(error)
    if problems:
        options = " ".join(f"--categorical {name!r}" for name in problems)
        in_file = f"pass {options} for categories, or --drop"
        in_frame = "use .astype('category') for categories, or drop what is not needed"
        raise refusal(problems, f". Or {in_file if source.is_file else in_frame}")
    return decisions


def _with_common_mark(readings: dict[str, Reading]) -> dict[str, Reading]:
    """A column of whole numbers shows no decimal mark, so it remembers that of the others."""
    marks = {reading.decimal for reading in readings.values()} - {None}
    if len(marks) != 1:
        return readings
    mark = marks.pop()
    return {n: replace(r, decimal=mark) if r.kind == "number" else r for n, r in readings.items()}


def _merged_notes(decisions: dict[str, Decision], quoted: bool) -> tuple[str, ...]:
    """One note for each thing that was assumed, however many columns it concerns."""
    columns: dict[str, list[str]] = {}
    for name, found in decisions.items():
        for sentence, example in found.notes.items():
            detail = example.quoted if quoted else example.stored
            mention = f"{name!r} ({detail})" if detail else repr(name)
            columns.setdefault(sentence, []).append(mention)
    notes = []
    for sentence, names in columns.items():
        more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
        noun = "columns" if len(names) > 1 else "column"
        notes.append(f"{sentence}: {noun} {', '.join(names[:_MAX_NAMES])}{more}.")
    return tuple(notes)


def _useless(found: Decision) -> str | None:
    values = found.values
    if isinstance(values, Coded):
        if not values.levels:
            return "empty"
        all_differ = len(values.levels) == len(values.codes) >= _MIN_IDENTIFIER_ROWS
        if all_differ and found.reading.kind == "category":
            return "an identifier"
        values = values.codes
    elif np.isnan(values).all():
        return "empty"
    return "constant" if (values == values[0]).all() else None
