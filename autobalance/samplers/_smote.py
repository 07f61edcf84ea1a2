"""SMOTE: Chawla, Bowyer, Hall and Kegelmeyer, JAIR 16, 2002."""

import numpy as np

from ._base import OverSampler, Sampler
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, on_segments, spread_evenly


def smote(task: ClassTask, neighbors: np.ndarray, seeds: np.ndarray) -> Batches:
    """One row between each seed and a random one of its `neighbors`."""
    ends = neighbors[seeds, task.rng.integers(neighbors.shape[1], size=len(seeds))]
    return on_segments(task, seeds, ends, task.rng.random(len(seeds)))


class ClassicSMOTE(Sampler):
    """The algorithm, shared with the sampler that filters its output."""

    def _rows_for_percentage(self, percentage: float, size: int) -> int:
        if percentage < 100:
            return super()._rows_for_percentage(percentage, size)
        return int(percentage // 100) * size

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
        New rows as a percentage of the size of each class but the largest. Overrides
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
    `N` follows the paper: from 100 up it is rounded down to a multiple of 100, and below 100 the
    drawn rows are each other's only neighbours. `sampling_strategy` does neither.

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
