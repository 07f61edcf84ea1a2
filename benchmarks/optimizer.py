"""Does the joint search beat random search? TPE beside `RandomSampler`, on the default space.

    python -m benchmarks.optimizer ARENA_FOLDER
    python -m benchmarks.optimizer --table

There is no portfolio, no ranking and no ensemble: the optimizer draws every trial, and the pruner
works for both. Each gets 3,000 rows of a table. After 20, 40 and 90 trials the best trial so far is
refitted, and scored by average precision on up to 10,000 other rows. The tables are those of `dev`
and of ARENA_FOLDER that have at least 4,000 rows, and 3% of them rare. Set OMP_NUM_THREADS=1.
"""

import argparse
import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

from autobalance.data.dataset import check_dataset
from autobalance.decision.goal import Goal
from autobalance.search.budget import Budget, Limits
from autobalance.search.loop import run_trials
from autobalance.search.optimizer import Optimizer
from autobalance.search.problem import prepare
from autobalance.search.proposals import Proposal
from autobalance.search.study import open_study, quiet_optuna
from autobalance.search.trial import OPTIMIZER, Trial, best_first
from autobalance.spaces.build import build_pipeline
from autobalance.spaces.parse import load_space
from benchmarks import page, tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "optimizer.jsonl"
TRIALS = 20, 40, 90
TRAINING_ROWS = 3_000
MOST_TEST_ROWS = 10_000


class OptimizerAlone:
    def next(self, trials: Sequence[Trial]) -> Proposal:
        return Proposal(OPTIMIZER)


def one_search(X: pd.DataFrame, y: np.ndarray, name: str, seed: int) -> dict[str, float]:
    test_rows = min(len(y) - TRAINING_ROWS, MOST_TEST_ROWS)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=TRAINING_ROWS, test_size=test_rows, stratify=y, random_state=seed
    )
    data = check_dataset(X, y)
    problem = prepare(data, load_space("default"), Goal("average_precision"), cv=3, seed=seed)
    own = optuna.samplers.RandomSampler(seed) if name == "random" else None
    budget = Budget(Limits(n_trials=max(TRIALS)), started=0.0)
    started = time.process_time()
    with quiet_optuna:
        study = open_study(problem)
        trials = run_trials(
            problem, study, OptimizerAlone(), budget, optimizer=Optimizer(problem, own)
        )
    row = {"cpu_seconds": time.process_time() - started}
    for count in TRIALS:
        best = best_first(trials[:count])[0]
        pipeline = build_pipeline(best.candidate, data.schema, data.counts, seed).fit(X, y)
        risk = pipeline.predict_proba(X_test)[:, 1]
        row[f"at_{count}"] = average_precision_score(y_test, risk)
    return row


def large_tables(arena: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    found = {name: tables.load("dev", name) for name in tables.names("dev")}
    for path in sorted(arena.glob("*.parquet")):
        X = pd.read_parquet(path)
        y = X.pop("target").to_numpy()
        found.setdefault(path.stem, (X, y))
    for name, (X, y) in found.items():
        if len(y) >= 4_000 and y.mean() >= 0.03:
            yield name, X, y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arena", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--table", action="store_true", help="only print the results")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for seed in range(0 if arguments.table else arguments.seeds):
        for name, X, y in large_tables(arguments.arena):
            for optimizer in ("tpe", "random"):
                key = {"optimizer": optimizer, "table": name, "seed": seed}
                measure_once(RESULTS, key, partial(one_search, X, y, optimizer, seed))
    print(page.optimizer())


if __name__ == "__main__":
    main()
