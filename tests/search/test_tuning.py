"""The search tunes samplers, says what it found, and hands it over."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from autobalance import AutoBalanceClassifier, InputError
from tests.support import AMOUNT, LOGISTIC, QUICK, churn

X, Y = churn()


@pytest.fixture(scope="module")
def tuned():
    model = AutoBalanceClassifier(
        samplers=["smote", "bda_smote"],
        classifiers=[LogisticRegression(C=0.02)],
        metric="f1_at_half",
        n_trials=36,
    )
    return model.fit(X, Y)


def test_a_fixed_classifier_spends_every_trial_on_a_new_setting(tuned):
    board = tuned.leaderboard_.query("state != 'SKIPPED'")
    assert len(board) == 36
    assert not board.duplicated(["sampler", "k", "N", "r", "alpha_enh"]).any()
    assert board.query("sampler == 'bda_smote'")["alpha_enh"].nunique() >= 5


def test_the_ranking_holds_the_tuned_values_and_the_model_agrees_with_the_verdict(tuned):
    ranking = tuned.sampler_ranking_.set_index("sampler")
    trial = tuned.leaderboard_.set_index("number").loc[ranking.loc["bda_smote", "trial"]]
    names = ["k", "N", "r", "alpha_enh"]
    assert ranking.loc["bda_smote", names].tolist() == trial[names].tolist()
    assert "beats no resampling" in tuned.verdict_ and tuned.best_params_["sampler"] != "none"
    pipeline, (new_X, new_y) = tuned.best_pipeline().fit(X, Y), churn(1000, seed=1)
    assert np.array_equal(pipeline.predict(new_X), tuned.predict(new_X))
    assert f1_score(new_y, pipeline.predict(new_X), pos_label="left") > 0.55


def test_effects_show_that_too_few_new_rows_do_little(tuned):
    curve = tuned.effects_.query("sampler == 'bda_smote' and parameter == 'N'")
    assert curve["value"].is_monotonic_increasing
    assert curve["difference"].iloc[0] < curve["difference"].iloc[-1]
    assert curve["low"].iloc[-1] > 0


def test_the_study_has_every_trial_with_its_metrics(tuned):
    recalls = [trial.user_attrs.get("recall", np.nan) for trial in tuned.study_.trials]
    np.testing.assert_array_equal(recalls, tuned.leaderboard_.sort_values("number")["recall"])


def test_a_resampled_table_is_in_the_users_units(tuned):
    table = tuned.resample(X, Y)
    real, made = (table[table["synthetic"] == is_made] for is_made in (False, True))
    pd.testing.assert_frame_equal(real[X.columns], X)
    assert set(made["status"]) == {"left"} and set(made["plan"]) <= set(X["plan"])
    assert made["spend"].mean() == pytest.approx(X["spend"][Y == "left"].mean(), abs=3)
    assert not made["spend"].dropna().isin(X["spend"]).all()
    with pytest.raises(InputError, match="trial 0 does not resample"):
        tuned.resample(X, Y, trial=0)


def test_the_resample_command_writes_the_same_table(searched, cli, tmp_path):
    searched.X.assign(status=searched.y).to_csv(tmp_path / "in.csv", index=False)
    ran = cli("resample", searched.folder, tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    expected = searched.model.resample(searched.X, searched.y)
    assert ran.code == 0 and list(written) == list(expected)
    assert np.allclose(written["spend"], expected["spend"], equal_nan=True)


def search_of(classifier, y=Y, sampler=None, **arguments):
    space = {"samplers": sampler or {"none": {}}, "classifiers": {"mine": classifier}}
    return AutoBalanceClassifier(space, **{"n_trials": 1, **arguments}).fit(X, y)


def test_fixed_class_weights_are_keyed_by_the_users_labels():
    y = np.where(Y == "left", 0, 1)
    weighted = {**LOGISTIC, "search": {}, "fixed": {"class_weight": {0: 50, 1: 1}}}
    assert search_of(weighted, y, metric="f1_at_half").estimate_["recall"]["value"] > 0.85


def test_choices_that_are_equal_but_of_two_types_are_both_tried():
    forest = {"class": "sklearn.ensemble.ExtraTreesClassifier", "fixed": {"n_estimators": 5}}
    model = search_of(forest | {"search": {"max_features": {"choice": [1, 1.0]}}}, n_trials=2)
    assert model.leaderboard_["roc_auc"].nunique() == 2


def test_lightgbm_may_be_told_to_work_by_rows():
    booster = {"class": "lightgbm.LGBMClassifier", "fixed": {"force_row_wise": True}}
    assert search_of(booster).leaderboard_["state"].tolist() == ["COMPLETE"]


def test_the_best_pipeline_takes_digits_as_labels_with_class_weights_and_a_forest():
    y = np.where(Y == "left", "1", "0")
    space = {**QUICK, "samplers": {"class_weight": {"search": AMOUNT}}}
    model = AutoBalanceClassifier(space, classifiers=[RandomForestClassifier(5)], n_trials=1)
    assert set(model.fit(X, y).best_pipeline().fit(X, y).predict(X)) == {"0", "1"}


def test_the_best_pipeline_gives_frames_and_names(tuned):
    pipeline = tuned.best_pipeline().set_output(transform="pandas").fit(X, Y)
    names = pipeline[:-1].get_feature_names_out().tolist()
    assert names == pipeline[-1].feature_names_in_.tolist() and {"calls", "plan_pro"} < set(names)
