"""The report of a sampler comparison, made from its summary alone."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from autobalance.metrics.names import setting_title, settings_of, title, value_title
from autobalance.report.comparison_grid import score_grid
from autobalance.report.comparison_method import method_paragraphs
from autobalance.report.comparison_plots import ranks_figure, scores_figure, svg_text
from autobalance.report.page import render
from autobalance.report.settings import compared_column
from autobalance.spaces.space import ENCODING
from autobalance.store.comparison_summary import ALPHA, ComparisonSummary, tables_needed
from autobalance.store.summary import Rows

_CLASSIFIER = "classifier."


@dataclass(frozen=True)
class Duel:
    """One sampler against another. It `is_clear` if the two differ significantly."""

    text: str
    is_clear: bool


def comparison_report(summary: ComparisonSummary) -> str:
    """Write the report as one HTML page, which holds its figures."""
    grid = None
    scores_plot = None
    ranks_plot = None
    if summary.scores:  # format 1 did not store them
        grid = score_grid(summary.scores, summary.ranks, summary.metric)
        scores_plot = _data_uri(scores_figure(grid))
    if summary.pairs:
        ranks_plot = _data_uri(ranks_figure(summary.ranks, summary.pairs))
    with_settings = [row for row in summary.scores if settings_of(row)]
    return render(
        "comparison.jinja",
        summary=summary,
        grid=grid,
        scores_plot=scores_plot,
        ranks_plot=ranks_plot,
        tables_needed=tables_needed(len(summary.ranks)),
        duels=_duels_across_tables(summary) if summary.pairs else _duels_on_one_table(summary),
        best_column=_settings_column(summary.best, summary),
        with_settings=with_settings,
        settings_column=_settings_column(with_settings, summary),
        choices=[] if summary.is_outdated else [_choice(row) for row in summary.folds],
        best_settings={name for row in summary.best for name in settings_of(row)},
        all_settings={name for row in with_settings for name in settings_of(row)},
        method=method_paragraphs(summary),
    )


def _data_uri(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg_text(figure).encode()).decode()


def _settings_column(rows: Rows, summary: ComparisonSummary) -> tuple[str, list[str]]:
    """Give a heading and a cell for each row. An earlier version's values are not called tuned."""
    if summary.is_outdated:
        return "Best tried", [setting_title(row) for row in rows]
    return compared_column(rows, summary)


def _duels_across_tables(summary: ComparisonSummary) -> dict[tuple[str, str], Duel]:
    """Give each ordered pair of samplers its wins and losses."""
    duels = {}
    for row in summary.pairs:
        if "wins" in row:  # format 1 did not count them
            is_clear = row["p_holm"] < ALPHA
            duels[row["first"], row["second"]] = Duel(f"{row['wins']}:{row['losses']}", is_clear)
            duels[row["second"], row["first"]] = Duel(f"{row['losses']}:{row['wins']}", is_clear)
    return duels


def _duels_on_one_table(summary: ComparisonSummary) -> dict[tuple[str, str], Duel]:
    """Give each ordered pair of samplers its difference."""
    duels = {}
    for row in summary.duels:
        is_clear = not row["low"] <= 0 <= row["high"]
        duels[row["first"], row["second"]] = Duel(f"{row['difference']:+z.3f}", is_clear)
        duels[row["second"], row["first"]] = Duel(f"{-row['difference']:+z.3f}", is_clear)
    return duels


def _choice(fold: Mapping[str, Any]) -> dict[str, Any]:
    """Put all that one outer fold chose for one sampler into words."""
    values = []
    generated = []
    for name, value in fold.items():
        if name.startswith(_CLASSIFIER):
            values.append(f"{name.removeprefix(_CLASSIFIER)} = {value_title(value)}")
        elif name.startswith(ENCODING) and value:
            generated.append(name.removeprefix(ENCODING))
    classifier = title(fold["classifier"])
    if values:
        classifier += f": {', '.join(values)}"
    if generated:
        classifier += f"; generated features: {', '.join(generated)}"
    return {**fold, "settings": setting_title(fold), "classifier": classifier}
