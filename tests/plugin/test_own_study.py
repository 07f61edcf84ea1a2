"""`suggest_sampler`, `score_trial` and `summarize` in a study that is the user's."""

import numpy as np
import optuna
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from autobalance import InputError, score_trial, suggest_sampler, summarize
from tests.support import churn

ROWS, LABELS = make_classification(400, weights=[0.9], random_state=0)


def new_study():
    return optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))


@pytest.mark.parametrize("classifier", [LogisticRegression(), SVC()])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_the_score_at_half_is_that_of_the_pipelines_own_predictions(classifier, rare):
    y, cv = np.where(LABELS, rare, "m"), StratifiedKFold(4)
    pipeline, trial = make_pipeline(SMOTE(random_state=0), classifier), new_study().ask()
    expected = f1_score(y, cross_val_predict(pipeline, ROWS, y, cv=cv), pos_label=rare)
    assert score_trial(trial, pipeline, ROWS, y, "f1_at_half", cv) == pytest.approx(expected)
    assert trial.user_attrs["synthetic.class_ratio"] == 1


def test_a_pipeline_without_a_sampler_gets_metrics_and_no_diagnostics():
    trial = new_study().ask()
    assert score_trial(trial, LogisticRegression(), ROWS, LABELS) == trial.user_attrs["f1"]
    assert trial.user_attrs["roc_auc"] > 0.8
    assert not any(name.startswith("synthetic") for name in trial.user_attrs)


def test_a_suggested_sampler_goes_before_a_column_transformer_on_a_raw_frame():
    (X, y), trial = churn(), new_study().ask()
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), (SimpleImputer(), ["spend"]))
    sampler = suggest_sampler(trial, y, samplers=["smote"])
    assert score_trial(trial, make_pipeline(sampler, columns, LogisticRegression()), X, y) > 0.5
    assert trial.user_attrs["synthetic.rows_added"] > 0
    assert 0 < trial.user_attrs["synthetic.noise_rate"] < 1


def test_a_prefix_keeps_the_users_own_parameter_called_sampler():
    trial = new_study().ask()
    trial.suggest_categorical("sampler", ["gibbs", "nuts"])
    with pytest.raises(InputError, match="prefix"):
        suggest_sampler(trial, LABELS)
    suggest_sampler(trial, LABELS, samplers=["smote"], prefix="ab.")
    assert set(trial.params) == {"sampler", "ab.sampler", "ab.smote.k", "ab.smote.N", "ab.smote.r"}


def test_a_summary_credits_the_sampler_and_not_the_users_own_parameter(tmp_path):
    def objective(trial):
        sampler = suggest_sampler(trial, LABELS, samplers=["none", "smote"], prefix="ab_")
        classifier = LogisticRegression(C=0.01, tol=trial.suggest_float("tol", 1e-5, 1e-4))
        return score_trial(trial, make_pipeline(sampler, classifier), ROWS, LABELS, "f1_at_half", 3)

    study = new_study()
    study.optimize(objective, n_trials=21)
    found = summarize(study, tmp_path)
    assert found.sampler_ranking["outcome"].tolist() == ["better", "baseline"]
    assert "beats no resampling" in found.verdict and "uneven" in found.verdict
    spans = found.effects.groupby("parameter")["difference"].agg(np.ptp)
    assert set(spans.index) == {"k", "N", "r"} and spans["N"] > 0.2 > 0.05 > spans["k"]
    assert "beats no resampling" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("named", "arguments"),
    [
        ("pipeline", {"pipeline": SMOTE()}),
        ("metric", {"metric": "f3"}),
        ("trial", {"trial": None}),
        ("groups", {"groups": [1, 2]}),
    ],
)
def test_a_wrong_argument_is_named(named, arguments):
    given = {"trial": new_study().ask(), "pipeline": SVC(), "X": ROWS, "y": LABELS}
    with pytest.raises(InputError, match=named):
        score_trial(**given | arguments)


def test_trials_on_other_folds_or_without_scores_are_not_summarized():
    study = new_study()
    with pytest.raises(InputError, match="score_trial"):
        summarize(study)
    study.optimize(lambda t: score_trial(t, SVC(), ROWS, LABELS, cv=2 + t.number), n_trials=2)
    with pytest.raises(InputError, match="folds"):
        summarize(study)
