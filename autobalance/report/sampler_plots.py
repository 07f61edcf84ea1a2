"""Plots of what the samplers did. `done` is the leaderboard's completed trials."""

import math
from numbers import Real

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from autobalance.metrics.names import metric_title, title, value_title
from autobalance.report.canvas import BLUE, GREEN, GREY, LEGEND, ORANGE, PALE, canvas, legend_above
from autobalance.report.effects import Effect
from autobalance.spaces.space import NONE
from autobalance.store.summary import Rows

_OUTCOME_COLOURS = {"better": GREEN, "worse": ORANGE}
_INCHES_A_LETTER, _LONGEST_NAME = 0.08, 22
_TABLE_ROW = 0.3  # inches, so that the ranking's lines meet the rows of the table beside it
_LOG_FROM_RATIO = 12


def ranking(rows: Rows, metric: str) -> Axes | None:
    if all(row["difference"] is None for row in rows):
        return None
    rows = rows[::-1]
    names = [title(row["sampler"])[:_LONGEST_NAME] for row in rows]
    left = 0.25 + _INCHES_A_LETTER * max(map(len, names))
    axes = canvas(0.5 + _TABLE_ROW * (len(rows) + 1), width=4.4, left=left, above=_TABLE_ROW)
    colours = [
        _OUTCOME_COLOURS.get(r["outcome"], GREY if r["sampler"] == NONE else BLUE) for r in rows
    ]
    low, gap, high = ([r[f"difference{end}"] or 0 for r in rows] for end in ("_low", "", "_high"))
    axes.axvline(0, color=GREY, linewidth=1)
    axes.hlines(range(len(rows)), low, high, colors=colours)
    axes.scatter(gap, range(len(rows)), c=colours)
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel=f"change in {metric_title(metric)}", ylim=(-0.5, len(rows) - 0.5))
    return axes


def effect(found: Effect, limits: tuple[float, float], metric: str) -> Axes:
    """The leading sampler's curve with its band and tuned value, over the others' curves."""
    axes, values = canvas(2.4, width=2.8), [row["value"] for row in found.curve]
    is_scale = _are_numbers(values)
    places = values if is_scale else list(range(len(values)))
    axes.axhline(0, color=GREY, linewidth=1)
    for other in found.others if is_scale else ():
        if _are_numbers(own := [row["value"] for row in other]):
            axes.plot(own, [row["difference"] for row in other], color=PALE, linewidth=1)
    gap, low, high = ([row[end] for row in found.curve] for end in ("difference", "low", "high"))
    axes.fill_between(places, low, high, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(places, gap, color=BLUE, marker="o", markersize=3)
    if found.tuned in values:
        at = values.index(found.tuned)
        axes.plot(places[at], gap[at], "o", color=ORANGE, markersize=8)
    if not is_scale or found.parameter == "r":
        axes.set_xticks(places, [value_title(value)[:12] for value in values])
    elif (span := axes.dataLim.intervalx)[0] > 0 and span[1] > _LOG_FROM_RATIO * span[0]:
        _log_scale(axes)
    else:
        are_whole = all(isinstance(value, int) for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=are_whole))
    axes.set(xlabel=found.meaning, ylabel=f"change in {metric_title(metric)}", ylim=limits)
    return axes


def _are_numbers(values: list[object]) -> bool:
    return all(type(v) is not bool and isinstance(v, Real) and math.isfinite(v) for v in values)


def _log_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _trial_dots(done: pd.DataFrame, x: str, y: str) -> Axes:
    axes, plain = canvas(above=LEGEND), done["sampler"] == NONE
    for rows, colour, label in ((~plain, BLUE, "with a sampler"), (plain, GREY, "no resampling")):
        axes.plot(
            done[x][rows], done[y][rows], "o", markersize=4, alpha=0.7, color=colour, label=label
        )
    return axes


def recall_and_precision(done: pd.DataFrame, best: int) -> Axes:
    axes, chosen = _trial_dots(done, "recall", "precision"), done[done["number"] == best]
    axes.plot(
        chosen["recall"], chosen["precision"], "o", color=ORANGE, markersize=8, label="best trial"
    )
    axes.set(xlabel="recall", ylabel="precision")
    legend_above(axes)
    return axes


def history(done: pd.DataFrame, metric: str) -> Axes:
    done = done.sort_values("number")
    axes = _trial_dots(done, "number", metric)
    leader = done[metric].where(done["objective"] == done["objective"].cummax()).ffill()
    axes.step(done["number"], leader, where="post", color=ORANGE, label="leader so far")
    axes.set(xlabel="trial", ylabel=metric_title(metric))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend_above(axes)
    return axes
