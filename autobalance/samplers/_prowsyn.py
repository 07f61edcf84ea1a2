"""ProWSyn: Barua, Islam and Murase, PAKDD 2013."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import nearest
from ._neighbors import remembered
from ._task import Batches, ClassTask, group_mates, on_segments, spread_by_weight


def proximity_levels(task: ClassTask, k: int, n_levels: int, r: float) -> np.ndarray:
    """Each level holds the remaining minority rows that are among a majority row's k nearest."""
    levels = np.full(len(task.minority), n_levels - 1)
    left = np.arange(len(levels))
    majority = task.majority
    for level in range(n_levels - 1):
        if len(left) == 0:
            break
        peeled = np.unique(nearest(majority, task.minority[left], min(k, len(left)), r).indices)
        levels[left[peeled]] = level
        left = np.delete(left, peeled)
    return levels


@dataclass(kw_only=True, eq=False, repr=False)
class ProWSyn(OverSampler):
    """Seeds weighted by their level of proximity to the majority, and paired within that level.

    Parameters
    ----------
    k : int, default=5
        Minority rows that each majority row claims for a level.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    n_levels : int, default=5
        The most levels (L).
    decay : float, default=1.0
        A row's weight falls by the factor exp(-decay) with each level (theta).

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    Seeds are drawn systematically, which keeps the total exact, and pair with themselves only
    when alone in their level.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import ProWSyn
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = ProWSyn(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    n_levels: int = 5
    decay: float = 1.0

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "n_levels": [Interval(Integral, 1, None, closed="left")],
        "decay": [Interval(Real, 0, None, closed="left")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        self._require(task.label, len(task.minority), 2)
        self.k_[task.label] = k = int(min(self.k, len(task.minority)))
        levels = remembered(
            ("levels", k, self.n_levels, self.r),
            [task.X, task.positions],
            lambda: proximity_levels(task, k, self.n_levels, self.r),
        )
        seeds = spread_by_weight(np.exp(-self.decay * levels), task.n, task.rng)
        ends = group_mates(levels, seeds, task.rng)
        return on_segments(task, seeds, ends, task.rng.random(task.n))
