"""Measure a fixed pool of random configurations on every table: the portfolio's raw material.

    python -m benchmarks.pool

Each table takes about half a minute. Finished tables are kept, and several copies of the command
can run at once.
"""

import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import optuna
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from autobalance.data.dataset import check_dataset
from autobalance.data.folds import Fold, make_folds
from autobalance.data.portions import plan_portions
from autobalance.model.predictor import raw_scores
from autobalance.process_state import collecting_warnings
from autobalance.search.fitting import Examples, check_size, fit_classifier, resample
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate, Choice
from autobalance.spaces.suggest import balancing_percent, suggest_choice
from benchmarks import tables

FOLDER = Path(__file__).parent / "tables" / "pool"
SPACE = load_space("default")
SIZES = {
    "lightgbm": 26,
    "logistic": 18,
    "extra_trees": 9,
    "random_forest": 5,
    "svm": 26,
    "knn": 8,
    "mlp": 20,
    "qda": 10,
}
SAMPLERS = ["smote", "bda_smote", "class_weight", "undersample", "geometric_smote"]


def draw_pool() -> list[dict[str, Any]]:
    """Cheap configurations, half of them with a sampler. `share` is N over the balancing N."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    rng = np.random.default_rng(0)
    pool: list[dict[str, Any]] = []
    for name, size in SIZES.items():
        entry, wanted = SPACE.classifiers[name], len(pool) + size
        while len(pool) < wanted:
            drawn = suggest_choice(study.ask(), entry, 1, {}).values
            values = {k: float(f"{v:.2g}") if isinstance(v, float) else v for k, v in drawn.items()}
            sampler = "none" if len(pool) % 2 else str(rng.choice(SAMPLERS))
            trees, leaves = values.get("n_estimators", 0), values.get("num_leaves", 0)
            costly = trees > (300 if leaves else 100) or trees * leaves > 4000
            slow_learner = trees * values.get("learning_rate", 0) < 3 and leaves
            unweighted = sampler == "class_weight" and not takes_class_weight(entry)
            if not (costly or slow_learner or unweighted):
                pool.append({"sampler": sampler, "classifier": name, "values": values})
                if sampler != "none":
                    pool[-1]["share"] = float(rng.choice([0.15, 0.4, 1.0]))
    return pool


def candidate_of(config: dict[str, Any], balance: int) -> Candidate:
    amount = {"N": max(25, int(config["share"] * balance))} if "share" in config else {}
    return Candidate(
        Choice(SPACE.samplers[config["sampler"]], amount),
        Choice(SPACE.classifiers[config["classifier"]], config["values"]),
    )


def _fit(candidate: Candidate, X: np.ndarray, y: np.ndarray) -> Any:
    rows = resample(candidate.sampler, Examples(X, y, None, [0, 1]), 0)
    check_size(candidate.classifier.entry, rows.X)
    return fit_classifier(candidate, rows, 0)


def _run(candidate: Candidate, folds: list[Fold], whole: Fold) -> dict[str, Any]:
    held, started = np.zeros((1, len(whole.y)), dtype=np.float32), time.process_time()
    for fold in folds:
        held[:, fold.slots] = raw_scores(_fit(candidate, fold.X, fold.y), fold.X_valid)
    seconds = time.process_time() - started
    refitted = raw_scores(_fit(candidate, whole.X, whole.y), whole.X_valid)
    return {"held": held, "refitted": refitted, "seconds": seconds}


def measure(suite: str, name: str, outer: int) -> dict[str, Any]:
    """Out-of-fold scores on two thirds of a table, and scores of the third that is left."""
    X, y = tables.load(suite, name)
    train, test = list(StratifiedKFold(3, shuffle=True, random_state=7).split(X, y))[outer]
    table = check_dataset(X, y, pos_label=1)
    data = table.take(train)
    inner = list(StratifiedKFold(5, shuffle=True, random_state=0).split(data.y, data.y))
    folds = make_folds(data, plan_portions(data, 0), inner, 0).folds
    whole = Fold(data, table.take(test), test)
    runs = {}
    for index, config in enumerate(draw_pool()):
        candidate = candidate_of(config, balancing_percent(data.counts.values()))
        try:
            with collecting_warnings([]):
                runs[index] = _run(candidate, folds, whole)
        except ValueError:
            continue
    return {"table": name, "suite": suite, "y": data.y, "y_test": y[test], "runs": runs}


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for suite, outer in (("dev", 0), ("keel36", 0), ("dev", 1)):
        for name in tables.names(suite):
            path = FOLDER / f"{name}.{outer}.joblib"
            if not path.exists():
                path.touch()
                with threadpool_limits(1):
                    joblib.dump(measure(suite, name, outer), path)


if __name__ == "__main__":
    main()
