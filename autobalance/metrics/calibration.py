"""Platt scaling (Platt 1999), for many score vectors at once; more classes go one against rest.

It departs from Platt in keeping the slope positive: a model that ranks worse than chance on the
validation rows is noise, and turning it over would be learning from those rows.
"""

import numpy as np
from scipy.special import expit, logit

_MIN_SLOPE = 1e-3
_TOLERANCE = 1e-3
_SUREST = 1e-15


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[..., None].astype(float)


def platt_targets(targets: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Move 0/1 targets one row's worth towards each other, so that no fit becomes infinite."""
    positives = (targets @ weight)[..., None]
    negatives = weight.sum() - positives
    return np.where(targets, (positives + 1) / (positives + 2), 1 / (negatives + 2))


def fit_calibration(
    scores: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    start: np.ndarray | None = None,
    steps: int = 40,
) -> np.ndarray:
    """Fit a slope and an intercept, of shape (..., classes, 2), by Newton's method.

    A step that raises the loss is halved. The method begins at `start`, if that is given.
    `scores` has shape (..., classes, rows), `targets` (classes, rows) and `weight` (rows,).
    """
    soft = platt_targets(targets, weight).astype(np.float32)
    # The line is fitted to standardised scores, and converted back at the end.
    centre = scores.mean(axis=-1, keepdims=True)
    x = scores - centre
    spread = np.sqrt(_dot(x, x) / len(weight)).clip(1e-4)
    x /= spread.astype(np.float32)
    rate = _dot(soft, weight) / weight.sum()
    flat = np.concatenate(
        np.broadcast_arrays(_MIN_SLOPE * (spread > 0), np.log(rate / (1 - rate))), -1
    )
    line = flat
    if start is not None:
        line = np.concatenate(
            [start[..., :1] * spread, start[..., 1:] + start[..., :1] * centre], -1
        )
    kept = line
    step = np.zeros_like(line)
    lowest = np.full_like(spread, np.inf)
    for _ in range(steps):
        loss, newton = _newton_step(line, x, soft, weight)
        worse = loss > lowest * (1 + 1e-5)
        kept = np.where(worse, kept, line)
        lowest = np.where(worse, lowest, loss)
        step = np.where(worse, step / 2, newton)
        line = kept - step
        if np.abs(step).max() < _TOLERANCE:
            break
    line = np.where(line[..., :1] < _MIN_SLOPE, flat, line)
    slope = line[..., :1] / spread
    return np.concatenate([slope, line[..., 1:] - slope * centre], axis=-1)


def _newton_step(
    line: np.ndarray, x: np.ndarray, soft: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the line's log loss, and Newton's step from it, which is at most 3 long."""
    single = line.astype(np.float32)
    z = (x * single[..., :1] + single[..., 1:]).clip(-60, 60)
    odds = np.exp(z)
    normaliser = odds + 1
    loss = _dot(np.log(normaliser), weight) - _dot(z, soft * weight)
    proba = odds / normaliser
    curve = proba / normaliser
    error = proba - soft
    # The gradient is `g`, and the Hessian `h`.
    g_slope = _dot(error * x, weight)
    g_level = _dot(error, weight)
    h_level = _dot(curve, weight) + 1e-3
    curve *= x
    h_both = _dot(curve, weight)
    h_slope = _dot(curve * x, weight) + 1e-3
    determinant = (h_slope * h_level - h_both**2).clip(1e-9)
    step = [h_level * g_slope - h_both * g_level, h_slope * g_level - h_both * g_slope]
    newton = np.concatenate(step, axis=-1) / determinant
    return loss, newton / (np.abs(newton).max(axis=-1, keepdims=True) / 3).clip(1)


def calibrated(scores: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Turn scores (..., classes, rows) into probabilities by the lines (..., classes, 2)."""
    line = calibration.astype(scores.dtype)
    proba = expit(scores * line[..., :1] + line[..., 1:])
    if proba.shape[-2] == 1:
        return proba
    proba += 1e-12
    return proba / proba.sum(axis=-2, keepdims=True)


def safe_log_odds(proba: np.ndarray) -> np.ndarray:
    """Return the log odds, which stay finite at probabilities of 0 and 1."""
    return logit(proba.astype(float).clip(_SUREST, 1 - _SUREST))


def apply_curve(proba: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Calibrate probabilities with a curve from `fit_curve`. Their order stays the same."""
    knots, shifts = curve
    log_odds = safe_log_odds(proba)
    return expit(log_odds + np.interp(log_odds, knots, shifts))
