"""`autobalance report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autobalance.cli import options
from autobalance.errors import InputError

if TYPE_CHECKING:
    from autobalance.store.summary import Summary


def report(
    folder: options.Folder,
    rows: Annotated[
        Path | None,
        typer.Option(
            help="Add a picture of this table's real and synthetic rows.", metavar="TABLE"
        ),
    ] = None,
    target: options.SearchedTarget = None,
    *,
    reading: options.Reading,
) -> None:
    """Rebuild the report.html of a search or a comparison."""
    from autobalance.cli import output
    from autobalance.report.comparison_report import comparison_report
    from autobalance.store import folder as files
    from autobalance.store.summary import Summary
    from autobalance.store.writing import write_text

    if rows is not None:
        page = _with_rows(folder, rows, target, reading)
        output.note(f"the report now shows rows of {rows.name}. Without --rows it shows none")
    elif isinstance(summary := files.read_summary(folder), Summary):
        page = _without_rows(folder, summary)
    else:
        page = comparison_report(summary)
    write_text(folder / files.REPORT, page)
    print(folder / files.REPORT)


def _without_rows(folder: Path, summary: "Summary") -> str:
    """Return a search's report, which holds no row of the table."""
    from autobalance.cli import output
    from autobalance.model.loading import load
    from autobalance.report.search_report import search_report
    from autobalance.store.folder import read_trials

    trials = read_trials(folder)
    try:
        model = load(folder)
    except InputError as error:
        output.warn(f"the report leaves out the columns' importances, as {error}")
        model = None
    return search_report(summary, trials, model)


def _with_rows(folder: Path, table: Path, target: str | None, reading: options.Reading) -> str:
    """Return a search's report, with a picture of the rows that its best such trial adds."""
    from autobalance.cli.resample import resampled_file
    from autobalance.report.rows_plot import Resampled
    from autobalance.report.search_report import search_report
    from autobalance.search.rebuild import sampling_candidate
    from autobalance.search.trial import COMPLETE
    from autobalance.store.result import load_result

    result = load_result(folder)
    board = result.leaderboard
    adds_rows = (board["state"] == COMPLETE) & (board.get("synthetic.rows_added", 0) > 0)
    if not adds_rows.any():
        raise InputError(
            "no trial made synthetic rows, so there are none to show. Leave --rows out"
        )
    trial = int(board["number"][adds_rows].iloc[0])
    sampler = sampling_candidate(result, trial).sampler
    resampled = Resampled(resampled_file(result, table, trial, target, reading), sampler)
    return search_report(result.summary, board, result.predictor, resampled)
