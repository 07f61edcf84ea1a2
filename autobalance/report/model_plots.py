"""Plots of the final model's out-of-fold probabilities."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, SymmetricalLogLocator

from autobalance.decision.assessment import Assessment
from autobalance.metrics.names import metric_title
from autobalance.report.canvas import BLUE, GREEN, GREY, LEGEND, ORANGE, canvas, legend_above
from autobalance.store.summary import Summary

_MAX_CURVES = 8
_COLOURS = {"precision": BLUE, "recall": GREEN, "flagged": GREY, "cost": BLUE}
_CUTS = {"threshold": "threshold", "min_saving": "least expected saving of a flagged row"}
_LOW_THRESHOLD = 0.05


def along_the_threshold(assessment: Assessment, names: list[str]) -> Axes | None:
    """The metrics `names` at each cut, with the cut in use."""
    tradeoff, point = assessment.tradeoff, assessment.point
    cut = next((name for name in _CUTS if name in tradeoff and name in point), None)
    if cut is None or not tradeoff.keys() >= set(names):
        return None
    axes = canvas(above=LEGEND)
    for name in names:
        axes.plot(tradeoff[cut], tradeoff[name], color=_COLOURS[name], label=metric_title(name))
    axes.axvline(point[cut], color=ORANGE, linewidth=1, label="in use")
    axes.plot([point[cut]] * len(names), [point[name] for name in names], "o", color=ORANGE)
    if cut == "min_saving" or point[cut] < _LOW_THRESHOLD:
        _stretch_around_zero(axes, [*tradeoff[cut], point[cut]])
    axes.set(xlabel=_CUTS[cut], ylim=(0, None))
    legend_above(axes)
    return axes


def _stretch_around_zero(axes: Axes, cuts: list[float]) -> None:
    """A log scale for the three highest powers of ten, of either sign."""
    largest = max((abs(cut) for cut in cuts if np.isfinite(cut)), default=0) or 1
    linear = 10 ** (np.floor(np.log10(largest)) - 2)
    axes.set_xscale("symlog", linthresh=linear)
    axes.xaxis.set_major_locator(SymmetricalLogLocator(linthresh=linear, base=10))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:,.12g}")


def _class_curves(summary: Summary) -> list[tuple[str, Mapping[str, list[float]]]]:
    """The rarest classes' curves with their labels."""
    table, curves = summary.about.table, summary.assessment.curves
    classes = zip(table.counts[-len(curves) :], table.labels[-len(curves) :], curves, strict=True)
    rarest = sorted(classes, key=lambda item: item[0])[:_MAX_CURVES]
    return [(f"class {str(label)[:24]}", curve) for _, label, curve in rarest]


def precision_recall(summary: Summary) -> Axes:
    axes = canvas()
    for label, curve in _class_curves(summary):
        axes.plot(curve["recall"], curve["precision"], label=label)
    if len(summary.assessment.confusion) == 2:
        (_, false_alarms), (missed, found) = summary.assessment.confusion
        point = found / max(found + missed, 1), found / max(found + false_alarms, 1)
        axes.plot(*point, "o", color=ORANGE, label="in use")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    return axes


def reliability(summary: Summary) -> Axes:
    axes = canvas()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    for label, curve in _class_curves(summary):
        axes.plot(curve["predicted"], curve["observed"], marker="o", markersize=4, label=label)
    axes.set(xlabel="predicted probability", ylabel="observed rate")
    axes.legend(loc="upper left")
    return axes
