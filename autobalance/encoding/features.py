"""Reshaped numeric columns, for classifiers that depend on distances or straight lines."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, TransformerMixin

KINDS = ("standard", "quantile", "spline", "whiten")
_QUANTILES = np.linspace(0.005, 0.995, 41)
_ROWS_IN_A_KNOT = 4
_SPLINE_KNOTS = np.linspace(-2, 2, 7, dtype=np.float32)
_WHITEN_FLOOR = 1e-3
_MAX_COLUMNS = 500


class Features(TransformerMixin, BaseEstimator):
    """Reshape the columns that are not 0/1 flags.

    "quantile" makes each column roughly normal. "spline" gives each a basis of ramps over its
    quantiles, so that a linear model becomes additive. "whiten" removes the correlations.
    """

    def __init__(self, kind: str = "quantile") -> None:
        self.kind = kind

    def fit(self, X: Any, y: Any = None) -> Self:
        X = np.asarray(X)
        self.numeric_ = ((X != 0) & (X != 1)).any(axis=0)
        values = X[:, self.numeric_].astype(float)
        self.kind_ = self.kind
        if self.kind != "quantile" and values.shape[1] > _MAX_COLUMNS:
            warnings.warn(f"too many columns for {self.kind}; quantile is used", stacklevel=2)
            self.kind_ = "quantile"
        if self.kind_ == "whiten":
            self.mean_ = values.mean(axis=0)
            centred = values - self.mean_
            variances, axes = np.linalg.eigh(centred.T @ centred / len(X))
            self.axes_ = axes / np.sqrt(variances.clip(0) + _WHITEN_FLOOR)
        else:
            self.curves_ = [_curve(column) for column in _knots(values).T]
        return self

    def transform(self, X: Any) -> np.ndarray:
        X = np.asarray(X)
        values = X[:, self.numeric_]
        if self.kind_ == "whiten":
            values = (values - self.mean_) @ self.axes_
        else:
            for position, curve in enumerate(self.curves_):
                values[:, position] = np.interp(values[:, position], *curve)
        if self.kind_ == "spline":
            ramps = (values[:, :, None] - _SPLINE_KNOTS[:-1]) / np.diff(_SPLINE_KNOTS)
            values = np.hstack([values / 2, (ramps.clip(0, 1) - 0.5).reshape(len(X), -1)])
        return np.hstack([values, X[:, ~self.numeric_]], dtype=np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        numbered = [f"x{position}" for position in range(len(self.numeric_))]
        given = np.array(numbered if input_features is None else input_features, dtype=object)
        names = given[self.numeric_].tolist()
        if self.kind_ == "whiten":
            names = [f"whitened{axis}" for axis in range(len(names))]
        if self.kind_ == "spline":
            ramps = range(len(_SPLINE_KNOTS) - 1)
            names += [f"{name}_ramp{ramp}" for name in names for ramp in ramps]
        return np.array([*names, *given[~self.numeric_]], dtype=object)


def _knots(values: np.ndarray) -> np.ndarray:
    """Each column's quantiles. Each is a mean of several rows, so that none is one row's value."""
    count = min(_ROWS_IN_A_KNOT, len(values))
    first = (_QUANTILES * len(values)).astype(int) - count // 2
    ranks = first.clip(0, len(values) - count)[:, None] + np.arange(count)
    return np.sort(values, axis=0)[ranks].mean(axis=1)


def _curve(quantiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct quantiles and their normal scores; tied quantiles share the mean score."""
    knots, group = np.unique(quantiles, return_inverse=True)
    return knots, np.bincount(group, ndtri(_QUANTILES)) / np.bincount(group)
