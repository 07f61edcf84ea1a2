"""What the commands print: results on standard output, everything else on standard error."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from autobalance.metrics.names import metric_title, setting_title, title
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
    hidden = {"gmean", "brier"} - {summary.about.search.metric}
    rows = [
        (metric_title(name), found["value"], f"{found['low']:.3f} to {found['high']:.3f}")
        for name, found in summary.assessment.estimate.items()
        if name not in hidden
    ]
    print_table(["Expected on new rows", "", "90% interval"], rows)


def print_result(summary: Summary, folder: Path) -> None:
    print_estimate(summary)
    print(f"\n{summary.findings.verdict}\n")
    _print_leading_samplers(summary)
    metrics = list(dict.fromkeys(["recall", "f1", "roc_auc", summary.about.search.metric]))
    best, plain = summary.findings.best_trial, summary.findings.best_without_sampler
    leaders = {f"Best: {_pair(best.classifier, best.sampler)}": best}
    if plain:
        leaders[f"Best without a sampler: {title(plain.classifier)}"] = plain
    print_table(
        ["Selection scores (optimistic)", *map(metric_title, metrics)],
        [(text, *map(trial.selection_scores.get, metrics)) for text, trial in leaders.items()],
    )
    threshold = summary.assessment.threshold
    compact, at = (
        summary.findings.compact,
        "" if threshold is None else f" (threshold {threshold:.3g})",
    )
    if compact:
        print(f"\n{compact.describe()}")
    print(f"\nThe model{at}{' was made from' if compact else ''}:")
    for member in summary.findings.ensemble:
        pair = _pair(member["classifier"], member["sampler"])
        print(f"  {member['weight']:4.0%}  {pair} (trial {member['number']})")
    quoted = shlex.quote(str(folder))
    print(f"\nReport: {folder / 'report.html'}")
    if compact:
        print(f"Model:  {folder / 'model.json'}")
    where = recall(folder) or TrackingLocation()
    print(f"MLflow: {summary.model_uri}")
    if where.uri and is_server(where.uri):
        print(f"        {where.page(where.uri)}")
    print(f"Next:   autobalance predict {quoted} NEW_ROWS.csv\n        autobalance ui {quoted}")


def _print_leading_samplers(summary: Summary) -> None:
    compared = [row for row in summary.findings.sampler_ranking if row["difference"] is not None]
    rows = [
        (title(row["sampler"]), f"{row['difference']:+.3f}", row["outcome"], setting_title(row))
        for row in compared[:_SAMPLERS_SHOWN]
    ]
    if rows:
        metric = metric_title(summary.about.search.metric)
        print_table(["Against no resampling", metric, "", "Tuned to"], rows)
        print()


def _pair(classifier: str, sampler: str) -> str:
    return f"{title(classifier)}, {title(sampler)}"
