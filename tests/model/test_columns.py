import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from autobalance import InputError
from autobalance.data.dataset import check_dataset
from autobalance.model.encoder import Encoder
from tests.support import churn


def encoder_for(X, y):
    return Encoder(check_dataset(X, y).schema).fit(X, y)


def test_the_last_day_of_9999_is_a_date():
    days = np.array(["2024-01-01", "2024-01-02", "9999-12-31"] * 2, dtype="datetime64[s]")
    X = pd.DataFrame({"ends": days})
    assert encoder_for(X, [0, 1] * 3).transform(X)[:3, 0].argsort().tolist() == [0, 1, 2]


def test_columns_match_by_name_and_missing_ones_are_named():
    X, y = churn()
    encoder = encoder_for(X, y)
    assert np.array_equal(encoder.transform(X.iloc[:, ::-1].assign(extra=1)), encoder.transform(X))
    with pytest.raises(InputError, match=r"lacks 2 column.*'calls', 'plan'"):
        encoder.transform(X.drop(columns=["calls", "plan"]))


def test_pandas_polars_and_numpy_encode_alike():
    X, y = churn()
    expected = encoder_for(X, y).transform(X)
    for other in (pl.from_pandas(X), X.to_numpy()):
        assert np.array_equal(encoder_for(other, y).transform(other), expected)


def test_sparse_input_is_refused_by_name():
    with pytest.raises(InputError, match="sparse"):
        check_dataset(sparse.eye(10), [0, 1] * 5)


def test_awkward_columns_encode_to_finite_numbers():
    X, y = churn()
    X["huge"] = np.where(X["calls"] > 4, np.inf, X["calls"] * 1e300)
    X["empty"], X["constant"], X["id"] = np.nan, "same", [f"c{i}" for i in range(len(X))]
    X = pd.concat([X, X["calls"] ** 2], axis=1)
    data = check_dataset(X, y)
    assert data.dropped == {"empty": "empty", "constant": "constant", "id": "an identifier"}
    assert "calls_" in data.schema.kinds
    new = X.assign(plan="unseen", spend=-np.inf, joined=None, paperless=None)
    assert np.isfinite(encoder_for(X, y).transform(new)).all()


def test_missingness_stays_visible():
    X = pd.DataFrame({"a": [1.0, 2, 3, 2, np.nan, 2]})
    matrix = encoder_for(X, [0, 1] * 3).transform(X)
    assert not np.array_equal(matrix[3], matrix[4])


def test_a_code_is_the_same_level_as_integer_float_or_text():
    X = pd.DataFrame({"ward": pd.Categorical([1, 2, 3] * 4)})
    encoder = encoder_for(X, [0, 1] * 6)
    for same in (2, 2.0, " 2"):
        assert encoder.transform(pd.DataFrame({"ward": [same]})).tolist() == [[0, 1, 0]]


def test_thousands_of_levels_make_one_column_that_does_not_know_its_rows_label():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{i}" for i in rng.integers(2000, size=6000)]})
    y = rng.random(6000) < 0.2
    matrix = Encoder(check_dataset(X, y).schema).fit_transform(X, y)
    assert matrix.shape == (6000, 1)
    assert abs(np.corrcoef(matrix[:, 0], y)[0, 1]) < 0.06
