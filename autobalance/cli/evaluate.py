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
        Path | None, typer.Option(help="Another model to compare with.", metavar="DIR")
    ] = None,
    target: options.SearchedTarget = None,
    out: Annotated[Path | None, typer.Option(help="Also write the figures as CSV.")] = None,
    weight: options.Weight = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
    no_header: options.NoHeader = False,
) -> None:
    """Measure a saved model on labelled new rows."""
    from autobalance.classifier import AutoBalanceClassifier
    from autobalance.cli import tables
    from autobalance.cli.training import role_values
    from autobalance.store.overwriting import check_out
    from autobalance.store.result import load_all_there_is, load_result
    from autobalance.store.spreadsheet import csv_text
    from autobalance.store.writing import write_text

    result = load_result(folder)
    check_out(out, folder, table, against)
    schema, facts = result.predictor.schema, result.summary.about.table
    other = None if against is None else load_all_there_is(against)
    reading: dict[str, Any] = {"encoding": encoding, "decimal": decimal, "sheet": sheet}
    reading |= {"date_format": date_format, "no_header": no_header}
    named = [name for name in (target, by, weight) if name]
    cells = tables.read_new_rows(table, schema, facts.formats, named, **reading)
    with tables.about(table):
        unused = [name for name in cells.frame if name not in (*schema.names, *named)]
        rows, y = tables.labelled_rows(cells, target or tables.target_among(unused, facts.target))
        model = AutoBalanceClassifier._of(result, folder)
        scores = model.evaluate(rows, y, by, other, sample_weight=role_values(rows, weight))
    if out is not None:
        write_text(out, csv_text(scores))
    _print(scores, by)


def _print(scores: "pd.DataFrame", by: str | None) -> None:
    from autobalance.cli.output import print_table
    from autobalance.metrics.names import metric_title

    columns: dict[str, tuple[str, ...]] = {
        "Found": ("value", "low", "high"),
        "Search's estimate": ("estimate", "estimate_low", "estimate_high"),
    }
    if "difference" in scores:
        columns = {
            "This model": columns["Found"],
            "The other": ("other",),
            "Difference": ("difference", "difference_low", "difference_high"),
        }
    parts: Any = scores.groupby("group", sort=False, dropna=False) if by else [(None, scores)]
    for group, part in parts:
        which = f"{by} = {group}: " if by else ""
        count, left_out = part[["rows", "left_out"]].iloc[0]
        besides = f" ({left_out:,} training rows left out)" if left_out else ""
        print(f"{which}{count:,} rows{besides}, with 90% intervals")
        lines = [
            [metric_title(row["metric"]), *(_cell(*row[list(names)]) for names in columns.values())]
            for _, row in part.iterrows()
        ]
        print_table(["", *columns], lines)
        print()
    if "conclusion" in scores.attrs:
        print(scores.attrs["conclusion"])


def _cell(value: float, *ends: float) -> str:
    interval = f" ({ends[0]:.3f} to {ends[1]:.3f})" if ends else ""
    return "undefined" if math.isnan(value) else f"{value:.3f}{interval}"
