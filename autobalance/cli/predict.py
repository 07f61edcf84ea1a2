"""`autobalance predict`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autobalance.cli import options
from autobalance.errors import InputError

if TYPE_CHECKING:
    from autobalance.model.predictor import Predictor


def predict(
    folder: Annotated[
        Path, typer.Argument(help="A search's folder, or a model.json.", metavar="DIR")
    ],
    table: Annotated[Path, typer.Argument(help="New rows, with the training columns.")],
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write. By default, standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            "--id", help="Copy this column to the output. May be repeated.", metavar="COL"
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Flag from this probability on, for this call only.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(help="Write only the N rows of highest risk.", metavar="N", min=1)
    ] = None,
    flagged_only: Annotated[
        bool, typer.Option("--flagged-only", help="Write only flagged rows, highest risk first.")
    ] = False,
    explain: Annotated[
        int | None, typer.Option(help="Add each row's N main reasons.", metavar="N", min=1)
    ] = None,
    *,
    reading: options.Reading,
) -> None:
    """Write each row's prediction and probability as CSV, or a review list."""
    import numpy as np
    import pandas as pd

    from autobalance.cli.tables import about, read_new_rows
    from autobalance.model.loading import load
    from autobalance.model.review import main_reasons, review_order
    from autobalance.store import folder as files
    from autobalance.store.overwriting import check_out
    from autobalance.store.spreadsheet import csv_text
    from autobalance.store.writing import write_text

    has_summary = (folder / files.SUMMARY).exists() or (folder / files.STUDY).exists()
    facts = files.read_search_summary(folder).about.table if has_summary else None
    predictor = load(folder)
    check_out(out, folder, table)
    if threshold is not None:
        predictor.threshold_ = threshold

    ids = keep or []
    formats = facts.formats if facts else {}
    rows = read_new_rows(table, predictor.schema, formats, ids, **reading)
    is_review = top is not None or flagged_only
    order = np.arange(len(rows.frame))
    identity = {name: rows.frame[name].array for name in ids}
    with about(table):
        answer = predictor.answer(rows)
        if is_review:
            identity = identity or {"row": order + 1}
            common = _common_label(predictor, facts.counts if facts else None)
            order = review_order(answer, common, top, flagged_only)
        answer = {name: values[order] for name, values in answer.items()}
        if explain is not None:
            frame = predictor.schema.conform(rows, check=False).iloc[order]
            answer |= main_reasons(predictor, frame, explain)

    if taken := [name for name in ids if name in answer]:
        raise InputError(f"--id {taken[0]!r} is named like an output column. Rename it in {table}")
    identity = {name: values[order] for name, values in identity.items()}
    scored = pd.DataFrame(identity | answer)
    if is_review:
        scored = scored.round({name: 4 for name in answer if name.startswith("contribution_")})
    if out is None:
        sys.stdout.write(csv_text(scored))
    else:
        write_text(out, csv_text(scored))


def _common_label(predictor: "Predictor", counts: list[int] | None) -> Any:
    """Return the label of a row that is not flagged."""
    if predictor.positive is not None:
        return predictor.labels[0]
    if counts is None:
        raise InputError(
            "a review list of more than two classes needs to know the commonest one. Give the "
            "search's folder in the place of the model's file"
        )
    return predictor.labels[counts.index(max(counts))]
