"""Multivariate Gaussian SMOTE, with the categories of MGS-GRF."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import blocks
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, spread_evenly

_TREES = 10


def _gaussian_rows(task: ClassTask, groups: np.ndarray, covariance_factor: float) -> np.ndarray:
    """One row from the Gaussian of each group of minority rows.

    Standard normal multiples of a group's deviations add up to a vector with the group's
    covariance, so no matrix is formed or factored, and a singular one does no harm.
    """
    rows = np.empty((len(groups), task.X.shape[1]))
    size = groups.shape[1]
    for block in blocks(len(groups), size * task.X.shape[1]):
        members = task.minority[groups[block]]
        means = members.mean(axis=1)
        multiples = task.rng.normal(0, np.sqrt(covariance_factor / size), members.shape[:2])
        rows[block] = means + np.einsum("ij,ijk->ik", multiples, members - means[:, None])
    return rows


def _leaf_mates(task: ClassTask, rows: np.ndarray) -> np.ndarray:
    """For each new row, a real one from its leaf in a random tree that predicts the categories."""
    numbers = task.minority[:, ~task.frozen]
    flags = task.minority[:, task.frozen]
    forest = RandomForestRegressor(
        _TREES, max_features="sqrt", random_state=task.rng.integers(2**31)
    )
    forest.fit(numbers, flags.squeeze(axis=1) if flags.shape[1] == 1 else flags)
    trees = task.rng.integers(_TREES, size=len(rows))
    mates = np.empty(len(rows), dtype=np.intp)
    for number in np.unique(trees):
        tree = forest.estimators_[number]
        asked = trees == number
        leaves = tree.apply(numbers)
        wanted = tree.apply(rows[asked][:, ~task.frozen])
        order = np.argsort(leaves, kind="stable")
        first, last = (np.searchsorted(leaves[order], wanted, side) for side in ("left", "right"))
        mates[asked] = order[task.rng.integers(first, last)]
    return mates


@dataclass(kw_only=True, eq=False, repr=False)
class MGS(OverSampler):
    """New rows from the Gaussian of a minority row and its k nearest minority neighbours.

    Unlike SMOTE's, they can leave the class's convex hull and the columns' ranges. A forest that
    predicts the flags and categories from the numbers says which real row gives them.

    Parameters
    ----------
    k : int, default=5
        Neighbours that give a row's Gaussian.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    covariance_factor : float, default=1.0
        Multiplies each local covariance.

    Notes
    -----
    Written from summaries of the papers, and not compared with their authors' code. `k` is 5 by
    default, so with more than 5 columns a Gaussian lies in the span of its rows; its covariance is
    not shrunk to full rank as in MGS-GRF. The forest is scikit-learn's, with 10 trees.

    References
    ----------
    Sakho, Malherbe and Scornet, 2024, arXiv 2402.03819 (MGS); arXiv 2503.22730 (MGS-GRF).

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import MGS
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = MGS(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    covariance_factor: float = 1.0

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "covariance_factor": [Interval(Real, 0, None, closed="neither")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        size = len(task.positions)
        self._require(task.label, size, 2)
        neighbors = neighbors_within(task.minority, self._clamp_k(task, size), self.r).indices
        seeds = spread_evenly(size, task.n, task.rng)
        groups = np.column_stack([seeds, neighbors[seeds]])
        rows = _gaussian_rows(task, groups, self.covariance_factor)
        is_mixed = task.frozen.any() and not task.frozen.all()
        yield rows, _leaf_mates(task, rows) if is_mixed else seeds
