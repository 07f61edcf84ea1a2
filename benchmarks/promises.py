"""Do floors, review budgets, probabilities and the estimate hold on new rows?

    python -m benchmarks.promises [FOLDER]

Each search gets a sample of a table, and is judged on its other rows. One search serves for every
operating point. FOLDER has the large tables of `benchmarks.field`; without it they are left out.
Results are added to results/promises.jsonl as they come.
"""

import argparse
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split

from autobalance import AutoBalanceClassifier
from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "promises.jsonl"
RECALL_FLOOR = 0.8
BUDGETS = 0.005, 0.01, 0.02, 0.05
BANDS = 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9
MAX_NEW_ROWS = 30_000
MODELS: dict[str, dict[str, Any]] = {
    "ensemble": {"n_trials": 5},
    "two trials": {"n_trials": 2},
    "lightgbm": {"n_trials": 1, "classifiers": ["lightgbm"]},
    "compact": {"n_trials": 2, "compact": True},
}


@dataclass(frozen=True)
class Case:
    """A table, the number of its rows to train on, and the number of seeds for each model.

    Floors are measured where there is a `precision_floor`, one that the table's models can reach.
    """

    rows: int
    seeds: dict[str, int] = field(default_factory=lambda: {"ensemble": 6})
    precision_floor: float | None = None
    table: str | None = None


SMALL = {
    "attrition": Case(600, precision_floor=0.5),
    "churn": Case(700, precision_floor=0.8),
    "credit": Case(700, precision_floor=0.6),
    "default": Case(1500, precision_floor=0.5),
    "hmda": Case(700, precision_floor=0.5),
    "page-blocks0": Case(700, precision_floor=0.8),
}
MEDIUM = {
    "churn, 3,500 rows": Case(3500, {"lightgbm": 12, "compact": 5}, table="churn"),
    "shops": Case(3000, {"ensemble": 16, "compact": 12}),
}
LARGE = {
    "access": Case(16_000, {"two trials": 4, "compact": 3}),
    **{
        name: Case(12_000, {"two trials": 1})
        for name in ("bank", "birds", "distress", "lectures", "readmission", "sales")
    },
}


def shops(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Plant 800 shops, of which one in ten is risky. A sample of 3,000 rows has four of each."""
    rng = np.random.default_rng(seed)
    risk = np.where(rng.random(800) < 0.1, 0.6, 0.02)
    shop = rng.integers(len(risk), size=33_000)
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "noise": rng.normal(size=len(shop))})
    return X, (rng.random(len(shop)) < risk[shop]).astype(int)


def load(name: str, seed: int, folder: Path | None) -> tuple[pd.DataFrame, np.ndarray]:
    if name == "shops":
        return shops(seed)
    if folder is None or name not in LARGE:
        return tables.load("dev", name)
    table = pd.read_parquet(folder / f"{name}.parquet")
    return table.drop(columns="target"), table["target"].to_numpy()


def one_search(
    name: str, case: Case, kind: str, seed: int, folder: Path | None
) -> dict[str, float]:
    X, new, y, truth = train_test_split(
        *load(case.table or name, seed, folder), train_size=case.rows, random_state=seed
    )
    new = new[:MAX_NEW_ROWS]
    truth = truth[:MAX_NEW_ROWS]
    model = AutoBalanceClassifier(random_state=seed, **MODELS[kind]).fit(X, y)
    proba = model.predict_proba(new)[:, 1]
    platt_alone = replace(model._result.predictor, calibration_curve=None).predict_proba(new)[:, 1]

    found = estimates(model, proba, truth) | calibration(proba, truth)
    found |= {f"{key}, no curve": value for key, value in calibration(platt_alone, truth).items()}
    if case.precision_floor is not None:
        found |= floors(model, proba, truth, case.precision_floor)
    for budget in BUDGETS:
        model.set_threshold(costs=(1, 1000), max_flagged=budget)  # these costs use all of it
        found[f"flagged / budget of {budget}"] = (proba >= model.threshold_).mean() / budget
    return found


def estimates(
    model: AutoBalanceClassifier, proba: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    true = {
        "f1": metrics.f1_score(truth, proba >= model.threshold_),
        "average_precision": metrics.average_precision_score(truth, proba),
    }
    found = {}
    for metric, value in true.items():
        expected = model.estimate_[metric]
        found[f"{metric} estimate - truth"] = expected["value"] - value
        found[f"{metric} in its interval"] = expected["low"] <= value <= expected["high"]
    return found


def calibration(proba: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The calibration error is the mean gap between predicted and observed risk in nine bands."""
    gaps = np.bincount(np.searchsorted(BANDS, proba), proba - truth)
    band = (proba >= 0.1) & (proba < 0.2)
    return {
        "brier": metrics.brier_score_loss(truth, proba),
        "calibration error": np.abs(gaps).sum() / len(truth),
        "rows from .1 to .2": band.sum(),
        "expected among them": proba[band].sum(),
        "positive among them": truth[band].sum(),
    }


def floors(
    model: AutoBalanceClassifier, proba: np.ndarray, truth: np.ndarray, precision_floor: float
) -> dict[str, float]:
    found = {}
    for metric, floor in {"precision": precision_floor, "recall": RECALL_FLOOR}.items():
        model.set_threshold(**{f"min_{metric}": floor})
        score = getattr(metrics, f"{metric}_score")(truth, proba >= model.threshold_)
        found[f"{metric} floor held"] = score >= floor
        found[f"{metric} floor's stated chance"] = model._result.summary.assessment.floor_chance
    return found


def show() -> None:
    found = pd.read_json(RESULTS, lines=True).drop(columns="seed")
    pooled = dict.fromkeys(SMALL, "six small") | dict.fromkeys(LARGE.keys() - {"access"}, "large")
    groups = found.replace({"table": pooled}).groupby(["table", "model"], sort=False)
    print(groups.size().to_string())
    print("Means", groups.mean().T.round(4).to_string(), sep="\n")
    print("Standard errors", groups.sem().T.round(3).to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    for name, case in ((LARGE if folder else {}) | MEDIUM | SMALL).items():
        for kind, seeds in case.seeds.items():
            for seed in range(seeds):
                key = {"table": name, "model": kind, "seed": seed}
                measure_once(RESULTS, key, partial(one_search, name, case, kind, seed, folder))
    show()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
