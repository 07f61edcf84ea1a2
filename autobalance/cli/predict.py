"""`autobalance predict`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError


def predict(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="New rows, with the training columns.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file; else standard output.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option("--id", help="Copy a column to the output; repeatable.", metavar="COL"),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="Override it for this call.")] = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
) -> None:
    """Write each row's prediction and probability as CSV."""
    import pandas as pd

    from autobalance.cli.output import note
    from autobalance.reading import read_table
    from autobalance.store import folder as files
    from autobalance.store.spreadsheet import csv_text

    formats = files.read_search_summary(folder).about.table.formats
    if out is not None and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out needs a file in a folder that exists, got {out}")
    if out is not None and out.resolve() == table.resolve():
        raise InputError(f"--out would overwrite the table {table}. Name another file")
    predictor = files.read_model(folder)
    if threshold is not None:
        predictor.threshold_ = threshold
    read = partial(
        read_table,
        table,
        encoding=encoding,
        decimal=decimal or formats.get("decimal"),
        date_format=date_format or formats.get("date_format"),
        sheet=sheet,
    )
    kinds, ids = predictor.schema.kinds, keep or []
    rows = read(kinds=kinds, verbatim=[name for name in ids if name not in kinds])
    # An ID that the model also reads is needed twice: as a value, and as it was typed.
    typed = read(kinds={}, verbatim=ids).frame if kinds.keys() & set(ids) else rows.frame
    for text in rows.notes:
        note(text)
    answer = predictor.answer(rows.frame)
    for name in ids:
        if name not in typed.columns or name in answer:
            raise InputError(
                f"--id {name!r} must be a column of {table}, and not named like an output column. "
                f"It has: {', '.join(typed.columns)}"
            )
    text = csv_text(pd.DataFrame({name: typed[name] for name in ids} | answer))
    if out is None:
        sys.stdout.write(text)
    else:
        out.write_text(text, encoding="utf-8")
