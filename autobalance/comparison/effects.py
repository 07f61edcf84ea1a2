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
_DEVIATIONS = float(stats.norm.isf((1 - LEVEL) / 2))


def effects(
    trials: Sequence[TrialScores],
    baseline: TrialScores | None,
    best: Mapping[str, Any],
    best_places: Mapping[str, float],
    sign: int,
) -> tuple[Rows, Rows]:
    """Estimate one sampler's effects and good ranges. Effects need a `baseline` without resampling.

    One parameter takes each value that was tried, while the others stay at their `best` values.
    A value's place is where it lies in its range, from 0 to 1. An interval allows both for the
    luck of the rows and for the scatter of the trials about the model.
    """
    names = [name for name in best_places if any(name in trial.places for trial in trials)]
    if not names:
        return [], []
    gains = np.array([_all_scores(trial) for trial in trials])
    if baseline is not None:
        gains -= _all_scores(baseline)
    places = {
        name: np.array([trial.places.get(name, best_places[name]) for trial in trials])
        for name in names
    }
    model = AdditiveModel(places, gains[:, 0])

    curves: Rows = []
    ranges: Rows = []
    for name in (name for name in names if name in best):
        value_at = {t.places[name]: t.settings[name] for t in trials if name in t.places}
        value_at[best_places[name]] = best[name]
        tried = sorted(value_at)
        values = [value_at[place] for place in tried]
        points = {other: np.full(len(tried), best_places[other]) for other in names}
        weights = model.weights(points | {name: np.array(tried)})

        about = {"sampler": trials[0].sampler, "parameter": name}
        if baseline and len(values) > 1:
            curves += [about | row for row in _curve(values, weights, gains, model.noise)]

        is_good = _are_good(weights, sign * gains, model.noise, trials[0].metric.resolution)
        is_good[tried.index(best_places[name])] = True
        lowest, highest = np.flatnonzero(is_good)[[0, -1]]
        ends = {"best": best[name], "low": values[lowest], "high": values[highest]}
        is_any = bool(is_good[0] and is_good[-1])
        ranges.append(about | ends | {"trials": len(trials), "is_any": is_any})
    return curves, ranges


def _all_scores(trial: TrialScores) -> np.ndarray:
    """A trial's score on all rows, followed by its score on each bootstrap sample."""
    return np.append(trial.metric.value, trial.metric.inside)


def _curve(values: list[Any], weights: np.ndarray, gains: np.ndarray, noise: float) -> Rows:
    """The fitted gain at each value, with its 90% interval."""
    fitted = weights @ gains
    scatter = noise * np.sqrt(1 + (weights**2).sum(axis=1))
    margins = _DEVIATIONS * np.hypot(fitted[:, 1:].std(axis=1), scatter)
    return [
        {"value": value, "difference": gap, "low": gap - margin, "high": gap + margin}
        for value, gap, margin in zip(values, fitted[:, 0].tolist(), margins.tolist(), strict=True)
    ]


def _are_good(weights: np.ndarray, gains: np.ndarray, noise: float, least: float) -> np.ndarray:
    """Whether the data cannot tell each point from the one where the model is highest."""
    contrasts = weights[(weights @ gains[:, 0]).argmax()] - weights
    shortfalls = contrasts @ gains
    spread = np.hypot(shortfalls[:, 1:].std(axis=1), noise * np.linalg.norm(contrasts, axis=1))
    return shortfalls[:, 0] <= np.maximum(_DEVIATIONS * spread, least / 2)
