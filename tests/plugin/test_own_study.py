"""`suggest_sampler`, `score_trial` and `summarize` in a study that is the user's."""

import ast
import re

import numpy as np
import optuna
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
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


def objective_with_c(trial, metric="f1_at_half"):
    sampler = suggest_sampler(trial, LABELS, samplers=["none", "smote"], prefix="ab_")
    classifier = LogisticRegression(C=trial.suggest_float("C", 1e-4, 100, log=True))
    return score_trial(trial, make_pipeline(sampler, classifier), ROWS, LABELS, metric, 3)


def study_of(*trials, objective=objective_with_c):
    study = new_study()
    for sampler, C in trials:
        study.enqueue_trial({"ab_sampler": sampler, "C": C})
    study.optimize(objective, n_trials=len(trials))
    return study


def test_a_summary_finds_the_setting_that_matters(tmp_path):
    found = summarize(study_of(("none", 0.01), *[("smote", 0.01)] * 11), tmp_path)
    assert found.sampler_ranking["outcome"].tolist() == ["better", "baseline"]
    assert "beats no resampling" in found.verdict and "uneven" in found.verdict
    spans = found.effects.groupby("parameter")["difference"].agg(np.ptp)
    assert set(spans.index) == {"k", "N", "r"} and spans["N"] > 0.2 > 0.05 > spans["k"]
    assert "beats no resampling" in (tmp_path / "report.html").read_text("utf-8")
    assert "beats no resampling" in found._repr_html_()


def test_without_a_baseline_a_summary_names_the_trial_that_would_tell():
    study = study_of(("none", 1e-4), ("smote", 1.0))
    found = summarize(study)
    assert "cannot tell" in found.verdict and "beats" not in found.verdict
    assert found.sampler_ranking["outcome"].tolist() == ["baseline", "no baseline"]

    study.enqueue_trial(ast.literal_eval(re.search(r"enqueue_trial\((.*?)\)", found.verdict)[1]))
    study.optimize(objective_with_c, n_trials=1)
    assert summarize(study).sampler_ranking.set_index("sampler")["outcome"]["smote"] == "tied"


def test_a_sampler_is_not_blamed_for_a_poor_parameter_either():
    found = summarize(study_of(("none", 1e-4), ("smote", 1e-4), ("none", 1.0)))
    assert "cannot tell" in found.verdict and "'C': 1.0" in found.verdict


def test_the_users_own_sampler_finds_its_baseline_by_the_rest_of_the_pipeline():
    def objective(trial):
        k, C = trial.suggest_int("k", 2, 9), trial.suggest_float("C", 1e-4, 100)
        is_on = trial.suggest_categorical("ab_sampler", ["off", "on"]) == "on"
        sampler = SMOTE(k_neighbors=k) if is_on else "passthrough"
        pipeline = make_pipeline(sampler, LogisticRegression(C=C))
        return score_trial(trial, pipeline, ROWS, LABELS, make_scorer(f1_score), 3)

    same = study_of(("off", 0.01), ("on", 0.01), objective=objective)
    assert "SMOTE beats no resampling" in summarize(same).verdict
    assert (
        "cannot tell" in summarize(study_of(("off", 0.01), ("on", 1), objective=objective)).verdict
    )


def test_the_jackknife_of_any_scorer_gives_about_the_true_standard_error():
    values, errors = [], []
    for seed in range(12):
        rng, trial = np.random.default_rng(seed), new_study().ask()
        y = (rng.random(300) < 0.3).astype(int)
        rows = (rng.normal(size=300) + y)[:, None]
        values.append(score_trial(trial, GaussianNB(), rows, y, lambda m, X, y: m.score(X, y), 2))
        errors.append(np.std(trial.user_attrs["bootstrap_scores"]["scores"]["outside"]))
    binomial = np.sqrt(np.mean(values) * (1 - np.mean(values)) / 300)
    assert 0.6 * binomial < np.mean(errors) < 1.3 * binomial


def test_a_study_that_minimises_the_score_is_refused():
    def objective(trial):
        return score_trial(trial, GaussianNB(), ROWS, LABELS, "roc_auc", 2)

    with pytest.raises(InputError, match="direction='maximize'"):
        optuna.create_study().optimize(objective, n_trials=2)
    optuna.create_study().optimize(lambda trial: 1 - objective(trial), n_trials=2)
    both = optuna.create_study(directions=["maximize", "minimize"])
    both.optimize(lambda trial: (objective(trial), 0.1), n_trials=2)


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_the_pruner_ends_a_poor_trial_but_not_a_missing_baseline(direction):
    def objective(trial):
        value = objective_with_c(trial, "f1_macro")
        return value if direction == "maximize" else 1 - value

    pruner = optuna.pruners.MedianPruner(n_startup_trials=1)
    study = optuna.create_study(direction=direction, pruner=pruner)
    for sampler, C in [("smote", 0.01), ("none", 1e-4), ("none", 0.01)]:
        study.enqueue_trial({"ab_sampler": sampler, "ab_smote.N": 500, "C": C})
    study.optimize(objective, n_trials=3)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED", "COMPLETE"]
    assert [len(trial.intermediate_values) for trial in study.trials] == [3, 1, 3]


def test_a_summary_replaces_only_the_report_of_a_study(tmp_path):
    study = study_of(("none", 1.0))
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        summarize(study, tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
    assert summarize(study, tmp_path / "new").verdict == summarize(study, tmp_path / "new").verdict


def test_a_suggested_sampler_works_in_balanced_bagging():
    sampler = suggest_sampler(new_study().ask(), LABELS, samplers=["smote"])
    bagging = BalancedBaggingClassifier(sampler=sampler, n_estimators=2, random_state=0)
    assert bagging.fit(ROWS, LABELS).score(ROWS, LABELS) > 0.85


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
