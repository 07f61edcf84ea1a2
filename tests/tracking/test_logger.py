import pickle

import mlflow
import optuna
import pytest

from autobalance import MLflowLogger, Objective
from tests.support import QUICK, churn, mlflow_runs

X, Y = churn()
pytestmark = pytest.mark.filterwarnings("error:.*MLflow( yet|.s record| is not)")


def new_study(directions=("maximize",)):
    sampler, pruner = optuna.samplers.RandomSampler(0), optuna.pruners.NopPruner()
    return optuna.create_study(directions=directions, sampler=sampler, pruner=pruner)


def logged(store, study, objective, trials=1):
    study.optimize(objective, trials, callbacks=[MLflowLogger(tracking_uri=store, experiment="e")])
    (parent,), children = mlflow_runs(store, "e")
    return parent, children


def test_objective_and_logger_give_flat_names_and_diagnostics(copy):
    study, objective = new_study(), Objective(X, Y, space=QUICK)
    study.optimize(objective, n_trials=3)
    study.optimize(objective, n_trials=3, callbacks=[MLflowLogger(copy, experiment="e")])
    study.optimize(objective, n_trials=1, callbacks=[MLflowLogger(copy, experiment="e")])
    (parent,), children = mlflow_runs(copy, "e")
    assert len(children) == 7 and parent.data.metrics["best_value"] == study.best_value
    bda = next(run.data for run in children if run.data.params["sampler"] == "bda_smote")
    assert {"k", "N", "r", "alpha_enh", "classifier.C"} <= bda.params.keys()
    assert bda.metrics["value"] == bda.metrics["f1"] and "synthetic.p_init" in bda.metrics
    assert set(objective.pipeline(study.best_trial).fit(X, Y).predict(X)) == {"left", "stayed"}


def test_any_name_is_logged_apart_from_the_others(store):
    names = "f1(a)", "weight[y>0]", "weight[y=0]", "adam/lr", "/a", "a//b", "x" * 300, "x" * 301

    def objective(trial):
        for name, value in {"recall@100": 0.5, "lift": float("nan"), "value": 7}.items():
            trial.set_user_attr(name, value)
        trial.set_user_attr("mlflow.parentRunId", "mine")
        return sum(trial.suggest_int(name, n, n) for n, name in enumerate(names))

    data = logged(store, new_study(), objective)[1][0].data
    assert data.metrics == {"recall_100": 0.5, "value": 28, "user.value": 7}
    assert data.tags["undefined_metrics"] == "lift"
    assert sorted(data.params.values()) == list("01234567")
    assert (data.params["f1_a_"], data.params["adam/lr"]) == ("0", "3")


def test_two_loggers_and_a_pickled_one_give_one_child_a_trial(store):
    first, second = (MLflowLogger(tracking_uri=store, experiment="e") for _ in range(2))
    study = new_study()
    for loggers in ([first, second], [second], [pickle.loads(pickle.dumps(first)), first]):
        study.optimize(lambda trial: trial.number, n_trials=2, n_jobs=2, callbacks=loggers)
    (parent,), children = mlflow_runs(store, "e")
    assert sorted(run.data.metrics["value"] for run in children) == [*range(6)]
    assert parent.data.metrics["best_value"] == 5


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_several_objectives_get_their_names(store):
    study = new_study(["maximize", "minimize"])
    study.set_metric_names(["recall", "cost"])
    parent, children = logged(store, study, lambda trial: (trial.number, trial.number + 5), 2)
    last = max((run.data.metrics for run in children), key=lambda metrics: metrics["recall"])
    assert last == {"value_0": 1, "value_1": 6, "recall": 1, "cost": 6}
    assert (parent.data.metrics["best_recall"], parent.data.metrics["best_cost"]) == (1, 5)


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5")
def test_infeasible_and_pruned_trials_do_not_look_like_successes(store):
    def objective(trial):
        if trial.number:
            raise optuna.TrialPruned
        trial.set_constraint("floor", 1.0)
        return 0.5

    parent, children = logged(store, new_study(), objective, 2)
    assert parent.data.metrics == {}
    found = {run.info.run_name: run.info.status for run in children}
    assert found == {"trial 0": "FINISHED", "trial 1 (pruned)": "KILLED"}


def test_a_trial_is_named_for_its_sampler_under_the_active_run(store, host):
    def objective(trial):
        trial.suggest_categorical("sampler", ["the user's own"])
        trial.suggest_categorical("resampling.sampler", ["smote"])
        k = trial.suggest_int("resampling.smote.k", 7, 7)
        trial.set_user_attr("sampler_params", {"sampler": "smote", "k": k, "N": 200})
        trial.set_user_attr("synthetic.noise_rate", 0.25)
        return 0.5

    with host(store) as client:
        logger = MLflowLogger()
        experiment = client.create_experiment("mine")
        with mlflow.start_run(experiment_id=experiment) as outer:
            new_study().optimize(objective, 1, callbacks=[logger])
    runs = {
        run.data.tags.get("mlflow.parentRunId"): run for run in client.search_runs([experiment])
    }
    child = runs[runs[outer.info.run_id].info.run_id]
    assert child.info.run_name == "0 smote" and child.data.metrics["synthetic.noise_rate"] == 0.25
    expected = {"sampler": "smote", "k": "7", "N": "200", "user.sampler": "the user's own"}
    assert expected.items() <= child.data.params.items()
