import optuna
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from autobalance import suggest_pipeline, suggest_sampler
from tests.support import churn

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
