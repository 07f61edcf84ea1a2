"""The quick classifiers that label TeacherSMOTE's rows."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.validation import has_fit_parameter

from ._columns import two_valued
from ._matrices import dense

# A function from rows to the probability of each class.
Teacher = Callable[[Any], Any]

_MAX_CLASS_ROWS = 10_000
_MAX_DENSE_COLUMNS = 500
_LANDMARKS = 150
_TREES: dict[str, Any] = {
    "max_bin": 63,
    "subsample": 0.6,
    "subsample_freq": 1,
    "force_col_wise": True,
    "n_jobs": 1,
    "verbose": -1,
}
_FOREST: dict[str, Any] = {
    "boosting_type": "rf",
    "n_estimators": 60,
    "num_leaves": 24,
    "min_child_samples": 3,
    "colsample_bytree": 0.7,
    "feature_fraction_bynode": 0.5,
}
_BOOSTER: dict[str, Any] = {
    "learning_rate": 0.05,
    "num_leaves": 6,
    "min_child_samples": 8,
    "colsample_bytree": 0.5,
    "reg_lambda": 2,
}


def fit_teacher(teacher: Any, X: Any, y: np.ndarray, weights: Any, seed: int) -> Teacher:
    """`teacher` is a classifier, or one of `NAMED`."""
    if not isinstance(teacher, str):
        return _given(teacher, X, y, weights, seed)
    X, y, weights = _thinned(X, y, np.ones(len(y)) if weights is None else weights, seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if X.shape[1] > _MAX_DENSE_COLUMNS:
            return _linear(X, y, weights, seed)
        members = [fit(dense(X), y, weights, seed) for fit in NAMED[teacher]]
    return lambda rows: np.mean([member(dense(rows)) for member in members], axis=0)


def _thinned(X: Any, y: np.ndarray, weights: np.ndarray, seed: int) -> tuple[Any, Any, Any]:
    """A sample of each large class, weighted to stand for all of it."""
    chances = np.minimum(1, _MAX_CLASS_ROWS / np.bincount(y))[y]
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(y)) < chances)
    weights = (weights / chances)[kept]
    return X[kept], y[kept], weights / weights.mean()


def _linear(X: Any, y: np.ndarray, weights: np.ndarray, seed: int) -> Teacher:
    scaler = MaxAbsScaler().fit(X)
    model = LogisticRegression(C=3).fit(scaler.transform(X), y, weights)
    return lambda rows: model.predict_proba(scaler.transform(rows))


def _kernel(X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> Teacher:
    """Logistic regression on RBF features."""
    center = X.mean(axis=0)
    # A rare flag, if standardised, would outweigh every other column.
    spread = np.where(two_valued(X), np.ptp(X, axis=0), X.std(axis=0))
    spread[spread == 0] = 1

    def scaled(rows: np.ndarray) -> np.ndarray:
        return np.arcsinh((rows - center) / spread, dtype=float)  # shortens long tails

    size = min(_LANDMARKS, len(y))
    features = Nystroem(gamma=0.5 / X.shape[1], n_components=size, random_state=seed)
    model = LogisticRegression(C=10).fit(features.fit_transform(scaled(X)), y, weights)
    return lambda rows: model.predict_proba(features.transform(scaled(rows)))


def _forest(X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> Teacher:
    return LGBMClassifier(**_TREES, **_FOREST, random_state=seed).fit(X, y, weights).predict_proba


def _booster(X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> Teacher:
    return LGBMClassifier(**_TREES, **_BOOSTER, random_state=seed).fit(X, y, weights).predict_proba


NAMED = {
    "blend": (_kernel, _forest, _booster),
    "kernel": (_kernel,),
    "trees": (_forest, _booster),
    "linear": (_linear,),
}


def _given(given: Any, X: Any, y: np.ndarray, weights: Any, seed: int) -> Teacher:
    teacher = clone(given)
    unset = [k for k, v in teacher.get_params().items() if k.endswith("random_state") and v is None]
    teacher.set_params(**dict.fromkeys(unset, seed))
    if not hasattr(teacher, "predict_proba"):
        teacher = CalibratedClassifierCV(teacher, cv=2, ensemble=False)
    if weights is None:
        return teacher.fit(X, y).predict_proba
    if not has_fit_parameter(teacher, "sample_weight"):
        raise ValueError(f"The teacher {type(given).__name__} takes no row weights. Give another.")
    return teacher.fit(X, y, sample_weight=weights).predict_proba
