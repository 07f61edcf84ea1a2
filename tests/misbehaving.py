"""Classifiers and samplers that go wrong in the ways that real ones do."""

import os
import signal
import time
from pathlib import Path

from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB


class Raises(GaussianNB):
    def fit(self, X, y):
        raise ZeroDivisionError("<b>bad</b> luck")


class Crashes(GaussianNB):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


class Hangs(GaussianNB):
    def fit(self, X, y):
        time.sleep(3600)


class Exhausts(GaussianNB):
    def fit(self, X, y):
        raise MemoryError


class KillsOneWorker(GaussianNB):
    """Kills the first process that fits it, and works from then on."""

    def __init__(self, marker="", priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.marker = marker

    def fit(self, X, y):
        if not Path(self.marker).exists():
            Path(self.marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)


class Idle(BaseEstimator):
    def fit_resample(self, X, y):
        return X, y


class OnlyOnFolds(LogisticRegression):
    def fit(self, X, y):
        if len(y) >= 300:
            raise ValueError("too many rows")
        return super().fit(X, y)


class Slow(GaussianNB):
    def fit(self, X, y):
        time.sleep(0.2)
        return super().fit(X, y)
