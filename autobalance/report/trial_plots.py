"""Plots with a dot for each trial. `done` is the leaderboard's completed trials."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from autobalance.metrics.names import metric_title
from autobalance.report.canvas import BLUE, GREY, LEGEND, ORANGE, canvas, legend_above
from autobalance.spaces.space import NONE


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
