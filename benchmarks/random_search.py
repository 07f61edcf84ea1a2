"""The search against random trials from the same space, at an equal count of trials.

    python -m benchmarks.random_search

Both end in the same calibrated ensemble, and are scored on the outer folds of the quality
benchmark. Set OMP_NUM_THREADS=1.
"""

import time
import warnings
from contextlib import nullcontext
from functools import partial
from itertools import product
from unittest.mock import patch

from autobalance.planning.planner import Plan, Planner
from optuna.samplers import RandomSampler
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from autobalance import AutoBalanceClassifier
from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "random_search.jsonl"
TRIALS = 90


def one_fit(system: str, table: str, fold: int) -> dict[str, float]:
    X, y = tables.load("dev", table)
    train, test = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))[fold]
    is_random = system == "random"
    optimizer = RandomSampler(fold) if is_random else None
    model = AutoBalanceClassifier(n_trials=TRIALS, optimizer=optimizer)
    without_plans = patch.object(Planner, "next", return_value=Plan("optimizer"))
    started = time.process_time()
    with without_plans if is_random else nullcontext():
        model.fit(X.iloc[train], y[train])
    proba = model.predict_proba(X.iloc[test])[:, 1]
    return {
        "seconds": time.process_time() - started,
        "f1": metrics.f1_score(y[test], model.predict(X.iloc[test])),
        "average_precision": metrics.average_precision_score(y[test], proba),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for fold, table, system in product(range(3), tables.names("dev"), ["autobalance", "random"]):
        key = {"system": system, "table": table, "fold": fold}
        measure_once(RESULTS, key, partial(one_fit, **key))
