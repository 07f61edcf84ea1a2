"""G-SMOTE: Douzas and Bacao, Information Sciences 501, 2019."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from ._base import OverSampler
from ._distance import blocks, norm, unit
from ._neighbors import neighbors_among, neighbors_within
from ._task import Batches, ClassTask, spread_evenly


def in_spheroid(
    axes: np.ndarray, truncation: float, deformation: float, rng: np.random.Generator
) -> np.ndarray:
    """One offset for each axis, in the truncated and deformed ball that has it as a radius."""
    toward = unit(axes, 2)
    offsets = unit(rng.standard_normal(axes.shape), 2)
    offsets *= rng.random((len(axes), 1)) ** (1 / max(1, axes.shape[1]))
    along = np.einsum("ij,ij->i", offsets, toward)
    across = offsets - along[:, None] * toward
    along[np.abs(truncation - along) > 1] *= -1
    return along[:, None] * axes + ((1 - deformation) * norm(axes, 2))[:, None] * across


@dataclass(kw_only=True, eq=False, repr=False)
class GeometricSMOTE(OverSampler):
    """New rows in a ball around each seed, which reaches to a chosen surface point.

    Parameters
    ----------
    k : int, default=5
        Minority neighbours to choose the surface point from.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    selection : {"combined", "minority", "majority"}, default="combined"
        The surface point: a random minority neighbour, the nearest row of another class, or the
        nearer of those two.
    truncation : float in [-1, 1], default=1.0
        1 keeps the half of the ball that faces the surface point, -1 the other half, 0 both.
    deformation : float in [0, 1], default=0.0
        0 is a ball and 1 a segment, as in SMOTE.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it. 0 for `selection="majority"`.

    Notes
    -----
    `r` chooses the surface point. The ball is always Euclidean, and spans only the columns that
    are neither flags nor categories.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import GeometricSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = GeometricSMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    selection: str = "combined"
    truncation: float = 1.0
    deformation: float = 0.0

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "selection": [StrOptions({"combined", "minority", "majority"})],
        "truncation": [Interval(Real, -1, 1, closed="both")],
        "deformation": [Interval(Real, 0, 1, closed="both")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        seeds = spread_evenly(len(task.minority), task.n, task.rng)
        surface = self._surface_points(task, seeds)
        free = ~task.frozen if task.frozen.any() else slice(None)
        for block in blocks(task.n, task.X.shape[1]):
            rows = task.minority[seeds[block]]
            axes = (task.X[surface[block]] - rows)[:, free]
            rows[:, free] += in_spheroid(axes, self.truncation, self.deformation, task.rng)
            yield rows, seeds[block]

    def _surface_points(self, task: ClassTask, seeds: np.ndarray) -> np.ndarray:
        """For each seed, the position of its surface point in `task.X`."""
        self.k_[task.label] = 0
        surface = np.zeros_like(seeds)
        reach = np.full(len(seeds), np.inf)
        if self.selection != "majority":
            self._require(task.label, len(task.minority), 2)
            k = self._clamp_k(task, len(task.minority))
            indices, distances = neighbors_within(task.minority, k, self.r)
            choice = task.rng.integers(k, size=len(seeds))
            surface = task.positions[indices[seeds, choice]]
            reach = distances[seeds, choice]
        if self.selection != "minority":
            indices, distances = neighbors_among(task.minority, task.majority, 1, self.r)
            opposite = np.flatnonzero(task.is_majority)[indices[seeds, 0]]
            surface = np.where(distances[seeds, 0] < reach, opposite, surface)
        return surface
