"""What the model will do on new rows, in the words that the report and the terminal share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from autobalance.decision.assessment import Assessment
from autobalance.metrics.metrics import RANKING_METRICS
from autobalance.metrics.names import metric_title
from autobalance.store.summary import Summary

_FEWEST_ROWS = 1_000
# The counts are for enough rows to hold this many of the positive class.
_FEWEST_POSITIVES = 20
_OPPOSITE = {"value": "value", "low": "high", "high": "low"}


@dataclass(frozen=True)
class Statistic:
    """A value and its 90% interval, ready to print."""

    name: str
    value: str
    interval: str


@dataclass(frozen=True)
class Outlook:
    """The estimate in words. `counts` needs two classes, and `remarks` are whole sentences."""

    heading: str
    counts: list[Statistic]
    scores: list[Statistic]
    remarks: list[str]


def outlook(summary: Summary) -> Outlook:
    """Put the estimate into words, with counts for a round number of new rows."""
    assessment = summary.assessment
    point = operating_point(assessment)
    counts, remarks = [], []
    if len(assessment.confusion) == 2:
        rows, positives = _rows_and_positives(assessment)
        label = summary.about.table.positive
        heading = f"Expected {point}, per {rows:,} new rows ({positives:,} of them “{label}”)"
        counts = _counts(assessment.estimate, rows, positives)
        if unflagged := assessment.cost_unflagged:
            remarks.append(f"Flagging none of these rows would cost {amount(unflagged * rows)}.")
    else:
        heading = f"Expected {point} on new rows, as means over the classes"
    if assessment.floor_chance is not None:
        remarks.append(_floors(assessment))
    return Outlook(heading, counts, _scores(summary), remarks)


def _rows_and_positives(assessment: Assessment) -> tuple[int, int]:
    """Return a round number of rows, and how many of them are positive.

    The second is a whole number too, so that the rows caught and missed are its exact shares.
    """
    negatives, positives = map(sum, assessment.confusion)
    share = positives / (negatives + positives)
    rows = _FEWEST_ROWS
    while 0 < share * rows < _FEWEST_POSITIVES:
        rows *= 10
    return rows, round(share * rows)


def operating_point(assessment: Assessment) -> str:
    """Such as "at threshold 0.31"."""
    if assessment.threshold is not None:
        return f"at threshold {_threshold_text(assessment.threshold)}"
    if (saving := assessment.point.get("min_saving")) is not None:
        return f"flagging from an expected saving of {amount(saving)}"
    return "at the model's decision rule"


def _threshold_text(threshold: float) -> str:
    """Write three digits, or as many more as it takes to tell the threshold from 1."""
    if not 0.995 < threshold < 1:
        return f"{threshold:.3g}"
    return f"{threshold:.{math.ceil(-math.log10(1 - threshold)) + 1}g}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def _counts(estimate: Mapping[str, dict[str, float]], rows: int, positives: int) -> list[Statistic]:
    recall = estimate["recall"]
    caught = {end: round(share * positives) for end, share in recall.items()}
    missed = {end: positives - caught[other] for end, other in _OPPOSITE.items()}
    found = [_figure("caught", caught, ",.0f"), _figure("missed", missed, ",.0f")]
    if "false_alarms" in estimate:
        found.append(_figure("false alarms", _times(estimate["false_alarms"], rows), ",.0f"))
    if "cost" in estimate:
        cost = {end: amount(value) for end, value in _times(estimate["cost"], rows).items()}
        found.append(_figure("cost of the mistakes", cost, ""))
    return found


def _scores(summary: Summary) -> list[Statistic]:
    estimate, metric = summary.assessment.estimate, summary.about.search.metric
    own = metric if summary.moved else metric.removesuffix("_at_half")
    budgeted = ["flagged"] if summary.assessment.goal.get("max_flagged") else []
    names = dict.fromkeys(["recall", "precision", "f1", own, *budgeted, *RANKING_METRICS])
    shown = [name for name in names if name in estimate and name != "cost"]
    return [_figure(_score_title(name), estimate[name], ".3f") for name in shown]


def _score_title(name: str) -> str:
    return metric_title(name) + " (no threshold)" * (name in RANKING_METRICS)


def _floors(assessment: Assessment) -> str:
    floors = {name: assessment.goal[f"min_{name}"] for name in ("precision", "recall")}
    asked = " and ".join(f"{name} of at least {low:g}" for name, low in floors.items() if low)
    chance = f"{assessment.floor_chance:.0%}".replace("100%", "over 99%")
    return f"The chance of a {asked} on new rows is {chance}."


def _times(found: Mapping[str, float], factor: float) -> dict[str, float]:
    return {end: value * factor for end, value in found.items()}


def _figure(name: str, found: Mapping[str, object], form: str) -> Statistic:
    interval = f"{found['low']:{form}} to {found['high']:{form}}"
    return Statistic(name, f"{found['value']:{form}}", interval)
