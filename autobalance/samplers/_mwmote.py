"""MWMOTE: Barua, Islam, Yao and Murase, IEEE TKDE 26(2), 2014."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import nearest
from ._neighbors import neighbors_within, remembered
from ._task import Batches, ClassTask, group_mates, on_segments, spread_by_weight

_BORDER_NEIGHBORS = 3  # k2
_CLOSENESS_CUTOFF = 5.0  # Cf(th); the paper's CMAX cancels when the weights are normalised
_MAX_INFORMATIVE = 100
_MAX_CLUSTERED = 3000


def selection_weights(rows: np.ndarray, majority: np.ndarray, r: float) -> np.ndarray:
    """Each borderline majority row's votes: closeness times share of that row's closeness."""
    border = np.unique(nearest(rows, majority, min(_BORDER_NEIGHBORS, len(majority)), r).indices)
    k3 = min(max(1, len(rows) // 2), _MAX_INFORMATIVE)
    indices, distances = nearest(majority[border], rows, k3, r)
    closeness = 1 / np.maximum(distances / rows.shape[1], 1 / _CLOSENESS_CUTOFF)
    votes = closeness**2 / closeness.sum(axis=1, keepdims=True)
    return np.bincount(indices.ravel(), votes.ravel(), minlength=len(rows))


def clusters(rows: np.ndarray, kept: np.ndarray, scale: float, r: float) -> np.ndarray:
    """Average-linkage clusters, cut at `scale` times the spacing of the `kept` rows."""
    step = -(-len(rows) // _MAX_CLUSTERED)
    sample = rows[::step]
    spaced = rows[kept] if step == 1 else sample
    threshold = scale * neighbors_within(spaced, 1, r, reuse=False).distances.mean()
    tree = linkage(pdist(sample, "minkowski", p=r), "average")
    labels = fcluster(tree, threshold, "distance")
    return labels if step == 1 else labels[nearest(rows, sample, 1, r).indices[:, 0]]


@dataclass(kw_only=True, eq=False, repr=False)
class MWMOTE(OverSampler):
    """Seeds weighted by the majority rows near them, and paired within their own cluster.

    Parameters
    ----------
    k : int, default=5
        A minority row with no other among its k nearest rows is noise, and no seed (k1).
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    cluster_scale : float, default=3.0
        Clusters merge up to this multiple of the mean distance between nearest rows (Cp).

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    To bound memory, a majority row votes for at most 100 rows, not half the class, and a class of
    over 3,000 rows is clustered on a sample. Seeds are drawn systematically, and pair with
    themselves only when alone in their cluster.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import MWMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = MWMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    cluster_scale: float = 3.0

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "cluster_scale": [Interval(Real, 0, None, closed="neither")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        around = neighbors_within(task.X, self._clamp_k(task, len(task.X)), self.r, task.positions)
        kept = ~task.is_majority[around.indices].all(axis=1)
        self._require(task.label, kept.sum(), 2, "rows with a neighbour of their own class")
        weights = np.zeros(len(kept))
        weights[kept] = remembered(
            ("votes", self.r),
            [task.X, task.positions, kept],
            lambda: selection_weights(task.minority[kept], task.majority, self.r),
        )
        seeds = spread_by_weight(weights, task.n, task.rng)
        groups = clusters(task.minority, kept, self.cluster_scale, self.r)
        return on_segments(
            task, seeds, group_mates(groups, seeds, task.rng), task.rng.random(task.n)
        )
