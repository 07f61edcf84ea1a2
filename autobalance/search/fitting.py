"""Fit one candidate on encoded rows. Trials and the final refit both come through here."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from autobalance.encoding.layout import bare, named
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.resampler import NotApplicable, Resampler, takes_sparse
from autobalance.spaces.boosting import categorical_columns, is_lightgbm
from autobalance.spaces.build import Classes, build_sampler, class_of, classifier_steps, takes
from autobalance.spaces.space import Candidate, Choice, Entry

_PATIENCE, _MIN_ROUNDS = 30, 10


@dataclass(frozen=True)
class Examples:
    """Encoded rows. `labels` has the user's label for each value of `y`."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    labels: Sequence[Any]
    sampler: Resampler | None = None

    @property
    def classes(self) -> Classes:
        return Classes(count_classes(self.y), self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        X = named(self.X[rows], getattr(self.X, "columns", ()))
        weights = None if self.weights is None else self.weights[rows]
        return Examples(X, self.y[rows], weights, self.labels)

    def counted(self) -> "Examples":
        """Without the rows of no weight, so that no sampler or classifier learns from them."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))


@dataclass(frozen=True)
class Watch:
    """A booster stops when it no longer gains on these real `rows`, or at the `deadline`."""

    rows: Examples
    deadline: float


def check_size(entry: Entry, X: Any) -> None:
    if reason := entry.too_large(X.shape):
        raise NotApplicable(reason)


def resample(choice: Choice, real: Examples, seed: int) -> Examples:
    """A synthetic row gets its parent's weight."""
    real = real.counted()
    sampler = build_sampler(choice, real.classes, seed)
    if sampler is None:
        return real
    if sparse.issparse(real.X) and not takes_sparse(sampler.sampler_class):
        raise NotApplicable(f"{choice.name} would make the sparse matrix dense")
    X, y, lineage = sampler.traced(real.X, real.y, always=real.weights is not None)
    weights = None if real.weights is None or not lineage else real.weights[lineage.parents]
    return Examples(X, y, weights, real.labels, sampler)


def takes_weights(entry: Entry) -> bool:
    return has_fit_parameter(class_of(entry), "sample_weight")


def fit_classifier(
    candidate: Candidate,
    rows: Examples,
    seed: int,
    *,
    watch: Watch | None = None,
    rounds: float | None = None,
    threads: int = 1,
) -> Any:
    """A booster stops as `watch` says, or after `rounds` trees."""
    entry, is_sparse = candidate.classifier.entry, sparse.issparse(rows.X)
    steps = classifier_steps(candidate, rows.classes, seed, rows.X.shape[1] if is_sparse else 0)
    classifier, X = steps[-1][1], bare(rows.X)
    if is_sparse and not _takes_sparse(classifier):
        raise NotApplicable(f"{entry.name} takes no sparse matrix")
    arguments = _weight_argument(entry, rows.weights)
    for _, step in steps[:-1]:
        X = step.fit_transform(X, rows.y)
    if is_lightgbm(entry) and len(steps) == 1:
        arguments["categorical_feature"] = categorical_columns(rows.X)
    if is_lightgbm(entry) and watch is not None:
        arguments |= _stopping_arguments(steps, rows, watch)
    if rounds:
        classifier.set_params(n_estimators=int(rounds))
    is_parallel = threads > 1 and takes(entry, "n_jobs") and hasattr(classifier, "n_estimators")
    own_jobs = getattr(classifier, "n_jobs", None)
    if is_parallel:
        classifier.set_params(n_jobs=threads)
    classifier.fit(X, rows.y, **arguments)
    if is_parallel:  # a saved model predicts as its trial did
        classifier.set_params(n_jobs=own_jobs)
    return Pipeline(steps) if len(steps) > 1 else classifier


def _takes_sparse(classifier: Any) -> bool:
    return not hasattr(classifier, "__sklearn_tags__") or get_tags(classifier).input_tags.sparse


def _weight_argument(entry: Entry, weights: np.ndarray | None) -> dict[str, Any]:
    if weights is None:
        return {}
    if takes_weights(entry):
        return {"sample_weight": weights}
    warnings.warn(f"{entry.name} takes no row weights; its calibration does", stacklevel=2)
    return {}


def rounds_kept(fitted: Any) -> int | None:
    """The number of trees at which a booster stopped early, if it did."""
    classifier = fitted[-1] if isinstance(fitted, Pipeline) else fitted
    return getattr(classifier, "best_iteration_", None)


def _stopping_arguments(
    steps: list[tuple[str, Any]], rows: Examples, watch: Watch
) -> dict[str, Any]:
    """The watched rows are real. Their classes are weighted as the training rows' are."""
    size, watched = len(rows.labels), watch.rows
    booster, X = steps[-1][1], bare(watched.X)
    for _, step in steps[:-1]:
        X = step.transform(X)
    mass: np.ndarray = np.bincount(rows.y, rows.weights, size)
    if isinstance(booster.class_weight, dict):
        mass = mass * [booster.class_weight[code] for code in range(size)]
    elif booster.class_weight == "balanced":
        mass = np.ones(size)
    own = np.ones(len(watched.y)) if watched.weights is None else watched.weights
    weights = own * (mass / np.bincount(watched.y, own, size).clip(1e-12))[watched.y]

    def stop_in_time(state: Any) -> None:
        if state.iteration >= _MIN_ROUNDS and time.perf_counter() > watch.deadline:
            raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list)

    callbacks = [lightgbm.early_stopping(_PATIENCE, verbose=False), stop_in_time]
    return {
        "eval_X": X,
        "eval_y": watched.y,
        "eval_sample_weight": [weights],
        "callbacks": callbacks,
    }
