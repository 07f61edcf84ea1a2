"""The quick classifiers that label TeacherSMOTE's rows."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from ._matrices import dense

Teacher = Callable[[Any], np.ndarray]

NAMES = ("blend", "linear", "kernel", "trees")
_MAX_BLEND_COLUMNS = 500


def fit_teacher(teacher: Any, X: Any, y: np.ndarray, weights: Any, seed: int) -> Teacher:
    """A function from rows to the probability of each class."""
    if not isinstance(teacher, str):
        return _fit_given(teacher, X, y, weights, seed)
    if X.shape[1] > _MAX_BLEND_COLUMNS:
        return _fit_given(LogisticRegression(), X, y, weights, seed)
    scaler = StandardScaler().fit(dense(X))
    scaled = scaler.transform(dense(X))
    members = [_member(name, X.shape, seed) for name in NAMES[1:] if teacher in (name, "blend")]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for member in members:
            member.fit(scaled, y, **{f"{member.steps[-1][0]}__sample_weight": weights})

    def probabilities(rows: Any) -> np.ndarray:
        rows = scaler.transform(dense(rows))
        return np.mean([member.predict_proba(rows) for member in members], axis=0)

    return probabilities


def _member(name: str, shape: tuple[int, int], seed: int) -> Any:
    if name == "linear":
        return make_pipeline(LogisticRegression(C=0.5))
    if name == "kernel":
        features = Nystroem(
            gamma=0.5 / shape[1], n_components=min(100, shape[0]), random_state=seed
        )
        return make_pipeline(features, LogisticRegression(C=10))
    return make_pipeline(ExtraTreesClassifier(40, min_samples_leaf=2, random_state=seed))


def _fit_given(given: Any, X: Any, y: np.ndarray, weights: Any, seed: int) -> Teacher:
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
