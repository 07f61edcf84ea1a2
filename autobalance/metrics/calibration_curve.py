"""Learn one rising curve that calibrates the final model's probabilities.

Platt scaling is a straight line in log odds, and many tables are not: where a few rows of every
kind are positive, the true risk stays flat over a wide range of scores and then climbs steeply.
The curve is a logistic regression on a linear spline of the log odds. A penalty holds each
segment's slope at 1, so the curve bends only as far as the rows support.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from autobalance.metrics.calibration import platt_targets, safe_log_odds

_KNOTS = np.arange(-8.0, 7.0)
# Rows with nearly the same log odds are pooled, so that a fit takes under a millisecond.
_BINS_PER_UNIT = 10
# A slope stays positive, so that the curve keeps the order of the rows.
_MIN_SLOPE = 0.05
# The penalty is that of a Cauchy prior on a slope's change: firm on noise, and mild on a clear
# bend. These are its weight at no change, and the change at which half of that is left.
_PENALTY = 20.0
_HALF_PENALTY_AT = 0.18
_STEPS = 8
# In log odds. A longer step is cut short, since it may overshoot.
_LARGEST_STEP = 3.0


def fit_curve(proba: np.ndarray, target: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Fit the curve to out-of-fold probabilities. All three arrays have shape (rows,).

    The result has shape (2, knots): log odds, and what `apply_curve` adds to each of them.
    """
    log_odds, rate, size = _pooled(safe_log_odds(proba), platt_targets(target, weight), weight)
    segments = _segments(log_odds)
    level = 0.0
    changes = np.zeros(len(_KNOTS) - 1)
    for _ in range(_STEPS):  # iteratively reweighted least squares
        shift = level + segments @ changes
        fitted = expit(log_odds + shift)
        variance = fitted * (1 - fitted) + 1e-12
        wanted = shift + (rate - fitted) / variance
        penalty = _PENALTY / (1 + (changes / _HALF_PENALTY_AT) ** 2)
        new_level, new_changes = _least_squares(segments, wanted, size * variance, penalty)
        step = np.abs(new_level + segments @ new_changes - shift).max()
        taken = _LARGEST_STEP / max(step, _LARGEST_STEP)
        level += taken * (new_level - level)
        changes += taken * (new_changes - changes)
    return np.array([_KNOTS, level + _segments(_KNOTS) @ changes])


def _pooled(
    log_odds: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean log odds, the mean target and the weight of each bin that has rows."""
    bins = ((log_odds - log_odds.min()) * _BINS_PER_UNIT).astype(int)
    size = np.bincount(bins, weight)
    filled = size > 0
    mean_log_odds = np.bincount(bins, weight * log_odds)[filled] / size[filled]
    mean_target = np.bincount(bins, weight * target)[filled] / size[filled]
    return mean_log_odds, mean_target, size[filled]


def _segments(log_odds: np.ndarray) -> np.ndarray:
    """Return how much of each segment between two knots lies below each value."""
    return log_odds[:, None].clip(_KNOTS[:-1], _KNOTS[1:]) - _KNOTS[:-1]


def _least_squares(
    segments: np.ndarray, wanted: np.ndarray, weight: np.ndarray, penalty: np.ndarray
) -> tuple[float, np.ndarray]:
    """Solve a weighted ridge regression for a free level and the bounded changes of slope."""
    share = weight / weight.sum()
    mean_segments = share @ segments
    mean_wanted = share @ wanted
    root = np.sqrt(weight)
    matrix = np.vstack([(segments - mean_segments) * root[:, None], np.diag(np.sqrt(penalty))])
    right_side = np.append((wanted - mean_wanted) * root, np.zeros(len(penalty)))
    lowest = np.full(len(penalty), _MIN_SLOPE - 1)
    changes = lowest + nnls(matrix, right_side - matrix @ lowest)[0]
    return mean_wanted - mean_segments @ changes, changes
