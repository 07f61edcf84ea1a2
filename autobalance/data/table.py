"""The columns of a training table: their kinds, their values, and which are of no use."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from autobalance.errors import InputError
from autobalance.memory import free_memory
from autobalance.model.columns import Schema, as_frame, convert, is_named, kind_of

_BYTES_PER_CELL = 12
_MIN_IDENTIFIER_ROWS = 50


@dataclass(frozen=True)
class Columns:
    """`dropped` gives the reason for each unused column, and `notes` what was assumed."""

    frame: pd.DataFrame
    schema: Schema
    dropped: dict[str, str]
    notes: tuple[str, ...] = ()


def check_columns(X: Any) -> Columns:
    raw = as_frame(X)
    if 0 in raw.shape:
        what = "sample(s)" if raw.empty and raw.shape[1] else "feature(s)"
        raise InputError(
            f"the table has 0 {what} (shape={raw.shape}) while a minimum of 1 is required."
        )
    if len(raw) == 1:
        raise InputError("the table has 1 sample (row), and a search needs several of each class")
    _check_memory(raw)
    kinds = {name: kind_of(column) for name, column in raw.items()}
    columns = {name: convert(raw[name], kind) for name, kind in kinds.items()}
    dropped = {name: why for name, column in columns.items() if (why := _useless(column))}
    kept = {name: kind for name, kind in kinds.items() if name not in dropped}
    if not kept:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in dropped.items())
        raise InputError(f"no column can help to predict: {reasons}")
    frame = pd.DataFrame({name: columns[name] for name in kept}, copy=False)
    return Columns(frame, Schema(tuple(kinds), kept, is_named(X)), dropped)


def _check_memory(frame: pd.DataFrame) -> None:
    needed, free = frame.size * _BYTES_PER_CELL, free_memory()
    if needed > free:
        raise InputError(
            f"{len(frame):,} rows of {frame.shape[1]:,} columns need about {needed / 1e9:.1f} GB "
            f"and {free / 1e9:.1f} GB are free. Use fewer rows or columns, or a larger machine"
        )


def _useless(column: pd.Series) -> str | None:
    if column.isna().all():
        return "empty"
    if (column == column.iloc[0]).all():
        return "constant"
    is_text = isinstance(column.dtype, pd.CategoricalDtype)
    if is_text and len(column.cat.categories) == len(column) >= _MIN_IDENTIFIER_ROWS:
        return "an identifier"
    return None
