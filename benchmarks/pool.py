"""Measure a fixed pool of random configurations on every table: the portfolio's raw material.

    python -m benchmarks.pool

Each table takes about ten seconds. Finished tables are kept, and several copies of the command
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
from autobalance.data.subsamples import plan_subsamples
from autobalance.model.predictor import raw_scores
from autobalance.process_state import collecting_warnings
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.search.fitting import Examples, fit_classifier, resample
from autobalance.search.portfolio import usual_groups
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate, Choice, Entry
from autobalance.spaces.suggest import suggest_choice
from benchmarks import tables

FOLDER = Path(__file__).parent / "tables" / "pool"
SPACE = load_space("default")
# How many configurations of each classifier are drawn without a sampler, and with TeacherSMOTE.
SIZES = {
    "lightgbm": (10, 4),
    "logistic": (10, 0),
    "fourier": (10, 0),
    "additive": (3, 0),
    "extra_trees": (3, 0),
    "mlp": (6, 0),
    "qda": (6, 0),
}
MOST_ROWS = 2_000


def draw_pool() -> list[dict[str, Any]]:
    """Cheap configurations, in the format of the portfolio."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))

    def drawn(entry: Entry) -> dict[str, Any]:
        values = suggest_choice(study.ask(), entry, 1, {}).values
        return {k: float(f"{v:.2g}") if isinstance(v, float) else v for k, v in values.items()}

    pool: list[dict[str, Any]] = []
    for name, (plain, taught) in SIZES.items():
        for sampler in ["none"] * plain + ["teacher_smote"] * taught:
            values = drawn(SPACE.classifiers[name])
            while not _is_cheap(values):
                values = drawn(SPACE.classifiers[name])
            pool.append({"classifier": name, "values": values})
            if len(pool) % 3 == 0:
                pool[-1]["basic_columns"] = True
            if sampler != "none":
                pool[-1] |= {"sampler": sampler, "settings": drawn(SPACE.samplers[sampler])}
    return pool


def _is_cheap(values: dict[str, Any]) -> bool:
    trees = values.get("n_estimators", 0)
    if "num_leaves" in values:
        return (
            trees <= 250
            and trees * values["num_leaves"] <= 2500
            and trees * values["learning_rate"] >= 4
        )
    return trees <= (400 if "learning_rate" in values else 70)


def candidate_of(config: dict[str, Any], groups: list[str]) -> Candidate:
    return Candidate(
        Choice(SPACE.samplers[config.get("sampler", "none")], config.get("settings", {})),
        Choice(SPACE.classifiers[config["classifier"]], config["values"]),
        usual_groups(groups, config.get("basic_columns", False)),
    )


def _scores(candidate: Candidate, fold: Fold) -> np.ndarray:
    X, X_valid = fold.matrices(candidate.active_groups)
    with reuse_neighbors(fold.neighbours):
        rows = resample(candidate.sampler, Examples(X, fold.y, None, [0, 1]), 0)
    return raw_scores(fit_classifier(candidate, rows, 0), X_valid)


def _run(candidate: Candidate, folds: list[Fold], whole: Fold) -> dict[str, Any]:
    held, started = np.zeros((1, len(whole.y)), dtype=np.float32), time.process_time()
    for fold in folds:
        held[:, fold.slots] = _scores(candidate, fold)
    seconds = time.process_time() - started
    refitted = _scores(candidate, whole)
    return {"held": held, "refitted": refitted, "seconds": seconds}


def measure(suite: str, name: str, outer: int) -> dict[str, Any]:
    """Out-of-fold scores on two thirds of a table, and scores of the third that is left."""
    X, y = tables.load(suite, name)
    train, test = list(StratifiedKFold(3, shuffle=True, random_state=7).split(X, y))[outer]
    train = np.random.default_rng(0).permutation(train)[:MOST_ROWS]
    table = check_dataset(X, y, pos_label=1)
    data = table.take(train)
    inner = list(StratifiedKFold(5, shuffle=True, random_state=0).split(data.y, data.y))
    made = make_folds(data, plan_subsamples(data, 0), inner, 0)
    folds, groups = made.folds, made.feature_groups
    whole = Fold(data, table.take(test), test, is_large=False)
    for fold in folds:  # so that no configuration is charged for the encoding
        fold.matrices(groups)
    runs = {}
    for index, config in enumerate(draw_pool()):
        candidate = candidate_of(config, groups)
        try:
            with collecting_warnings([]):
                runs[index] = _run(candidate, folds, whole)
        except ValueError:
            continue
    return {"table": name, "suite": suite, "y": data.y, "y_test": y[test], "runs": runs}


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for suite, outer in (("dev", 0), ("dev", 1), ("dev", 2)):
        for name in tables.names(suite):
            path = FOLDER / f"{name}.{outer}.joblib"
            if not path.exists():
                path.touch()
                with threadpool_limits(1):
                    joblib.dump(measure(suite, name, outer), path)


if __name__ == "__main__":
    main()
