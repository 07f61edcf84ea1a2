"""Polynomial-fit SMOTE: Gazzah and Essoukri Ben Amara, Document Analysis Systems, 2008."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from ._base import OverSampler
from ._distance import blocks
from ._task import Batches, ClassTask, group_mates, on_segments, spread_evenly


def evenly_spaced(n_lines: int, task: ClassTask) -> tuple[np.ndarray, np.ndarray]:
    """For each new row its line, and its place among the equal steps that divide that line."""
    lines = spread_evenly(n_lines, task.n, task.rng)
    place = np.arange(task.n) - np.searchsorted(lines, lines)
    return lines, (place + 1) / (np.bincount(lines)[lines] + 1)


def star(task: ClassTask) -> Batches:
    seeds, gaps = evenly_spaced(len(task.minority), task)
    center = task.minority.mean(axis=0)
    for block in blocks(task.n, len(center)):
        origins = task.minority[seeds[block]]
        yield origins + gaps[block, None] * (center - origins), seeds[block]


def bus(task: ClassTask) -> Batches:
    starts, gaps = evenly_spaced(len(task.minority) - 1, task)
    return on_segments(task, starts, starts + 1, gaps)


def mesh(task: ClassTask) -> Batches:
    seeds = spread_evenly(len(task.minority), task.n, task.rng)
    ends = group_mates(np.zeros(len(task.minority), dtype=np.intp), seeds, task.rng)
    return on_segments(task, seeds, ends, task.rng.random(task.n))


_TOPOLOGIES = {"star": star, "bus": bus, "mesh": mesh}


@dataclass(kw_only=True, eq=False, repr=False)
class PolynomFitSMOTE(OverSampler):
    """New rows on lines through the whole class, with no regard to neighbours.

    Parameters
    ----------
    k : int, default=5
        Has no effect here, and nor has `r`; every sampler accepts them.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.
    topology : {"star", "bus", "mesh"}, default="star"
        Lines from each row to the class's mean, to the next row of the table, or to any row.

    Attributes
    ----------
    k_ : dict
        0 for each class.

    Notes
    -----
    The mesh has too many lines to fill, so it is sampled. The paper's fourth topology, a curve of
    each column against the row number, is left out: a table's row numbers mean nothing.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import PolynomFitSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = PolynomFitSMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    topology: str = "star"

    _parameter_constraints: ClassVar[dict] = {
        **OverSampler._parameter_constraints,
        "topology": [StrOptions(set(_TOPOLOGIES))],
    }

    def _draw(self, task: ClassTask) -> Batches:
        self._require(task.label, len(task.minority), 2)
        self.k_[task.label] = 0
        return _TOPOLOGIES[self.topology](task)
