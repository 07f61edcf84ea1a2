"""Table files for the commands: their cells, their labels, and new rows for a saved model."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from autobalance.cli.output import note, warn
from autobalance.columns.schema import Schema
from autobalance.columns.tables import Table
from autobalance.errors import InputError
from autobalance.io import read_table
from autobalance.io.labels import read_labels


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Errors name the file, and each of the model's warnings is printed once, as a plain line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    for text in dict.fromkeys(str(each.message) for each in caught):
        warn(text)


def read_cells(
    path: Path, required: Collection[str], wanted: Collection[str] = (), **reading: str | None
) -> Table:
    """Read a file that must have the `required` columns, and print the notes on it."""
    grid = read_table(path, {*required, *wanted}, **reading)
    if missing := [name for name in required if name not in grid.frame.columns]:
        problem = (
            f"{path}: there is no column {', '.join(map(repr, missing))}; "
            f"the header names {', '.join(map(repr, grid.frame.columns))}."
        )
        raise InputError(" ".join([problem, *grid.notes]))
    for text in grid.notes:
        note(text)
    return grid


def read_new_rows(
    path: Path,
    schema: Schema,
    formats: Mapping[str, str | None],
    required: Collection[str] = (),
    **reading: str | None,
) -> Table:
    """Rows for a saved model, which takes them as it takes a frame. Predict inside `about`.

    `formats` are the search's --decimal and --date-format, which a model of format 1 lacks.
    """
    if schema.readings is None:
        reading |= {name: reading.get(name) or value for name, value in formats.items()}
    return read_cells(path, required, schema.kinds, **reading)


def target_among(unused: list[str], name: str | None) -> str:
    """The search's target or, if it had no name, the one column that the model does not know."""
    if name in unused:
        return name
    if name is None and len(unused) == 1:
        return unused[0]
    problem = f"there is no column {name!r}" if name else "it is not clear which column to predict"
    raise InputError(f"{problem}. Name the column of labels with --target")


def labelled_rows(table: Table, target: str, as_text: bool = False) -> tuple[Table, pd.Series]:
    """The rows that have a label in the column `target`, and those labels."""
    y, notes = read_labels(table.frame[target], table.source, as_text)
    for text in notes:
        note(text)
    kept = y.notna().to_numpy()
    if not kept.all():
        note(f"dropped {(~kept).sum():,} row(s) that have no {target!r}")
        lines = None if table.source.lines is None else table.source.lines[kept]
        table = Table(table.frame[kept].reset_index(drop=True), replace(table.source, lines=lines))
    return table, pd.Series(y[kept].to_numpy(getattr(y.dtype, "numpy_dtype", object)), name=target)
