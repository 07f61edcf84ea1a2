"""The plots of a search. `done` is the leaderboard's completed trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from autobalance.report.canvas import BLUE, GREEN, GREY, ORANGE, canvas
from autobalance.selection.names import metric_title, title
from autobalance.store.summary import Summary

_OUTCOME_COLOURS = {"better": GREEN, "worse": ORANGE}
_MAX_CURVES = 8


def ranking(rows: Sequence[Mapping[str, Any]], metric: str) -> Figure | None:
    rows = [row for row in rows if row["difference"] is not None][::-1]
    if not rows:
        return None
    figure = canvas(0.9 + 0.26 * len(rows))
    axes = figure.subplots()
    colours = [_OUTCOME_COLOURS.get(row["outcome"], BLUE) for row in rows]
    low, gap, high = ([row[f"difference{end}"] for row in rows] for end in ("_low", "", "_high"))
    axes.axvline(0, color=GREY, linewidth=1)
    axes.hlines(range(len(rows)), low, high, colors=colours)
    axes.scatter(gap, range(len(rows)), c=colours)
    axes.set_yticks(range(len(rows)), [title(row["sampler"]) for row in rows])
    axes.set(xlabel=f"{metric_title(metric)} minus that of no resampling", ylim=(-0.6, len(rows)))
    return figure


def heat_map(done: pd.DataFrame, metric: str) -> Figure:
    lowest_wins = metric == "cost"
    grid = done.pivot_table(metric, "sampler", "classifier", "min" if lowest_wins else "max")
    figure = canvas(1.3 + 0.26 * len(grid))
    axes = figure.subplots()
    values = grid.to_numpy()
    mesh = axes.pcolormesh(values, cmap="Blues_r" if lowest_wins else "Blues", edgecolors="white")
    for row, column in np.argwhere(np.isfinite(values)):
        dark = sum(mesh.to_rgba(values[row, column])[:3]) < 1.6
        style: Any = {"ha": "center", "va": "center", "color": "white" if dark else "black"}
        axes.text(column + 0.5, row + 0.5, f"{values[row, column]:.2f}", size=8, **style)
    axes.set_yticks(np.arange(len(grid)) + 0.5, map(title, grid.index))
    axes.set_xticks(np.arange(grid.shape[1]) + 0.5, map(title, grid), rotation=35, ha="right")
    axes.invert_yaxis()
    return figure


def effects(done: pd.DataFrame, metric: str) -> Figure | None:
    """Scores are taken relative to their classifier's median, which would otherwise drown all."""
    gain = done[metric] - done.groupby("classifier")[metric].transform("median")
    values = done[["k", "N", "r", "alpha_enh"]].apply(pd.to_numeric, errors="coerce")
    if values.isna().all(axis=None):
        return None
    figure = canvas(3.6)
    for axes, name in zip(figure.subplots(2, 2, sharey=True).flat, values, strict=True):
        axes.axhline(0, color=GREY, linewidth=1)
        axes.scatter(values[name], gain, s=14, color=BLUE, alpha=0.7)
        axes.set_xlabel(name if values[name].notna().any() else f"{name} (not tried)")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=name != "alpha_enh", min_n_ticks=1))
    figure.supylabel(f"{metric_title(metric)} minus the classifier's median", size=10)
    return figure


def history(done: pd.DataFrame, metric: str) -> Figure:
    done = done.sort_values("number")
    figure = canvas(3.6)
    axes = figure.subplots()
    plain = done["sampler"] == "none"
    for rows, colour, label in ((plain, GREY, "no resampling"), (~plain, BLUE, "with a sampler")):
        axes.scatter(done["number"][rows], done[metric][rows], s=14, color=colour, label=label)
    leader = done[metric].where(done["objective"] == done["objective"].cummax()).ffill()
    axes.step(done["number"], leader, where="post", color=ORANGE, label="best trial so far")
    axes.set(xlabel="trial", ylabel=f"{metric_title(metric)} (selection score)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def _class_curves(summary: Summary) -> list[tuple[str, Mapping[str, list[float]]]]:
    """The rarest classes' curves with their labels."""
    table, curves = summary.about.table, summary.assessment.curves
    classes = zip(table.counts[-len(curves) :], table.labels[-len(curves) :], curves, strict=True)
    rarest = sorted(classes, key=lambda item: item[0])[:_MAX_CURVES]
    return [(f"class {str(label)[:24]}", curve) for _, label, curve in rarest]


def precision_recall(summary: Summary) -> Figure:
    figure = canvas(3.4)
    axes = figure.subplots()
    for label, curve in _class_curves(summary):
        axes.plot(curve["recall"], curve["precision"], label=label)
    if summary.assessment.threshold is not None:
        (_, false_alarms), (missed, found) = summary.assessment.confusion
        point = found / max(found + missed, 1), found / max(found + false_alarms, 1)
        axes.scatter(
            *point, color=ORANGE, zorder=3, label=f"threshold {summary.assessment.threshold:.3g}"
        )
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(loc="lower left")
    return figure


def reliability(summary: Summary) -> Figure:
    figure = canvas(3.4)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    for label, curve in _class_curves(summary):
        axes.plot(curve["predicted"], curve["observed"], marker="o", markersize=4, label=label)
    axes.set(xlabel="predicted probability", ylabel="observed rate")
    axes.legend(loc="upper left")
    return figure
