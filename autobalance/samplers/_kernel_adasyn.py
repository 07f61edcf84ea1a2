"""KernelADASYN: Tang and He, IEEE Congress on Evolutionary Computation, 2015."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

from sklearn.utils._param_validation import Interval

from ._base import OverSampler
from ._distance import blocks
from ._neighbors import neighbors_within
from ._task import Batches, ClassTask, spread_by_weight


@dataclass(kw_only=True, eq=False, repr=False)
class KernelADASYN(OverSampler):
    """Draws from a Gaussian kernel density of the minority, weighted toward its hard rows.

    Parameters
    ----------
    k : int, default=5
        A row's weight is the share of other classes among its k nearest rows.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    bandwidth : float, default=1.0
        Width of the kernel, as a multiple of Scott's rule for each column.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it.

    Notes
    -----
    The density is a mixture, so it is sampled exactly, with no Markov chain. Scott's rule is our
    choice. New rows can leave the columns' ranges.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import KernelADASYN
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = KernelADASYN(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    bandwidth: float = 1.0

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "bandwidth": [Interval(Real, 0, None, closed="neither")],
    }

    def _draw(self, task: ClassTask) -> Batches:
        rows = task.minority
        self._require(task.label, len(rows), 2)
        around = neighbors_within(task.X, self._clamp_k(task, len(task.X)), self.r, task.positions)
        weights = task.is_majority[around.indices].mean(axis=1)
        self._require(task.label, (weights > 0).sum(), 1, "rows with a neighbour of another class")
        width = self.bandwidth * rows.std(axis=0) * len(rows) ** (-1 / ((~task.frozen).sum() + 4))
        seeds = spread_by_weight(weights, task.n, task.rng)
        for block in blocks(task.n, rows.shape[1]):
            yield task.rng.normal(rows[seeds[block]], width), seeds[block]
