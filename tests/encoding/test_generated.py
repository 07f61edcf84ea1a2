"""Arithmetic and crosses: they find what is planted, and nothing in noise."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import autobalance
from autobalance import AutoBalanceClassifier
from autobalance.data.dataset import check_dataset
from autobalance.encoding.encoder import Encoder
from autobalance.encoding.layout import origins_of
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.table import FEATURE_GROUPS, Blocks


def numbers(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(size=(rows, 8)), columns=list("abcdefgh"))
    return X, rng.random(rows) < 0.1


def unbalanced_books(seed=0):
    """`b` is `a` in every row but the rare ones, where it is 1% more."""
    X, y = numbers(seed=seed)
    return X.assign(b=X["a"] * np.where(y, 1.01, 1)), y


def generated(X, y, group, **roles):
    schema = check_dataset(X, y).schema
    training = TrainingRows(Rows(schema.conform(X)), np.asarray(y), **roles)
    encoding, matrix = Blocks(training, schema).block(group)
    return [set(origin.columns) for origin in encoding.origins], np.asarray(matrix)


def test_arithmetic_finds_two_columns_that_nearly_agree():
    X, y = unbalanced_books()
    sources, matrix = generated(X, y, "arithmetic")
    assert {"a", "b"} <= sources[0]
    assert abs(roc_auc_score(y, matrix[:, 0]) - 0.5) > 0.49


def test_arithmetic_finds_a_sum_of_three_columns():
    X = np.log(numbers()[0])
    assert generated(X, X["a"] + X["d"] + X["g"] > 2, "arithmetic")[0][0] == {"a", "d", "g"}


def test_a_cross_of_three_columns_is_found():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (4000, 6)), columns=list("abcdef"))
    y = (X["a"] == X["c"]) & ((X["a"] + X["e"]) % 2 == 0)
    assert generated(X, y, "crosses")[0][0] == {"a", "c", "e"}


@pytest.mark.parametrize("group", ["counts", "crosses"])
def test_whole_numbers_that_tell_nothing_get_no_rates(group):
    X, y = numbers()
    assert generated((X * 10).round(), y, group)[0] == []


def test_arithmetic_keeps_little_of_noise():
    kept = [len(generated(*numbers(seed=seed), "arithmetic")[0]) for seed in range(5)]
    assert np.mean(kept) < 2


def test_a_cross_that_only_identifies_a_group_is_not_chosen():
    X, y = numbers(400)
    patient = np.repeat(np.arange(400), 5)
    assert generated(X.iloc[patient], y[patient], "crosses")[0]
    assert not generated(X.iloc[patient], y[patient], "crosses", groups=patient)[0]


def test_the_rows_that_stop_a_booster_do_not_choose_formulas():
    X, y = unbalanced_books()
    watched = np.arange(len(y)) < 1500
    X.loc[~watched, "b"] = X["a"]
    assert any({"a", "b"} <= each for each in generated(X, y, "arithmetic")[0])
    assert not generated(X[["a", "b"]], y, "arithmetic", watched=watched)[0]


def test_a_formula_is_finite_for_any_new_row():
    X, y = unbalanced_books()
    encoder = Encoder(check_dataset(X, y).schema, ["arithmetic"]).fit(X, y)
    odd = pd.DataFrame({name: [0, np.nan, np.inf, -1e308] for name in X}).assign(b=1e308)
    matrix = encoder.encode(odd)
    assert origins_of(matrix)[-1].kind == "arithmetic" and np.isfinite(matrix).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [3, 40, 1200])
@pytest.mark.parametrize("classes", [1, 2, 4])
def test_every_group_takes_few_rows_any_classes_and_wild_values(rows, classes):
    X, y = unbalanced_books()
    X = X.assign(shop=[f"s{'x' * (n % 40)}" for n in X.index], c=X["c"] * 1e300, d=X["d"] * 1e-300)
    X.loc[::3, "e"], X.loc[::4, "f"], X.loc[1:, "g"] = np.nan, np.inf, 0
    codes = (y + 2 * (X["h"] > 3)) % classes
    encoder = Encoder(check_dataset(X, y).schema, FEATURE_GROUPS)
    assert np.isfinite(encoder.fit_transform(X[:rows], codes[:rows])).all()
    assert np.isfinite(encoder.encode(encoder.schema.conform(X, check=False))).all()


def test_a_compact_model_uses_a_formula_and_gives_the_users_columns_as_reasons(tmp_path):
    model = AutoBalanceClassifier(
        samplers=["none"], classifiers=["lightgbm"], n_trials=4, compact=True, output_dir=tmp_path
    ).fit(*unbalanced_books())
    X, y = unbalanced_books(seed=1)
    loaded = autobalance.load(tmp_path / "model.json")
    assert roc_auc_score(y, loaded.predict_proba(X)[:, 1]) > 0.99
    assert np.allclose(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.explain(X[y][:3]).columns.drop("baseline").tolist() == list(X)
