"""What a compact model costs: its file, one row, a batch, and a pickled estimator.

    python -m benchmarks.compact [TABLE...]

Each `dev` table is fitted on two thirds of its rows, and scored on the rest. Times are CPU time,
the least of five runs. The batch is 20,000 rows, and the bare booster gets them already encoded.
Set OMP_NUM_THREADS=1.
"""

import argparse
import pickle
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "compact.jsonl"
BATCH_ROWS = 20_000


def fit_beside_ensemble(model: Any, X: pd.DataFrame, y: np.ndarray) -> Callable[..., Any]:
    """Fit a compact estimator, and give a function that scores the ensemble of the same trials.

    That ensemble is fitted only when the function is called, and without a time limit.
    """
    from autobalance import run
    from autobalance.process_state import one_thread
    from autobalance.search.budget import Budget, Limits

    with patch.object(run, "fit_compact", wraps=run.fit_compact) as compacted:
        model.fit(X, y)

    def scores(test: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
        problem, trials, task, _, threads = compacted.call_args.args
        unlimited = Budget(Limits(), 0)
        with one_thread:
            fit = run.fit_ensemble(problem, trials, task, unlimited, threads)
            found = run.finish(
                problem, fit, task, run.bootstrap_samples(problem, trials, unlimited)
            )
        answer = found.predictor.answer(test)
        proba = answer["probability"]
        return {
            "ensemble_f1": metrics.f1_score(truth, answer["prediction"]),
            "ensemble_average_precision": metrics.average_precision_score(truth, proba),
            "ensemble_roc_auc": metrics.roc_auc_score(truth, proba),
            "ensemble_brier": metrics.brier_score_loss(truth, proba),
        }

    return scores


def _milliseconds(work: Callable[[], Any], calls: int = 1) -> float:
    return 1000 * min(timeit.repeat(work, number=calls, timer=time.process_time)) / calls


def _costs(path: Path, X: pd.DataFrame) -> dict[str, float]:
    from autobalance import load
    from autobalance.model.trees import with_sums

    model = load(path)
    (member,), batch = model.members, X.sample(BATCH_ROWS, replace=True, random_state=0)
    matrix, trees = member.encoder.encode(model.schema.conform(batch)), member.estimator
    matrix = with_sums(matrix, np.array(trees.sums).reshape(-1, matrix.shape[1]))
    rows = X[:200].to_dict("records")
    return {
        "file_kb": path.stat().st_size / 1000,
        "one_row_ms": _milliseconds(lambda: [model.predict(row) for row in rows]) / len(rows),
        "batch_ms": _milliseconds(lambda: model.predict_proba(batch)),
        "booster_ms": _milliseconds(lambda: trees.booster.predict(matrix)),
        "is_numeric": X.select_dtypes("number").shape == X.shape,
    }


def one_table(name: str, trials: int) -> dict[str, float]:
    from autobalance import AutoBalanceClassifier
    from autobalance.model.compact_format import model_text

    X, y = tables.load("dev", name)
    train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    model = AutoBalanceClassifier(compact=True, n_trials=trials)
    ensemble_scores = fit_beside_ensemble(model, X.iloc[train], y[train])
    predictor, evidence = model._result.predictor, model._result.evidence
    proba = model.predict_proba(X.iloc[test])[:, 1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_text(model_text(predictor))
        costs = _costs(path, X.iloc[test])
    return costs | {
        "estimator_kb": len(pickle.dumps(model)) / 1000,
        "model_kb": len(pickle.dumps(predictor)) / 1000,
        "scores_kb": (evidence["scores"].nbytes + evidence["risk"].nbytes) / 1000,
        "average_precision": metrics.average_precision_score(y[test], proba),
        "f1": metrics.f1_score(y[test], model.predict(X.iloc[test])),
        "brier": metrics.brier_score_loss(y[test], proba),
        **{f"estimated_{n}": model.estimate_[n]["value"] for n in ("average_precision", "f1")},
        **ensemble_scores(X.iloc[test], y[test]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=tables.names("dev"))
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.tables:
        key = {"table": name, "trials": arguments.trials}
        measure_once(arguments.results, key, partial(one_table, name, arguments.trials))
    rows = pd.read_json(arguments.results, lines=True).set_index("table")
    rows["batch_ratio"] = rows["batch_ms"] / rows["booster_ms"]
    rows["pickle_ratio"] = rows["estimator_kb"] / (rows["model_kb"] + rows["scores_kb"])
    print(pd.concat([rows, rows.agg(["mean", "max"])]).round(3).to_string())


if __name__ == "__main__":
    main()
