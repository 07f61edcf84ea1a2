"""The figures of a comparison: the scores on each table, and the mean ranks across tables."""

import io
import warnings
from itertools import combinations, cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autobalance.metrics.names import title
from autobalance.report.canvas import BLUE, GREY, ORANGE, STYLE
from autobalance.report.comparison_grid import ScoreGrid
from autobalance.spaces.space import NONE
from autobalance.store.comparison_summary import ALPHA
from autobalance.store.summary import Rows

# Okabe and Ito's colours. With the markers, they can be told apart in grey print too.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_MARKERS = "osD^vPX<>*"
# Sizes in inches.
_WIDTH = 7.0
_LINE_HEIGHT = 0.26
_POINT_HEIGHT = 0.11
_LEGEND_COLUMNS = 4
_LONGEST_NAME = 40


class NotebookFigure(Figure):
    """A figure that a notebook shows, though it was not made by pyplot."""

    def _repr_svg_(self) -> str:
        return svg_text(self)


def svg_text(figure: Figure) -> str:
    """Draw a figure as SVG, in which text stays text and can be edited."""
    svg = io.StringIO()
    # The viewer draws the text, so glyphs that Matplotlib's font lacks are no concern.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


@matplotlib.rc_context(STYLE)
def scores_figure(grid: ScoreGrid) -> Figure:
    """Draw each sampler's score on each table as a point, with a bar of one standard deviation."""
    n_samplers = len(grid.samplers)
    legend_lines = np.ceil(n_samplers / _LEGEND_COLUMNS)
    table_height = _LINE_HEIGHT + _POINT_HEIGHT * n_samplers
    height = 0.9 + _LINE_HEIGHT * legend_lines + table_height * len(grid.rows)
    figure = NotebookFigure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots()

    offsets = np.linspace(-0.5, 0.5, n_samplers + 2)[1:-1]
    handles: list[Any] = []
    for column, (offset, colour, marker) in enumerate(
        zip(offsets, cycle(_COLOURS), cycle(_MARKERS))
    ):
        scores = [row[column] for row in grid.rows.values()]
        values = [score.value if score else np.nan for score in scores]
        deviations = [(score and score.sd) or 0.0 for score in scores]
        heights = np.arange(len(scores)) + offset
        handles.append(
            axes.errorbar(
                values, heights, xerr=deviations, fmt=marker, color=colour, markersize=4, lw=1
            )
        )

    for row in range(1, len(grid.rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f4f6", zorder=0)
    names = [_label(table) for table in grid.rows]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(_axis_title(grid))
    samplers = [_label(name) for name in grid.samplers]
    # Older Matplotlib drops a label that starts with an underscore, so the names are set after.
    legend = figure.legend(
        handles,
        [str(position) for position in range(len(samplers))],
        loc="outside upper center",
        ncols=_LEGEND_COLUMNS,
        columnspacing=1,
        handletextpad=0.2,
    )
    for text, name in zip(legend.get_texts(), samplers, strict=True):
        text.set_text(name)
    return figure


def _axis_title(grid: ScoreGrid) -> str:
    if grid.is_outdated:
        return f"Held-out {grid.metric} (autobalance 1.1 or earlier: settings mostly at random)"
    if grid.has_deviations:
        return f"Held-out {grid.metric}, mean ± sd over the outer folds"
    return f"Held-out {grid.metric}"


def _label(name: str) -> str:
    """Make a name fit one line, without the control characters that SVG forbids."""
    label = "".join(character if character.isprintable() else " " for character in name)
    if len(label) <= _LONGEST_NAME:
        return label
    half = _LONGEST_NAME // 2
    return f"{label[:half]}…{label[-half:]}"


@matplotlib.rc_context(STYLE)
def ranks_figure(ranks: Rows, pairs: Rows) -> Figure:
    """Draw a critical-difference diagram: the mean ranks, with bars that join tied samplers."""
    mean_ranks = [row["mean_rank"] for row in ranks]
    spans = tied_spans(ranks, pairs)
    n_left = (len(ranks) + 1) // 2
    first_label = 0.8 + 0.45 * len(spans)
    height = 0.9 + _LINE_HEIGHT * (first_label + n_left)
    figure = NotebookFigure(figsize=(_WIDTH, height), layout="constrained")
    axes = figure.subplots()

    left = 1.0
    right = float(len(ranks))
    for line, row in enumerate(ranks[:n_left]):
        _label_rank(axes, row, left, first_label + line, alignment="right")
    for line, row in enumerate(reversed(ranks[n_left:])):
        _label_rank(axes, row, right, first_label + line, alignment="left")
    for level, (first, last) in enumerate(spans, start=1):
        ends = [mean_ranks[first], mean_ranks[last]]
        axes.plot(ends, [0.45 * level] * 2, color=BLUE, linewidth=4, marker="s", markersize=3)

    axes.set_xlim(left, right)
    axes.set_ylim(first_label + n_left - 0.5, 0)
    axes.set(xticks=range(1, len(ranks) + 1), yticks=[], xlabel="Mean rank (1 is best)")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure


def _label_rank(axes: Axes, row: dict, edge: float, depth: float, alignment: str) -> None:
    """Draw a line from a sampler's mean rank, down and then out to its name at one `edge`."""
    rank = row["mean_rank"]
    colour = ORANGE if row["sampler"] == NONE else GREY
    axes.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1, clip_on=False)
    name = _label(title(row["sampler"]))
    gap = (4, 0) if alignment == "left" else (-4, 0)
    axes.annotate(
        f"{name} ({rank:.2f})",
        (edge, depth),
        xytext=gap,
        textcoords="offset points",
        ha=alignment,
        va="center",
    )


def tied_spans(ranks: Rows, pairs: Rows) -> list[tuple[int, int]]:
    """Find the longest runs of neighbours in rank among which no pair differs significantly."""
    names = [row["sampler"] for row in ranks]
    differing = {(row["first"], row["second"]) for row in pairs if row["p_holm"] < ALPHA}
    spans = []
    covered = 0
    for first in range(len(names)):
        last = len(names) - 1
        while differing.intersection(combinations(names[first : last + 1], 2)):
            last -= 1
        if last > max(first, covered):
            spans.append((first, last))
            covered = last
    return spans
