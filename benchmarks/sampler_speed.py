"""Time and memory of the samplers, on one thread.

    python -m benchmarks.sampler_speed balance [--rows N] [--rounds N] [--all]
    python -m benchmarks.sampler_speed mending [--rows N] [--rounds N]
    python -m benchmarks.sampler_speed teacher
    python -m benchmarks.sampler_speed sparse [--search]

`balance` evens 30 Gaussian columns with 2% minority, beside imbalanced-learn's SMOTE. `mending`
sets SMOTE as a search runs it beside SMOTE alone, on those columns and on mixed ones. `teacher`
sets TeacherSMOTE beside a default LightGBM fit. `sparse` runs on a wide matrix of word weights.

Time is process CPU time, the best of the rounds. Memory is the peak that `fit_resample`
allocates, output included, in one more, traced round; `--rounds 0` runs only that one.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

from autobalance import AutoBalanceClassifier, samplers
from autobalance.samplers.resampler import Resampler


def measure(name: str, run: Callable[[], Any], rounds: int) -> None:
    times = []
    for number in range(rounds + 1):
        if number == rounds:
            tracemalloc.start()
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    print(f"| {name} | {min(times):.3f} | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} |")
    tracemalloc.stop()


def measure_sampler(name: str, sampler: Any, X: Any, y: np.ndarray, rounds: int) -> None:
    measure(name, partial(sampler(random_state=0).fit_resample, X, y), rounds)


def gaussian_columns(rows: int, columns: int = 30) -> tuple[np.ndarray, np.ndarray]:
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y = (np.arange(rows) % 50 == 0).astype(int)
    X[y == 1] += 0.5
    return X, y


def mixed_columns(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Five amounts, three terms, days with a code for never, a category, and 11 Gaussians."""
    X, y = gaussian_columns(rows)
    rng = np.random.default_rng(1)
    X[:, :5] = np.exp(X[:, :5])
    X[:, 5:8] = rng.choice([1, 3, 5], (rows, 3))
    X[:, 8] = np.where(rng.random(rows) < 0.8, 9.99, rng.integers(31, size=rows) / 100)
    X[:, 20:] = np.eye(10)[rng.integers(10, size=rows)]
    return X, y


def mending(arguments: argparse.Namespace) -> None:
    for name, table in {"Gaussian": gaussian_columns, "mixed": mixed_columns}.items():
        X, y = table(arguments.rows)
        measure_sampler(f"SMOTE, {name}", samplers.SMOTE, X, y, arguments.rounds)
        mended = partial(Resampler, samplers.SMOTE, {})
        measure_sampler(f"SMOTE mended, {name}", mended, X, y, arguments.rounds)


def balance(arguments: argparse.Namespace) -> None:
    X, y = gaussian_columns(arguments.rows)
    measure_sampler("imbalanced-learn SMOTE", SMOTE, X, y, arguments.rounds)
    usual = ["SMOTE", "MGS", "GeometricSMOTE", "BDASMOTE"]
    for name in samplers.__all__ if arguments.all else usual:
        if name != "SMOTEIPF" or arguments.rows <= 10_000:  # its trees would take minutes
            measure_sampler(name, getattr(samplers, name), X, y, arguments.rounds)


def teacher(arguments: argparse.Namespace) -> None:
    for rows in (600, 10_000, 100_000):
        X, y = make_classification(rows, n_informative=10, weights=[0.95], random_state=0)
        fit = partial(LGBMClassifier(n_jobs=1, verbose=-1).fit, X, y)
        measure(f"LightGBM, {rows:,} x 20", fit, arguments.rounds)
        measure_sampler(
            f"TeacherSMOTE, {rows:,} x 20", samplers.TeacherSMOTE, X, y, arguments.rounds
        )
    X, y = gaussian_columns(10_000, 2_000)
    measure_sampler("TeacherSMOTE, 10,000 x 2,000", samplers.TeacherSMOTE, X, y, 0)


def word_weights(rows: int = 20_000, words: int = 50_000) -> tuple[Any, np.ndarray]:
    """TF-IDF of texts of 100 words under Zipf's law. The 2% rare texts favour 200 of the words."""
    rng = np.random.default_rng(0)
    y = (np.arange(rows) % 50 == 0).astype(int)
    chances = 1 / np.arange(1, words + 1)
    texts = rng.choice(words, (rows, 100), p=chances / chances.sum())
    texts[y == 1, :5] = rng.integers(1_000, 1_200, (y.sum(), 5))
    cells = np.repeat(np.arange(rows), 100), texts.ravel()
    counts = sparse.csr_matrix((np.ones(texts.size), cells), shape=(rows, words))
    return TfidfTransformer().fit_transform(counts), y


def wide(arguments: argparse.Namespace) -> None:
    X, y = word_weights()
    if arguments.search:
        measure("Ten trials", partial(AutoBalanceClassifier(n_trials=10).fit, X, y), 0)
        return
    for sampler in (samplers.SMOTE, samplers.BDASMOTE, samplers.TeacherSMOTE):
        measure_sampler(sampler.__name__, sampler, X, y, arguments.rounds)
    measure_sampler("SMOTE mended", partial(Resampler, samplers.SMOTE, {}), X, y, arguments.rounds)


def main() -> None:
    parts = {"balance": balance, "mending": mending, "teacher": teacher, "sparse": wide}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--all", action="store_true", help="every sampler, not only four")
    parser.add_argument("--search", action="store_true", help="time a search of ten trials")
    arguments = parser.parse_args()
    print("| | Seconds | Peak MB |\n|---|---|---|")
    with threadpool_limits(1):
        parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
