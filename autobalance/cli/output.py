"""What the commands print: results on standard output, everything else on standard error."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from autobalance.metrics.names import metric_title, title
from autobalance.report.outlook import outlook
from autobalance.report.settings import compared_column, trials_threshold, tuned_column
from autobalance.store.comparison_summary import ComparisonSummary
from autobalance.store.summary import Summary
from autobalance.store.tracking_location import TrackingLocation, is_server, recall

_SAMPLERS_SHOWN = 3


def say(text: str) -> None:
    print(text, file=sys.stderr)


def note(text: str) -> None:
    say(f"note: {text}")


def warn(text: str) -> None:
    say(f"warning: {text}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(f"{v:.3f}" if isinstance(v, float) else str(v)) for v in row))
    Console(highlight=False).print(table)


def print_estimate(summary: Summary) -> None:
    expected = outlook(summary)
    print(f"{expected.heading}:")
    print_table(["", "", "90% interval"], map(astuple, expected.counts + expected.scores))
    for remark in expected.remarks:
        print(remark)


def print_result(summary: Summary, folder: Path) -> None:
    print_estimate(summary)
    print(f"\n{summary.findings.verdict}")
    _print_leading_samplers(summary)
    compact = summary.findings.compact
    if compact:
        print(f"\n{compact.describe()}")
    weights: Counter[str] = Counter()
    for member in summary.findings.ensemble:
        weights[title(member["classifier"])] += member["weight"]
    parts = ", ".join(f"{name} {weight:.0%}" for name, weight in weights.most_common())
    print(f"\nThe model is made from {parts}.")
    quoted = shlex.quote(str(folder))
    print(f"\nReport: {folder / 'report.html'}")
    if compact:
        print(f"Model:  {folder / 'model.json'}")
    where = recall(folder) or TrackingLocation()
    print(f"MLflow: {summary.model_uri}")
    if where.uri and is_server(where.uri):
        print(f"        {where.page(where.uri)}")
    print(f"Next:   autobalance predict {quoted} NEW_ROWS.csv\n        autobalance ui {quoted}")


def print_comparison(summary: ComparisonSummary, folder: Path) -> None:
    score = metric_title(summary.metric)
    print(f"{summary.verdict}\n\nHeld-out {score}, {trials_threshold(summary.metric)}:")
    ranks = [
        (title(row["sampler"]), row["mean_rank"], row["mean_score"], row["tables"])
        for row in summary.ranks
    ]
    print_table(["Sampler", "Mean rank", f"Mean {score}", "On tables"], ranks)
    print()
    heading, settings = compared_column(summary.best, summary)
    best = [
        (row["table"], title(row["sampler"]), text, row["score"], row["outcome"])
        for row, text in zip(summary.best, settings, strict=True)
    ]
    print_table(["Table", "Best", heading, score, "Outcome"], best)
    print(f"\nReport: {folder / 'report.html'}")


def _print_leading_samplers(summary: Summary) -> None:
    from autobalance.comparison.ranking import THRESHOLD_ONLY  # slow, and `predict` has no need

    findings, metric = summary.findings, summary.about.search.metric
    compared = [row for row in findings.sampler_ranking if row["difference"] is not None]
    samplers = [row for row in compared if row["sampler"] != THRESHOLD_ONLY][:_SAMPLERS_SHOWN]
    shown = [row for row in compared if row in samplers or row["sampler"] == THRESHOLD_ONLY]
    heading, settings = tuned_column(shown, findings.good_ranges)
    rows = [
        (title(row["sampler"]), f"{row['difference']:+z.3f}", row["outcome"], text)
        for row, text in zip(shown, settings, strict=True)
    ]
    if rows:
        print(f"\nAgainst no resampling, in {metric_title(metric)}, {trials_threshold(metric)}:")
        print_table(["", "Change", "", heading], rows)
