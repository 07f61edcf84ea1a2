"""Fit one candidate on encoded rows. Trials and the final refit both come through here."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from autobalance.spaces.build import build_sampler, classifier_steps
from autobalance.spaces.resampler import NotApplicable, Resampler, count_classes
from autobalance.spaces.space import Candidate, Choice, Entry


@dataclass(frozen=True)
class Resampled:
    X: np.ndarray
    y: np.ndarray
    sampler: Resampler | None


@contextmanager
def collecting_warnings(notes: list[str]) -> Iterator[None]:
    """Keep the libraries' warnings for the trial's record rather than print them."""
    with warnings.catch_warnings(record=True) as caught, sklearn.config_context(assume_finite=True):
        warnings.simplefilter("always")
        # These may come from another thread or the garbage collector, and are not the trial's.
        for category in (ResourceWarning, DeprecationWarning):
            warnings.simplefilter("ignore", category)
        yield
    notes += [str(warning.message).strip().split("\n")[0][:200] for warning in caught]


def check_size(entry: Entry, X: np.ndarray) -> None:
    if reason := entry.too_large(X.shape):
        raise NotApplicable(reason)


def resample(choice: Choice, X: np.ndarray, y: np.ndarray, seed: int) -> Resampled:
    sampler = build_sampler(choice, seed)
    if sampler is None:
        return Resampled(X, y, None)
    return Resampled(*sampler.fit_resample(X, y), sampler)


def fit_classifier(candidate: Candidate, rows: Resampled, seed: int) -> Any:
    steps = classifier_steps(candidate, count_classes(rows.y), seed)
    estimator = Pipeline(steps) if len(steps) > 1 else steps[0][1]
    estimator.fit(rows.X, rows.y)
    return estimator
