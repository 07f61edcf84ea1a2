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
    """Give one row a sampler, best first. `sign` is -1 for a metric that should be low.

    Each bootstrap sample picks a sampler's best trial anew, and scores it on the rows left out, so
    more trials do not flatter it. ROC AUC is compared too, since a tuned threshold can hide that a
    sampler orders the rows far better. The intervals are widened for their number (Bonferroni), so
    trying many samplers does not manufacture a winner.
    """
    by_sampler: dict[str, list[TrialScores]] = {}
    for trial in trials:
        by_sampler.setdefault(trial.sampler, []).append(trial)
    metric = {name: _left_out(own, "metric") for name, own in by_sampler.items()}
    auc = {name: _left_out(own, "auc") for name, own in by_sampler.items()}

    first = trials[0]
    intervals_a_sampler = 1 if first.auc is first.metric else 2
    intervals = intervals_a_sampler * max(len(by_sampler) - 1, 1)
    deviations = stats.norm.isf((1 - LEVEL) / 2 / intervals)

    rows: Rows = []
    for sampler, own in by_sampler.items():
        score = interval(metric[sampler])
        row: dict[str, Any] = dict.fromkeys(COLUMNS) | {"sampler": sampler, "trials": len(own)}
        row |= {"score": round(score.pop("value"), DECIMALS), **score}
        if sampler == NONE:
            row["outcome"] = "baseline"
        elif NONE not in by_sampler:
            row["outcome"] = "no baseline"
        else:
            gaps = metric[sampler] - metric[NONE]
            row |= _difference("difference", gaps, deviations, first.metric.resolution)
            gaps = auc[sampler] - auc[NONE]
            row |= _difference("auc_difference", gaps, deviations, first.auc.resolution)
            row["outcome"] = _outcome(row, sign)
        rows.append(row)

    rows.sort(key=lambda row: (-sign * row["score"], row["sampler"] != NONE))
    scores = [row["score"] for row in rows]
    return [row | {"rank": scores.index(row["score"]) + 1} for row in rows]


def _left_out(trials: Sequence[TrialScores], metric: str) -> np.ndarray:
    """Score each bootstrap sample's best trial on the rows that the sample left out."""
    picks = np.argmax([trial.objective for trial in trials], axis=0)
    outside = np.array([getattr(trial, metric).outside for trial in trials])
    picked = outside[picks, np.arange(len(picks))]
    # Some metrics run high on few rows. The trials' scores on all rows show by how much.
    on_all_rows = np.mean([getattr(trial, metric).value for trial in trials])
    return picked + (on_all_rows - outside.mean())


def _difference(name: str, gaps: np.ndarray, deviations: float, least: float) -> dict[str, float]:
    """The mean of the `gaps`, in an interval that extends at least `least` to each side."""
    mean = float(gaps.mean())
    margin = float(max(deviations * gaps.std(), least))
    return {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}


def _outcome(row: Mapping[str, Any], sign: int) -> str:
    if row["difference_low"] <= 0 <= row["difference_high"]:
        return BETTER_IN_AUC if row["auc_difference_low"] > 0 else "tied"
    return BETTER if sign * row["difference"] > 0 else "worse"
