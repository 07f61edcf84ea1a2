"""A sampler and a classifier whose settings move the score by a known amount."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

RARE_ROWS, ROWS = 200, 600
RECALL_WITHOUT = 0.4
EFFECTS = {
    "k": lambda k, N, alpha_enh: 0.3 * (k >= 9),
    "N": lambda k, N, alpha_enh: 0.2 * np.log(N / 25) / np.log(8),
    "alpha_enh": lambda k, N, alpha_enh: 0.1 * (alpha_enh - 0.1) / 0.9,
}


def table():
    """The rare rows lie evenly from 0 to 1, and all others beyond."""
    values = np.append(np.linspace(0, 1, RARE_ROWS), np.linspace(2, 3, ROWS - RARE_ROWS))
    return values[:, None], np.arange(ROWS) < RARE_ROWS


class Planted(BaseEstimator):
    """Adds one rare row, as far along the rare rows as the recall should be."""

    def __init__(self, effect="k", k=5, N=100, alpha_enh=0.5, sigma=1.0):
        self.effect, self.k, self.N, self.alpha_enh, self.sigma = effect, k, N, alpha_enh, sigma

    def fit_resample(self, X, y):
        recall = RECALL_WITHOUT + EFFECTS[self.effect](self.k, self.N, self.alpha_enh)
        return np.vstack([X, [[_along(X, y, recall)]]]), np.append(y, 1)


class Follower(ClassifierMixin, BaseEstimator):
    """Flags the rows up to the one that `Planted` added, which is the last."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.edge_ = X[-1, 0] if y[-1] else _along(X, y, RECALL_WITHOUT)
        return self

    def decision_function(self, X):
        return self.edge_ - X[:, 0]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def _along(X, y, share):
    return np.quantile(X[y == 1, 0], share)
