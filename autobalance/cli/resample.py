"""`autobalance resample`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from autobalance.store.result import Result


def resample(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="The rows to resample, with their labels.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    trial: Annotated[
        int | None, typer.Option(help="By default the best trial with a sampler.", metavar="N")
    ] = None,
    target: options.SearchedTarget = None,
    *,
    reading: options.Reading,
) -> None:
    """Write a table as a search's sampler resamples it, with a column `synthetic`."""
    from autobalance.metrics.names import title
    from autobalance.search.rebuild import SYNTHETIC, sampling_candidate
    from autobalance.store.overwriting import check_out
    from autobalance.store.result import load_result
    from autobalance.store.spreadsheet import csv_text
    from autobalance.store.writing import write_text

    result = load_result(folder)
    check_out(out, folder, table)
    sampler = sampling_candidate(result, trial).sampler
    resampled = resampled_file(result, table, trial, target, reading)
    write_text(out, csv_text(resampled))
    values = ", ".join(f"{name} = {value}" for name, value in sampler.values.items())
    print(
        f"Wrote {out}: {len(resampled):,} rows, {resampled[SYNTHETIC].sum():,} of them synthetic, "
        f"from {title(sampler.name)} ({values or 'no parameters'})"
    )


def resampled_file(
    result: "Result", table: Path, trial: int | None, target: str | None, reading: options.Reading
) -> "pd.DataFrame":
    """Read a file as the search read its own table, and resample it as the `trial` would."""
    from autobalance.cli import tables
    from autobalance.columns.tables import Table
    from autobalance.search.rebuild import resampled_table

    schema = result.predictor.schema
    facts = result.summary.about.table
    required = [target] if target else []
    cells = tables.read_new_rows(table, schema, facts.formats, required, **reading)
    with tables.about(table):
        unused = [name for name in cells.frame if name not in schema.names]
        rows, y = tables.labelled_rows(cells, target or tables.target_among(unused, facts.target))
        X = Table(rows.frame.drop(columns=y.name), rows.source)
        return resampled_table(result, X, y, trial)
