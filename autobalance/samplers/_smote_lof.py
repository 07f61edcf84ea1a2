"""SMOTE-LOF: Asniar, Maulidevi and Surendro, 2022, doi 10.1016/j.jksuci.2021.01.014."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import Neighbors, nearest
from ._neighbors import neighbors_within
from ._smote import smote
from ._task import Batches, ClassTask, spread_evenly

_MAX_ROUNDS = 20


def outlier_factors(queries: Neighbors, own: Neighbors) -> np.ndarray:
    """The local outlier factor (Breunig et al. 2000) of queries, given the rows' own neighbours."""

    def reachability(found: Neighbors) -> np.ndarray:
        reach = np.maximum(found.distances, own.distances[found.indices, -1])
        return np.maximum(reach.mean(axis=1), 1e-100)

    return reachability(queries) * (1 / reachability(own))[queries.indices].mean(axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class SMOTELOF(OverSampler):
    """SMOTE that rejects new rows with a high local outlier factor.

    Parameters
    ----------
    k : int, default=5
        Neighbours, both for SMOTE and for the outlier factor.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    max_lof : float, default=1.5
        The largest factor accepted; 1 is as dense as the neighbours.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    Written from the paper's abstract; the threshold is ours. The factor is measured against the
    distinct real minority rows, so new rows cannot make each other look normal. Rejected rows are
    drawn again, to keep the count exact.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import SMOTELOF
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = SMOTELOF(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    max_lof: float = 1.5

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "max_lof": [Interval(Real, 1, None, closed="left")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        real = task.minority[task.distinct]
        self._require(task.label, len(real), 2, "distinct rows")
        k = self._clamp_k(task, len(real))
        own = neighbors_within(real, k, self.r)
        neighbors = np.zeros((len(task.minority), k), dtype=np.intp)
        neighbors[task.distinct] = task.distinct[own.indices]
        made = 0
        for attempt in range(_MAX_ROUNDS):
            n = task.n if attempt == 0 else min(2 * (task.n - made), task.n) + 32
            # Shuffled, because the surplus is cut from the end.
            seeds = task.rng.permutation(task.distinct[spread_evenly(len(real), n, task.rng)])
            for rows, donors in smote(task, neighbors, seeds):
                rows[:, task.frozen] = task.minority[donors][:, task.frozen]  # judge the final row
                factors = outlier_factors(nearest(rows, real, k, self.r), own)
                accepted = np.flatnonzero(factors <= self.max_lof)[: task.n - made]
                made += len(accepted)
                yield rows[accepted], donors[accepted]
                if made == task.n:
                    return
        self._require(task.label, made, task.n, f"new rows within max_lof={self.max_lof}")
