"""SMOTE, BDA-SMOTE and TeacherSMOTE keep a sparse matrix sparse."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from autobalance import AutoBalanceClassifier
from autobalance.samplers import BDASMOTE, SMOTE, TeacherSMOTE
from autobalance.samplers._distance import nearest
from autobalance.samplers.resampler import Resampler


def table(kind):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [90, 20]))
    values = rng.integers(1, 4, (110, 30)) if kind == "counts" else rng.normal(size=(110, 30))
    X = values * (rng.random(values.shape) < (0.8 if kind == "full" else 0.1)).astype(float)
    X[:3], X[3] = X[4:7], 0  # duplicates and an empty row
    return X, y


@pytest.mark.parametrize("r", [1, 2, 3, np.inf])
@pytest.mark.parametrize("kind", ["signed", "counts", "full"])
@pytest.mark.parametrize("sampler", [SMOTE, BDASMOTE])
def test_sparse_and_dense_input_give_the_same_rows(sampler, kind, r):
    X, y = table(kind)
    expected, _ = sampler(r=r, random_state=0).fit_resample(X, y)
    made, _ = sampler(r=r, random_state=0).fit_resample(sparse.csc_matrix(X), y)
    assert isinstance(made, sparse.csc_matrix)
    assert_allclose(made.toarray(), expected, atol=1e-9)


@pytest.mark.parametrize("r", [1, 2])
def test_a_large_shared_value_does_not_blur_sparse_distances(r):
    X, _ = table("signed")
    X[:, 0] = 1e9
    found = nearest(sparse.csr_array(X), sparse.csr_array(X), 4, r)
    assert_allclose(found.distances, np.sort(cdist(X, X, "minkowski", p=r))[:, :4])
    assert_array_equal(found.indices, nearest(X, X, 4, r).indices)


def test_bda_smote_is_safe_on_a_sparse_matrix():
    X, y = table("signed")
    made = BDASMOTE(random_state=0).fit_resample(sparse.csr_array(X), y)[0].toarray()[110:]
    own, other = (cdist(made, X[y == label]).min(axis=1) for label in (1, 0))
    assert (own <= other + 1e-12).all() and (own > 0).all()


@pytest.mark.parametrize("sampler", [SMOTE, BDASMOTE, TeacherSMOTE])
def test_a_wide_matrix_is_never_made_dense(sampler):
    X = sparse.random_array((500, 50_000), density=0.0004, format="csr", dtype="f4", random_state=0)
    y = np.arange(500) % 10 == 0
    tracemalloc.start()
    try:
        made, labels, lineage = Resampler(sampler, {"N": 300}, 0).traced(X, y, always=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert isinstance(made, sparse.csr_array) and made.dtype == np.float32
    assert made.shape[0] >= 650 and (made[:500] != X).nnz == 0
    assert_array_equal(y[lineage.parents], labels)
    assert peak < 500 * 50_000 * 4 / 3


def test_a_search_on_a_sparse_matrix_runs_the_three_and_skips_one_that_would_make_it_dense():
    X, y = table("signed")
    names = ["smote", "bda_smote", "teacher_smote", "mgs"]
    model = AutoBalanceClassifier(samplers=names, classifiers=["logistic"], n_trials=10, cv=2)
    board = model.fit(sparse.csr_array(X), y).leaderboard_
    assert set(board.loc[board["synthetic.rows_added"] > 0, "sampler"]) == set(names[:3])
