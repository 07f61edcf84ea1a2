"""Derived columns: what they find, and what they must not give away or keep."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from autobalance import AutoBalanceClassifier
from autobalance.data.dataset import check_dataset
from autobalance.encoding.encoder import Encoder
from autobalance.encoding.layout import kinds_of
from autobalance.encoding.levels import learn_rates
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.table import FEATURE_GROUPS
from autobalance.samplers import SMOTE
from autobalance.samplers.resampler import Resampler

WORDS = "the card was used at a shop in town by its owner late on monday".split()  # noqa: SIM905


def transactions(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    shop, product = rng.integers(0, 120, rows), rng.integers(0, 60, rows)
    X = pd.DataFrame({"shop": shop * 7919 % 10007, "product": [f"p{n}" for n in product]})
    X["price"] = np.exp(product / 8 + rng.normal(0, 0.1, rows)).round(2)
    X["remark"] = [" ".join(rng.choice(WORDS, 8)) for _ in range(rows)]
    return X, shop, rng.random(rows) < 0.08


def planted(cause, seed):
    X, shop, y = transactions(seed=seed)
    if cause == "counts":
        y = shop % 12 == 5
    elif cause == "group_deviation":
        X.loc[y, "price"] *= 1.6
    else:
        X.loc[y, "remark"] += " reported stolen"
    return X, y


@pytest.mark.parametrize("cause", ["counts", "group_deviation", "words"])
def test_the_search_turns_on_the_columns_that_show_a_planted_cause(cause):
    model = AutoBalanceClassifier("fast", samplers=["none"], n_trials=4, ensemble_size=1)
    new_X, new_y = planted(cause, seed=1)
    proba = model.fit(*planted(cause, seed=0)).predict_proba(new_X)[:, 1]
    assert model.best_params_[f"encoding.{cause}"] and roc_auc_score(new_y, proba) > 0.97
    pipeline = model.best_pipeline().set_output(transform="pandas").fit(*planted(cause, seed=0))
    assert pipeline.feature_names_in_.tolist() == list(new_X)
    assert roc_auc_score(new_y, pipeline.predict_proba(new_X)[:, 1]) > 0.97


@pytest.fixture(scope="module")
def noise():
    X, _, y = transactions()
    encoder = Encoder(check_dataset(X, y).schema, FEATURE_GROUPS)
    return encoder, encoder.fit_transform(X, y), y


def test_no_derived_column_gives_away_a_rows_own_label(noise):
    encoder, matrix, y = noise
    kinds = {name.partition("__")[0] for name in encoder.get_feature_names_out() if "__" in name}
    assert {"rate", "count", "deviation", "text_score", "word", "code"} <= kinds
    assert all(abs(roc_auc_score(y, column) - 0.5) < 0.07 for column in np.asarray(matrix).T)


def test_a_synthetic_row_has_only_rates_that_real_rows_have(noise):
    encoder, matrix, y = noise
    made = Resampler(SMOTE, {"N": 100}, 0).fit_resample(matrix, y)[0][len(y) :]
    is_rate = np.array(["rate__" in name for name in encoder.get_feature_names_out()])
    assert np.isin(made[:, is_rate], matrix[:, is_rate]).all()
    assert not np.isin(made[:, 1], matrix[:, 1]).all()


@pytest.mark.parametrize("role", ["groups", "times"])
def test_a_rate_comes_from_other_groups_and_from_earlier_times(role):
    shop = np.repeat(np.arange(10), 100)
    training = TrainingRows(Rows({"shop": shop}), shop % 3 == 0, **{role: shop})
    assert not np.any(learn_rates(training, ["shop"], "rate").outputs)
    assert np.all(learn_rates(TrainingRows(training.rows, training.y), ["shop"], "rate").outputs)


def test_a_model_holds_no_text_that_occurs_once():
    X, _, y = transactions(400)
    X["remark"] += [f" secret{n}x" for n in range(400)]
    X.loc[1, "remark"] = X.loc[0, "remark"]
    stored = pickle.dumps(AutoBalanceClassifier("fast", n_trials=3).fit(X, y))
    assert not any(f"secret{n}x".encode() in stored for n in range(2, 400))


@pytest.mark.parametrize(
    ("letters", "mark"),
    [("的一是在不了有和人这中大为上个国我以要他", "退款"), ("กขคงจฉชซญดตถทนบปผพมย", "ห้าม")],
)
def test_a_word_is_found_in_text_without_spaces(letters, mark):
    rng, y = np.random.default_rng(0), np.arange(600) % 6 == 0
    halves = [["".join(rng.choice(list(letters), 12)) for _ in y] for _ in range(2)]
    X = pd.DataFrame({"note": [a + mark * int(i) + b for a, b, i in zip(*halves, y, strict=True)]})
    encoder = Encoder(check_dataset(X, y).schema, ["words"]).fit(X[:400], y[:400])
    score = list(encoder.get_feature_names_out()).index("text_score__note_1")
    assert roc_auc_score(y[400:], encoder.transform(X[400:])[:, score]) > 0.99


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_columns_kind_comes_from_the_encoder_and_not_from_its_name(output):
    X, _, y = transactions(400)
    X = X[["price", "product"]].rename(columns={"price": "count__a"})
    encoder = Encoder(check_dataset(X, y).schema).set_output(transform=output)
    assert kinds_of(encoder.fit_transform(X, y)).tolist() == ["", "rate"]
    assert encoder.feature_names_in_.tolist() == ["count__a", "product"]
    made = Resampler(SMOTE, {"N": 100}, 0).fit_resample(X[["count__a"]], y)[0][len(y) :]
    assert not made["count__a"].isin(X["count__a"]).all()


def test_a_pickled_encoder_with_the_old_names_is_fitted_again():
    X, y = planted("group_deviation", seed=0)
    encoder = Encoder.__new__(Encoder)
    encoder.__setstate__({"schema": check_dataset(X, y).schema, "switches": ["pairs", "typical"]})
    assert "deviation" in kinds_of(encoder.fit_transform(X, y))


def test_one_wild_cell_does_not_erase_its_column():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] > 1
    X[0, 0] = 1e300
    model = AutoBalanceClassifier("fast", n_trials=2).fit(X, y)
    assert model.estimate_["roc_auc"]["value"] > 0.97


def test_a_gap_or_an_unseen_level_is_no_known_level():
    X = pd.DataFrame({"status": ["blocked"] * 20 + ["ok"] * 180})
    y = X["status"] == "blocked"
    encoder = Encoder(check_dataset(X, y).schema).fit(X, y)
    with pytest.warns(UserWarning, match="status"):
        rows = encoder.transform(pd.DataFrame({"status": ["blocked", "ok", None, "new"] * 20}))
    assert rows[:4, 0].tolist() == pytest.approx([0, 1, 0.9, 0.9])


def test_a_booster_gets_the_strongest_columns_of_a_wide_sparse_matrix():
    X = sparse.random(600, 2500, density=0.002, format="lil", random_state=0)
    y = np.arange(600) % 4 == 0
    X[np.flatnonzero(y), 2499] = -1.0
    X = X.tocsr()
    model = AutoBalanceClassifier(samplers=["none"], classifiers=["lightgbm"], n_trials=2).fit(X, y)
    pipeline = model.best_pipeline().fit(X, y)
    assert pipeline[-1].n_features_in_ == 2000
    assert np.array_equal(pipeline.predict(X), y)
    assert np.array_equal(model.predict(X), y)


def test_a_sparse_matrix_stays_sparse(monkeypatch):
    X = sparse.random(600, 2000, density=0.005, format="lil", random_state=0)
    y = np.arange(600) % 8 == 0
    X[np.flatnonzero(y), 7] = 1.0

    def dense_unless_rows(matrix, *_, **__):
        assert matrix.shape[1] != X.shape[1]  # a tile of distances may be dense
        return matrix.tocoo().toarray()

    for kind in (sparse.csr_matrix, sparse.csr_array):
        monkeypatch.setattr(kind, "toarray", dense_unless_rows)
    model = AutoBalanceClassifier("fast", samplers=["duplicate"], n_trials=6).fit(X.tocsr(), y)
    assert np.array_equal(model.predict(X.tocsc()), y)
    assert "FAIL" not in set(model.leaderboard_["state"])
