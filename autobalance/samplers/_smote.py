"""SMOTE: Chawla, Bowyer, Hall and Kegelmeyer, JAIR 16, 2002."""

from typing import Any

import numpy as np

from ._base import OverSampler, Sampler
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, on_segments, spread_evenly
from .amounts import BALANCE


def smote(task: ClassTask, neighbors: np.ndarray, seeds: np.ndarray) -> Batches:
    """One row between each seed and a random one of its `neighbors`."""
    ends = neighbors[seeds, task.rng.integers(neighbors.shape[1], size=len(seeds))]
    return on_segments(task, seeds, ends, task.rng.random(len(seeds)))


def whole_hundreds(N: Any) -> Any:
    """N as the released versions of `SMOTE` read it: from 100 up, rounded down to hundreds."""
    if N in (None, BALANCE) or N < 100:
        return N
    return N // 100 * 100


class ClassicSMOTE(Sampler):
    """The algorithm, shared with the sampler that filters its output."""

    def _from_released_state(self, state: dict[str, Any]) -> dict[str, Any]:
        return {**super()._from_released_state(state), "N": whole_hundreds(state["N"])}

    def _draw(self, task: ClassTask) -> Batches:
        size = len(task.positions)
        self._require(task.label, size, 2)
        seeds = spread_evenly(size, task.n, task.rng)
        if self.N is not None and self.N < 100 and task.n >= 2:
            # The paper makes the drawn rows the minority set. No later trial draws the same.
            k = self._clamp_k(task, task.n)
            found = neighbors_within(task.minority[seeds], k, self.r, reuse=False)
            neighbors = np.zeros((size, k), dtype=np.intp)
            neighbors[seeds] = seeds[found.indices]
        else:
            neighbors = neighbors_within(task.minority, self._clamp_k(task, size), self.r).indices
        return smote(task, neighbors, seeds)


class SMOTE(ClassicSMOTE, OverSampler):
    """New rows on the segments between minority rows and their nearest minority neighbours.

    Parameters
    ----------
    k : int, default=5
        Neighbours to choose from.
    N : float, default=None
        New rows as a percentage of the size of each class but the largest, rounded down to whole
        rows. Of three classes or more, a middling one stops at the size of the largest. Overrides
        `sampling_strategy`.
    r : float, default=2
        Minkowski order of the distance, from 1 to infinity.
    sampling_strategy : str, float, dict or callable, default="auto"
        As in imbalanced-learn. A dict gives the final size of each class.
    random_state : int or RandomState, default=None
        Seed of the draws.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    Whole hundreds of `N` follow the paper: each row seeds N / 100 new ones. For any other N, rows
    drawn at random seed the rest. Below 100 the drawn rows are each other's only neighbours, as in
    the paper; with `sampling_strategy` they are not.

    One gap serves the whole row, as in the paper's text; its pseudo-code draws one a column.
    Flags and categories come from the nearer end of the segment.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic Minority Over-sampling Technique",
    JAIR 16, 2002.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import SMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = SMOTE(N=300, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 80)
    """

    _keeps_sparse = True
