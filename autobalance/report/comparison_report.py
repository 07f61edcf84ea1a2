"""The report of a sampler comparison, from its summary alone."""

from dataclasses import dataclass
from itertools import combinations

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autobalance.decision.goal import PLAIN_METRICS
from autobalance.metrics.names import settings_of, title
from autobalance.report.canvas import BLUE, GREY, ORANGE, picture
from autobalance.report.page import render
from autobalance.store.comparison_summary import ALPHA, ComparisonSummary, tables_needed


@dataclass(frozen=True)
class Cell:
    """One cell of a table, whose `shade` runs from 0 to 1."""

    text: str
    shade: float = 0.0
    is_marked: bool = False


@dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def comparison_report(summary: ComparisonSummary) -> str:
    return render(
        "comparison.jinja",
        summary=summary,
        plot=picture(critical_difference, summary),
        tables_needed=tables_needed(len(summary.ranks)),
        is_plain=summary.metric in PLAIN_METRICS,
        by_table=_table_by_sampler(summary),
        duels=_sampler_against_sampler(summary),
        tuned=[row for row in summary.scores if settings_of(row)],
    )


def _table_by_sampler(summary: ComparisonSummary) -> TextTable | None:
    """Within a table, the better a sampler's rank, the darker its cell."""
    names, cells = _in_rank_order(summary), {}
    for row in summary.scores:
        if row["rank"] is not None:
            shade = 1 - (row["rank"] - 1) / max(len(names) - 1, 1)
            cells[row["table"], row["sampler"]] = Cell(f"{row['score']:.3f}", shade, shade == 1)
    tables = [row["table"] for row in summary.best]
    rows = [(table, [cells.get((table, name), Cell("–")) for name in names]) for table in tables]
    return TextTable(list(map(title, names)), rows) if cells else None


def _in_rank_order(summary: ComparisonSummary) -> list[str]:
    return [row["sampler"] for row in summary.ranks]


def _sampler_against_sampler(summary: ComparisonSummary) -> TextTable | None:
    """Across tables, each pair's wins and losses. On one table, its difference."""
    cells = {}
    for row in summary.pairs if summary.scores else ():
        pair, is_clear = (row["first"], row["second"]), row["p_holm"] < ALPHA
        cells[pair] = Cell(f"{row['wins']}:{row['losses']}", is_marked=is_clear)
        cells[pair[::-1]] = Cell(f"{row['losses']}:{row['wins']}", is_marked=is_clear)
    for row in () if summary.pairs else summary.duels:
        pair, is_clear = (row["first"], row["second"]), row["low"] * row["high"] > 0
        cells[pair] = Cell(f"{row['difference']:+z.3f}", is_marked=is_clear)
        cells[pair[::-1]] = Cell(f"{-row['difference']:+z.3f}", is_marked=is_clear)
    names = _in_rank_order(summary)
    rows = [(title(a), [cells.get((a, b), Cell("")) for b in names]) for a in names]
    return TextTable(list(map(title, names)), rows) if cells else None


def _tied_spans(summary: ComparisonSummary) -> list[tuple[int, int]]:
    """The longest runs of neighbours in rank among which no pair differs."""
    names = _in_rank_order(summary)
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


def critical_difference(summary: ComparisonSummary) -> Axes | None:
    if not summary.pairs:
        return None
    ranks = [row["mean_rank"] for row in summary.ranks]
    spans, half = _tied_spans(summary), (len(ranks) + 1) // 2
    top = 0.8 + 0.45 * len(spans)
    figure = Figure(figsize=(7.5, 0.9 + 0.26 * (top + half)), layout="constrained")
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
    return axes
