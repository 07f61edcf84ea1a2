import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from autobalance.samplers import BDASMOTE
from autobalance.samplers._bda_smote import bda_smote, survey
from autobalance.samplers._boundary import find_support
from autobalance.samplers._columns import two_valued
from autobalance.samplers._task import ClassTask

MINORITY = [(0, 0), (0, 1), (1, 0), (2, 1), (9, 9)]
MAJORITY = [(4, 1), (5, 0), (5, 3), (8, 9), (6, 6)]
ORDERS = [1, 1.5, 2, 3, 50, np.inf]


def task_for(X, y, n):
    return ClassTask(X, np.flatnonzero(y == 1), two_valued(X), 1, n, np.random.default_rng(0))


def random_case(seed):
    """Small tables, by turns continuous, tied with duplicates, and with a one-hot group."""
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], [rng.integers(30, 80), rng.integers(1, 25)])
    X = rng.normal(size=(len(y), rng.integers(2, 6))) + y[:, None]
    if seed // 6 % 3 == 1:
        X = (2 * X).round()
    if seed // 6 % 3 == 2:
        X = np.column_stack([X.round(1), np.eye(3)[rng.integers(3, size=len(y))]])
    return X, y, int(rng.integers(1, 8)), ORDERS[seed % 6]


def test_worked_example():
    X, y = np.array(MINORITY + MAJORITY, dtype=float), np.repeat([1, 0], 5)
    task = task_for(X, y, 20)
    found = survey(task, 2, 2)
    assert_allclose(2 * found.radius, [4.1231, 4, 3.1623, 2, 1], atol=1e-4)
    assert found.support.tolist() == [False, False, False, True, True]
    assert_array_equal(found.boundary_point[3:], [(3, 1), (8.5, 9)])
    assert_allclose(found.density, [1.2071, 1, 1, 0.7071, 0.1065], atol=1e-4)
    assert_array_equal(found.weight, [1, 1, 1, 0.5, 0.1])
    boundary, interior = (rows for rows, _ in bda_smote(task, found, found.boundary_share(0.7), 2))
    assert (len(boundary), len(interior)) == (5, 15)

    sampler = BDASMOTE(k=2, N=400)
    assert len(sampler.fit_resample(X, y)[0]) == 10 + 20
    assert sampler.p_init_ == {1: 0.4}
    assert sampler.p_boundary_[1] == pytest.approx(0.2333, abs=1e-4)


@pytest.mark.parametrize("seed", range(90))
def test_invariants(seed):
    X, y, k, r = random_case(seed)
    task, majority = task_for(X, y, 137), X[y == 0]
    found = survey(task, min(k, len(task.distinct) - 1), r)
    share = found.boundary_share(0.7)
    rows, donors = map(np.concatenate, zip(*bda_smote(task, found, share, r), strict=True))
    seeds = np.array([task.distinct.tolist().index(donor) for donor in donors])

    assert len(rows) == 137
    assert ((rows >= X.min(axis=0)) & (rows <= X.max(axis=0))).all()
    assert_array_equal(rows[:, task.frozen], found.rows[seeds][:, task.frozen])

    reach = np.linalg.norm(rows - found.rows[seeds], ord=r, axis=1)
    outer = np.select([found.density < 0.5 - 1e-9, found.density < 0.8 - 1e-9], [0.25, 0.75], 1)
    assert (reach <= (outer * found.radius)[seeds] + 1e-9).all()
    assert (cdist(rows, majority, "minkowski", p=r).min(axis=1) >= reach - 1e-9).all()
    assert (found.radius[seeds] > 0).all()

    n_boundary = int(share * 137 + 0.5)
    assert found.support[seeds[:n_boundary]].all()
    fair = found.weight / found.weight.sum() * (137 - n_boundary)
    assert (np.abs(np.bincount(seeds[n_boundary:], minlength=len(fair)) - fair) <= 1).all()

    full = cdist(found.rows, majority, "minkowski", p=r)
    mutual = full <= np.minimum(full.min(axis=0), full.min(axis=1)[:, None]) * (1 + 1e-9)
    if r != 50:  # there, distinct distances come within the tolerance of each other
        assert_array_equal(found.support, mutual.any(axis=1) & (full.min(axis=1) > 0))
    order = np.random.default_rng(seed).permutation(len(y))
    assert_array_equal(survey(task_for(X[order], y[order], 1), 0, r).support, found.support)


@pytest.mark.parametrize("seed", range(18))
def test_scaling_and_shifting_carry_over(new_rows, seed):
    X, y, k, r = random_case(seed)
    moved = new_rows(BDASMOTE(k=k, r=r), 3.7 * X - 11, y)
    assert_allclose(moved, 3.7 * new_rows(BDASMOTE(k=k, r=r), X, y) - 11, atol=1e-8)


def test_the_mutual_row_is_found_behind_many_ties():
    majority = np.repeat(np.eye(40), 2, axis=0)
    minority = np.vstack([np.zeros(40), 1.5 * np.eye(40)[:39]])
    assert find_support(minority, majority, 2)[1][0] == 78


def test_boundary_share_rises_with_alpha_and_saturates(overlapping):
    X, y = overlapping
    y[:60] = np.arange(60) % 2
    alphas = np.linspace(0.1, 1, 10)
    shares = [BDASMOTE(alpha_enh=alpha).fit(X, y).p_boundary_[1] for alpha in alphas]
    assert_allclose(shares, np.minimum(1, shares[0] * alphas / 0.1))
    far = np.array([[0.0], [10], [20], [1], [11], [21], [40]])
    assert BDASMOTE(alpha_enh=0.6).fit(far, [1, 1, 1, 0, 0, 0, 0]).p_boundary_ == {1: 1.0}


def test_a_lone_row_seeds_distinct_rows_toward_the_boundary(new_rows):
    X = np.array([[0.0, 0], [2, 0], [-9, 9], [9, -9]])
    rows = new_rows(BDASMOTE(N=5000), X, [1, 0, 0, 0])
    assert len(np.unique(rows, axis=0)) == 50
    assert (rows[:, 0] > 0).all()


def test_an_outlier_seeds_little_and_lays_no_trail(new_rows, with_outlier):
    x = new_rows(BDASMOTE(N=1000), *with_outlier)[:, 0]
    assert not ((x > 6) & (x < 9.5)).any()
    assert 0 < np.mean(x > 6) < 1 / 31


def test_rows_that_all_occur_in_the_majority_are_copied_with_a_warning(new_rows):
    X, sampler = np.array([[0.0], [1], [0], [1], [2]]), BDASMOTE(N=200)
    with pytest.warns(UserWarning, match="returns copies"):
        rows = new_rows(sampler, X, [1, 1, 0, 0, 0])
    assert rows.ravel().tolist() == [0, 0, 1, 1]
    assert sampler.p_init_ == sampler.p_boundary_ == {1: 0}


def test_percentage_is_not_rounded_to_hundreds(new_rows, overlapping):
    assert len(new_rows(BDASMOTE(N=325), *overlapping)) == 97
