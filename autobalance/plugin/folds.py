"""The user's rows and labels, split as scikit-learn splits them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from autobalance.data.alignment import check_aligned
from autobalance.data.labels import per_row
from autobalance.data.validation_labels import ValidationLabels
from autobalance.data.weights import as_weights
from autobalance.errors import InputError
from autobalance.plugin.steps import TrainingSet

Split = tuple[np.ndarray, np.ndarray]
_DEFAULT_FOLDS = 5
# The time of `StratifiedGroupKFold` grows with the groups, so it gets very many in bundles.
_MOST_GROUPS = 1_000


@dataclass(frozen=True)
class Folds:
    """A table as the user gave it, and its splits.

    `labels` lists the classes in order, except that of two classes the rare one comes last.
    `codes` has each row's position in that list. `units` numbers the rows, or their groups.
    """

    table: TrainingSet
    labels: list[Any]
    codes: np.ndarray
    units: np.ndarray
    splits: list[Split]

    def rows(self, positions: np.ndarray) -> TrainingSet:
        """Return a copy of some of the rows."""
        weights = self.table.weights
        return TrainingSet(
            _safe_indexing(self.table.X, positions),
            _safe_indexing(self.table.y, positions),
            None if weights is None else weights[positions],
        )

    @cached_property
    def fold_numbers(self) -> np.ndarray:
        """The fold of each entry of `observed`."""
        sizes = [len(valid) for _, valid in self.splits]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def observed(self) -> ValidationLabels:
        """The labels of the validated rows, fold after fold."""
        rows = np.concatenate([valid for _, valid in self.splits])
        weight = 1 / np.bincount(rows)[rows]
        if self.table.weights is not None:
            weight = weight * self.table.weights[rows] / self.table.weights.mean()
        units = np.unique(self.units[rows], return_inverse=True)[1]
        return ValidationLabels(
            y=self.codes[rows],
            weight=weight.astype(np.float32),
            unit=units if units.any() else np.unique(rows, return_inverse=True)[1],
            n_classes=len(self.labels),
            rows=rows,
            labels=tuple(self.labels),
        )

    @cached_property
    def digest(self) -> str:
        """A short text that is the same for two trials only if their scores can be compared."""
        return joblib.hash((self.splits, self.codes))[:16]


def make_folds(X: Any, y: Any, cv: Any, groups: Any = None, sample_weight: Any = None) -> Folds:
    """Check the labels, groups and weights, and split the rows. `X` is left to the estimator."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    check_aligned(X, y=y, groups=groups, sample_weight=sample_weight)
    if not isinstance(y, pd.Series):
        y = column_or_1d(y, warn=True)
    X, y = indexable(X, y)
    if not hasattr(X, "__getitem__"):
        X = np.asarray(X)

    labels, codes = _classes(y)
    units = np.arange(len(y))
    if groups is not None:
        units = pd.factorize(per_row(groups, "groups", len(y)), sort=True)[0]
    weights = None if sample_weight is None else as_weights(sample_weight, len(y))

    if groups is not None and (cv is None or isinstance(cv, Integral)):
        groups = units % _MOST_GROUPS
    splits = _split(_splitter(cv, codes, groups), X, y, groups)
    for number, (train, valid) in enumerate(splits, start=1):
        if np.isin(units[valid], units[train]).any():
            shared = "a row" if groups is None else "a group"
            raise InputError(
                f"fold {number} of cv has {shared} on both sides, so its score would be too good. "
                "Leave cv out, or give a splitter that keeps them apart"
            )
    return Folds(TrainingSet(X, y, weights), labels, codes, units, splits)


def _classes(y: Any) -> tuple[list[Any], np.ndarray]:
    if not len(y):
        raise InputError("the table has no rows. Found 0 sample(s), and need at least 2 classes")
    per_row(y, "the target y", len(y))
    check_classification_targets(y)
    classes, codes, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    labels = classes.tolist()
    if len(labels) < 2:
        raise InputError(f"the target has one class, {labels[0]!r}, and at least two are needed")
    if len(labels) == 2 and counts[0] < counts[1]:
        return labels[::-1], 1 - codes
    return labels, codes


def _splitter(cv: Any, codes: np.ndarray, groups: Any) -> Any:
    """Return scikit-learn's splitter for `cv`. A number of folds also keeps groups whole."""
    if cv is None:
        units = np.arange(len(codes)) if groups is None else groups
        units_of_rarest_class = pd.Series(units).groupby(codes).nunique().min()
        cv = int(np.clip(units_of_rarest_class, 2, _DEFAULT_FOLDS))
    if not isinstance(cv, Integral):
        return check_cv(cv)
    return StratifiedKFold(cv) if groups is None else StratifiedGroupKFold(cv)


def _split(splitter: Any, X: Any, y: Any, groups: Any) -> list[Split]:
    positions = np.arange(len(y))
    try:
        splits = [(positions[a], positions[b]) for a, b in splitter.split(X, y, groups)]
    except (IndexError, ValueError) as error:
        raise InputError(f"cv cannot split this table: {error}") from None
    if not splits:
        raise InputError("cv gave no splits; pass a splitter or a list, not a used-up generator")
    return splits
