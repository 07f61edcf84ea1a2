"""The systems that autobalance is compared with.

Each takes a training table, its 0/1 labels, a test table and a budget in seconds, and returns the
test rows' decisions and probabilities. Imports are local because AutoGluon needs an environment
of its own.
"""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import (
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

Answer = tuple[np.ndarray, np.ndarray]
INNER_FOLDS = StratifiedKFold(5, shuffle=True, random_state=1)


def encoder() -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_exclude="number")),
    )


def booster(**params: Any) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=1, verbose=-1, **params)


def _fit_and_answer(model: Any, X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> Answer:
    model.fit(X, y)
    return model.predict(test), model.predict_proba(test)[:, 1]


def lightgbm_threshold(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, _: float) -> Answer:
    """Default LightGBM with a threshold tuned for F1."""
    base = make_pipeline(encoder(), booster())
    tuned = TunedThresholdClassifierCV(base, scoring="f1", cv=INNER_FOLDS)
    return _fit_and_answer(tuned, X, y, test)


def smote_lightgbm(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, _: float) -> Answer:
    """Default SMOTE, default LightGBM, threshold 0.5."""
    from imblearn import over_sampling, pipeline

    steps = encoder(), over_sampling.SMOTE(random_state=0), booster()
    return _fit_and_answer(pipeline.make_pipeline(*steps), X, y, test)


def _scripted_pipeline(trial: Any) -> Any:
    from imblearn import over_sampling, pipeline

    sampler: Any = "passthrough"
    name = trial.suggest_categorical("sampler", ["none", "SMOTE", "BorderlineSMOTE", "ADASYN"])
    if name != "none":
        argument = "n_neighbors" if name == "ADASYN" else "k_neighbors"
        sampler = getattr(over_sampling, name)(random_state=0)
        sampler.set_params(**{argument: trial.suggest_int("k", 2, 8)})
        sampler.set_params(sampling_strategy=trial.suggest_float("ratio", 0.5, 1))
    match trial.suggest_categorical("classifier", ["lightgbm", "forest", "logistic"]):
        case "lightgbm":
            classifier = booster(
                n_estimators=trial.suggest_int("trees", 50, 300),
                learning_rate=trial.suggest_float("rate", 0.01, 0.3, log=True),
                num_leaves=trial.suggest_int("leaves", 4, 64, log=True),
            )
        case "forest":
            leaf = trial.suggest_int("leaf", 1, 10)
            classifier = RandomForestClassifier(min_samples_leaf=leaf, random_state=0)
        case _:
            strength = trial.suggest_float("C", 0.01, 100, log=True)
            classifier = LogisticRegression(C=strength, max_iter=300)
    return pipeline.make_pipeline(encoder(), sampler, classifier)


def optuna_script(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seconds: float) -> Answer:
    """What a user writes by hand: TPE over four samplers and three classifiers, F1 at 0.5."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        scores = cross_val_score(_scripted_pipeline(trial), X, y, scoring="f1", cv=INNER_FOLDS)
        return float(scores.mean())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), direction="maximize")
    study.optimize(objective, timeout=seconds, catch=ValueError)
    return _fit_and_answer(_scripted_pipeline(study.best_trial), X, y, test)


def flaml(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seconds: float) -> Answer:
    """FLAML on average precision. It tunes no threshold, so one is added outside its budget."""
    from flaml import AutoML

    fitted = encoder().fit(X)
    rows = fitted.transform(X)
    search = AutoML(task="classification", metric="ap", eval_method="cv", n_jobs=1, verbose=0)
    search.fit(rows, y, time_budget=seconds, seed=0)
    winner = clone(search.model.estimator)
    held = cross_val_predict(winner, rows, y, cv=INNER_FOLDS, method="predict_proba")[:, 1]
    precision, recall, cuts = precision_recall_curve(y, held)
    f1 = precision * recall / np.maximum(precision + recall, 1e-12)
    proba = search.predict_proba(fitted.transform(test))[:, 1]
    return proba >= cuts[f1[:-1].argmax()], proba


def autogluon(X: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seconds: float) -> Answer:
    """AutoGluon's tree models, bagged over five folds, with its own threshold calibration."""
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(label="target", eval_metric="f1", path=folder, verbosity=0)
        predictor.fit(
            X.assign(target=y),
            time_limit=seconds,
            num_bag_folds=5,
            num_cpus=1,
            excluded_model_types=["FASTAI", "NN_TORCH"],
            calibrate_decision_threshold=True,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return np.asarray(predictor.predict(test)), np.asarray(predictor.predict_proba(test)[1])


PEERS: dict[str, Callable[[pd.DataFrame, np.ndarray, pd.DataFrame, float], Answer]] = {
    peer.__name__: peer
    for peer in (optuna_script, flaml, autogluon, lightgbm_threshold, smote_lightgbm)
}
