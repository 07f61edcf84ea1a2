"""What each value of a sampler's parameter does, and which values are as good as the best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from autobalance.comparison.additive import AdditiveModel
from autobalance.comparison.scores import TrialScores
from autobalance.metrics.bootstrap import LEVEL
from autobalance.store.summary import Rows

COLUMNS = "sampler", "parameter", "value", "difference", "low", "high"
RANGE_COLUMNS = "sampler", "parameter", "best", "low", "high", "trials"
_REACH = float(stats.norm.isf((1 - LEVEL) / 2))


def effects(
    trials: Sequence[TrialScores],
    baseline: TrialScores | None,
    best: Mapping[str, Any],
    best_places: Mapping[str, float],
    sign: int,
) -> tuple[Rows, Rows]:
    """One sampler's effects and good ranges. Effects need a `baseline` without resampling.

    One parameter takes each value that was tried, while the others stay at their `best` values.
    An interval joins the luck of the rows with the scatter of the trials about the model.
    """
    names = [name for name in best_places if any(name in trial.places for trial in trials)]
    if not names:
        return [], []
    # The first column is on all rows, and the others are on the bootstrap samples.
    gains = np.array([_all_scores(trial) for trial in trials])
    gains -= _all_scores(baseline) if baseline else 0
    places = {n: np.array([t.places.get(n, best_places[n]) for t in trials]) for n in names}
    model = AdditiveModel(places, gains[:, 0])
    curves: Rows = []
    ranges: Rows = []
    for name in (name for name in names if name in best):
        tried = {t.places[name]: t.settings[name] for t in trials if name in t.places}
        tried = dict(sorted((tried | {best_places[name]: best[name]}).items()))
        values = list(tried.values())
        points = {other: np.full(len(tried), best_places[other]) for other in names}
        weights = model.weights(points | {name: np.array(list(tried))})
        about = {"sampler": trials[0].sampler, "parameter": name}
        if baseline and len(values) > 1:
            curves += [about | row for row in _curve(values, weights, gains, model.noise)]
        is_good = _are_good(weights, sign * gains, model.noise, trials[0].metric.resolution)
        is_good[list(tried).index(best_places[name])] = True
        low, high = np.flatnonzero(is_good)[[0, -1]]
        ends = {"best": best[name], "low": values[low], "high": values[high]}
        is_any = bool(is_good[0] and is_good[-1])
        ranges.append(about | ends | {"trials": len(trials), "is_any": is_any})
    return curves, ranges


def _all_scores(trial: TrialScores) -> np.ndarray:
    return np.append(trial.metric.value, trial.metric.inside)


def _curve(values: list[Any], weights: np.ndarray, gains: np.ndarray, noise: float) -> Rows:
    fitted = weights @ gains
    scatter = noise * np.sqrt(1 + (weights**2).sum(axis=1))
    margins = _REACH * np.hypot(fitted[:, 1:].std(axis=1), scatter)
    return [
        {"value": value, "difference": gap, "low": gap - margin, "high": gap + margin}
        for value, gap, margin in zip(values, fitted[:, 0].tolist(), margins.tolist(), strict=True)
    ]


def _are_good(weights: np.ndarray, gains: np.ndarray, noise: float, least: float) -> np.ndarray:
    """Whether the data cannot tell each point from the one where the model is highest."""
    contrasts = weights[(weights @ gains[:, 0]).argmax()] - weights
    shortfalls = contrasts @ gains
    spread = np.hypot(shortfalls[:, 1:].std(axis=1), noise * np.linalg.norm(contrasts, axis=1))
    return shortfalls[:, 0] <= np.maximum(_REACH * spread, least / 2)
