"""Fit a classifier on an encoded matrix, with its weights, categories and constraints."""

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
from autobalance.spaces.estimators import fit_weighted, library_of, unfitted, weight_argument
from autobalance.spaces.labels import OnLabels, reordered_scores


def fit_steps(
    steps: list[tuple[str, Any]],
    X: Any,
    y: np.ndarray,
    weights: Any,
    stop: Stopping,
    targets: Sequence[Any] | None = None,
) -> Any:
    """Fit the steps, and return the classifier, in a Pipeline if it has steps before it.

    `y` holds class codes, and the result answers in them. If there are `targets`, the classifier
    itself learns `targets[code]`.
    """
    *before, (name, classifier) = steps
    categorical = [] if before else categorical_columns(X)
    if categorical and library_of(classifier) == "catboost":
        before = [("codes", WholeCodes(categorical))]
    X = bare(X)
    X_watched = bare(stop.X)
    for _, step in before:
        X = step.fit_transform(X, y)
        if X_watched is not None:
            X_watched = step.transform(X_watched)

    as_target = np.arange(y.max() + 1) if targets is None else np.array(targets)
    y = as_target[y]
    if X_watched is not None:
        stop = replace(stop, X=X_watched, y=as_target[stop.y])
        stop = replace(stop, weights=watched_weights(classifier, y, weights, stop))

    if weights is not None and weight_argument(classifier) is None:
        kind = type(classifier).__name__
        warnings.warn(f"{kind} takes no row weights; its calibration does", stacklevel=2)
        weights = None
    if booster := booster_of(classifier):
        booster.fit(classifier, X, y, weights, categorical, stop)
    else:
        fit_weighted(classifier, X, y, weights)

    if targets is not None:
        classifier = OnLabels(classifier, targets)
    return Pipeline([*before, (name, classifier)]) if before else classifier


def row_weights(y: np.ndarray, weights: Any, by_class: Mapping[int, float] | None) -> Any:
    """Multiply the rows' own weights by their classes' weights. Either may be None."""
    if by_class is None:
        return weights
    factor_of_class = np.array([by_class.get(code, 1.0) for code in range(y.max() + 1)])
    factors = factor_of_class[y]
    return factors if weights is None else factors * weights


class AsSearched(ClassifierMixin, BaseEstimator):
    """A pipeline's last step, which fits `estimator` as a search does.

    It supplies what the estimator's own arguments cannot, such as the raw categories.

    Parameters
    ----------
    estimator : classifier
        Unfitted. The fitted copy is `estimator_`.
    labels : sequence
        The user's labels. A label's position here is its class code.
    class_weight : mapping, optional
        A weight for each class code, which the estimator gets as row weights.
    monotone, interactions : optional
        Constraints on columns by name, as in `Entry`.
    targets : sequence, optional
        What the estimator learns for each class code. By default the code itself.
    """

    targets: Sequence[Any] | None = None  # for pickles from before this argument

    def __init__(
        self,
        estimator: Any,
        labels: Sequence[Any],
        class_weight: Mapping[int, float] | None = None,
        monotone: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] = (),
        targets: Sequence[Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.class_weight = class_weight
        self.monotone = monotone
        self.interactions = interactions
        self.targets = targets

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.codes_ = np.array([list(self.labels).index(label) for label in self.classes_])
        if len(self.codes_) < len(self.labels):
            raise ValueError(f"y must hold every one of the classes {list(self.labels)}")
        codes = self.codes_[positions]
        weights = row_weights(codes, sample_weight, self.class_weight)
        estimator = unfitted(self.estimator)
        X = constrain(estimator, X, self.monotone or {}, self.interactions, self.targets)
        steps = [("classifier", estimator)]
        self.estimator_ = fit_steps(steps, X, codes, weights, Stopping(), self.targets)
        return self

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(bare(X))[:, self.codes_]

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return reordered_scores(self.estimator_.decision_function(bare(X)), self.codes_)

    def predict(self, X: Any) -> np.ndarray:
        codes = np.ravel(self.estimator_.predict(bare(X)))
        label_of_code = self.classes_[self.codes_.argsort()]
        return label_of_code[codes]
