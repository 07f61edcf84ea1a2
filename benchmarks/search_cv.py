"""`AutoBalanceSearchCV` beside `GridSearchCV` and `OptunaSearchCV`, at equal CPU time.

    OMP_NUM_THREADS=1 python -m benchmarks.search_cv

All three tune the same parameters of an SVM or of LightGBM, for F1, on the same five folds of 600
encoded rows. The two peers tune SMOTE's neighbours and class ratio with them, and may also leave
SMOTE out. The winner is scored on up to 5,000 other rows. The tables are those of `pick`.

`AutoBalanceSearchCV` runs first, for 20 trials. `OptunaSearchCV` then runs until it has used as
much CPU time. `GridSearchCV` gets the smallest grid with at least as many candidates as would fit
into that time, and so takes somewhat longer. It needs `pip install optuna-integration`.
"""

import argparse
import math
import time
import warnings
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy import stats
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from autobalance import AutoBalanceSearchCV
from benchmarks import pick
from benchmarks.peers import INNER_FOLDS, booster, encoder
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "search_cv.jsonl"
TRIALS = 20
OURS, PEERS = "autobalance", ("grid", "optuna")
SHARED = {"scoring": "f1", "cv": INNER_FOLDS}
CLASSIFIERS = {
    "svm": (
        SVC,
        {
            "model__C": FloatDistribution(0.1, 100, log=True),
            "model__gamma": FloatDistribution(0.003, 1, log=True),
        },
    ),
    "lightgbm": (
        partial(booster, n_estimators=60),
        {
            "model__num_leaves": IntDistribution(3, 32, log=True),
            "model__min_child_samples": IntDistribution(3, 50, log=True),
            "model__learning_rate": FloatDistribution(0.03, 0.3, log=True),
        },
    ),
}
Ranges = dict[str, Any]


class OptionalSMOTE(SMOTE):
    """SMOTE that can be switched off, since `OptunaSearchCV` has no conditional parameters."""

    def __init__(
        self, is_on: bool = True, k_neighbors: int = 5, sampling_strategy: Any = "auto"
    ) -> None:
        super().__init__(k_neighbors=k_neighbors, sampling_strategy=sampling_strategy)
        self.random_state = 0
        self.is_on = is_on

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        return super().fit_resample(X, y) if self.is_on else (X, y)


def smote_ranges(y: np.ndarray) -> Ranges:
    lowest_ratio = min(1.25 * y.sum() / (len(y) - y.sum()), 1)
    return {
        "sampler__sampling_strategy": FloatDistribution(lowest_ratio, 1, log=True),
        "sampler__k_neighbors": IntDistribution(2, 12, log=True),
    }


def optuna_search(pipeline: Pipeline, ranges: Ranges, y: np.ndarray, seconds: float) -> Any:
    from optuna_integration import OptunaSearchCV

    deadline = time.process_time() + seconds

    def stop_in_time(study: optuna.Study, _: Any) -> None:
        if time.process_time() > deadline:
            study.stop()

    ranges = ranges | smote_ranges(y) | {"sampler__is_on": CategoricalDistribution([False, True])}
    return OptunaSearchCV(
        pipeline, ranges, n_trials=None, random_state=0, callbacks=[stop_in_time], **SHARED
    )


def grid_search(pipeline: Pipeline, ranges: Ranges, y: np.ndarray, n_candidates: float) -> Any:
    """Give each parameter in turn one more value, until the grid is large enough."""
    every_range = ranges | smote_ranges(y)
    sizes = dict.fromkeys(every_range, 1)
    for name in cycle(every_range):
        without_smote = math.prod(sizes[each] for each in ranges)
        if without_smote + math.prod(sizes.values()) >= n_candidates:
            break
        sizes[name] += 1
    grid = {name: spread_over(every_range[name], size) for name, size in sizes.items()}
    plain = {name: grid[name] for name in ranges} | {"sampler__is_on": [False]}
    return GridSearchCV(pipeline, [plain, grid], **SHARED)


def spread_over(span: Any, size: int) -> list[float]:
    """Return the middles of `size` equal parts of a range, on a log scale."""
    values = np.geomspace(span.low, span.high, 2 * size + 1)[1::2]
    return (values.round().astype(int) if isinstance(span, IntDistribution) else values).tolist()


def one_case(table: str, draw: int, classifier: str) -> dict[str, float]:
    rows, test_rows, y, truth = pick.training_and_test_rows(table, draw)
    encoding = encoder().fit(rows)
    X, test = encoding.transform(rows), encoding.transform(test_rows)
    make, ranges = CLASSIFIERS[classifier]
    pipeline = Pipeline([("sampler", OptionalSMOTE()), ("model", make())])
    found = {}

    def run(system: str, search: Any) -> None:
        started = time.process_time()
        search.fit(X, y)
        found[f"{system}_seconds"] = time.process_time() - started
        found[f"{system}_trials"] = len(search.cv_results_["mean_test_score"])
        found[f"{system}_f1"] = f1_score(truth, search.predict(test))

    run(OURS, AutoBalanceSearchCV(pipeline, ranges, n_trials=TRIALS, **SHARED))
    run("optuna", optuna_search(pipeline, ranges, y, found[f"{OURS}_seconds"]))
    run("grid", grid_search(pipeline, ranges, y, found["optuna_trials"]))
    return found


def report(path: Path) -> str:
    """Return the means, and our lead over each peer with its 95% t interval over the tables."""
    cases = pd.read_json(path, lines=True)
    lines = []
    for name, rows in [("both classifiers", cases), *cases.groupby("classifier")]:
        tables = rows.groupby("table").mean(numeric_only=True)
        lines.append(f"{name}, {len(rows)} cases")
        for system in (OURS, *PEERS):
            f1, seconds, trials = (
                tables[f"{system}_{figure}"].mean() for figure in ("f1", "seconds", "trials")
            )
            line = f"  {system:12} F1 {f1:.3f}, {seconds:.1f} s, {trials:.0f} trials"
            if system != OURS:
                lead = tables[f"{OURS}_f1"] - tables[f"{system}_f1"]
                low, high = stats.t.interval(0.95, len(lead) - 1, lead.mean(), lead.sem())
                line += f"; our lead {lead.mean():+.3f} ({low:+.3f} to {high:+.3f})"
                line += f", ahead on {(lead > 0).sum()} of {len(lead)} tables"
            lines.append(line)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    import optuna_integration  # noqa: F401 (so that no case pays for the import)

    for draw, table, classifier in product(range(arguments.draws), pick.table_names(), CLASSIFIERS):
        key = {"table": table, "draw": draw, "classifier": classifier}
        measure_once(arguments.results, key, partial(one_case, **key))
    print(report(arguments.results))


if __name__ == "__main__":
    main()
