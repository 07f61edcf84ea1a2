"""`autobalance evaluate`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options

if TYPE_CHECKING:
    import pandas as pd

# Each printed column's heading, and the columns of the scores that it shows.
_AGAINST_ESTIMATE = {
    "Found": ["value", "low", "high"],
    "Search's estimate": ["estimate", "estimate_low", "estimate_high"],
}
_AGAINST_ANOTHER = {
    "This model": ["value", "low", "high"],
    "The other": ["other"],
    "Difference": ["difference", "difference_low", "difference_high"],
}


def evaluate(
    folder: options.Folder,
    table: Annotated[Path, typer.Argument(help="New rows, with their labels.")],
    by: Annotated[
        str | None, typer.Option(help="Measure each value of this column apart.", metavar="COL")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(help="Compare with this other model on the same rows.", metavar="DIR"),
    ] = None,
    target: options.SearchedTarget = None,
    out: Annotated[Path | None, typer.Option(help="Also write the figures to this CSV.")] = None,
    weight: options.Weight = None,
    *,
    reading: options.Reading,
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
    schema = result.predictor.schema
    facts = result.summary.about.table
    other = None if against is None else load_all_there_is(against)

    named = [name for name in (target, by, weight) if name]
    cells = tables.read_new_rows(table, schema, facts.formats, named, **reading)
    with tables.about(table):
        unused = [name for name in cells.frame if name not in (*schema.names, *named)]
        target = target or tables.target_among(unused, facts.target)
        rows, y = tables.labelled_rows(cells, target)
        model = AutoBalanceClassifier._of(result, folder)
        scores = model.evaluate(rows, y, by, other, sample_weight=role_values(rows, weight))
    if out is not None:
        write_text(out, csv_text(scores))
    _print(scores, by)


def _print(scores: "pd.DataFrame", by: str | None) -> None:
    """Print a table for all rows, or one for each subgroup."""
    if by is None:
        _print_part(scores, "")
    else:
        for group, part in scores.groupby("group", sort=False, dropna=False):
            _print_part(part, f"{by} = {group}: ")
    if "conclusion" in scores.attrs:
        print(scores.attrs["conclusion"])


def _print_part(scores: "pd.DataFrame", prefix: str) -> None:
    from autobalance.cli.output import print_table
    from autobalance.metrics.names import metric_title

    count, left_out = scores[["rows", "left_out"]].iloc[0]
    besides = f" ({left_out:,} training rows left out)" if left_out else ""
    print(f"{prefix}{count:,} rows{besides}, with 90% intervals")
    columns = _AGAINST_ANOTHER if "difference" in scores else _AGAINST_ESTIMATE
    lines = []
    for _, row in scores.iterrows():
        cells = [_cell(*row[names]) for names in columns.values()]
        lines.append([metric_title(row["metric"]), *cells])
    print_table(["", *columns], lines)
    print()


def _cell(value: float, *ends: float) -> str:
    """Write a value, with its interval if it has one."""
    if math.isnan(value):
        return "undefined"
    interval = f" ({ends[0]:.3f} to {ends[1]:.3f})" if ends else ""
    return f"{value:.3f}{interval}"
