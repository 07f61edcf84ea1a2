"""The Markdown at the top of a search's page in MLflow."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.metrics.names import metric_title, title
from autobalance.store.summary import Summary

HEADLINE_METRICS = "recall", "f1", "roc_auc"
_TRIALS_SHOWN = 5


def describe_result(summary: Summary) -> str:
    """What to expect on new rows, the search's own metric first, and the verdict."""
    estimate, threshold = summary.assessment.estimate, summary.assessment.threshold
    names = dict.fromkeys([summary.about.search.metric, *HEADLINE_METRICS])
    scores = [
        f"**{escaped(metric_title(name))} {found['value']:.3f}** "
        f"({found['low']:.3f} to {found['high']:.3f})"
        for name in names
        if (found := estimate.get(name))
    ]
    at = "" if threshold is None else f" at threshold {threshold:.3g}"
    expected = f"Expected on new rows{at}, with 90% intervals: {', '.join(scores)}."
    return f"{expected}\n\n{escaped(summary.findings.verdict)}"


def describe_trials(best_first: Sequence[Mapping[str, Any]], metric: str) -> str:
    """A table of the best completed trials, each given by its parameters and metrics."""
    if not best_first:
        return ""
    names = dict.fromkeys([*HEADLINE_METRICS, metric])
    header = ["Trial", "Sampler", "Classifier", *map(metric_title, names)]
    rows = [
        [str(row["number"]), title(row["sampler"]), title(row["classifier"])]
        + [f"{row[name]:.3f}" if name in row else "" for name in names]
        for row in best_first[:_TRIALS_SHOWN]
    ]
    lines = ["| " + " | ".join(map(escaped, cells)) + " |" for cells in (header, *rows)]
    lines.insert(1, "|" + "---|" * len(header))
    caption = f"The best of {len(best_first)} completed trials, whose own scores are optimistic:"
    return "\n".join([caption, "", *lines])


def escaped(text: str) -> str:
    """A user's name for a sampler or a metric must not become a link, an image or HTML."""
    return re.sub(r"[\\`*\[\]<>|&\n]", lambda found: f"&#{ord(found[0])};", text)
