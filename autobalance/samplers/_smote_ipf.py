"""SMOTE-IPF: Sáez, Luengo, Stefanowski and Herrera, Information Sciences 291, 2015."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._param_validation import StrOptions

from ._smote import ClassicSMOTE

_PARTITIONS = 9
_QUIET_SHARE = 0.01  # the filter stops after three rounds in a row that each remove less
_QUIET_ROUNDS = 3


def error_shares(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the share of trees that get it wrong; each tree learns from one partition."""
    # Every partition needs two rows of each class, or its tree could not give that class a leaf.
    n_partitions = int(np.clip(np.unique(y, return_counts=True)[1].min() // 2, 1, _PARTITIONS))
    order = np.lexsort((rng.random(len(y)), y))
    errors = np.zeros(len(y))
    for start in range(n_partitions):
        part = order[start::n_partitions]
        tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=2, random_state=rng.integers(2**31)
        )
        errors += tree.fit(X[part], y[part]).predict(X) != y
    return errors / n_partitions


@dataclass(kw_only=True, eq=False, repr=False)
class SMOTEIPF(ClassicSMOTE):
    """SMOTE, then an iterative-partitioning filter that removes noisy rows, real or new.

    The rows that remain keep their order. Class sizes are as requested before the filter only.

    Parameters
    ----------
    k : int, default=5
        Neighbours for SMOTE.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    voting : {"majority", "consensus"}, default="majority"
        A row is removed when most of the nine trees, or all of them, get it wrong.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    The trees are scikit-learn's, split by entropy and unpruned, in place of C4.5. Partitions are
    stratified, and fewer than nine while a class has under 18 rows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from autobalance.samplers import SMOTEIPF
    >>> X, y = make_blobs([180, 20], centers=[[0, 0], [9, 9]], random_state=0)
    >>> y[0] = 1 - y[0]  # a wrong label, which the filter removes with its offspring
    >>> X_new, y_new = SMOTEIPF(N=200, random_state=0).fit_resample(X, y)
    >>> any((row == X[0]).all() for row in X_new)
    False
    """

    voting: str = "majority"

    _parameter_constraints: ClassVar[dict] = {
        **ClassicSMOTE._parameter_constraints,
        "voting": [StrOptions({"majority", "consensus"})],
    }

    def _filter(
        self, rows: np.ndarray, sources: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        classes, codes = np.unique(y[sources], return_inverse=True)
        kept = np.arange(len(rows))
        quiet = 0
        while quiet < _QUIET_ROUNDS:
            shares = error_shares(rows[kept], codes[kept], rng)
            noisy = shares > 0.5 if self.voting == "majority" else shares == 1
            quiet = quiet + 1 if noisy.sum() < _QUIET_SHARE * len(rows) else 0
            kept = kept[~noisy]
            if lost := np.delete(classes, np.unique(codes[kept])).tolist():
                raise ValueError(
                    f"SMOTEIPF's filter left 0 rows of class {lost[0]!r}, which needs at least 1. "
                    "Add more rows of it, or use voting='consensus' or plain SMOTE."
                )
        return rows[kept], sources[kept]
