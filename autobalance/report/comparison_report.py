"""The report of a sampler comparison, from its summary alone."""

from itertools import combinations

from matplotlib.figure import Figure

from autobalance.report.canvas import BLUE, GREY, ORANGE, canvas, picture
from autobalance.report.page import render
from autobalance.selection.names import title
from autobalance.store.comparison_summary import ALPHA, ComparisonSummary


def comparison_report(summary: ComparisonSummary) -> str:
    return render("comparison.jinja", summary=summary, plot=picture(critical_difference, summary))


def _tied_spans(summary: ComparisonSummary) -> list[tuple[int, int]]:
    """The longest runs of neighbours in rank among which no pair differs."""
    names = [row["sampler"] for row in summary.ranks]
    apart = {(row["first"], row["second"]) for row in summary.pairs if row["p_holm"] < ALPHA}
    spans: list[tuple[int, int]] = []
    for first in range(len(names)):
        last = max(
            end
            for end in range(first, len(names))
            if not apart.intersection(combinations(names[first : end + 1], 2))
        )
        if last > max(first, spans[-1][1] if spans else 0):
            spans.append((first, last))
    return spans


def critical_difference(summary: ComparisonSummary) -> Figure | None:
    if not summary.pairs:
        return None
    ranks = [row["mean_rank"] for row in summary.ranks]
    spans, half = _tied_spans(summary), (len(ranks) + 1) // 2
    top = 0.8 + 0.45 * len(spans)
    figure = canvas(0.9 + 0.26 * (top + half), width=7.5)
    axes = figure.subplots()
    left, right = int(ranks[0] - 0.2), int(ranks[-1] + 1.2)
    for position, row in enumerate(summary.ranks):
        on_left = position < half
        depth = top + (position if on_left else len(ranks) - 1 - position)
        edge, rank = left if on_left else right, ranks[position]
        colour = ORANGE if row["sampler"] == "none" else GREY
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1)
        label = f" {title(row['sampler'])} ({rank:.2f}) "
        axes.text(edge, depth, label, ha="right" if on_left else "left", va="center")
    for level, (first, last) in enumerate(spans, start=1):
        axes.plot([ranks[first], ranks[last]], [0.45 * level] * 2, color=BLUE, linewidth=4)
    axes.set(xlim=(left, right), ylim=(top + half - 0.5, 0), yticks=[], xlabel="mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure
