"""BDA-SMOTE: Mei, Chen and Zheng, 2022, doi 10.19734/j.issn.1001-3695.2021.09.0410.

A reconstruction: the available text lacks the algorithm section. It gives the support and feature
boundary points, a safe ball for each row, density steps with non-linear intervals, a boundary
share that rises with alpha_enh, and the default 0.7. Every formula and other constant is ours.
"""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._boundary import find_support
from ._distance import blocks, rank, unit
from ._neighbors import neighbors_within, remembered
from ._task import Batches, ClassTask, spread_by_weight, spread_evenly

# The density levels outlier, sparse, normal and dense: where each begins, its weight as a seed,
# and the shares of the safe radius between which its new rows lie.
_LEVEL_EDGES = np.array([0.5, 0.8, 1.25])
_WEIGHT = np.array([0.1, 0.5, 1.0, 1.0])
_INNER = np.array([0.0, 0.0, 0.0, 0.5])
_OUTER = np.array([0.25, 0.75, 1.0, 1.0])


@dataclass(frozen=True)
class BoundarySurvey:
    """What BDA-SMOTE knows of each distinct minority row."""

    rows: np.ndarray
    radius: np.ndarray  # half the distance to the majority, so the ball is nearer to its row
    support: np.ndarray
    boundary_point: np.ndarray  # meaningful for support points only
    center: np.ndarray  # mean of the k neighbours
    density: np.ndarray
    level: np.ndarray
    weight: np.ndarray

    def boundary_share(self, alpha_enh: float) -> float:
        """Ps. Outliers are nearly always support points, so they count by their weight."""
        total = self.weight.sum()
        return min(1.0, float(2 * alpha_enh * self.weight[self.support].sum() / (total or 1.0)))


def survey(task: ClassTask, k: int, r: float) -> BoundarySurvey:
    """Find the boundary and the densities."""
    rows = task.minority[task.distinct]
    gaps, partners = remembered(
        ("support", r), [task.X, task.positions], lambda: find_support(rows, task.majority, r)
    )
    opposite = task.X[np.flatnonzero(task.is_majority)[partners]]
    center, density = rows, np.ones(len(rows))
    if k > 0:
        indices, distances = neighbors_within(rows, k, r)
        center = sum((rows[column] for column in indices.T), np.zeros_like(rows)) / k
        spacing = np.maximum(distances.mean(axis=1), np.finfo(float).tiny)
        density = np.median(spacing) / spacing
    level = np.searchsorted(rank(_LEVEL_EDGES), rank(density), side="right")
    weight = np.where(gaps > 0, _WEIGHT[level], 0.0)
    return BoundarySurvey(
        rows, gaps / 2, partners >= 0, (rows + opposite) / 2, center, density, level, weight
    )


def bda_smote(task: ClassTask, found: BoundarySurvey, share: float, r: float) -> Batches:
    """The boundary rows, then the interior ones."""
    n_boundary = int(share * task.n + 0.5 + 1e-9)
    low, high = task.X.min(axis=0), task.X.max(axis=0)
    for n, weights, targets in (
        (n_boundary, found.weight * found.support, found.boundary_point),
        (task.n - n_boundary, found.weight, found.center),
    ):
        headings = _headings(found, targets, task.frozen, r)
        all_seeds = spread_by_weight(weights, n, task.rng)
        for block in blocks(n, task.X.shape[1]):
            seeds = all_seeds[block]
            rows = found.rows[seeds] + _steps(task, found, seeds, headings[seeds], r)
            # Clipping only moves a row toward its seed, so it stays safe.
            yield np.clip(rows, low, high, out=rows), task.distinct[seeds]


def _headings(
    found: BoundarySurvey, targets: np.ndarray, frozen: np.ndarray, r: float
) -> np.ndarray:
    offsets = targets - found.rows
    # A row at the mean of its neighbours has no heading; rounding error must not give it one.
    offsets[np.abs(offsets) <= 1e-12 * np.abs(found.rows).max(axis=0)] = 0
    offsets[:, frozen] = 0
    return unit(offsets, r)


def _steps(
    task: ClassTask, found: BoundarySurvey, seeds: np.ndarray, headings: np.ndarray, r: float
) -> np.ndarray:
    noise = task.rng.standard_normal(headings.shape)
    noise[:, task.frozen] = 0
    directions = unit(headings + unit(noise, r), r)
    cancelled = ~directions.any(axis=1)
    directions[cancelled] = headings[cancelled]
    inner, outer = _INNER[found.level[seeds]], _OUTER[found.level[seeds]]
    reach = inner + (outer - inner) * np.sqrt(task.rng.random(len(seeds)))
    return directions * (reach * found.radius[seeds])[:, None]


class BDASMOTE(OverSampler):
    """Boundary- and density-adaptive SMOTE, reconstructed from the paper's surviving text.

    Each new row lies in a ball around its seed in which no row of another class is nearer than
    the seed. Isolated rows seed few rows, and close by.

    Parameters
    ----------
    k : int, default=5
        Neighbours that give a row's density and the heading of its interior rows.
    N : float, default=None
        New rows as a percentage of the size of each class but the largest. Overrides
        `sampling_strategy`.
    r : float, default=2
        Minkowski order of the distance, from 1 to infinity.
    sampling_strategy : str, float, dict or callable, default="auto"
        As in imbalanced-learn. A dict gives the final size of each class.
    random_state : int or RandomState, default=None
        Seed of the draws.
    alpha_enh : float in (0, 1], default=0.7
        Boundary enhancement. At 0.5 the boundary gets its proportional share of the new rows.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.
    p_init_ : dict
        By class, the share of its distinct rows that are support boundary points (Pinit).
    p_boundary_ : dict
        By class, the share of the new rows that head for the boundary (Ps).
    """

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "alpha_enh": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        *,
        k: int = 5,
        N: float | None = None,
        r: float = 2,
        alpha_enh: float = 0.7,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            k=k, N=N, r=r, sampling_strategy=sampling_strategy, random_state=random_state
        )
        self.alpha_enh = alpha_enh

    def _start_fit(self) -> None:
        super()._start_fit()
        self.p_init_: dict[Any, float] = {}
        self.p_boundary_: dict[Any, float] = {}

    def _draw(self, task: ClassTask) -> Batches:
        found = survey(task, self._clamp_k(task, len(task.distinct)), self.r)
        self.p_init_[task.label] = float(found.support.mean())
        self.p_boundary_[task.label] = share = found.boundary_share(self.alpha_enh)
        if found.weight.any():
            return bda_smote(task, found, share, self.r)
        warnings.warn(
            f"Every row of class {task.label!r} also occurs in another class, so there is no safe "
            "region. BDASMOTE returns copies.",
            stacklevel=4,
        )
        seeds = spread_evenly(len(found.rows), task.n, task.rng)
        return iter([(found.rows[seeds], task.distinct[seeds])])
