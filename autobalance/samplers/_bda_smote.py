"""BDA-SMOTE: Mei, Chen and Zheng, 2022.

A reconstruction: the available text lacks the algorithm section. It gives the support and feature
boundary points, a safe ball for each row, density steps with non-linear intervals, a boundary
share that rises with alpha_enh, and the default 0.7. Every formula and other constant is ours.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._boundary import find_support
from ._distance import blocks, rank, unit
from ._matrices import column_ranges, dense
from ._neighbors import neighbors_within, remembered
from ._task import Batches, ClassTask, spread_by_weight, spread_evenly

# The density levels outlier, sparse, normal and dense: where each begins, its weight as a seed,
# and the shares of the safe radius between which its new rows lie.
_LEVEL_EDGES = np.array([0.5, 0.8, 1.25])
_WEIGHT = np.array([0.1, 0.5, 1.0, 1.0])
_INNER = np.array([0.0, 0.0, 0.0, 0.5])
_OUTER = np.array([0.25, 0.75, 1.0, 1.0])
# A table is mostly zeros below this share of filled cells: in its numbers, or in all columns.
_SPARSE_NUMBERS = 0.25
_SPARSE_TABLE = 0.02


@dataclass(frozen=True)
class BoundarySurvey:
    """What BDA-SMOTE knows of each distinct minority row."""

    rows: Any
    radius: np.ndarray  # half the distance to the majority, so the ball is nearer to its row
    support: np.ndarray
    boundary_point: Any  # meaningful for support points only
    center: Any  # mean of the k neighbours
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
    center = rows
    density = np.ones(len(gaps))
    if k > 0:
        indices, distances = neighbors_within(rows, k, r)
        center = sum(rows[column] for column in indices.T) / k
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
    low, high = column_ranges(task.X)
    # A row at the mean of its neighbours has no heading; rounding error must not give it one.
    least_offset = 1e-12 * column_ranges(abs(found.rows))[1]
    patches = _filled_patches if _is_mostly_zeros(task) else _whole_patches
    for n, weights, targets in (
        (n_boundary, found.weight * found.support, found.boundary_point),
        (task.n - n_boundary, found.weight, found.center),
    ):
        all_seeds = spread_by_weight(weights, n, task.rng)
        for seeds, columns, origins, offsets in patches(
            found.rows, targets - found.rows, all_seeds
        ):
            frozen = task.frozen[columns]
            headings = unit(offsets * (np.abs(offsets) > least_offset[columns]) * ~frozen, r)
            rows = origins + _steps(task.rng, found, seeds, headings, frozen, r)
            # Clipping only moves a row toward its seed, so it stays safe.
            np.clip(rows, low[columns], high[columns], out=rows)
            yield _widened(rows, columns, task.X), task.distinct[seeds]


def _is_mostly_zeros(task: ClassTask) -> bool:
    filled = (task.X != 0).sum(axis=0) / task.X.shape[0]
    numbers = filled[~task.frozen]
    return numbers.sum() < _SPARSE_NUMBERS * len(numbers) or filled.mean() < _SPARSE_TABLE


# Seeds, the columns in which they move and, in those columns, their rows and offsets to the target.
Patches = Iterator[tuple[np.ndarray, Any, np.ndarray, np.ndarray]]


def _whole_patches(rows: Any, offsets: Any, seeds: np.ndarray) -> Patches:
    for block in blocks(len(seeds), rows.shape[1]):
        yield seeds[block], slice(None), dense(rows[seeds[block]]), dense(offsets[seeds[block]])


def _filled_patches(rows: Any, offsets: Any, seeds: np.ndarray) -> Patches:
    """Only the columns that a seed or its target fills: noise in all would leave no zero."""
    for seed, count in zip(*np.unique(seeds, return_counts=True), strict=True):
        both = np.vstack([dense(rows[seed : seed + 1]), dense(offsets[seed : seed + 1])])
        columns = np.union1d(*(np.flatnonzero(row != 0) for row in both))
        origins, own_offsets = np.repeat(both[:, None, columns], count, axis=1)
        yield np.full(count, seed), columns, origins, own_offsets


def _widened(rows: np.ndarray, columns: Any, X: Any) -> Any:
    """Rows of some of the columns of X as whole rows, in its container."""
    if isinstance(columns, slice):
        return rows
    narrow = sparse.csr_array(rows)
    shape = (len(rows), X.shape[1])
    whole = sparse.csr_array((narrow.data, columns[narrow.indices], narrow.indptr), shape)
    return whole if sparse.issparse(X) else whole.toarray()


def _steps(
    rng: np.random.Generator,
    found: BoundarySurvey,
    seeds: np.ndarray,
    headings: np.ndarray,
    frozen: np.ndarray,
    r: float,
) -> np.ndarray:
    noise = rng.standard_normal(headings.shape)
    noise[:, frozen] = 0
    directions = unit(headings + unit(noise, r), r)
    cancelled = ~directions.any(axis=1)
    directions[cancelled] = headings[cancelled]
    inner = _INNER[found.level[seeds]]
    outer = _OUTER[found.level[seeds]]
    reach = inner + (outer - inner) * np.sqrt(rng.random(len(seeds)))
    return directions * (reach * found.radius[seeds])[:, None]


@dataclass(kw_only=True, eq=False, repr=False)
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

    Notes
    -----
    In a table that is mostly zeros, sparse or not, a new row fills only the columns that its seed
    or its target fills.

    References
    ----------
    Mei, Chen and Zheng, "Research on SMOTE algorithm based on boundary and density adaptation",
    2022, doi 10.19734/j.issn.1001-3695.2021.09.0410.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import BDASMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = BDASMOTE(N=250, alpha_enh=0.3, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    alpha_enh: float = 0.7

    _keeps_sparse = True
    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "alpha_enh": [Interval(Real, 0, 1, closed="right")],
    }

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
        seeds = spread_evenly(len(task.distinct), task.n, task.rng)
        return iter([(found.rows[seeds], task.distinct[seeds])])
