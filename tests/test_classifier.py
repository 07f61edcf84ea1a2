import pickle
import subprocess
import sys
import warnings

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score, precision_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from autobalance import AutoBalanceClassifier, InputError
from tests.support import AMOUNT, ENVIRONMENT, LOGISTIC, QUICK, churn

X, Y = churn()
NEW_X, NEW_Y = churn(3000, seed=1)
EXEMPT = {
    "check_classifiers_train": "predict uses a tuned threshold, not the likeliest class",
    "check_sample_weight_equivalence_on_dense_data": "a weighted row is in one fold, not in many",
    "check_sample_weight_equivalence_on_sparse_data": "the same",
}


def fit(X=X, y=Y, space=QUICK, groups=None, **arguments):
    return AutoBalanceClassifier(space, **{"n_trials": 6, **arguments}).fit(X, y, groups)


def steady(leaderboard):
    return leaderboard.drop(columns="fit_seconds")


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [AutoBalanceClassifier(QUICK, n_trials=1)], expected_failed_checks=lambda _: EXEMPT
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_default_search_is_quiet_good_and_writes_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error"):
        model = AutoBalanceClassifier(n_trials=40).fit(X, Y)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())
    proba = model.predict_proba(NEW_X)[:, 0]
    assert roc_auc_score(NEW_Y == "left", proba) > 0.87
    assert proba.mean() == pytest.approx(0.14, rel=0.2)
    assert np.array_equal(model.predict(NEW_X) == "left", proba >= model.threshold_)
    true_f1 = f1_score(NEW_Y, model.predict(NEW_X), pos_label="left")
    assert model.estimate_["f1"]["low"] < true_f1 < model.estimate_["f1"]["high"]
    assert "FAIL" not in set(model.leaderboard_["state"])
    assert model.ensemble_["weight"].sum() == pytest.approx(1)


def test_pure_noise_scores_near_chance():
    noise = np.random.default_rng(0).normal(size=(500, 10))
    model = fit(noise, np.arange(500) < 50, "default", n_trials=30)
    assert model.leaderboard_["roc_auc"].dropna().between(0.34, 0.66).all()
    assert "beats" not in model.verdict_


def test_one_seed_gives_one_result():
    first, second, other = (fit(n_trials=25, random_state=seed) for seed in (3, 3, 4))
    assert "optimizer" in set(first.leaderboard_["origin"])
    pd.testing.assert_frame_equal(steady(first.leaderboard_), steady(second.leaderboard_))
    assert np.array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.estimate_ == second.estimate_ != other.estimate_


def test_a_sampler_that_truly_helps_is_found():
    rng = np.random.default_rng(0)
    y = np.arange(2000) < 60
    rows = rng.normal(size=(2000, 2)) + 1.2 * y[:, None]
    smote = {"class": "autobalance.samplers.SMOTE", "search": AMOUNT}
    space = {
        "samplers": {"none": {}, "smote": smote},
        "classifiers": {"svm": {"class": "sklearn.svm.SVC"}},
    }
    assert fit(rows, y, space, n_trials=4).verdict_.startswith("SMOTE with SVM beats no resampling")


def test_planted_group_leakage_vanishes_with_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 6)
    rows = rng.normal(size=(100, 5))[groups] + rng.normal(0, 0.02, size=(600, 5))
    space = {**QUICK, "classifiers": {"near": {"class": "sklearn.neighbors.KNeighborsClassifier"}}}
    leaky, honest = (fit(rows, groups < 25, space, g, n_trials=2) for g in (None, groups))
    assert leaky.estimate_["roc_auc"]["value"] > 0.95
    assert honest.estimate_["roc_auc"]["value"] == pytest.approx(0.5, abs=0.13)


def test_the_positive_class_is_the_rarer_unless_named():
    rare, common = fit(), fit(pos_label="stayed")
    assert rare.estimate_["f1"]["value"] < 0.8 < common.estimate_["f1"]["value"]
    assert np.array_equal(
        common.predict(X) == "stayed", common.predict_proba(X)[:, 1] >= common.threshold_
    )


def test_ensemble_size_one_is_the_best_pipeline():
    model = fit(ensemble_size=1)
    assert model.ensemble_["number"].tolist() == [model.leaderboard_["number"][0]]
    assert model.best_params_["classifier.C"] == model.leaderboard_["classifier.C"][0]
    ranks = model.best_pipeline().fit(X, Y).predict_proba(NEW_X)[:, 0]
    assert pd.Series(ranks).corr(pd.Series(model.predict_proba(NEW_X)[:, 0]), "spearman") > 0.99


def test_a_precision_floor_holds_on_new_rows_or_is_reported():
    model = fit(*churn(2000), metric="recall", min_precision=0.8)
    assert precision_score(NEW_Y, model.predict(NEW_X), pos_label="left") > 0.74
    with pytest.warns(UserWarning, match="min_precision=0.95 with min_recall=0.95 cannot be"):
        fit(min_precision=0.95, min_recall=0.95)


def test_the_threshold_moves_without_a_refit():
    model = fit()
    before, flagged, recall = (
        model.predict_proba(X),
        (model.predict(X) == "left").sum(),
        model.estimate_["recall"],
    )
    model.threshold_ = 0.02
    assert (model.predict(X) == "left").sum() > flagged
    assert model.estimate_["recall"]["value"] > recall["value"]
    assert model.set_threshold(costs=(5, 1)).threshold_ > 0.6
    assert np.array_equal(model.predict_proba(X), before)


def test_three_classes():
    y = np.where(X["calls"] > 4, "busy", Y)
    model = fit(y=y, n_trials=8)
    assert model.threshold_ is None and model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert f1_score(y, model.predict(X), average="macro") > model.estimate_["f1"]["low"] > 0.6
    assert model.leaderboard_["synthetic.rows_added"].max() > 0


def test_a_table_without_numbers_and_with_six_positives():
    with pytest.warns(UserWarning, match="only 6 rows"):
        model = fit(X[["plan", "paperless"]][:106], np.arange(106) % 18 == 0, "fast", n_trials=12)
    assert "FAIL" not in set(model.leaderboard_["state"])
    assert "k lowered to" in " ".join(model.leaderboard_["notes"])


def test_clone_pickle_pipeline_and_cross_validation():
    model = fit()
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    pipeline = make_pipeline(FunctionTransformer(), clone(model).set_params(n_trials=2))
    assert cross_val_score(pipeline, X, Y, cv=2, scoring="roc_auc").min() > 0.8
    assert model.verdict_ in model._repr_html_()


@pytest.mark.parametrize("name", ["RandomSampler", "QMCSampler", "NSGAIISampler"])
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_any_optuna_optimizer_works_and_no_trial_is_a_repeat(name):
    space = {
        "samplers": {"none": {}},
        "classifiers": {"mine": {**LOGISTIC, "search": {"C": {"choice": [1, 2]}}}},
    }
    model = fit(
        X[["spend"]], Y, space, optimizer=getattr(optuna.samplers, name)(seed=0), n_trials=8
    )
    assert sorted(model.leaderboard_.query("state != 'SKIPPED'")["classifier.C"]) == [1, 2]
    assert "nothing new to try" in model._result.summary.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "recall"}, "needs min_precision"),
        ({"metric": "accuracy"}, "metric must be one of"),
        ({"min_recall": 80}, "at most 1"),
        ({"costs": (1,)}, "two numbers"),
        ({"pos_label": "gone"}, "not one of the labels"),
        ({"n_trials": 0}, "n_trials"),
        ({"time_budget": -1}, "time_budget"),
        ({"space": "defualt"}, "neither a file nor a preset"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        fit(output_dir=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


def test_saved_models_predict_without_optuna_mlflow_or_dask(searched, tmp_path):
    (tmp_path / "all.pickle").write_bytes(
        pickle.dumps((searched.model, X, searched.model.predict(X)))
    )
    script = f"""
import pickle, sys
sys.modules.update(dict.fromkeys(["optuna", "mlflow", "dask", "distributed"]))
import joblib
estimator, X, expected = pickle.load(open("all.pickle", "rb"))
for model in estimator, joblib.load({str(searched.folder / "model.joblib")!r}):
    assert (model.predict(X) == expected).all()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ENVIRONMENT, check=True)
