"""AdaN-SMOTE: Wang et al., Application Research of Computers 38(6), 2021.

A reconstruction from a three-step summary in the BDA-SMOTE paper, which gives the precision, its
steepest fall and the random vector. The boxes, the tie rule and the vector's law are ours.
"""

import numpy as np

from ._base import OverSampler
from ._distance import blocks
from ._neighbors import neighbors_within, remembered
from ._task import Batches, ClassTask, spread_evenly

_FEW_ROWS = 512  # below this, testing all columns at once beats narrowing by one more


def neighbor_counts(task: ClassTask, rows: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """For each row, the neighbours it keeps: those before its boxes' precision falls most."""
    k = neighbors.shape[1]
    if k == 1:
        return np.ones(len(rows), dtype=np.intp)
    columns = np.ascontiguousarray(task.X.T)
    order = np.argsort(columns, axis=1)
    first, last = _spans(columns, order, rows, neighbors)
    precision = np.empty(neighbors.shape)
    for i, row in enumerate(rows):
        low = np.minimum.accumulate(np.minimum(rows[neighbors[i]], row))
        high = np.maximum.accumulate(np.maximum(rows[neighbors[i]], row))
        # The boxes are nested: narrow to the largest, most selective column first.
        best, *rest = np.argsort(last[i] - first[i])
        near = order[best, first[i, best] : last[i, best]]
        for column in rest:
            if len(near) <= _FEW_ROWS:
                break
            values = columns[column].take(near)
            near = near.compress((values >= low[-1, column]) & (values <= high[-1, column]))
        values = task.X[near]
        inside = ((values >= low[:, None]) & (values <= high[:, None])).all(axis=2)
        precision[i] = (inside & ~task.is_majority[near]).sum(axis=1) / inside.sum(axis=1)
    falls = np.round(precision[:, :-1] - precision[:, 1:], 12)  # equal fractions must tie
    return np.where(falls.max(axis=1) > 0, falls.argmax(axis=1) + 1, k)


def _spans(
    columns: np.ndarray, order: np.ndarray, rows: np.ndarray, neighbors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's largest box begins and ends in each sorted column."""
    first, last = np.empty((2, *rows.shape), dtype=np.intp)
    for j, column in enumerate(columns):
        ordered = column[order[j]]
        corners = np.column_stack([rows[:, j], rows[neighbors, j]])
        first[:, j] = np.searchsorted(ordered, corners.min(axis=1), side="left")
        last[:, j] = np.searchsorted(ordered, corners.max(axis=1), side="right")
    return first, last


class AdaNSMOTE(OverSampler):
    """SMOTE with a neighbour count for each row, reconstructed from a summary of the paper.

    A row stops taking neighbours where the box around them loses most minority share. A new row
    is uniform in the box between its seed and one of those neighbours.

    Parameters
    ----------
    k : int, default=5
        The most neighbours that a row can keep.
    N, r, sampling_strategy, random_state
        As in `SMOTE`.

    Attributes
    ----------
    k_ : dict
        By class, the k used: a small class lowers it. A class with one distinct row is copied.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from autobalance.samplers import AdaNSMOTE
    >>> X, y = make_classification(200, weights=[0.9, 0.1], flip_y=0, random_state=0)
    >>> X_new, y_new = AdaNSMOTE(N=250, random_state=0).fit_resample(X, y)
    >>> int(y.sum()), int(y_new.sum())
    (20, 70)
    """

    def _draw(self, task: ClassTask) -> Batches:
        rows = task.minority[task.distinct]
        k = self._clamp_k(task, len(rows))
        seeds = ends = spread_evenly(len(rows), task.n, task.rng)
        if k > 0:
            neighbors = neighbors_within(rows, k, self.r).indices
            counts = remembered(
                ("boxes", k, self.r),
                [task.X, task.positions],
                lambda: neighbor_counts(task, rows, neighbors),
            )
            ends = neighbors[seeds, task.rng.integers(counts[seeds])]
        for block in blocks(task.n, rows.shape[1]):
            origins = rows[seeds[block]]
            steps = task.rng.random(origins.shape) * (rows[ends[block]] - origins)
            yield origins + steps, task.distinct[seeds[block]]
