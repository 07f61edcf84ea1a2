"""Time, memory and overheads. Each command wants an otherwise idle core, and `workers` two.

python -m benchmarks.scale flights      the flights table in 120 s, with a shuffled splitter
python -m benchmarks.scale rows N       10 trials and the refit on N synthetic rows
python -m benchmarks.scale wide         10 trials on a sparse matrix of 100,000 by 50,000
python -m benchmarks.scale workers      trials finished by one worker and by two
python -m benchmarks.scale startup      the time of `autobalance --help`
"""

import resource
import subprocess
import sys
import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from autobalance import AutoBalanceClassifier
from benchmarks import tables


def _peak() -> str:
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def _timed(X: Any, y: Any, **arguments: Any) -> tuple[AutoBalanceClassifier, float]:
    started = time.perf_counter()
    model = AutoBalanceClassifier(**arguments).fit(X, y)
    return model, time.perf_counter() - started


def flights() -> None:
    """Hold out every fourth row. Those are from the same days, which the splitter has to say."""
    X, y = tables.load("large", "flights")
    held = np.arange(len(y)) % 4 == 0
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    model, seconds = _timed(X[~held], y[~held], time_budget=120, metric="average_precision", cv=cv)
    score = average_precision_score(y[held], model.predict_proba(X[held])[:, 1])
    estimate = model.estimate_["average_precision"]["value"]
    print(f"average precision {score:.4f} (estimated {estimate:.3f}), {seconds:.1f} s, {_peak()}")
    print(model.ensemble_.iloc[:, :4].to_string())


def rows(count: str) -> None:
    """Twenty columns and 2% positives, with a signal that is partly an interaction."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((int(count), 20), dtype=np.float32)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(len(X), dtype=np.float32)
    _, seconds = _timed(X, signal > np.quantile(signal, 0.98), n_trials=10)
    print(f"{len(X):,} rows: {seconds:.1f} s, {_peak()}")


def wide() -> None:
    """One value in a thousand is set, and the first 500 columns carry the signal."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 50_000), density=0.001, format="csr", dtype="f4", rng=rng)
    signal = X[:, :500].sum(axis=1) + rng.normal(0, 0.3, X.shape[0])
    model, seconds = _timed(X, signal > np.quantile(signal, 0.95), n_trials=10)
    print(f"ROC AUC {model.estimate_['roc_auc']['value']:.3f}, {seconds:.1f} s, {_peak()}")
    print(model.leaderboard_[["sampler", "classifier", "roc_auc", "fit_seconds"]].to_string())


def workers() -> None:
    """Forests of nearly equal cost, so that a count of trials measures work."""
    X, y = tables.load("dev", "credit")
    forest = {"class": "sklearn.ensemble.RandomForestClassifier", "fixed": {"n_estimators": 50}}
    forest["search"] = {"random_state": {"int": [0, 10**6]}}
    space = {"samplers": {"none": {}}, "classifiers": {"forest": forest}}
    for n_jobs in (1, 2):
        model, _ = _timed(X, y, space=space, time_budget=60, n_jobs=n_jobs, ensemble_size=1)
        done = model.leaderboard_.query("state == 'COMPLETE'")
        print(f"{n_jobs} worker(s): {len(done)} trials of {done['fit_seconds'].median():.2f} s")


def startup() -> None:
    times = []
    for _ in range(9):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "autobalance", "--help"], capture_output=True, check=True
        )
        times.append(time.perf_counter() - started)
    print(f"--help: median {np.median(times):.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    commands = flights, rows, wide, workers, startup
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
