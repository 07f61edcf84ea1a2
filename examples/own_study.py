"""An Optuna and XGBoost script, upgraded in three lines. It needs the `xgboost` extra."""

import optuna
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from xgboost import XGBClassifier

from autobalance import MLflowLogger, score_trial, suggest_sampler, summarize

X, y = make_classification(600, weights=[0.92], random_state=0)


def objective(trial):
    booster = XGBClassifier(n_estimators=30, max_depth=trial.suggest_int("max_depth", 2, 4))
    pipeline = make_pipeline(suggest_sampler(trial, y), booster)  # 1
    return score_trial(trial, pipeline, X, y, metric="roc_auc")  # 2, was: cross_val_score


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))

# A sampler is compared only with a trial that has no resampling and the same other parameters.
for max_depth in (2, 3, 4):
    study.enqueue_trial({"sampler": "none", "max_depth": max_depth})

study.optimize(objective, n_trials=15, callbacks=[MLflowLogger("runs/own_study")])  # 3
print(summarize(study, "runs/own_study").verdict)
