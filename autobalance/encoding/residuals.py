"""What a quick first model gets wrong. Generated features are chosen by how much they explain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from autobalance.encoding.rows import TrainingRows

_ROUNDS = 20
_QUICK_BOOSTER = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 6,
    "max_bin": 31,
    "feature_fraction": 0.5,
    "lambda_l2": 5,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class FirstFit:
    """Some training `rows` in random order, which of them are rare, and a model's log odds."""

    rows: np.ndarray
    is_rare: np.ndarray
    log_odds: np.ndarray
    groups: np.ndarray | None  # numbered from 0

    @cached_property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label less its probability, and the variance expected of that."""
        proba = 1 / (1 + np.exp(-self.log_odds))
        return self.is_rare - proba, proba * (1 - proba)


def first_fit(training: TrainingRows, basic: np.ndarray, max_rows: int) -> FirstFit:
    """Fit the `basic` columns of up to `max_rows` rows, of which up to half are of rare classes."""
    import lightgbm

    rng = np.random.default_rng(training.draw)
    is_rare = training.targets.sum(axis=0) > 0
    may_teach = training.weight > 0
    if training.watched is not None:
        may_teach &= ~training.watched
    rare = rng.permutation(np.flatnonzero(may_teach & is_rare))[: max_rows // 2]
    common = rng.permutation(np.flatnonzero(may_teach & ~is_rare))[: max_rows - len(rare)]
    rows = rng.permutation(np.concatenate([rare, common]))
    X = np.asarray(basic)[rows]
    booster = lightgbm.train(_QUICK_BOOSTER, lightgbm.Dataset(X, is_rare[rows]), _ROUNDS)
    log_odds = np.asarray(booster.predict(X, raw_score=True, num_threads=1))
    groups = None if training.groups is None else pd.factorize(training.groups[rows])[0]
    return FirstFit(rows, is_rare[rows], log_odds, groups)
