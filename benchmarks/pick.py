"""How good is the sampler that a system picks for a classifier that the user has fixed?

    python -m benchmarks.pick none smote optuna_script plugin

From each `dev` table with 1,400 rows and 3% rare ones, a system gets 600 rows and 40 trials, twice,
for each of three classifiers. It returns a plain pipeline, which is scored on up to 5,000 other
rows, by F1 at 0.5 or by ROC AUC. Set OMP_NUM_THREADS=1.
"""

import argparse
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks import tables
from benchmarks.peers import INNER_FOLDS, booster, encoder
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "pick.jsonl"
TRIALS, TRAINING_ROWS, TEST_ROWS = 40, 600, 5000
SCORERS = {"f1_at_half": "f1", "roc_auc": "roc_auc"}
CLASSIFIERS = {
    "svm": SVC,
    "knn": partial(KNeighborsClassifier, n_neighbors=7, algorithm="brute"),
    "lightgbm": partial(booster, n_estimators=60, num_leaves=8, min_child_samples=10),
}


def none(X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int) -> Any:
    return make_pipeline(encoder(), classifier)


def smote(X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int) -> Any:
    return make_pipeline(encoder(), over_sampling.SMOTE(random_state=0), classifier)


def optuna_script(
    X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int
) -> Any:
    """TPE over three of imbalanced-learn's samplers, with their neighbours and class ratio."""
    rows = encoder().fit_transform(X)
    lowest_ratio = min(1.25 * y.sum() / (len(y) - y.sum()), 1)

    def sampler_of(trial: Any) -> Any:
        name = trial.suggest_categorical("sampler", ["none", "SMOTE", "BorderlineSMOTE", "ADASYN"])
        if name == "none":
            return "passthrough"
        ratio = trial.suggest_float("ratio", lowest_ratio, 1, log=True)
        sampler = getattr(over_sampling, name)(sampling_strategy=ratio, random_state=0)
        argument = "n_neighbors" if name == "ADASYN" else "k_neighbors"
        return sampler.set_params(**{argument: trial.suggest_int("k", 2, 12)})

    def objective(trial: optuna.Trial) -> float:
        steps = make_pipeline(sampler_of(trial), classifier)
        return cross_val_score(steps, rows, y, scoring=SCORERS[measure], cv=INNER_FOLDS).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), direction="maximize")
    study.optimize(objective, trials, catch=ValueError)
    return make_pipeline(encoder(), sampler_of(study.best_trial), classifier)


def autobalance(X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int) -> Any:
    from autobalance import AutoBalanceClassifier

    search = AutoBalanceClassifier(
        classifiers=[classifier], metric=measure, n_trials=trials, ensemble_size=1
    )
    return search.fit(X, y).best_pipeline()


def plugin(X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int) -> Any:
    from autobalance import AutoBalanceSampler

    return make_pipeline(
        encoder(), AutoBalanceSampler(classifier, measure, n_trials=trials), classifier
    )


def random(X: pd.DataFrame, y: np.ndarray, classifier: Any, measure: str, trials: int) -> Any:
    """Our space and folds, with every trial drawn by `RandomSampler` and none pruned."""
    from autobalance import Objective

    objective = Objective(X, y, classifiers=[classifier], metric=measure)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    chance, never = optuna.samplers.RandomSampler(seed=0), optuna.pruners.NopPruner()
    study = optuna.create_study(sampler=chance, pruner=never, direction="maximize")
    study.optimize(objective, trials)
    return objective.pipeline(study.best_trial)


SYSTEMS = {s.__name__: s for s in (none, smote, optuna_script, autobalance, plugin, random)}


def one_case(
    system: str, measure: str, table: str, draw: int, classifier: str, trials: int
) -> dict[str, float]:
    X, test, y, truth = training_and_test_rows(table, draw)
    started = time.process_time()
    pipeline = SYSTEMS[system](X, y, CLASSIFIERS[classifier](), measure, trials).fit(X, y)
    seconds = time.process_time() - started
    return {"score": get_scorer(SCORERS[measure])(pipeline, test, truth), "seconds": seconds}


def training_and_test_rows(table: str, draw: int) -> list[Any]:
    """Return the training rows, the test rows, and the labels of each."""
    rows, labels = tables.load("dev", table)
    sizes = {"train_size": TRAINING_ROWS, "test_size": min(TEST_ROWS, len(rows) - TRAINING_ROWS)}
    return train_test_split(rows, labels, stratify=labels, random_state=draw, **sizes)


def table_names() -> list[str]:
    """Return the `dev` tables that leave enough rows for a test."""
    return list(filter(_is_large_enough, tables.names("dev")))


def _is_large_enough(table: str) -> bool:
    labels = tables.load("dev", table)[1]
    return len(labels) >= 1400 and labels.mean() >= 0.03


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", choices=SYSTEMS)
    parser.add_argument("--measures", nargs="+", choices=SCORERS, default=list(SCORERS))
    parser.add_argument("--classifiers", nargs="+", choices=CLASSIFIERS, default=list(CLASSIFIERS))
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in product(
        arguments.systems,
        arguments.measures,
        table_names(),
        range(arguments.draws),
        arguments.classifiers,
        [arguments.trials],
    ):
        key = dict(
            zip(("system", "measure", "table", "draw", "classifier", "trials"), case, strict=True)
        )
        measure_once(arguments.results, key, partial(one_case, *case))


if __name__ == "__main__":
    main()
