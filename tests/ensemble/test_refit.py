import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_score, roc_auc_score

from autobalance import AutoBalanceClassifier
from autobalance.data import subsamples
from autobalance.ensemble import refit
from autobalance.search import fitting
from tests.support import QUICK, churn

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(40_000, 2))
Y = RNG.random(40_000) < 1 / (1 + np.exp(4 - 1.5 * ROWS[:, 0]))


@pytest.fixture
def small_subsamples(monkeypatch):
    monkeypatch.setattr(subsamples, "_MAX_ROWS", 10_000)


@pytest.mark.parametrize(("classifier", "notes"), [("lightgbm", 0), ("logistic", 1)])
def test_a_table_that_the_search_thins_gives_a_calibrated_model(
    small_subsamples, classifier, notes
):
    model = AutoBalanceClassifier("fast", classifiers=[classifier], n_trials=2).fit(ROWS, Y)
    assert model.predict_proba(ROWS)[:, 1].mean() == pytest.approx(Y.mean(), rel=0.05)
    precision = precision_score(Y, model.predict(ROWS))
    assert model.estimate_["precision"]["value"] == pytest.approx(precision, abs=0.05)
    assert sum("learned from" in note for note in model._result.summary.notes) == notes


def test_a_large_table_out_of_time_gives_a_model_and_says_what_it_left_out(small_subsamples):
    model = AutoBalanceClassifier("fast", time_budget=1e-3).fit(ROWS, Y)
    assert "learned from 10,000 of the 40,000 rows" in " ".join(model._result.summary.notes)
    assert roc_auc_score(Y, model.predict_proba(ROWS)[:, 1]) > 0.8


def test_the_final_fit_is_the_same_on_several_threads():
    X, y = churn()
    one, two = (AutoBalanceClassifier(QUICK, n_trials=1, n_jobs=n).fit(X, y) for n in (1, 2))
    assert np.array_equal(one.predict_proba(X), two.predict_proba(X))


def test_the_estimate_allows_for_the_rows_that_only_the_final_model_has():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 2400, 60_000)
    X, y = shop[:, None], rng.random(len(shop)) < np.where(rng.random(2400) < 0.1, 0.5, 0.02)[shop]
    model = AutoBalanceClassifier("fast", n_trials=1).fit(X[:12_000], y[:12_000])
    true = average_precision_score(y[12_000:], model.predict_proba(X[12_000:])[:, 1])
    in_folds = model.leaderboard_["average_precision"][0]
    estimate = model.estimate_["average_precision"]
    assert abs(estimate["value"] - true) < (true - in_folds) / 2
    assert model.set_threshold(0.3).estimate_["average_precision"] == pytest.approx(estimate)


def test_members_learn_from_their_own_draws_of_the_rates(monkeypatch):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 300, 1_500)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "amount": rng.random(len(shop))})
    y = rng.logistic(rng.normal(-2, 2, 300)[shop]) > 0
    seen = []

    def fit_classifier(candidate, rows, *arguments, **named):
        seen.append(rows.X[:, rows.X.columns.index("rate__shop")])
        return fitting.fit_classifier(candidate, rows, *arguments, **named)

    monkeypatch.setattr(refit, "fit_classifier", fit_classifier)
    model = AutoBalanceClassifier("fast", samplers=["none"], n_trials=4).fit(X, y)
    assert len({rates.tobytes() for rates in seen}) == len(model.ensemble_) > 1
    # Their mean is nearer to what new rows get, which is the rate from all the rows.
    predictor = model._result.predictor
    encoded = predictor.members[0].encoder.encode(predictor.schema.conform(X))
    for_new_rows = encoded[:, encoded.columns.index("rate__shop")]
    assert np.std(np.mean(seen, axis=0) - for_new_rows) < np.std(seen[0] - for_new_rows)
