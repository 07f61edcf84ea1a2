"""Rank the samplers, each at its tuned values, by their difference from no resampling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.metrics.bootstrap import LEVEL, Draws, interval
from autobalance.search.surface import Surface
from autobalance.search.trial import Trial, standings
from autobalance.spaces.space import NONE, TUNED, Choice

COLUMNS = (
    *("rank", "sampler", "classifier", "trials", "score", "low", "high"),
    *("difference", "difference_low", "difference_high", "outcome"),
    *("auc_difference", "auc_difference_low", "auc_difference_high"),
    *(*TUNED, "trial"),
)
BETTER, BETTER_IN_AUC = "better", "better in AUC"
_AUC = Goal("roc_auc")


def tuned_values(choice: Choice) -> dict[str, Any]:
    return {name: choice.arguments.get(name) for name in TUNED}


def tuned_trials(trials: Sequence[Trial]) -> dict[str, Trial]:
    """Each sampler's best trial, by the smoothed objective."""
    return {trial.candidate.sampler.name: trial for trial in reversed(standings(trials))}


@dataclass(frozen=True)
class Contender:
    """A sampler's scores, which of them it fields in each draw, and `facts` for its row."""

    scores: Sequence[Scored]
    fielded: np.ndarray
    facts: Mapping[str, Any]


def contenders(
    trials: Sequence[Trial], truth: Truth, draws: Draws, goal: Goal
) -> dict[str, Contender]:
    """From completed trials that differ only in the sampler. Each draw tunes the samplers anew."""
    choices = [trial.candidate.sampler for trial in trials]
    objectives = np.array([trial.scored.objective(truth, draws.inside, goal) for trial in trials])
    expected = Surface(choices).weights(choices) @ objectives
    found = {}
    for sampler, best in reversed(tuned_trials(trials).items()):
        own = [position for position, choice in enumerate(choices) if choice.name == sampler]
        facts = {"classifier": best.candidate.classifier.name, "trials": len(own)}
        facts |= tuned_values(best.candidate.sampler) | {"trial": best.number}
        scores = [trials[position].scored for position in own]
        found[sampler] = Contender(scores, expected[own].argmax(axis=0), facts)
    return found


def rank_samplers(
    samplers: Mapping[str, Contender], truth: Truth, draws: Draws, goal: Goal
) -> list[dict[str, Any]]:
    """One row a sampler, best first.

    What a sampler fields in a draw is scored on the rows left out, so more trials do not flatter
    it. ROC AUC is compared too, since a tuned threshold can hide that a sampler orders the rows far
    better. All intervals of differences hold together (Bonferroni), so trying many samplers does
    not manufacture a winner.
    """
    goals = {"difference": goal, "auc_difference": goal if goal.metric == "roc_auc" else _AUC}
    held = {each: _left_out(samplers, truth, draws, each) for each in {*goals.values()}}
    rows: list[dict[str, Any]] = []
    for sampler, contender in samplers.items():
        score = interval(held[goal][sampler])
        row = {"sampler": sampler, "score": score.pop("value"), **score, **contender.facts}
        rows.append(dict.fromkeys(COLUMNS) | row)
    rows.sort(key=lambda row: (-goal.sign * row["score"], row["sampler"] != NONE))
    comparisons = max(len(rows) - 1, 1) * len(held)
    reach = stats.norm.isf((1 - LEVEL) / 2 / comparisons)
    for rank, row in enumerate(rows, start=1):
        row["rank"] = rank
        if row["sampler"] == NONE or NONE not in samplers:
            row["outcome"] = "baseline" if row["sampler"] == NONE else "no baseline"
            continue
        for name, each in goals.items():
            gaps = held[each][row["sampler"]] - held[each][NONE]
            gap, margin = float(gaps.mean()), float(max(reach * gaps.std(), one_row(truth, each)))
            row |= {name: gap, f"{name}_low": gap - margin, f"{name}_high": gap + margin}
        row["outcome"] = _outcome(row, goal)
    return rows


def _left_out(
    samplers: Mapping[str, Contender], truth: Truth, draws: Draws, goal: Goal
) -> dict[str, np.ndarray]:
    values = {sampler: np.empty(len(draws.outside)) for sampler in samplers}
    for sampler, contender in samplers.items():
        for winner in np.unique(contender.fielded):
            won = contender.fielded == winner
            values[sampler][won] = contender.scores[winner].metric(truth, draws.outside[won], goal)
    # Some metrics run high on few rows. A sampler that had nothing to choose shows by how much.
    offsets = {
        sampler: contender.scores[0].metric(truth, truth.weight, goal) - values[sampler].mean()
        for sampler, contender in samplers.items()
        if len(contender.scores) == 1
    }
    return {name: own + offsets.get(name, offsets.get(NONE, 0)) for name, own in values.items()}


def one_row(truth: Truth, goal: Goal) -> float:
    """A gap below the worth of one rare row is no evidence, however steady it is."""
    if goal.costs is not None and goal.metric == "cost":
        return max(goal.costs) / truth.weight.sum()
    return 1 / truth.rare_rows


def _outcome(row: Mapping[str, Any], goal: Goal) -> str:
    if row["difference_low"] <= 0 <= row["difference_high"]:
        return BETTER_IN_AUC if row["auc_difference_low"] > 0 else "tied"
    return BETTER if goal.sign * row["difference"] > 0 else "worse"
