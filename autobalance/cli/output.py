"""What the commands print: results on standard output, everything else on standard error.

Every command prints, so the slow imports wait inside the functions that need them.
"""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autobalance.store.summary import Summary

_SAMPLERS_SHOWN = 3


def say(text: str) -> None:
    """Print on standard error."""
    print(text, file=sys.stderr)


def note(text: str) -> None:
    """Print something that the user may want to know."""
    say(f"note: {text}")


def warn(text: str) -> None:
    """Print something that may make a result wrong."""
    say(f"warning: {text}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, with three decimals for each float."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        cells = [f"{value:.3f}" if isinstance(value, float) else str(value) for value in row]
        table.add_row(*map(Text, cells))  # as Text, a user's brackets are not taken for markup
    Console(highlight=False).print(table)


def print_estimate(summary: "Summary") -> None:
    """Print what to expect of the model on new rows."""
    from autobalance.report.outlook import outlook

    expected = outlook(summary)
    print(f"{expected.heading}:")
    print_table(["", "", "90% interval"], map(astuple, expected.counts + expected.scores))
    for remark in expected.remarks:
        print(remark)


def print_result(summary: "Summary", folder: Path) -> None:
    """Print all that a search or a refit found, and where its outputs are."""
    for text in summary.notes:
        note(text)
    print_estimate(summary)
    print(f"\n{summary.findings.verdict}")
    _print_leading_samplers(summary)
    print(f"\n{_describe_model(summary)}\n")
    _print_places(summary, folder)


def _describe_model(summary: "Summary") -> str:
    """Say what was saved and, for a compact model, what taught it."""
    from autobalance.metrics.names import title

    weights: Counter[str] = Counter()
    for member in summary.findings.ensemble:
        weights[title(member["classifier"])] += member["weight"]
    parts = ", ".join(f"{name} {weight:.0%}" for name, weight in weights.most_common())
    compact = summary.findings.compact
    if compact is None:
        return f"The model is made from {parts}."
    if compact.synthetic_rows is None:  # it is a trial, and had no teacher
        return compact.describe()
    return f"{compact.describe()}\nThe ensemble that taught it is not saved. It was {parts}."


def _print_places(summary: "Summary", folder: Path) -> None:
    from autobalance.store.tracking_location import TrackingLocation, is_server, recall

    print(f"Report: {folder / 'report.html'}")
    if summary.findings.compact:
        print(f"Model:  {folder / 'model.json'}")
    print(f"MLflow: {summary.model_uri}")
    where = recall(folder) or TrackingLocation()
    if where.uri and is_server(where.uri):
        print(f"        {where.page(where.uri)}")
    quoted = shlex.quote(str(folder))
    print(f"Next:   autobalance predict {quoted} NEW_ROWS.csv")
    print(f"        autobalance ui {quoted}")


def _print_leading_samplers(summary: "Summary") -> None:
    """Print the best few samplers, beside what moving the threshold alone achieves."""
    from autobalance.comparison.ranking import THRESHOLD_ONLY
    from autobalance.metrics.names import metric_title, title
    from autobalance.report.settings import trials_threshold, tuned_column

    findings = summary.findings
    compared = [row for row in findings.sampler_ranking if row["difference"] is not None]
    leaders = [row for row in compared if row["sampler"] != THRESHOLD_ONLY][:_SAMPLERS_SHOWN]
    shown = [row for row in compared if row in leaders or row["sampler"] == THRESHOLD_ONLY]
    if not shown:
        return
    heading, settings = tuned_column(shown, findings.good_ranges)
    rows = [
        (title(row["sampler"]), f"{row['difference']:+z.3f}", row["outcome"], text)
        for row, text in zip(shown, settings, strict=True)
    ]
    metric = summary.about.search.metric
    print(f"\nAgainst no resampling, in {metric_title(metric)}, {trials_threshold(metric)}:")
    print_table(["", "Change", "", heading], rows)
