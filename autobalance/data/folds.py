"""Folds, split and encoded once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.portions import Portions
from autobalance.data.splits import digest_of, make_splits
from autobalance.data.truth import Truth, truth_of
from autobalance.model.encoder import Encoder


@dataclass(frozen=True)
class Fold:
    """`slots` are the validation rows' positions in the `Truth`."""

    X: np.ndarray
    y: np.ndarray
    X_valid: np.ndarray
    y_valid: np.ndarray
    slots: np.ndarray
    neighbours: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Folds:
    """All that a worker needs, sent to it once."""

    folds: list[Fold]
    truth: Truth
    scheme: str
    fingerprint: str


def make_folds(data: Dataset, portions: Portions, cv: Any, seed: int) -> Folds:
    rows = portions.rows(0)
    splits, scheme = make_splits(data, rows, cv, seed)
    sample = data.take(rows)
    validated = np.unique(np.concatenate([valid for _, valid in splits]))
    folds = []
    for train, valid in splits:
        encoder = Encoder(data.schema)
        X = encoder.learn(sample.frame.iloc[train], sample.y[train])
        X_valid = encoder.encode(sample.frame.iloc[valid])
        slots = np.searchsorted(validated, valid)
        folds.append(Fold(X, sample.y[train], X_valid, sample.y[valid], slots))
    truth = truth_of(data, rows[validated], portions.class_weights)
    return Folds(folds, truth, scheme, digest_of([(rows[a], rows[b]) for a, b in splits]))
