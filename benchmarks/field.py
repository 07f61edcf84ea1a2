"""Held-out average precision on large raw tables: one 70/30 split, one thread, no hints.

    python -m benchmarks.field FOLDER SYSTEM... --seconds 60

FOLDER holds one Parquet file a table, with the label in `target` and 1 as the rare class;
docs/benchmarks.md names their sources. Each fit has a process of its own, so that its peak memory
can be read. Set OMP_NUM_THREADS=1. A row of `compact` also has the scores of the ensemble of the
same trials, as `ensemble_average_precision` and so on.
"""

import argparse
import resource
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

from benchmarks.compact import fit_beside_ensemble
from benchmarks.field_peers import PEERS
from benchmarks.results_file import FOLDER, in_a_new_process, measure_once

RESULTS = FOLDER / "field.jsonl"
OURS = "autobalance", "compact"


def one_fit(system: str, path: Path, seconds: float) -> dict[str, float]:
    """For autobalance `seconds` is that of `fit`; for the peers it includes predicting."""
    warnings.simplefilter("ignore")
    table = pd.read_parquet(path)
    labels = table.pop("target").to_numpy()
    X, test, y, truth = train_test_split(
        table, labels, test_size=0.3, stratify=labels, random_state=0
    )
    if system in PEERS:
        started = time.perf_counter()
        proba = PEERS[system](X.reset_index(drop=True), y, test.reset_index(drop=True), seconds)
        row = {"seconds": time.perf_counter() - started}
    else:
        from autobalance import AutoBalanceClassifier

        model = AutoBalanceClassifier(metric="average_precision", time_budget=seconds)
        started = time.perf_counter()
        if system == "compact":
            ensemble_scores = fit_beside_ensemble(model.set_params(compact=True), X, y)
        else:
            model.fit(X, y)
        row = {"seconds": time.perf_counter() - started, "trials": len(model.leaderboard_)}
        row["estimate"] = model.estimate_["average_precision"]["value"]
        proba = model.predict_proba(test)[:, 1]
    row |= {
        "average_precision": metrics.average_precision_score(truth, proba),
        "roc_auc": metrics.roc_auc_score(truth, proba),
        "brier": metrics.brier_score_loss(truth, proba),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    return row | ensemble_scores(test, truth) if system == "compact" else row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("systems", nargs="+", choices=[*OURS, *PEERS])
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--tables", nargs="*", help="by default all in the folder")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    for system in arguments.systems:
        for path in sorted(arguments.folder.glob("*.parquet")):
            if not arguments.tables or path.stem in arguments.tables:
                key = {"system": system, "budget": arguments.seconds, "table": path.stem}
                fit = partial(in_a_new_process, one_fit, system, path, arguments.seconds)
                measure_once(arguments.results, key, fit)


if __name__ == "__main__":
    main()
