import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from autobalance.samplers import MGS


@pytest.mark.parametrize("factor", [1, 0.25])
def test_rows_follow_the_gaussian_of_a_row_and_its_neighbours(new_rows, factor):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.repeat([1, 0], [6, 14])
    made = new_rows(MGS(k=5, N=500_000, covariance_factor=factor), X, y)
    assert_allclose(made.mean(axis=0), X[:6].mean(axis=0), atol=0.02)
    assert_allclose(np.cov(made.T), factor * np.cov(X[:6].T, bias=True), atol=0.02)
    assert (made.max(axis=0) > X[:6].max(axis=0)).any()


def test_distant_clusters_stay_apart(new_rows):
    X = np.random.default_rng(0).normal(size=(60, 2))
    X[:10] += 100
    made = new_rows(MGS(N=1000), X, np.repeat([1, 0], [20, 40]))
    assert not ((made > 10) & (made < 90)).any() and (made[:, 0] > 90).mean() == 0.5


def test_categories_follow_the_new_numbers_and_not_the_seed(new_rows):
    x = np.linspace(-1, 1, 100)
    frame = pd.DataFrame({"x": x, "side": np.where(x < 0, "left", "right")})
    made = new_rows(MGS(k=24, N=2000), frame, np.arange(100) % 4 == 0)  # one Gaussian for all
    assert ((made["x"] < 0) == (made["side"] == "left")).mean() > 0.9
