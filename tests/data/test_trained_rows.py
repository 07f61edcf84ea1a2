from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from autobalance.data.dataset import check_dataset
from autobalance.data.trained_rows import remember_rows, was_trained_on
from tests.support import churn


def finder(X, y=None, **arguments):
    y = np.arange(X.shape[0]) % 7 == 0 if y is None else y
    data = check_dataset(X, y, **arguments)
    remembered = remember_rows(data)
    return lambda rows: was_trained_on(remembered, data.schema.conform(rows, check=False))


def answers(rows, levels, seed):
    """Three correlated questions, so that rows recur more often than the columns suggest."""
    rng = np.random.default_rng(seed)
    mood = rng.normal(size=(rows, 1))
    scores = (mood + 0.5 * rng.normal(size=(rows, 3))) * levels / 4
    return pd.DataFrame(scores.round(), columns=["a", "b", "c"])


@pytest.mark.parametrize("levels", [2, 10, 30, 100, 1000])
def test_rows_that_recur_by_nature_stay(levels):
    for seed in range(5):
        assert not finder(answers(1000, levels, seed))(answers(2000, levels, seed + 10)).any()


@pytest.mark.parametrize("levels", [30, 100, 1000])
def test_training_rows_are_found_among_rows_that_recur(levels):
    rows = answers(1000, levels, 0)
    assert finder(rows)(rows[500:]).all()


def test_a_row_that_is_common_by_nature_stays_beside_training_rows():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 4)))
    rows[::3] = 0
    found = finder(rows[:600])
    assert not found(rows[600:]).any()
    assert np.array_equal(found(rows), np.arange(1200) < 600)


def test_copies_in_training_are_not_taken_for_nature():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)))
    assert finder(pd.concat([rows, rows]), np.tile(rows[0] > 1, 2))(rows).all()


def test_rows_are_found_in_any_form_unless_they_had_no_weight():
    X, y = churn()
    assert finder(X, y)(X.astype(str)[::-1]).all()
    assert finder(X, y, sample_weight=X.index >= 100)(X).tolist() == [False] * 100 + [True] * 200
    matrix = sparse.random(200, 30, 0.3, "csr", random_state=0)
    assert finder(matrix[:100])(matrix).tolist() == [True] * 100 + [False] * 100


def test_the_digests_tell_no_label_and_trying_every_row_rebuilds_none():
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (200, 3)))
    first, second = (remember_rows(check_dataset(rows, rows[n] > 15)) for n in (0, 1))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    every = check_dataset(rows, rows[0] > 15).schema.conform(list(product(range(20), repeat=3)))
    matches = was_trained_on(first | {"digest_chance": 0}, every)
    assert np.array_equal(np.sort(first["digests"]), first["digests"])
    assert matches.sum() > 4 * len(rows)
