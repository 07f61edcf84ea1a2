"""Rank samplers that had equal chances, and say in one sentence whether resampling helped."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from autobalance.data.truth import Truth
from autobalance.selection.bootstrap import LEVEL, Draws, interval
from autobalance.selection.estimate import best_in_each_draw
from autobalance.selection.goal import Goal
from autobalance.selection.names import metric_title, title
from autobalance.selection.scoring import Scored
from autobalance.spaces.space import NONE

COLUMNS = (
    *("rank", "sampler", "classifier", "trials", "score", "low", "high"),
    *("difference", "difference_low", "difference_high", "outcome"),
    *("auc_difference", "auc_difference_low", "auc_difference_high"),
)
BETTER, BETTER_IN_AUC = "better", "better in AUC"
_AUC = Goal("roc_auc")


def rank_samplers(
    entries: Mapping[str, Sequence[tuple[str, Scored]]], truth: Truth, draws: Draws, goal: Goal
) -> list[dict[str, Any]]:
    """One row a sampler, best first, from each one's `(classifier, trial)` pairs.

    In every draw a sampler fields its best trial, which is scored on the rows left out. ROC AUC
    is compared too, since a tuned threshold can hide that a sampler orders the rows far better.
    All intervals of differences hold together (Bonferroni), so trying many samplers does not
    manufacture a winner.
    """
    goals = {"difference": goal, "auc_difference": goal if goal.metric == "roc_auc" else _AUC}
    held: dict[tuple[str, Goal], np.ndarray] = {}
    rows: list[dict[str, Any]] = []
    for sampler, pairs in entries.items():
        trials = [scored for _, scored in pairs]
        winners = best_in_each_draw(trials, truth, draws, goal)
        held |= {
            (sampler, g): _left_out(trials, winners, truth, draws, g) for g in {*goals.values()}
        }
        score = interval(held[sampler, goal])
        classifier = pairs[int(np.bincount(winners).argmax())][0]
        row: dict[str, Any] = {"sampler": sampler, "classifier": classifier, "trials": len(trials)}
        rows.append(dict.fromkeys(COLUMNS) | row | {"score": score.pop("value"), **score})
    rows.sort(key=lambda row: (-goal.sign * row["score"], row["sampler"] != NONE))
    comparisons = max(len(rows) - 1, 1) * len({*goals.values()})
    reach = stats.norm.isf((1 - LEVEL) / 2 / comparisons)
    for rank, row in enumerate(rows, start=1):
        row["rank"] = rank
        if row["sampler"] == NONE or NONE not in entries:
            row["outcome"] = "baseline" if row["sampler"] == NONE else "no baseline"
            continue
        for name, each in goals.items():
            gaps = held[row["sampler"], each] - held[NONE, each]
            gap, margin = float(gaps.mean()), float(max(reach * gaps.std(), _one_row(truth, each)))
            row |= {name: gap, f"{name}_low": gap - margin, f"{name}_high": gap + margin}
        row["outcome"] = _outcome(row, goal)
    return rows


def _left_out(
    trials: Sequence[Scored], winners: np.ndarray, truth: Truth, draws: Draws, goal: Goal
) -> np.ndarray:
    values = np.empty(len(winners))
    for winner in np.unique(winners):
        won = winners == winner
        values[won] = trials[winner].metric(truth, draws.outside[won], goal)
    if len(trials) == 1:  # nothing was selected, so the draws are needed only for the spread
        values += trials[0].metric(truth, truth.weight, goal) - values.mean()
    return values


def _one_row(truth: Truth, goal: Goal) -> float:
    """A gap below the worth of one rare row is no evidence, however steady it is."""
    if goal.costs is not None and goal.metric == "cost":
        return max(goal.costs) / truth.weight.sum()
    return 1 / np.bincount(truth.y).min()


def _outcome(row: Mapping[str, Any], goal: Goal) -> str:
    if row["difference_low"] <= 0 <= row["difference_high"]:
        return BETTER_IN_AUC if row["auc_difference_low"] > 0 else "tied"
    return BETTER if goal.sign * row["difference"] > 0 else "worse"


def _figures(row: Mapping[str, Any], metric: str, name: str = "difference") -> str:
    ends = f"{row[f'{name}_low']:+.3f} to {row[f'{name}_high']:+.3f}"
    return f"{metric_title(metric)} {row[name]:+.3f}, interval {ends}"


def verdict(ranking: Sequence[Mapping[str, Any]], metric: str) -> str:
    others = [row for row in ranking if row["difference"] is not None]
    if not others:
        return (
            "Whether resampling helps is unknown: no sampler was compared with no resampling on "
            "equal terms, which takes more trials, or a space with both."
        )
    best = min(others, key=lambda row: (row["outcome"] != BETTER, row["outcome"] != BETTER_IN_AUC))
    name, figures = (
        f"{title(best['sampler'])} with {title(best['classifier'])}",
        _figures(best, metric),
    )
    if best["outcome"] == BETTER:
        sentence = f"{name} beats no resampling: {figures}."
    elif best["outcome"] == BETTER_IN_AUC:
        sentence = (
            f"{name} beats no resampling at ordering the rows "
            f"({_figures(best, 'roc_auc', 'auc_difference')}), though not clearly in {figures}."
        )
    elif ranking[0]["sampler"] != NONE:
        sentence = f"{name} leads, but is tied with no resampling: {figures}."
    else:
        standing = "tied with" if best["outcome"] == "tied" else "worse than"
        sentence = f"No sampler helped: the best, {name}, is {standing} no resampling: {figures}."
    return sentence[0].upper() + sentence[1:]
