import numpy as np
import pytest
from scipy.spatial.distance import cdist

from autobalance.samplers import AdaNSMOTE, _adan_smote
from autobalance.samplers._task import ClassTask


@pytest.mark.parametrize("few_rows", [0, 512])
def test_neighbour_counts_follow_the_steepest_fall(monkeypatch, overlapping, few_rows):
    monkeypatch.setattr(_adan_smote, "_FEW_ROWS", few_rows)
    X, y = overlapping
    X = X[:, :3].round(1)
    rows = X[y == 1]
    neighbors = np.argsort(cdist(rows, rows))[:, 1:7]
    expected = []
    for i in range(30):
        boxes = [rows[[i, *neighbors[i, :j]]] for j in range(1, 7)]
        precision = [y[((b.min(0) <= X) & (b.max(0) >= X)).all(axis=1)].mean() for b in boxes]
        falls = -np.diff(precision).round(12)
        expected.append(falls.argmax() + 1 if falls.max() > 0 else 6)
    task = ClassTask(X, np.flatnonzero(y), np.zeros(3, bool), 1, 1, np.random.default_rng(0))
    assert _adan_smote.neighbor_counts(task, rows, neighbors).tolist() == expected
    assert len(set(expected)) > 3


def test_rows_fill_boxes_and_stop_short_of_the_majority(new_rows):
    wall = np.random.default_rng(0).uniform(3, 7, (30, 2))
    X = np.vstack([[[0, 0], [1, 1], [9, 9], [10, 10]], wall])
    rows = new_rows(AdaNSMOTE(k=3, N=5000), X, np.repeat([1, 0], [4, 30]))
    assert ((rows <= 1).all(axis=1) | (rows >= 9).all(axis=1)).all()
    assert np.abs(rows[:, 0] - rows[:, 1]).max() > 0.8
