"""Held-out quality of autobalance and its peers: three outer folds, one core, F1 as the goal.

    python -m benchmarks.quality SYSTEM... --seconds 20

It appends to the results file and skips the rows that it already holds. Set
OMP_NUM_THREADS=1, and run AutoGluon from an environment of its own. A row of `compact` also has
the scores of the ensemble of the same trials, as `ensemble_f1` and so on.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from benchmarks.compact import fit_beside_ensemble
from benchmarks.peers import PEERS

RESULTS = Path(__file__).parent / "results" / "quality.jsonl"
OURS = "autobalance", "compact", "no_samplers"


def _ours(system: str, X: pd.DataFrame, y: np.ndarray, seconds: float, seed: int) -> Any:
    """The fitted model, and a function that gives more scores for held-out rows."""
    from autobalance import AutoBalanceClassifier
    from autobalance.spaces.parse import load_space

    model = AutoBalanceClassifier(metric="f1", time_budget=seconds, random_state=seed)
    if system == "compact":
        return model, fit_beside_ensemble(model.set_params(compact=True), X, y)
    if system == "no_samplers":
        model.set_params(space={**load_space("default").source, "samplers": {"none": {}}})
    return model.fit(X, y), lambda *_: {}


def _one_fit(
    system: str, X: pd.DataFrame, y: np.ndarray, split: Any, seconds: float, seed: int
) -> dict[str, float]:
    """For autobalance `seconds` is that of `fit`; for the peers it includes predicting."""
    (train, test), started = split, time.perf_counter()
    if system in PEERS:
        decision, proba = PEERS[system](X.iloc[train], y[train], X.iloc[test], seconds)
        row = {"seconds": time.perf_counter() - started}
    else:
        model, more_scores = _ours(system, X.iloc[train], y[train], seconds, seed)
        row = {"seconds": time.perf_counter() - started, "trials": len(model.leaderboard_)}
        decision, proba = model.predict(X.iloc[test]), model.predict_proba(X.iloc[test])[:, 1]
        row["estimated_f1"] = model.estimate_["f1"]["value"]
        row["selection_f1"] = model.leaderboard_["f1"].max()
        row["estimated_average_precision"] = model.estimate_["average_precision"]["value"]
        row |= more_scores(X.iloc[test], y[test])
    return row | {
        "f1": metrics.f1_score(y[test], decision),
        "recall": metrics.recall_score(y[test], decision),
        "average_precision": metrics.average_precision_score(y[test], proba),
        "roc_auc": metrics.roc_auc_score(y[test], proba),
        "brier": metrics.brier_score_loss(y[test], proba),
        "mean_risk": proba.mean(),
        "rate": y[test].mean(),
    }


def run(system: str, names: list[str], arguments: argparse.Namespace) -> None:
    for name in names:
        X, y = tables.load(arguments.suite, name)
        for fold, split in enumerate(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)):
            key = {"system": system, "budget": arguments.seconds, "seed": arguments.seed}
            key |= {"table": name, "fold": fold}
            if json.dumps(key)[:-1] not in arguments.results.read_text():
                row = _one_fit(system, X, y, split, arguments.seconds, arguments.seed)
                rounded = {column: round(float(value), 5) for column, value in row.items()}
                with arguments.results.open("a") as file:
                    print(json.dumps(key | rounded), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", choices=[*OURS, *PEERS])
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--suite", default="dev")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--part", default="1/1", help="1/2 and 2/2 share the tables among two cores"
    )
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arguments.results.touch()
    part, parts = map(int, arguments.part.split("/"))
    for system in arguments.systems:
        run(system, tables.names(arguments.suite)[part - 1 :: parts], arguments)


if __name__ == "__main__":
    main()
