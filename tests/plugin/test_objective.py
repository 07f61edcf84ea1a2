import warnings

import optuna
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from autobalance import InputError, Objective, suggest_pipeline, suggest_sampler
from tests.support import QUICK, churn

X, Y = churn()


def new_study():
    return optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))


def test_suggested_samplers_work_in_a_users_pipeline():
    rows, y = make_classification(300, weights=[0.9], random_state=0)

    def objective(trial):
        model = make_pipeline(suggest_sampler(trial, y), LogisticRegression())
        return cross_val_score(model, rows, y, scoring="roc_auc", error_score="raise").mean()

    study = new_study()
    study.optimize(objective, n_trials=20)
    assert {"none", "smote", "bda_smote"} <= {trial.params["sampler"] for trial in study.trials}
    assert objective(study.best_trial) == study.best_value


def test_suggested_pipelines_take_the_raw_table():
    study = new_study()
    for _ in range(8):
        pipeline = suggest_pipeline(study.ask(), X, Y)
        assert cross_val_score(pipeline, X, Y, cv=2, scoring="roc_auc").mean() > 0.7


def test_several_metrics_make_a_multi_objective_study():
    objective = Objective(X, Y, space=QUICK, metric=["recall", "precision"])
    study = optuna.create_study(directions=objective.directions)
    study.optimize(objective, n_trials=4)
    for trial in study.trials:
        assert trial.values == [trial.user_attrs["recall"], trial.user_attrs["precision"]]


def test_a_study_that_minimises_f1_is_warned():
    with pytest.warns(UserWarning, match=r"directions=\['maximize'\]"):
        optuna.create_study().optimize(Objective(X, Y, space=QUICK), n_trials=1)


def test_the_studys_pruner_sees_each_fold():
    study = new_study()
    study.optimize(Objective(X, Y, space=QUICK), n_trials=1)
    assert len(study.trials[0].intermediate_values) == 5
    study.pruner = optuna.pruners.ThresholdPruner(lower=0.99)
    study.optimize(Objective(X, Y, space=QUICK), n_trials=1)
    assert study.trials[1].state.name == "PRUNED" and study.trials[1].last_step == 0


def test_a_constant_model_does_not_win_by_missing_the_floor():
    rivals = {"classifiers": [DummyClassifier(), LogisticRegression()], "samplers": ["none"]}
    study = new_study()
    study.optimize(Objective(*churn(2000), **rivals, metric="recall", min_precision=0.7), 5)
    assert len({trial.params["classifier"] for trial in study.trials}) == 2
    assert study.best_params["classifier"] == "LogisticRegression"


def test_trials_in_threads_leave_the_hosts_warnings_as_they_were():
    objective = Objective(X, Y, space=QUICK)
    before = list(warnings.filters), warnings.showwarning
    new_study().optimize(objective, n_trials=8, n_jobs=2)
    assert (warnings.filters, warnings.showwarning) == before


def test_an_unknown_sampler_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"smoet.*bda_smote"):
        suggest_sampler(new_study().ask(), Y, samplers=["smoet"])
