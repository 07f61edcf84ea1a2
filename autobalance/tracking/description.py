"""The Markdown at the top of a search's page in MLflow."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.metrics.names import metric_title, title
from autobalance.store.summary import Summary

HEADLINE_METRICS = "recall", "f1", "roc_auc"
_TRIALS_SHOWN = 5


def describe_result(summary: Summary) -> str:
    """Say what to expect on new rows, the search's own metric first, and give the verdict."""
    threshold = summary.assessment.threshold
    scores = []
    for name in dict.fromkeys([summary.about.search.metric, *HEADLINE_METRICS]):
        if found := summary.assessment.estimate.get(name):
            interval = f"{found['low']:.3f} to {found['high']:.3f}"
            scores.append(f"**{escaped(metric_title(name))} {found['value']:.3f}** ({interval})")
    at = "" if threshold is None else f" at threshold {threshold:.3g}"
    expected = f"Expected on new rows{at}, with 90% intervals: {', '.join(scores)}."
    return f"{expected}\n\n{escaped(summary.findings.verdict)}"


def describe_trials(best_first: Sequence[Mapping[str, Any]], metric: str) -> str:
    """Make a table of the best completed trials, each given by its parameters and metrics."""
    if not best_first:
        return ""
    names = dict.fromkeys([*HEADLINE_METRICS, metric])
    header = ["Trial", "Sampler", "Classifier", *map(metric_title, names)]
    lines = [_table_line(header), "|" + "---|" * len(header)]
    for row in best_first[:_TRIALS_SHOWN]:
        trial = [str(row["number"]), title(row["sampler"]), title(row["classifier"])]
        scores = [f"{row[name]:.3f}" if name in row else "" for name in names]
        lines.append(_table_line(trial + scores))
    caption = f"The best of {len(best_first)} completed trials, whose own scores are optimistic:"
    return "\n".join([caption, "", *lines])


def _table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(escaped, cells)) + " |"


def escaped(text: str) -> str:
    """Escape Markdown, so that a user's name cannot become a link, an image or HTML."""
    return re.sub(r"[\\`*\[\]<>|&\n]", lambda found: f"&#{ord(found[0])};", text)
