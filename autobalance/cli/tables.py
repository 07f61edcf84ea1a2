"""Read table files for the commands: their cells, their labels, and rows for a saved model."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from autobalance.cli.output import note, warn
from autobalance.columns.schema import Schema
from autobalance.columns.tables import Table
from autobalance.errors import InputError
from autobalance.io.formats import read_table
from autobalance.io.grid import check_is_split
from autobalance.io.labels import read_labels


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name in errors, and print each warning once, as a plain line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    for text in dict.fromkeys(str(each.message) for each in caught):
        warn(text)


def read_cells(
    path: Path, required: Collection[str], wanted: Collection[str] = (), **reading: Any
) -> Table:
    """Read a file that must have the `required` columns, and print the notes on it.

    `wanted` are the columns of a saved model, which help to find the header.
    """
    grid = read_table(path, {*required, *wanted}, **reading)
    columns = grid.frame.columns
    missing = [name for name in required if name not in columns]
    # One column can only be right for a model that takes one.
    if len(columns) == 1 and (missing or len(wanted) != 1):
        with about(path):
            check_is_split(grid)
    if missing:
        if reading.get("no_header"):
            found = f"with --no-header the columns are called 1 to {len(columns)}."
        else:
            names = ", ".join(map(repr, columns))
            found = f"the header names {names}. If those are values, pass --no-header."
        problem = f"{path}: there is no column {', '.join(map(repr, missing))}; {found}"
        raise InputError(" ".join([problem, *grid.notes]))
    for text in grid.notes:
        note(text)
    return grid


def read_new_rows(
    path: Path,
    schema: Schema,
    formats: Mapping[str, str | None],
    required: Collection[str] = (),
    **reading: Any,
) -> Table:
    """Read rows for a saved model, which takes them as it takes a frame.

    `formats` are the search's --decimal and --date-format, which a model of format 1 lacks.
    """
    if schema.readings is None:
        reading |= {name: reading.get(name) or value for name, value in formats.items()}
    table = read_cells(path, required, schema.kinds, **reading)
    if not reading.get("no_header") or not table.frame.columns.str.isdigit().all():
        return table
    return Table(_in_training_order(path, table.frame, schema, required), table.source)


def _in_training_order(
    path: Path, frame: pd.DataFrame, schema: Schema, required: Collection[str]
) -> pd.DataFrame:
    """Give the numbered columns of a file without a header the model's names.

    The file holds either the model's columns, or all columns of a training file without a header.
    The `required` columns, such as an --id, may come besides, and keep their numbers.
    """
    if schema.numbered and frame.shape[1] == len(schema.numbered) + 1:
        return frame  # as the training file, with its target
    layouts = [layout for layout in (schema.numbered, schema.names) if layout]
    for given, layout in product((frame, frame.drop(columns=list(required))), layouts):
        if given.shape[1] != len(layout):
            continue
        named = given.set_axis(list(layout), axis=1)
        for name in required:
            if name in layout and not named[name].equals(frame[name]):
                raise InputError(
                    f"{path}: column {name} is another column than in the training file. "
                    "Give the rows with all the columns of that file"
                )
        return named.assign(**{name: frame[name] for name in required})
    raise InputError(
        f"{path}: without a header the columns go by position, and the model takes "
        f"{len(layouts[0])} where the file has {frame.shape[1]}. Give the columns of training"
    )


def target_among(unused: list[str], name: str | None) -> str:
    """Return the search's target or, if it had no name, the only column that the model lacks."""
    if name in unused:
        return name
    if name is None and len(unused) == 1:
        return unused[0]
    problem = f"there is no column {name!r}" if name else "it is not clear which column to predict"
    raise InputError(f"{problem}. Name the column of labels with --target")


def labelled_rows(table: Table, target: str, as_text: bool = False) -> tuple[Table, pd.Series]:
    """Return the rows that have a label in the column `target`, and those labels."""
    y, notes = read_labels(table.frame[target], table.source, as_text)
    for text in notes:
        note(text)
    kept = y.notna().to_numpy()
    if not kept.all():
        note(f"dropped {(~kept).sum():,} row(s) that have no {target!r}")
        lines = None if table.source.lines is None else table.source.lines[kept]
        table = Table(table.frame[kept].reset_index(drop=True), replace(table.source, lines=lines))
    plain_type = getattr(y.dtype, "numpy_dtype", object)  # no gaps are left to allow for
    return table, pd.Series(y[kept].to_numpy(plain_type), name=target)
