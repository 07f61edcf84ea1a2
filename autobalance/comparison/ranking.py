"""Rank the samplers, each at its best settings, by their difference from no resampling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from autobalance.comparison.scores import TrialScores
from autobalance.metrics.bootstrap import LEVEL, interval
from autobalance.spaces.space import NONE, TUNED
from autobalance.store.summary import Rows

COLUMNS = (
    *("rank", "sampler", "classifier", "trials", "score", "low", "high"),
    *("difference", "difference_low", "difference_high", "outcome"),
    *("auc_difference", "auc_difference_low", "auc_difference_high"),
    *(*TUNED, "settings", "trial"),
)
BETTER, BETTER_IN_AUC = "better", "better in AUC"
THRESHOLD_ONLY = "threshold_only"
# Scores that agree to this many decimals differ only by rounding error, and are tied.
DECIMALS = 6


def setting_columns(searched: Mapping[str, Any], fixed: Mapping[str, Any] = {}) -> dict[str, Any]:
    """A sampler's values, as the columns of a ranking."""
    return {name: {**fixed, **searched}.get(name) for name in TUNED} | {"settings": dict(searched)}


def rank_samplers(trials: Sequence[TrialScores], sign: int) -> Rows:
    """One row a sampler, best first. `sign` is -1 for a metric that should be low.

    Each bootstrap sample picks a sampler's best trial anew, and scores it on the rows left out, so
    more trials do not flatter it. ROC AUC is compared too, since a tuned threshold can hide that a
    sampler orders the rows far better. All intervals of differences hold together (Bonferroni), so
    trying many samplers does not manufacture a winner.
    """
    samplers: dict[str, list[TrialScores]] = {}
    for trial in trials:
        samplers.setdefault(trial.sampler, []).append(trial)
    held = {
        "difference": _left_out(samplers, "metric"),
        "auc_difference": _left_out(samplers, "auc"),
    }
    least = {"difference": trials[0].metric.resolution, "auc_difference": trials[0].auc.resolution}
    metrics = 1 if trials[0].auc is trials[0].metric else 2
    reach = stats.norm.isf((1 - LEVEL) / 2 / max(len(samplers) - 1, 1) / metrics)
    rows: Rows = []
    for sampler, own in samplers.items():
        score = interval(held["difference"][sampler])
        row: dict[str, Any] = dict.fromkeys(COLUMNS) | {"sampler": sampler, "trials": len(own)}
        row |= {"score": round(score.pop("value"), DECIMALS), **score}
        if sampler == NONE or NONE not in samplers:
            row["outcome"] = "baseline" if sampler == NONE else "no baseline"
        else:
            for name, values in held.items():
                gaps = values[sampler] - values[NONE]
                gap, margin = float(gaps.mean()), float(max(reach * gaps.std(), least[name]))
                row |= {name: gap, f"{name}_low": gap - margin, f"{name}_high": gap + margin}
            row["outcome"] = _outcome(row, sign)
        rows.append(row)
    rows.sort(key=lambda row: (-sign * row["score"], row["sampler"] != NONE))
    scores = [row["score"] for row in rows]
    return [row | {"rank": scores.index(row["score"]) + 1} for row in rows]


def _left_out(samplers: Mapping[str, list[TrialScores]], metric: str) -> dict[str, np.ndarray]:
    """For each sampler and sample, the score of the sample's pick on the rows that it left out."""
    values, offsets = {}, {}
    for sampler, own in samplers.items():
        picks = np.argmax([trial.objective for trial in own], axis=0)
        outside = np.array([getattr(trial, metric).outside for trial in own])
        values[sampler] = outside[picks, np.arange(len(picks))]
        # Some metrics run high on few rows. The trials' scores on all rows show by how much.
        offsets[sampler] = np.mean([getattr(trial, metric).value for trial in own]) - outside.mean()
    return {sampler: own + offsets[sampler] for sampler, own in values.items()}


def _outcome(row: Mapping[str, Any], sign: int) -> str:
    if row["difference_low"] <= 0 <= row["difference_high"]:
        return BETTER_IN_AUC if row["auc_difference_low"] > 0 else "tied"
    return BETTER if sign * row["difference"] > 0 else "worse"
