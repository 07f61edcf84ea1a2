"""NaNSMOTE: Li, Zhu, Wu and Fan, Information Sciences 565, 2021."""

import numpy as np

from ._base import OverSampler
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, on_segments, spread_evenly


def natural_search(rows: np.ndarray, r: float) -> np.ndarray:
    """Neighbour lists, lengthened until one more brings no unchosen row into anyone's list."""
    lists = np.empty((len(rows), 0), dtype=np.intp)
    chosen = np.zeros(len(rows), dtype=bool)
    for length in range(1, len(rows)):
        if length > lists.shape[1]:
            lists = neighbors_within(rows, min(length + 14, len(rows) - 1), r).indices
        before = chosen.sum()
        chosen[lists[:, length - 1]] = True
        if chosen.sum() in (before, len(rows)):
            break
    return lists[:, :length]


class NaNSMOTE(OverSampler):
    """SMOTE between natural neighbours: rows that are in each other's neighbour lists.

    The data sets the lists' length. Central rows get many partners, border rows few, and outliers
    none, so they seed nothing.

    Parameters
    ----------
    k : int, default=5
        Has no effect here; every sampler accepts it.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.

    Attributes
    ----------
    k_ : dict
        By class, the length that the search chose (the natural eigenvalue).

    Notes
    -----
    Written from the paper's abstract and the usual natural-neighbour search, which runs here on
    the class's distinct rows alone. Outliers stay in the data; the paper removes them.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import NaNSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = NaNSMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    def _draw(self, task: ClassTask) -> Batches:
        size = len(task.distinct)
        self._require(task.label, size, 2, "distinct rows")
        lists = natural_search(task.minority[task.distinct], self.r).astype(np.int64)
        self.k_[task.label] = lists.shape[1]
        own = np.arange(size)[:, None]
        mutual = np.isin(own * size + lists, lists * size + own)
        counts = mutual.sum(axis=1)
        usable = np.flatnonzero(counts)  # never empty: the closest pair is mutual
        seeds = usable[spread_evenly(len(usable), task.n, task.rng)]
        ends = lists[mutual][(np.cumsum(counts) - counts)[seeds] + task.rng.integers(counts[seeds])]
        return on_segments(task, task.distinct[seeds], task.distinct[ends], task.rng.random(task.n))
