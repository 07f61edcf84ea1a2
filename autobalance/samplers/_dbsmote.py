"""DBSMOTE: Bunkhumpornpat, Sinapiromsaran and Lursinsap, Applied Intelligence 36(3), 2012."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import Neighbors, norm
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, on_segments, spread_evenly

_MAX_EDGES = 31


def cluster_graph(found: Neighbors, core: np.ndarray, eps: float) -> csr_array:
    """Edges of direct density-reachability; the components are DBSCAN's clusters."""
    indices, distances = found
    edges = (distances <= eps) & core[indices]
    # A border row keeps one edge, to its nearest core row, so that it cannot join two clusters.
    edges &= core[:, None] | (edges.cumsum(axis=1) == 1)
    starts = np.nonzero(edges)[0].astype(np.int32)
    return csr_array((distances[edges], (starts, indices[edges])), shape=(len(core), len(core)))


def next_toward_center(rows: np.ndarray, graph: csr_array, r: float) -> np.ndarray:
    """Each row's next step on the shortest path to its pseudo-centroid; negative at the end."""
    n_clusters, labels = connected_components(graph, directed=False)
    sums = np.zeros((n_clusters, rows.shape[1]))
    np.add.at(sums, labels, rows)
    sizes = np.bincount(labels)
    order = np.lexsort((norm(rows - (sums / sizes[:, None])[labels], r), labels))
    centers = order[np.cumsum(sizes) - sizes]
    paths = dijkstra(
        graph, directed=False, indices=centers, min_only=True, return_predecessors=True
    )
    return paths[1]


def random_edge(following: np.ndarray, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The start of a uniformly chosen edge of each seed's path, by reservoir sampling."""
    starts = seeds.copy()
    walkers = np.arange(len(seeds))
    at = seeds
    steps = 1
    while len(walkers):
        replace = rng.random(len(walkers)) < 1 / steps
        starts[walkers[replace]] = at[replace]
        at = following[at]
        going = following[at] >= 0
        walkers = walkers[going]
        at = at[going]
        steps = steps + 1
    return starts


@dataclass(kw_only=True, eq=False, repr=False)
class DBSMOTE(OverSampler):
    """New rows along the shortest paths from minority rows to the middle of their DBSCAN cluster.

    Rows outside every cluster seed nothing.

    Parameters
    ----------
    k : int, default=5
        A core row has k other rows within eps (MinPts).
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    core_share : float in (0, 1], default=0.75
        eps is set so that this share of the class's distinct rows are core rows.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    The paper takes eps as a distance, which suits one table only. To bound memory a core row has
    edges to at most its 31 nearest rows (or k), and a border row only to its nearest core row.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import DBSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = DBSMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    core_share: float = 0.75

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "core_share": [Interval(Real, 0, 1, closed="right")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        rows = task.minority[task.distinct]
        self._require(task.label, len(rows), 2, "distinct rows")
        k = self._clamp_k(task, len(rows))
        found = neighbors_within(rows, min(max(k, _MAX_EDGES), len(rows) - 1), self.r)
        eps = np.quantile(found.distances[:, k - 1], self.core_share) * (1 + 1e-9)
        graph = cluster_graph(found, found.distances[:, k - 1] <= eps, eps)
        following = next_toward_center(rows, graph, self.r)
        usable = np.flatnonzero(following >= 0)
        seeds = usable[spread_evenly(len(usable), task.n, task.rng)]
        starts = random_edge(following, seeds, task.rng)
        ends = following[starts]
        return on_segments(
            task, task.distinct[starts], task.distinct[ends], task.rng.random(task.n)
        )
