"""ROC AUC on TabArena's imbalanced tables and its own splits: one thread, raw columns, no hints.

    python -m benchmarks.arena FOLDER --seconds 60 --splits 0

FOLDER holds one Parquet file a table, with the label in `target`. A file of the same name in
`FOLDER/folds` has each row's fold in each repeat, as the columns `r0`, `r1` and so on. Each fit
has a process of its own, so that its peak memory can be read. Set OMP_NUM_THREADS=1.
`--add catboost` searches that classifier beside the default ones.
"""

import argparse
import resource
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.results_file import FOLDER, in_a_new_process, measure_once

FOLDS = 3


def one_fit(path: Path, split: int, seconds: float, added: str) -> dict[str, float]:
    from autobalance import AutoBalanceClassifier
    from autobalance.spaces.parse import load_space

    warnings.simplefilter("ignore")
    X = pd.read_parquet(path)
    y = X.pop("target").to_numpy()
    repeat, fold = divmod(split, FOLDS)
    is_test = pd.read_parquet(path.parent / "folds" / path.name)[f"r{repeat}"].to_numpy() == fold
    classifiers = [*load_space("default").classifiers, added] if added else None
    started = time.perf_counter()
    model = AutoBalanceClassifier(metric="roc_auc", time_budget=seconds, classifiers=classifiers)
    model.fit(X[~is_test].reset_index(drop=True), y[~is_test])
    return {
        "seconds": time.perf_counter() - started,
        "trials": len(model.leaderboard_),
        "roc_auc": roc_auc_score(y[is_test], model.predict_proba(X[is_test])[:, 1]),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--splits", type=int, nargs="+", default=[0])
    parser.add_argument("--tables", nargs="*", help="by default all in the folder")
    parser.add_argument("--add", default="", help="a classifier from another preset")
    parser.add_argument("--results", type=Path, help="by default a file in benchmarks/results")
    arguments = parser.parse_args()
    name = f"arena_{arguments.add}" if arguments.add else "arena"
    results = arguments.results or FOLDER / f"{name}.jsonl"
    for split in arguments.splits:
        for path in sorted(arguments.folder.glob("*.parquet")):
            if not arguments.tables or path.stem in arguments.tables:
                key = {"budget": arguments.seconds, "split": split, "table": path.stem}
                case = path, split, arguments.seconds, arguments.add
                measure_once(results, key, partial(in_a_new_process, one_fit, *case))


if __name__ == "__main__":
    main()
