"""Fit a classifier on an encoded matrix: with its weights, categories and constraints."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from autobalance.encoding.layout import bare
from autobalance.spaces.boosting import (
    Stopping,
    WholeCodes,
    booster_of,
    categorical_columns,
    watched_weights,
)
from autobalance.spaces.constraints import constrain
from autobalance.spaces.estimators import library_of, unfitted, weight_argument


def fit_steps(
    steps: list[tuple[str, Any]], X: Any, y: np.ndarray, weights: Any, stop: Stopping
) -> Any:
    """The fitted classifier, in a Pipeline if it has steps before it. `y` holds class codes."""
    *before, (name, classifier) = steps
    codes = [] if before else categorical_columns(X)
    if codes and library_of(classifier) == "catboost":
        before = [("codes", WholeCodes(codes))]
    X, watched = bare(X), bare(stop.X)
    for _, step in before:
        X = step.fit_transform(X, y)
        watched = None if watched is None else step.transform(watched)
    if watched is not None:
        stop = replace(stop, X=watched, weights=watched_weights(classifier, y, weights, stop))
    argument = None if weights is None else weight_argument(classifier)
    if weights is not None and argument is None:
        kind = type(classifier).__name__
        warnings.warn(f"{kind} takes no row weights; its calibration does", stacklevel=2)
    if booster := booster_of(classifier):
        booster.fit(classifier, X, y, weights, codes, stop)
    else:
        classifier.fit(X, y, **({argument: weights} if argument else {}))
    return Pipeline([*before, (name, classifier)]) if before else classifier


def row_weights(y: np.ndarray, weights: Any, by_class: Mapping[int, float] | None) -> Any:
    if by_class is None:
        return weights
    factors = np.array([by_class.get(code, 1.0) for code in range(y.max() + 1)])[y]
    return factors if weights is None else factors * weights


class AsSearched(ClassifierMixin, BaseEstimator):
    """A pipeline's last step, which gives `estimator` what its own arguments cannot.

    That is each label as its position in `labels`, the `class_weight` of each position as row
    weights, raw categories, and constraints on columns by name. `estimator_` is the fitted one.
    """

    def __init__(
        self,
        estimator: Any,
        labels: Sequence[Any],
        class_weight: Mapping[int, float] | None = None,
        monotone: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] = (),
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.class_weight = class_weight
        self.monotone = monotone
        self.interactions = interactions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.codes_ = np.array([list(self.labels).index(label) for label in self.classes_])
        if len(self.codes_) < len(self.labels):
            raise ValueError(f"y must hold every one of the classes {list(self.labels)}")
        codes, estimator = self.codes_[positions], unfitted(self.estimator)
        weights = row_weights(codes, sample_weight, self.class_weight)
        X = constrain(estimator, X, self.monotone or {}, self.interactions)
        self.estimator_ = fit_steps([("classifier", estimator)], X, codes, weights, Stopping())
        return self

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(bare(X))[:, self.codes_]

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self.estimator_.decision_function(bare(X))
        if scores.ndim == 2:
            return scores[:, self.codes_]
        return scores if self.codes_[1] == 1 else -scores

    def predict(self, X: Any) -> np.ndarray:
        codes = np.ravel(self.estimator_.predict(bare(X)))
        return self.classes_[self.codes_.argsort()[codes]]
