"""`autobalance predict`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError


def predict(
    folder: Annotated[
        Path, typer.Argument(help="A search's folder, or a model.json.", metavar="DIR")
    ],
    table: Annotated[Path, typer.Argument(help="New rows, with the training columns.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file; else standard output.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option("--id", help="Copy a column to the output; repeatable.", metavar="COL"),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="Override it for this call.")] = None,
    explain: Annotated[
        int | None, typer.Option(help="Add each row's N main reasons.", metavar="N", min=1)
    ] = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
) -> None:
    """Write each row's prediction and probability as CSV."""
    import pandas as pd

    from autobalance.cli.tables import about, read_new_rows
    from autobalance.model.explain import main_reasons
    from autobalance.store import folder as files
    from autobalance.store.spreadsheet import csv_text
    from autobalance.store.writing import write_text

    formats = {} if folder.is_file() else files.read_search_summary(folder).about.table.formats
    options.check_out(out, table)
    predictor = files.read_model(folder)
    if threshold is not None:
        predictor.threshold_ = threshold
    ids = keep or []
    reading = {"encoding": encoding, "decimal": decimal, "date_format": date_format, "sheet": sheet}
    rows = read_new_rows(table, predictor.schema, formats, ids, **reading)
    with about(table):
        answer = predictor.answer(rows)
        if explain is not None:
            answer |= main_reasons(predictor.explain(rows), explain)
    if taken := [name for name in ids if name in answer]:
        raise InputError(f"--id {taken[0]!r} is named like an output column. Rename it in {table}")
    text = csv_text(pd.DataFrame({name: rows.frame[name] for name in ids} | answer))
    if out is None:
        sys.stdout.write(text)
    else:
        write_text(out, text)
