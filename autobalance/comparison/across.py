"""Samplers across tables: mean ranks, a Friedman test and corrected pairwise tests.

The pairs use Wilcoxon's test rather than Nemenyi's, whose answer for two samplers depends on
which others took part (Benavoli et al. 2016).
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from autobalance.selection.names import metric_title, title
from autobalance.spaces.space import NONE
from autobalance.store.comparison_summary import ALPHA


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
    pairs = [_pair(a, b, (scores[a] - scores[b]).dropna()) for a, b in combinations(order, 2)]
    for pair, corrected in zip(pairs, holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = float(corrected)
    return {"ranks": ranks, "friedman_p": friedman, "pairs": pairs}


def _pair(first: str, second: str, gaps: pd.Series) -> dict[str, Any]:
    p = float(stats.wilcoxon(gaps[gaps != 0]).pvalue) if gaps.any() else 1.0
    difference = float(gaps.mean()) if len(gaps) else None
    return {"first": first, "second": second, "difference": difference, "p": p}


def holm(p_values: list[float]) -> np.ndarray:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def overall_verdict(found: dict[str, Any], n_tables: int, metric: str) -> str:
    leader = found["ranks"][0]["sampler"]
    opening = f"Over {n_tables} tables, {title(leader)} has the best mean rank"
    if NONE not in [row["sampler"] for row in found["ranks"]]:
        return f"{opening}."
    better = [p for p in found["pairs"] if p["second"] == NONE and p["p_holm"] < ALPHA]
    if not better:
        link = "and" if leader == NONE else "but"
        return f"{opening}, {link} no sampler is significantly better than no resampling."
    names = ", ".join(f"{title(p['first'])} ({p['difference']:+.3f})" for p in better)
    return f"{opening}; significantly better in {metric_title(metric)} than no resampling: {names}."
