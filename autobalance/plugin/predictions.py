"""What a fitted classifier predicts for one fold's validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from autobalance.plugin.metric import codes_of

_LEAST_PROBABILITY = 1e-7


def _classifier_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.classifier, method)


class CachedClassifier(ClassifierMixin, BaseEstimator):
    """A fitted classifier that predicts `rows` once, however many scorers ask.

    Its methods take positions in `rows`, in the place of the rows themselves.
    """

    def __init__(self, classifier: Any, rows: Any) -> None:
        self.classifier = classifier
        self.rows = rows
        self.classes_ = np.asarray(classifier.classes_)
        self._answers: dict[str, np.ndarray] = {}

    def answer(self, method: str) -> np.ndarray:
        """Return what the classifier's method gives for all the rows."""
        if method not in self._answers:
            self._answers[method] = np.asarray(getattr(self.classifier, method)(self.rows))
        return self._answers[method]

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.answer("predict")[positions]

    @available_if(_classifier_has("predict_proba"))
    def predict_proba(self, positions: np.ndarray) -> np.ndarray:
        return self.answer("predict_proba")[positions]

    @available_if(_classifier_has("predict_log_proba"))
    def predict_log_proba(self, positions: np.ndarray) -> np.ndarray:
        return self.answer("predict_log_proba")[positions]

    @available_if(_classifier_has("decision_function"))
    def decision_function(self, positions: np.ndarray) -> np.ndarray:
        return self.answer("decision_function")[positions]


@dataclass(frozen=True)
class Predictions:
    """Predictions in the form that our metrics take.

    `decisions` are class codes. `scores` order the rows, and `proba` is None if the classifier has
    no probabilities. Both have the shape (classes, rows); of two classes, only the rare one.
    """

    decisions: np.ndarray
    scores: np.ndarray
    proba: np.ndarray | None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the predictions of several folds, one after the other."""
        probas = [part.proba for part in parts if part.proba is not None]
        return cls(
            np.concatenate([part.decisions for part in parts]),
            np.hstack([part.scores for part in parts]),
            np.hstack(probas) if probas else None,
        )

    def take(self, entries: np.ndarray) -> Self:
        """Return the predictions for some of the rows."""
        proba = None if self.proba is None else self.proba[:, entries]
        return type(self)(self.decisions[entries], self.scores[:, entries], proba)

    @property
    def log_odds(self) -> np.ndarray:
        """The scores on a scale that can be calibrated."""
        if self.proba is None:
            return self.scores
        return logit(self.proba.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def predictions_of(classifier: CachedClassifier, labels: Sequence[Any]) -> Predictions:
    """Collect a classifier's decisions, scores and probabilities."""
    decisions = codes_of(classifier.answer("predict"), labels)
    is_binary = len(labels) == 2

    def by_class(columns: np.ndarray) -> np.ndarray:
        """Put the classes in our order. One that the training rows lacked gets the lowest score."""
        rows = np.full((len(labels), len(columns)), min(float(columns.min()), 0.0))
        rows[codes_of(classifier.classes_, labels)] = columns.T[: len(classifier.classes_)]
        return rows[1:] if is_binary else rows

    proba = None
    if hasattr(classifier, "predict_proba"):
        proba = by_class(classifier.answer("predict_proba"))

    # These are the methods that scikit-learn's `roc_auc` and `roc_auc_ovr` prefer.
    if hasattr(classifier, "decision_function") and (is_binary or proba is None):
        margins = classifier.answer("decision_function")
        scores = by_class(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)
    elif proba is not None:
        scores = proba
    else:
        scores = by_class(np.array(labels)[decisions, None] == classifier.classes_)
    return Predictions(decisions, scores, proba)
