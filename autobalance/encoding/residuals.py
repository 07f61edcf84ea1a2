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


class FirstFits:
    """Quick models of the `basic` columns, on samples of the training rows. Each is fitted once."""

    def __init__(self, training: TrainingRows, basic: np.ndarray) -> None:
        self._training = training
        self._basic = basic
        self._is_rare = training.targets.sum(axis=0) > 0
        self._fits: dict[bytes, FirstFit] = {}

    def on_sample(self, max_rows: int) -> FirstFit:
        """Give the model of up to `max_rows` rows, of which up to half are of rare classes."""
        rows = self._sample(max_rows)
        key = rows.tobytes()  # on a small table, every limit gives the same rows
        if key not in self._fits:
            self._fits[key] = self._fit(rows)
        return self._fits[key]

    def _sample(self, max_rows: int) -> np.ndarray:
        training = self._training
        may_teach = training.weight > 0
        if training.watched is not None:
            may_teach &= ~training.watched
        rng = np.random.default_rng(training.draw)
        rare = rng.permutation(np.flatnonzero(may_teach & self._is_rare))
        rare = rare[: max_rows // 2]
        common = rng.permutation(np.flatnonzero(may_teach & ~self._is_rare))
        common = common[: max_rows - len(rare)]
        return rng.permutation(np.concatenate([rare, common]))

    def _fit(self, rows: np.ndarray) -> FirstFit:
        import lightgbm

        X = np.asarray(self._basic)[rows]
        is_rare = self._is_rare[rows]
        # Otherwise LightGBM writes the model as text and reads it back, to free some memory.
        booster = lightgbm.train(
            _QUICK_BOOSTER, lightgbm.Dataset(X, is_rare), _ROUNDS, keep_training_booster=True
        )
        log_odds = np.asarray(booster.predict(X, raw_score=True, num_threads=1))
        groups = self._training.groups
        if groups is not None:
            groups = pd.factorize(groups[rows])[0]
        return FirstFit(rows, is_rare, log_odds, groups)
