"""`refit` against a new search, on a table that has doubled: time and held-out average precision.

    python -m benchmarks.refit FOLDER

FOLDER is as for `benchmarks.field`. Each table is split 70/30. A search of 60 s runs on half
of the training rows; then its model is refitted on all of them, and a default search runs on the
same. Times are CPU seconds. Set OMP_NUM_THREADS=1.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

from autobalance import AutoBalanceClassifier
from benchmarks.results_file import FOLDER, measure_once


def one_table(path: Path) -> dict[str, float]:
    warnings.simplefilter("ignore")
    table = pd.read_parquet(path)
    labels = table.pop("target").to_numpy()
    split = partial(train_test_split, random_state=0)
    X, test, y, truth = split(table, labels, test_size=0.3, stratify=labels)
    early, _, early_y, _ = split(X, y, train_size=0.5, stratify=y)
    search = partial(AutoBalanceClassifier, metric="average_precision")
    old = search(time_budget=60).fit(early, early_y)
    row = {"old_score": average_precision_score(truth, old.predict_proba(test)[:, 1])}
    for name, train in (("refit", old.refit), ("search", search().fit)):
        started = time.process_time()
        model = train(X, y)
        row[f"{name}_seconds"] = time.process_time() - started
        row[f"{name}_score"] = average_precision_score(truth, model.predict_proba(test)[:, 1])
        row[f"{name}_estimate"] = model.estimate_["average_precision"]["value"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*", help="by default all in the folder")
    parser.add_argument("--results", type=Path, default=FOLDER / "refit.jsonl")
    arguments = parser.parse_args()
    for path in sorted(arguments.folder.glob("*.parquet")):
        if not arguments.tables or path.stem in arguments.tables:
            measure_once(arguments.results, {"table": path.stem}, partial(one_table, path))
    results = pd.read_json(arguments.results, lines=True).set_index("table")
    results["time_share"] = results["refit_seconds"] / results["search_seconds"]
    results["score_change"] = results["refit_score"] - results["search_score"]
    shown = results[["old_score", "refit_score", "search_score", "score_change", "time_share"]]
    print(pd.concat([shown, shown.mean().to_frame("mean").T]).round(3))


if __name__ == "__main__":
    main()
