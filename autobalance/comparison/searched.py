"""The ranges that a search drew from, in words, for the Method of a comparison."""

from collections.abc import Sequence

from autobalance.metrics.names import value_title
from autobalance.report.comparison_method import listed
from autobalance.samplers.amounts import BALANCE
from autobalance.search.trial import Trial
from autobalance.spaces.space import Entry, Range, Space
from autobalance.store.summary import Rows


def searched_ranges(trials: Sequence[Trial], space: Space) -> Rows:
    """List each parameter that the trials varied, with its `role`, its `entry` and its `values`.

    `space` is the user's own, before a large table changed any of its ranges.
    """
    rows: Rows = []
    for trial in trials:
        sampler = trial.candidate.sampler.entry
        classifier = trial.candidate.classifier.entry
        rows += _ranges_of("sampler", sampler, usual=sampler)
        rows += _ranges_of("classifier", classifier, usual=space.classifiers[classifier.name])
        for group in trial.candidate.feature_groups:
            rows.append(
                {"role": "encoding", "entry": "", "parameter": group, "values": "on or off"}
            )
    return distinct(rows)


def distinct(rows: Rows) -> Rows:
    """Keep the first of equal rows."""
    return list({tuple(row.items()): row for row in rows}.values())


def _ranges_of(role: str, entry: Entry, usual: Entry) -> Rows:
    rows = []
    for name, span in entry.search.items():
        values = _in_words(span)
        if span != usual.search.get(name):
            values += " on large tables"
        rows.append({"role": role, "entry": entry.name, "parameter": name, "values": values})
    return rows


def _in_words(span: Range) -> str:
    """Write a range, such as `from 2 to 15` or `1 or 2`."""
    if span.kind == "choice":
        return listed(map(str, span.values), "or")
    low, high = ("even classes" if end == BALANCE else value_title(end) for end in span.values)
    scale = " on a log scale" if span.log else ""
    return f"from {low} to {high}{scale}"
