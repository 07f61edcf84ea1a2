"""From a path to a frame of typed columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from autobalance.errors import InputError
from autobalance.reading.columns import ColumnReader
from autobalance.reading.formats import read_grid


@dataclass(frozen=True)
class Table:
    """A frame, and plain sentences on all that was skipped, merged, renamed or assumed."""

    frame: pd.DataFrame
    notes: tuple[str, ...]


def read_table(
    path: Path,
    *,
    target: str | None = None,
    kinds: Mapping[str, str] | None = None,
    verbatim: Collection[str] = (),
    ignore: Collection[str] = (),
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, Parquet, Excel, ARFF or KEEL file; raise `InputError` if it cannot be used.

    `kinds` maps names to "number", "flag", "date" or "category". With a `target`, the other
    columns' kinds are inferred. Without one the file is read for prediction, and the other columns
    stay text, as `verbatim` ones always do. `ignore` columns are left out.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', got {decimal!r}")
    predicting = target is None and kinds is not None
    kinds = kinds or {}
    required = [*ignore] if target is None else [target, *ignore]
    try:
        grid = read_grid(Path(path), {*required, *kinds, *verbatim}, encoding, sheet)
        for name in required:
            if name not in grid.columns:
                listing = ", ".join(map(repr, grid.columns))
                problem = f"there is no column {name!r}; the header names {listing}."
                raise InputError(" ".join([problem, *grid.notes]))
        reader = ColumnReader(grid, decimal, date_format)
        columns = {}
        for name in grid.columns:
            if name in ignore:
                continue
            if name == target:
                columns[name] = reader.labels(name, as_text=kinds.get(name) == "category")
            elif name in verbatim or (predicting and name not in kinds):
                columns[name] = reader.verbatim(name)
            else:
                columns[name] = reader.feature(name, kinds.get(name), predicting)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Table(pd.DataFrame(columns, copy=False), tuple(grid.notes))
