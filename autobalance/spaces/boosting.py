"""Fit LightGBM, XGBoost and CatBoost as a search needs: on one thread, stopping early or in time.

Each library has an adapter. Its `defaults` are the arguments that apply unless the user set them,
`fit` fits a model, and `rounds` counts a fitted model's trees. XGBoost and CatBoost are optional,
and are imported only by their adapters' `fit`.
"""

import math
import time
from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest, chi2

from autobalance.encoding.layout import bare, kinds_of
from autobalance.spaces.estimators import QUIET, library_of, prototype
from autobalance.spaces.space import Entry

_HISTOGRAM_MEGABYTES = 128
_MAX_SPARSE_COLUMNS = 2_000
_MIN_ROUNDS = 10
# A booster waits this many rounds for a gain at a learning rate of 1, and longer at a lower one.
_PATIENCE_AT_FULL_RATE = 2
_MIN_PATIENCE = 30
_MAX_PATIENCE = 200
_MIN_LEVEL_ROWS = 3


@dataclass(frozen=True)
class Stopping:
    """When a booster stops adding trees.

    It stops at the `deadline`, a value of `time.perf_counter`. If there are watched rows `X`, `y`
    and `weights`, which it does not train on, it also stops when its loss on them no longer falls.
    """

    deadline: float = math.inf
    X: Any = None
    y: Any = None
    weights: Any = None

    def is_overdue(self, rounds: int) -> bool:
        return rounds >= _MIN_ROUNDS and time.perf_counter() > self.deadline


class _LightGBM:
    def defaults(self, is_sparse: bool) -> dict[str, Any]:
        # Left alone, it takes every core, and picks its method by a timed test.
        common = {**QUIET["lightgbm"], "n_jobs": 1}
        if is_sparse:
            return {**common, "histogram_pool_size": _HISTOGRAM_MEGABYTES, "force_row_wise": True}
        return {**common, "force_col_wise": True}

    def fit(self, model: Any, X: Any, y: Any, weights: Any, codes: Any, stop: Stopping) -> None:
        def stop_in_time(state: Any) -> None:
            if stop.is_overdue(state.iteration):
                raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list)

        more: dict[str, Any] = {"callbacks": [stop_in_time]}
        if stop.X is not None:
            more["callbacks"].append(lightgbm.early_stopping(_patience(model), verbose=False))
            more |= {"eval_X": stop.X, "eval_y": stop.y, "eval_sample_weight": [stop.weights]}
        model.fit(X, y, sample_weight=weights, categorical_feature=codes or "auto", **more)

    def rounds(self, model: Any) -> int:
        return int(model.booster_.current_iteration())


class _XGBoost:
    def defaults(self, is_sparse: bool) -> dict[str, Any]:
        return {**QUIET["xgboost"], "n_jobs": 1}

    def fit(self, model: Any, X: Any, y: Any, weights: Any, codes: Any, stop: Stopping) -> None:
        from xgboost.callback import EarlyStopping, TrainingCallback

        class StopInTime(TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                return stop.is_overdue(epoch)

        own_callbacks = model.callbacks
        callbacks = [*(own_callbacks or ()), StopInTime()]
        more = {}
        if stop.X is not None:
            callbacks.insert(0, EarlyStopping(rounds=_patience(model), save_best=True))
            more = {"eval_set": [(stop.X, stop.y)], "sample_weight_eval_set": [stop.weights]}
        if codes:
            types = ["c" if position in codes else "q" for position in range(X.shape[1])]
            model.set_params(enable_categorical=True, feature_types=types)
        model.callbacks = callbacks
        model.fit(X, y, sample_weight=weights, verbose=False, **more)
        model.callbacks = own_callbacks  # ours hold the watched rows

    def rounds(self, model: Any) -> int:
        return int(model.get_booster().num_boosted_rounds())


class _CatBoost:
    def defaults(self, is_sparse: bool) -> dict[str, Any]:
        # Its tables for combinations of categories would have cells that hold one row's label.
        return {**QUIET["catboost"], "thread_count": 1, "max_ctr_complexity": 1}

    def fit(self, model: Any, X: Any, y: Any, weights: Any, codes: Any, stop: Stopping) -> None:
        from catboost import Pool

        class StopInTime:
            def after_iteration(self, info: Any) -> bool:
                return not stop.is_overdue(info.iteration)

        more: dict[str, Any] = {}
        if stop.deadline < math.inf:
            more["callbacks"] = [StopInTime()]
        if stop.X is not None:
            watched = Pool(stop.X, stop.y, codes, weight=stop.weights, thread_count=1)
            more |= {"eval_set": watched, "early_stopping_rounds": _patience(model)}
        model.fit(Pool(X, y, codes, weight=weights, thread_count=1), **more)

    def rounds(self, model: Any) -> int:
        return int(model.tree_count_)


Booster = _LightGBM | _XGBoost | _CatBoost
_BOOSTERS: dict[str, Booster] = {
    "lightgbm": _LightGBM(),
    "xgboost": _XGBoost(),
    "catboost": _CatBoost(),
}


def booster_of(classifier: Any) -> Booster | None:
    """Return the adapter for an estimator or its class, if it comes from one of the libraries."""
    return _BOOSTERS.get(library_of(classifier))


def is_booster(entry: Entry) -> bool:
    """Say whether the entry names a booster's class. A user's object is fitted as it is."""
    return entry.estimator is None and booster_of(prototype(entry)) is not None


def is_lightgbm(entry: Entry) -> bool:
    """Say whether the entry names a class of LightGBM."""
    return str(entry.path).startswith("lightgbm")


def stops_early(entry: Entry) -> bool:
    """Say whether early stopping may choose the number of trees. A fixed number is kept."""
    boosts_plainly = not {"boosting_type", "booster"} & {*entry.fixed, *entry.search}
    return is_booster(entry) and "n_estimators" in entry.search and boosts_plainly


def _patience(model: Any) -> int:
    """Return how many rounds without a gain end the boosting."""
    given = model.get_params()
    rate = given.get("eta") or given.get("learning_rate") or 1
    return int(np.clip(_PATIENCE_AT_FULL_RATE / rate, _MIN_PATIENCE, _MAX_PATIENCE))


def watched_weights(model: Any, y: Any, weights: Any, stop: Stopping) -> np.ndarray:
    """Weight the watched rows so that their classes have the shares that they have in training.

    Those shares include resampling, row weights and the booster's own class weights. Otherwise a
    booster that is told to favour the rare class would seem to get worse from its first tree on.
    """
    given = model.get_params()
    counts = np.bincount(y)
    mass = np.bincount(y, weights).astype(float)
    if isinstance(given.get("class_weight"), dict):
        mass *= [given["class_weight"][code] for code in range(len(mass))]
    if given.get("class_weight") == "balanced" or given.get("is_unbalance"):
        mass *= counts.max() / counts
    if len(mass) == 2 and library_of(model) != "catboost":  # which weights the watched rows itself
        mass[1] *= given.get("scale_pos_weight") or 1
    own = np.ones(len(stop.y)) if stop.weights is None else stop.weights
    watched_mass = np.bincount(stop.y, own, len(mass)).clip(1e-12)
    return own * (mass / watched_mass)[stop.y]


def class_contrast(X: Any, y: Any) -> np.ndarray:
    """Score how unevenly each column falls on the classes. Saved models name this function."""
    return np.nan_to_num(chi2(abs(X), y)[0])


def narrowing_steps(sparse_width: int) -> list[tuple[str, Any]]:
    """Return the step that keeps a wide sparse matrix's strongest columns, if one is needed.

    A booster's start takes time for every cell, even an empty one: minutes for a wide matrix.
    """
    if sparse_width <= _MAX_SPARSE_COLUMNS:
        return []
    return [("strongest", SelectKBest(class_contrast, k=_MAX_SPARSE_COLUMNS))]


def categorical_columns(X: Any) -> list[int]:
    """Return the positions of the columns that hold a raw category's codes."""
    return np.flatnonzero(kinds_of(X) == "code").tolist()


class WholeCodes(TransformerMixin, BaseEstimator):
    """Turn the matrix into a frame with integers in `columns`, as CatBoost wants its categories.

    CatBoost stores each level's class counts, so the levels of only a few rows share the code 0.
    """

    def __init__(self, columns: list[int]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        self.levels_ = []
        for column in self.columns:
            levels, counts = np.unique(X[:, column], return_counts=True)
            self.levels_.append(levels[counts >= _MIN_LEVEL_ROWS])
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        frame = pd.DataFrame(X)
        for column, levels in zip(self.columns, self.levels_, strict=True):
            codes = X[:, column]
            frame[column] = np.where(np.isin(codes, levels), codes, 0).astype(int)
        return frame


class CategoryBooster(lightgbm.LGBMClassifier):
    """A pipeline's LightGBM, which finds the raw categories among the encoded columns."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **more: Any) -> Self:  # type: ignore[override]
        more.setdefault("categorical_feature", categorical_columns(X) or "auto")
        super().fit(bare(X), y, sample_weight=sample_weight, **more)
        return self

    def predict_proba(self, X: Any, **more: Any) -> Any:  # type: ignore[override]
        return super().predict_proba(bare(X), **more)
