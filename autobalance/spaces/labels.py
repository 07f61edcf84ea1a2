"""Let a classifier's arguments mean what they mean on the user's labels.

A search numbers the classes, and of two classes the positive one is always 1. A classifier whose
arguments name a label, or go by the labels' sorted order, would misread those codes. So it is
fitted on the user's labels, and its answers are put back in the order of the codes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from autobalance.spaces.boosting import is_booster
from autobalance.spaces.estimators import library_of, parts_of, prototype, unfitted
from autobalance.spaces.space import Entry

# Arguments of a space's classes that name a label or go by the labels' order. Class weights are
# not among them, since `Classes.rekeyed` can translate those exactly.
_LABEL_ARGUMENTS = {
    "class_prior",
    "constant",
    "outlier_label",
    "pos_bagging_fraction",
    "neg_bagging_fraction",
    "pos_label",
    "priors",
    "scale_pos_weight",
}


@dataclass(frozen=True)
class Classes:
    """The classes that an estimator is fitted on.

    Attributes
    ----------
    counts : mapping
        The number of rows with each value of the `y` that the estimator gets.
    labels : sequence
        The user's label for each of those values, in the same order.
    """

    counts: Mapping[Any, int]
    labels: Sequence[Any]

    def rekeyed(self, given: Any) -> Any:
        """Turn a dict keyed by the user's labels into one keyed by the values of `y`.

        A key may also be a label's text in any case, since a space file has no other keys.
        Anything but a dict is returned as it is.
        """
        if not isinstance(given, Mapping):
            return given
        by_label = dict(zip(self.labels, self.counts, strict=True))
        by_text = {str(label).lower(): value for label, value in by_label.items()}
        rekeyed = {}
        for key, setting in given.items():
            value = by_label.get(key, by_text.get(str(key).lower()))
            if value is None:
                raise ValueError(f"{key!r} is none of the classes {list(self.labels)}")
            rekeyed[value] = setting
        return rekeyed

    def fitted_as(self, targets: Sequence[Any] | None) -> "Classes":
        """Return the same classes for an estimator that gets `targets` in the place of `y`."""
        if targets is None:
            return self
        return Classes(dict(zip(targets, self.counts.values(), strict=True)), self.labels)


def label_arguments(entry: Entry) -> list[str]:
    """Return those of an entry's fixed and searched arguments that depend on the labels."""
    return sorted(_LABEL_ARGUMENTS & {*entry.fixed, *entry.search})


def holds_xgboost(entry: Entry) -> bool:
    """Say whether the entry is or holds an XGBoost, which takes only the labels 0, 1, 2, ..."""
    if entry.estimator is None:
        return library_of(prototype(entry)) == "xgboost"
    return any(library_of(part) == "xgboost" for part in parts_of(entry.estimator))


def targets_for(entry: Entry, labels: Sequence[Any]) -> list[Any] | None:
    """Return what the entry's classifier must be shown for each class code; None for the codes.

    A user's object gets the labels, since any of its arguments may depend on them. XGBoost and
    the space's boosters, which need whole numbers, get each label's position in sorted order.
    """
    if entry.estimator is None and not label_arguments(entry):
        return None
    targets = list(labels)
    if is_booster(entry) or holds_xgboost(entry):
        targets = [sorted(labels).index(label) for label in labels]
    return None if targets == list(range(len(labels))) else targets


class OnLabels(ClassifierMixin, BaseEstimator):
    """A classifier of class codes, whose `estimator` learns `targets[code]` in their place."""

    def __init__(self, estimator: Any, targets: Sequence[Any]) -> None:
        self.estimator = estimator
        self.targets = targets

    def fit(self, X: Any, y: Any, **more: Any) -> Self:
        """Fit `estimator` itself, not a copy of it."""
        self.estimator.fit(X, np.array(self.targets)[y], **more)
        return self

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator.predict_proba(X))[:, self._columns()]

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return reordered_scores(self.estimator.decision_function(X), self._columns())

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.estimator.predict(X))
        return (predicted[:, None] == np.array(self.targets)).argmax(axis=1)

    def _columns(self) -> list[int]:
        """Return the column of the estimator's answers that belongs to each code."""
        classes = list(getattr(self.estimator, "classes_", sorted(self.targets)))
        return [classes.index(target) for target in self.targets]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Any:
        """Return the user's classifier alone, unfitted: the next table has its own labels."""
        return unfitted(self.estimator)


def reordered_scores(scores: Any, columns: Any) -> np.ndarray:
    """Put the output of a `decision_function` in another order of classes.

    For two classes it is one column, which speaks for the second class.
    """
    scores = np.asarray(scores)
    if scores.ndim == 2 and scores.shape[1] > 1:
        return scores[:, columns]
    return scores if columns[1] == 1 else -scores
