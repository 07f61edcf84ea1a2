"""Samplers across tables: mean ranks, a Friedman test and corrected pairwise tests.

The pairs use Wilcoxon's test rather than Nemenyi's, whose answer for two samplers depends on
which others took part (Benavoli et al. 2016).
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from autobalance.comparison.standings import Standings
from autobalance.comparison.verdict import verdict
from autobalance.metrics.names import metric_title, title
from autobalance.search.settings import Task
from autobalance.spaces.space import NONE, TUNED
from autobalance.store.comparison_summary import (
    ALPHA,
    ComparisonFacts,
    ComparisonSummary,
    tables_needed,
)

_OF_THE_BEST = "table", "sampler", "classifier", "score", "outcome"


def summarise(about: ComparisonFacts, tables: Sequence[Standings], task: Task) -> ComparisonSummary:
    metric = task.goal.metric
    rows = [row for table in tables for row in table.scores]
    grid = pd.DataFrame(rows).pivot(index="table", columns="sampler", values="score")
    found = across_tables(grid[list(task.space.samplers)].astype(float), task.goal.sign)
    best = [
        {key: table.scores[0][key] for key in _OF_THE_BEST}
        | {"verdict": verdict(table.scores, metric)}
        | {key: table.scores[0][key] for key in (*TUNED, "settings")}
        for table in tables
    ]
    return ComparisonSummary(
        **vars(about),
        verdict=overall_verdict(found, len(best), metric) if best[1:] else best[0]["verdict"],
        best=best,
        failures=[row for row in rows if row["reason"]],
        scores=rows,
        folds=[row for table in tables for row in table.folds],
        duels=[row for table in tables for row in table.duels],
        **found,
    )


def across_tables(scores: pd.DataFrame, sign: int) -> dict[str, Any]:
    """`scores` has a row a table and a column a sampler, with NaN where one could not run."""
    places = (-sign * scores).rank(axis="columns", na_option="bottom")
    order = places.mean().sort_values(kind="stable").index
    ranks = [
        {
            "sampler": name,
            "mean_rank": float(places[name].mean()),
            "mean_score": float(scores[name].mean()) if scores[name].count() else None,
            "tables": int(scores[name].count()),
        }
        for name in order
    ]
    if len(scores) < 2:
        return {"ranks": ranks, "friedman_p": None, "pairs": []}
    friedman = None
    if len(order) > 2 and places.std(axis="columns").any():
        friedman = float(stats.friedmanchisquare(*places.to_numpy().T).pvalue)
    pairs = [_pair(a, b, scores, sign) for a, b in combinations(order, 2)]
    for pair, corrected in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = float(corrected)
    return {"ranks": ranks, "friedman_p": friedman, "pairs": pairs}


def _pair(first: str, second: str, scores: pd.DataFrame, sign: int) -> dict[str, Any]:
    gaps = (scores[first] - scores[second]).dropna()
    p = float(stats.wilcoxon(gaps[gaps != 0]).pvalue) if gaps.any() else 1.0
    difference = float(gaps.mean()) if len(gaps) else None
    tally = {"wins": int((sign * gaps > 0).sum()), "losses": int((sign * gaps < 0).sum())}
    return {"first": first, "second": second, "difference": difference, "p": p, "p_holm": p} | tally


def holm(p_values: list[float]) -> np.ndarray:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def overall_verdict(found: dict[str, Any], n_tables: int, metric: str) -> str:
    names = [row["sampler"] for row in found["ranks"]]
    opening = f"Over {n_tables} tables, {title(names[0])} has the best mean rank"
    if n_tables < (needed := tables_needed(len(names))):
        return (
            f"{opening}, but these are too few tables for a test to find any difference: "
            f"{len(names)} samplers need at least {needed}."
        )
    if NONE not in names:
        return f"{opening}."
    better = [p for p in found["pairs"] if p["second"] == NONE and p["p_holm"] < ALPHA]
    if not better:
        link = "and" if names[0] == NONE else "but"
        return f"{opening}, {link} no sampler is significantly better than no resampling."
    gains = ", ".join(f"{title(p['first'])} ({p['difference']:+.3f})" for p in better)
    return f"{opening}; significantly better in {metric_title(metric)} than no resampling: {gains}."
