"""LightGBM as a search uses it: quiet, on one thread, and with raw categories if there are any."""

from typing import Any, Self

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.feature_selection import SelectKBest, chi2

from autobalance.encoding.layout import bare, kinds_of
from autobalance.spaces.space import Entry

_METHODS = {"force_col_wise", "force_row_wise"}
_HISTOGRAM_MEGABYTES = 128
_MAX_SPARSE_COLUMNS = 2_000


def is_lightgbm(entry: Entry) -> bool:
    """A classifier that the user gave as an object is used as it is, and is not one."""
    return str(entry.path).startswith("lightgbm")


def stops_early(entry: Entry) -> bool:
    """A number of trees that the space fixes is kept."""
    boosts_plainly = "boosting_type" not in {*entry.fixed, *entry.search}
    return is_lightgbm(entry) and "n_estimators" in entry.search and boosts_plainly


def lightgbm_arguments(given: dict[str, Any], is_sparse: bool) -> dict[str, Any]:
    """Left alone, LightGBM prints, takes every core, and picks its method by a timed test."""
    ours: dict[str, Any] = {"verbose": -1, "n_jobs": 1}
    if is_sparse:
        ours["histogram_pool_size"] = _HISTOGRAM_MEGABYTES
    if not any(given.get(method) for method in _METHODS):
        ours["force_row_wise" if is_sparse else "force_col_wise"] = True
    return ours | given


def class_contrast(X: Any, y: Any) -> np.ndarray:
    """How unevenly each column's values fall on the classes. Saved models name this function."""
    return np.nan_to_num(chi2(abs(X), y)[0])


def narrowing_steps(sparse_width: int) -> list[tuple[str, Any]]:
    """LightGBM's start takes time for every cell, even an empty one: minutes for a wide matrix."""
    if sparse_width <= _MAX_SPARSE_COLUMNS:
        return []
    return [("strongest", SelectKBest(class_contrast, k=_MAX_SPARSE_COLUMNS))]


def categorical_columns(X: Any) -> Any:
    return np.flatnonzero(kinds_of(X) == "code").tolist() or "auto"


class CategoryBooster(LGBMClassifier):
    """A pipeline's LightGBM, which finds the raw categories by the encoded columns' names."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **more: Any) -> Self:  # type: ignore[override]
        more.setdefault("categorical_feature", categorical_columns(X))
        super().fit(bare(X), y, sample_weight=sample_weight, **more)
        return self

    def predict_proba(self, X: Any, **more: Any) -> Any:  # type: ignore[override]
        return super().predict_proba(bare(X), **more)
