import optuna
import pytest

from autobalance import MLflowLogger, Objective
from tests.support import QUICK, churn, mlflow_runs

X, Y = churn()


def new_study():
    return optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))


def test_objective_and_logger_give_flat_names_and_diagnostics(tmp_path):
    study, objective = new_study(), Objective(X, Y, space=QUICK)
    study.optimize(objective, n_trials=3)
    study.optimize(objective, n_trials=3, callbacks=[MLflowLogger(tmp_path)])
    study.optimize(objective, n_trials=1, callbacks=[MLflowLogger(tmp_path)])
    (parent,), children = mlflow_runs(tmp_path)
    assert len(children) == 7 and parent.data.metrics["best_value"] == study.best_value
    bda = next(run.data for run in children if run.data.params["sampler"] == "bda_smote")
    assert {"k", "N", "r", "alpha_enh", "classifier.C"} <= bda.params.keys()
    assert bda.metrics["value"] == bda.metrics["f1"] and "synthetic.p_init" in bda.metrics
    assert set(objective.pipeline(study.best_trial).fit(X, Y).predict(X)) == {"left", "stayed"}


def test_odd_names_and_undefined_values_do_not_lose_a_run(tmp_path):
    def objective(trial):
        trial.set_user_attr("recall@100", 0.5)
        trial.set_user_attr("lift", float("nan"))
        return trial.suggest_float("f1(a)", 0, 1)

    new_study().optimize(objective, n_trials=1, callbacks=[MLflowLogger(tmp_path)])
    data = mlflow_runs(tmp_path)[1][0].data
    assert data.metrics["recall_100"] == 0.5 and data.tags["undefined_metrics"] == "lift"
    assert float(data.params["f1_a_"]) == pytest.approx(data.metrics["value"])
