import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from autobalance.samplers import SMOTE


@pytest.fixture
def six_rows():
    return np.random.default_rng(0).normal(size=(26, 3)), np.repeat([1, 0], [6, 20])


@pytest.mark.parametrize(
    ("N", "expected"), [(325, 19), (275, 16), (300, 18), (100, 6), (50, 3), (20, 1)]
)
def test_percentage_is_rounded_down_to_whole_rows(new_rows, six_rows, N, expected):
    assert len(new_rows(SMOTE(N=N), *six_rows)) == expected


@pytest.mark.parametrize("r", [1, 2, 4])
def test_rows_lie_on_segments_to_the_k_nearest(new_rows, on_segments, overlapping, r):
    X, y = overlapping
    minority = X[y == 1]
    neighbors = np.argsort(cdist(minority, minority, "minkowski", p=r))[:, 1:4]
    pairs = [(i, j) for i in range(30) for j in neighbors[i]]
    hits = on_segments(new_rows(SMOTE(k=3, r=r, N=4000), X, y), minority, pairs)
    assert hits.any(axis=1).all()
    assert hits.any(axis=0).all()


def test_below_100_percent_the_drawn_rows_pair_only_with_each_other(
    new_rows, on_segments, overlapping
):
    X, y = overlapping
    pairs = np.transpose(np.triu_indices(30, 1))
    sampler = SMOTE(N=20, k=9)
    hits = on_segments(new_rows(sampler, X, y), X[y == 1], pairs)
    assert len(np.unique(pairs[hits.any(axis=0)])) == 6
    assert sampler.k_ == {1: 5}


def test_gaps_are_uniform(new_rows):
    X, y = np.array([[0.0], [1], [5], [6], [7]]), [1, 1, 0, 0, 0]
    assert stats.kstest(new_rows(SMOTE(N=50_000), X, y).ravel(), "uniform").pvalue > 0.01


def test_k_shrinks_for_one_fit_only(six_rows, overlapping):
    sampler = SMOTE(k=8)
    assert sampler.fit(*six_rows).k_ == {1: 5}
    assert sampler.fit(*overlapping).k_ == {1: 8}
