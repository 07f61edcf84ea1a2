"""The columns of a training table: their kinds, their values, and which are of no use."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from autobalance.columns.cells import FRAME, Source, Unreadable
from autobalance.columns.drift import Profile
from autobalance.columns.identifiers import mask_identifier
from autobalance.columns.kinds import Decision, decide
from autobalance.columns.levels import Coded
from autobalance.columns.reading import Reading, Values
from autobalance.columns.schema import Schema, context_of, frame_of, refusal
from autobalance.columns.tables import as_frame, view
from autobalance.columns.zones import UTC
from autobalance.encoding.sparse import SparseSchema
from autobalance.errors import InputError

_MAX_NAMES = 10


@dataclass(frozen=True)
class Columns:
    """A checked table.

    Attributes
    ----------
    frame : DataFrame
        The columns that the model uses.
    schema : Schema
        How each is read.
    dropped : dict
        The reason for each column that is not used.
    unmasked : DataFrame
        The same columns and the identifiers, with their real values. It shows which rows belong
        to one person, and no model may learn from it.
    notes : tuple of str
        What was assumed. They quote no cell.
    quoted_notes : dict
        Each note again with its cells. These are for the user's eyes: never store or log them.
    """

    frame: pd.DataFrame
    schema: Schema
    dropped: dict[str, str]
    unmasked: pd.DataFrame
    notes: tuple[str, ...] = ()
    quoted_notes: dict[str, str] = field(default_factory=dict)


def check_columns(X: Any) -> Columns:
    """Decide how each column is read, mask the identifiers, and drop what cannot help."""
    if sparse.issparse(X) and X.ndim == 2 and 0 not in X.shape:
        packing = SparseSchema.of(X)
        packed = packing.conform(X)
        return Columns(packed, packing, {}, packed)
    table = view(X)
    raw = as_frame(X)
    if 0 in raw.shape:
        what = "sample(s)" if raw.shape[1] else "feature(s)"
        raise InputError(
            f"the table has 0 {what} (shape={raw.shape}) while a minimum of 1 is required."
        )

    decisions = decide_columns(raw, table.source)
    dropped: dict[str, str] = {}
    unmasked: dict[str, Values] = {}
    noted: dict[str, Decision] = {}
    for name, decision in decisions.items():
        if reason := _why_useless(decision.values):
            dropped[name] = reason
            continue
        masked = mask_identifier(name, raw[name], decision)
        noted[name] = masked or decision
        if masked and _why_useless(masked.values):
            dropped[name] = "an identifier"
        if name not in dropped or not _is_a_new_text_in_every_row(decision.values):
            unmasked[name] = decision.values
    kept = {name: decision for name, decision in noted.items() if name not in dropped}
    if not kept:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in dropped.items())
        raise InputError(f"no column can help to predict, in {len(raw):,} sample(s): {reasons}")

    readings = _with_common_mark({name: decision.reading for name, decision in kept.items()})
    schema = Schema(
        names=tuple(decisions),
        kinds={name: reading.kind for name, reading in readings.items()},
        named=table.named,
        readings=readings,
        profiles={name: Profile.learn(readings[name], kept[name].values) for name in kept},
    )
    frame = frame_of({name: decision.values for name, decision in kept.items()})
    notes = _merged_notes(noted, quoted=False)
    quoted = dict(zip(notes, _merged_notes(noted, quoted=True), strict=True))
    return Columns(frame, schema, dropped, frame_of(unmasked), notes, quoted)


def column_values(table: pd.DataFrame, name: str, source: Source = FRAME) -> pd.Series:
    """Read a column that has a role. Times with zones come in UTC, which keeps their order."""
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
    whole_table = columns if beside is None else dict(beside.items())
    context = context_of(whole_table, source, {})
    decisions = {}
    problems = {}
    for name, column in columns.items():
        try:
            decisions[name] = decide(column, context.for_column(name))
        except Unreadable as error:
            problems[name] = str(error)
    if not problems:
        return decisions
    if source.is_file:
        options = " ".join(f"--categorical {name!r}" for name in problems)
        advice = f"pass {options} for categories, or --drop"
    else:
        advice = "use .astype('category') for categories, or drop what is not needed"
    raise refusal(problems, f". Or {advice}")


def _with_common_mark(readings: dict[str, Reading]) -> dict[str, Reading]:
    """Give the table's decimal mark to columns of whole numbers, which show none themselves."""
    marks = {reading.decimal for reading in readings.values()} - {None}
    if len(marks) != 1:
        return readings
    mark = marks.pop()
    return {
        name: replace(reading, decimal=mark) if reading.kind == "number" else reading
        for name, reading in readings.items()
    }


def _merged_notes(decisions: dict[str, Decision], quoted: bool) -> tuple[str, ...]:
    """Write one note for each thing that was assumed, however many columns it concerns."""
    mentions: dict[str, list[str]] = {}
    for name, decision in decisions.items():
        for sentence, example in decision.notes.items():
            detail = example.quoted if quoted else example.stored
            mention = f"{name!r} ({detail})" if detail else repr(name)
            mentions.setdefault(sentence, []).append(mention)
    notes = []
    for sentence, names in mentions.items():
        listing = ", ".join(names[:_MAX_NAMES])
        if len(names) > _MAX_NAMES:
            listing += f" and {len(names) - _MAX_NAMES:,} more"
        noun = "columns" if len(names) > 1 else "column"
        notes.append(f"{sentence}: {noun} {listing}.")
    return tuple(notes)


def _why_useless(values: Values) -> str | None:
    if isinstance(values, Coded):
        if not values.levels:
            return "empty"
        values = values.codes
    elif np.isnan(values).all():
        return "empty"
    return "constant" if (values == values[0]).all() else None


def _is_a_new_text_in_every_row(values: Values) -> bool:
    return isinstance(values, Coded) and len(values.levels) == len(values.codes)
