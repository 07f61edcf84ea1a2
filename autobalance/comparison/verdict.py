"""Say in one sentence whether resampling helped."""

from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.comparison.ranking import BETTER, BETTER_IN_AUC, THRESHOLD_ONLY
from autobalance.metrics.names import metric_title, title
from autobalance.spaces.space import NONE


def best_sampler(ranking: Sequence[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    """The row of the sampler that the verdict is about."""
    rows = [r for r in ranking if r["difference"] is not None and r["sampler"] != THRESHOLD_ONLY]
    rows.sort(key=lambda row: (row["outcome"] != BETTER, row["outcome"] != BETTER_IN_AUC))
    return rows[0] if rows else None


def verdict(ranking: Sequence[Mapping[str, Any]], metric: str) -> str:
    best = best_sampler(ranking)
    if best is None:
        return "Whether resampling helps is unknown, as no sampler was compared with no resampling."
    name = title(best["sampler"])
    if best["classifier"]:
        name += f" with {title(best['classifier'])}"
    figures = _figures(best, metric, "difference")
    if best["outcome"] == BETTER:
        sentence = f"{name} beats no resampling ({figures})"
    elif best["outcome"] == BETTER_IN_AUC:
        gain = _figures(best, "roc_auc", "auc_difference")
        sentence = f"{name} beats no resampling at ordering the rows ({gain}), "
        sentence += f"but not clearly in {metric_title(metric)}"
    else:
        ranking_order = [row["sampler"] for row in ranking]
        standing = "tied with" if best["outcome"] == "tied" else "worse than"
        helped = (
            "helped"
            if ranking_order.index(NONE) < ranking_order.index(best["sampler"])
            else "clearly helped"
        )
        sentence = f"No sampler {helped}: the best, {name}, is {standing} no resampling ({figures})"
    for row in ranking:
        if row["sampler"] == THRESHOLD_ONLY and row["difference"] is not None:
            sentence += f", and moving the threshold instead gives {row['difference']:+.3f}"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _figures(row: Mapping[str, Any], metric: str, name: str) -> str:
    ends = f"{row[f'{name}_low']:+.3f} to {row[f'{name}_high']:+.3f}"
    return f"{metric_title(metric)} {row[name]:+.3f}, interval {ends}"
