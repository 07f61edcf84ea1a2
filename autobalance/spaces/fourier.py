"""Logistic regression on random Fourier features (Rahimi and Recht 2007).

It draws smooth boundaries as an SVM with a Gaussian kernel does, and keeps no training row.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted, validate_data

_MAX_ITERATIONS = 60
# The columns themselves go in too, at this size beside the waves, to carry a trend outwards.
_LINEAR_WEIGHT = 0.3


class FourierClassifier(ClassifierMixin, BaseEstimator):
    """A linear model of the columns and of `n_waves` random waves through them.

    The kernel is `exp(-gamma * d**2)`, where d is the distance over the rows' typical distance
    from their mean. So one `gamma` suits narrow and wide tables alike.

    Parameters
    ----------
    C : float, default=3.0
        The inverse of the logistic regression's regularisation strength.
    gamma : float, default=0.5
        Higher values let the boundary bend more sharply.
    n_waves : int, default=150
        The number of random directions. Each gives a sine and a cosine column.
    random_state : int, optional
        The seed of those directions.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(noise=0.05, factor=0.5, random_state=0)
    >>> FourierClassifier(random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self, C: float = 3.0, gamma: float = 0.5, n_waves: int = 150, random_state: Any = None
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_waves = n_waves
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        self.spread_ = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        rng = np.random.default_rng(self.random_state)
        normal = rng.normal(size=(X.shape[1], self.n_waves))
        self.frequencies_ = (normal * np.sqrt(2 * self.gamma)).astype(np.float32)
        self.linear_ = LogisticRegression(C=self.C, max_iter=_MAX_ITERATIONS)
        self.linear_.fit(self._waves(X), y, sample_weight)
        self.classes_ = self.linear_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        return self.linear_.predict_proba(self._waves(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _waves(self, X: np.ndarray) -> np.ndarray:
        X = X / self.spread_
        phases = X @ self.frequencies_
        waves = np.hstack([np.cos(phases), np.sin(phases)]) / self.n_waves**0.5
        return np.hstack([waves, X * _LINEAR_WEIGHT])
