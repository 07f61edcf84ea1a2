"""`autobalance evaluate`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autobalance.cli import options

if TYPE_CHECKING:
    import pandas as pd


def evaluate(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="New rows, with their labels.")],
    by: Annotated[str | None, typer.Option(help="Measure each subgroup.", metavar="COL")] = None,
    against: Annotated[
        Path | None, typer.Option(help="Another search's model to compare with.", metavar="DIR")
    ] = None,
    target: options.SearchedTarget = None,
    out: Annotated[Path | None, typer.Option(help="Also write the figures as CSV.")] = None,
    weight: options.Weight = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
) -> None:
    """Measure a saved model on labelled new rows."""
    from autobalance.cli import output, tables
    from autobalance.cli.training import role_values
    from autobalance.data.new_rows import subgroups
    from autobalance.model import evaluation
    from autobalance.store import folder as files
    from autobalance.store.destination import Destination
    from autobalance.store.spreadsheet import csv_text
    from autobalance.store.writing import write_text
    from autobalance.tracking.republish import log_evaluation

    summary = files.read_search_summary(folder)
    options.check_out(out, table)
    predictor = files.read_model(folder)
    other = None if against is None else files.read_model(against)
    reading = {"encoding": encoding, "decimal": decimal, "date_format": date_format, "sheet": sheet}
    named = [name for name in (target, by, weight) if name]
    formats = summary.about.table.formats
    cells = tables.read_new_rows(table, predictor.schema, formats, named, **reading)
    with tables.about(table):
        unused = [name for name in cells.frame if name not in (*predictor.schema.names, *named)]
        target = target or tables.target_among(unused, summary.about.table.target)
        rows, y = tables.labelled_rows(cells, target)
        scores = evaluation.evaluate(
            predictor,
            summary.assessment,
            predictor.schema.conform(rows),
            y,
            groups=subgroups(rows, by),
            weights=role_values(rows, weight),
            rival=None
            if other is None
            else evaluation.rival_answers(other, rows, predictor.labels),
        )
    if out is not None:
        write_text(out, csv_text(scores))
    _print(scores, by)
    for caution in log_evaluation(summary, scores, Destination(folder.resolve())):
        output.warn(caution)


def _print(scores: "pd.DataFrame", by: str | None) -> None:
    from autobalance.cli.output import print_table
    from autobalance.metrics.names import metric_title

    columns = {
        "Found": ("value", "low", "high"),
        "Search's estimate": ("estimate", "estimate_low", "estimate_high"),
    }
    if "difference" in scores:
        columns["Minus the other model"] = "difference", "difference_low", "difference_high"
    parts: Any = scores.groupby("group", sort=False, dropna=False) if by else [(None, scores)]
    for group, part in parts:
        which = f"{by} = {group}: " if by else ""
        print(f"{which}{part['rows'].iloc[0]:,} rows, with 90% intervals")
        lines = [
            [metric_title(row["metric"]), *(_cell(*row[list(names)]) for names in columns.values())]
            for _, row in part.iterrows()
        ]
        print_table(["", *columns], lines)
        print()


def _cell(value: float, low: float, high: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.3f} ({low:.3f} to {high:.3f})"
