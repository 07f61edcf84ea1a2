"""Do costs by row, review budgets, weights, promised floors and reasons do their jobs?

    python -m benchmarks.decisions money SALES.parquet
    python -m benchmarks.decisions weights
    python -m benchmarks.decisions floors
    python -m benchmarks.decisions reasons

Each adds to results/decisions.jsonl what is not there yet, and prints its figures. The searches
are short, and one serves for several operating points. docs/benchmarks.md names the source of
the sales table.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import train_test_split

from autobalance import AutoBalanceClassifier
from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "decisions.jsonl"
REVIEW_COST, BUDGET, CONFIDENCE = 500, 0.02, 0.9
# The tables, each with a precision floor that is within its models' reach.
FLOORS = {"churn": 0.8, "credit": 0.6, "default": 0.5, "hmda": 0.5, "page-blocks0": 0.8}
RECALL_FLOOR, DRAWS_A_TABLE = 0.7, 20


def _search(seed: int, trials: int, **goal: Any) -> AutoBalanceClassifier:
    return AutoBalanceClassifier("fast", n_trials=trials, random_state=seed, **goal)


def _measured(part: str, cases: list[tuple[str, int]], one: Callable[..., Any]) -> pd.DataFrame:
    for table, seed in cases:
        key = {"part": part, "table": table, "seed": seed}
        measure_once(RESULTS, key, partial(one, table, seed))
    found = pd.read_json(RESULTS, lines=True)
    return found[found["part"] == part].dropna(axis=1, how="all").drop(columns="part")


def money(path: str) -> None:
    """Losses on held-out sales, with each fraud's own value as its cost and with their mean."""

    def one(_: str, seed: int) -> dict[str, float]:
        table = pd.read_parquet(path)
        labels = table.pop("target").to_numpy() == 1
        X, test, y, fraud = train_test_split(
            table, labels, test_size=0.3, stratify=labels, random_state=seed
        )
        at_stake = test["Val"].fillna(X["Val"].median()).to_numpy() * fraud

        def loss(flagged: np.ndarray) -> float:
            return REVIEW_COST * (flagged & ~fraud).sum() + at_stake[~flagged].sum()

        by_row = _search(seed, 8, costs=(REVIEW_COST, "Val")).fit(X, y)
        fixed = _search(seed, 8, costs=(REVIEW_COST, X["Val"][y].mean())).fit(X, y)
        found = {"loss_by_row": loss(by_row.predict(test)), "loss_fixed": loss(fixed.predict(test))}
        for name, model in (("by_row", by_row), ("fixed", fixed)):
            flagged = model.set_threshold(max_flagged=BUDGET).predict(test)
            found[f"caught_{name}"] = at_stake[flagged].sum() / at_stake.sum()
            found[f"flagged_{name}"] = flagged.mean()
        return found

    found = _measured("money", [("sales", seed) for seed in range(3)], one)
    print(found.to_string(), found.mean(numeric_only=True).round(3).to_string(), sep="\n")
    print(f"saved: {1 - found['loss_by_row'].sum() / found['loss_fixed'].sum():.1%}")


def weights() -> None:
    """Train on a fifth of the common rows at weight 5, and judge on whole held-out rows."""

    def one(name: str, seed: int) -> dict[str, float]:
        X, test, y, truth = train_test_split(
            *tables.load("dev", name), test_size=0.5, random_state=seed
        )
        kept = (y == 1) | (np.random.default_rng(seed).random(len(y)) < 0.2)
        model = _search(seed, 6, pos_label=1)
        model.fit(X[kept], y[kept], sample_weight=np.where(y[kept] == 1, 1, 5))
        return {
            "rare_share": np.concatenate([y, truth]).mean(),
            "mean_risk": model.predict_proba(pd.concat([X, test]))[:, 1].mean(),
            "precision": precision_score(truth, model.predict(test)),
            **{end: model.estimate_["precision"][end] for end in ("low", "high")},
        }

    found = _measured("weights", [(name, seed) for name in FLOORS for seed in range(2)], one)
    found = found.eval("risk_error = mean_risk / rare_share - 1\nheld = low <= precision <= high")
    print(found.round(3).to_string())


def floors() -> None:
    """Train on 40% of a table. A floor holds if the other rows meet it, with some flagged."""

    def one(name: str, seed: int) -> dict[str, float]:
        X, test, y, truth = train_test_split(
            *tables.load("dev", name), train_size=0.4, random_state=seed
        )
        model, found = _search(seed, 3).fit(X, y), {}
        for metric, floor in (("precision", FLOORS[name]), ("recall", RECALL_FLOOR)):
            for kind, confidence in (("plain", None), ("sure", CONFIDENCE)):
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", UserWarning)
                    model.set_threshold(**{f"min_{metric}": floor}, confidence=confidence)
                flagged = model.predict(test)
                scores = {
                    "precision": precision_score(truth, flagged, zero_division=0),
                    "recall": recall_score(truth, flagged),
                }
                scores |= {"held": scores[metric] >= floor, "warned": bool(caught)}
                found |= {f"{metric}.{kind}.{what}": value for what, value in scores.items()}
        return found

    cases = [(name, seed) for seed in range(DRAWS_A_TABLE) for name in FLOORS]
    found = _measured("floors", cases, one).drop(columns="seed")
    print(f"{len(found)} draws")
    means = found.groupby("table").mean().T.assign(all=found.mean(numeric_only=True))
    print(means.round(3).to_string())


def reasons() -> None:
    """Plant a column that is high in half of the rare rows, and see whether it is their reason."""

    def one(name: str, seed: int) -> dict[str, float]:
        X, y = tables.load("dev", name)
        rng = np.random.default_rng(seed)
        marked = (y == 1) & (rng.random(len(y)) < 0.5)
        X = X.assign(planted=rng.normal(size=len(y)) + 6 * marked)
        model = AutoBalanceClassifier(n_trials=20, random_state=seed).fit(X, y)
        rows = X.sample(1000, random_state=seed)
        started = time.process_time()
        explained = model.explain(rows)
        seconds = time.process_time() - started
        main = explained[marked[rows.index]].drop(columns="baseline").idxmax(axis=1)
        gaps = explained.sum(axis=1) - model.predict_proba(rows)[:, 1]
        return {
            "columns": X.shape[1],
            "seconds": seconds,
            "largest_gap": gaps.abs().max(),
            "found": (main == "planted").mean(),
            "importance_rank": (model.feature_importances_ >= model.feature_importances_[-1]).sum(),
        }

    print(_measured("reasons", [(name, 0) for name in ("attrition", "hmda", "pc1")], one))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts: dict[str, Any] = {part.__name__: part for part in (money, weights, floors, reasons)}
    parts[sys.argv[1]](*sys.argv[2:])
