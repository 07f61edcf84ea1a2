"""Do floors, review budgets and the estimate hold on new rows?

    python -m benchmarks.promises

Each of 48 searches gets a small sample of a table, and is judged on all its other rows. One search
serves for every operating point. Results are added to results/promises.jsonl as they come.
"""

import warnings
from functools import partial

import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score
from sklearn.model_selection import train_test_split

from autobalance import AutoBalanceClassifier
from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "promises.jsonl"
# The rows to train on, and a precision floor that is within the reach of the table's models.
TABLES = {
    "attrition": (600, 0.5),
    "churn": (700, 0.8),
    "credit": (700, 0.6),
    "default": (1500, 0.5),
    "hmda": (700, 0.5),
    "page-blocks0": (700, 0.8),
}
SEEDS = 8
TRIALS = 10
RECALL_FLOOR = 0.8
BUDGETS = 0.02, 0.05


def one_search(name: str, seed: int) -> dict[str, float]:
    size, precision_floor = TABLES[name]
    X, new, y, truth = train_test_split(
        *tables.load("dev", name), train_size=size, random_state=seed
    )
    model = AutoBalanceClassifier(n_trials=TRIALS, random_state=seed).fit(X, y)
    proba = model.predict_proba(new)[:, 1]
    true = {
        "f1": f1_score(truth, proba >= model.threshold_),
        "average_precision": average_precision_score(truth, proba),
    }
    found = {}
    for metric, value in true.items():
        expected = model.estimate_[metric]
        found[f"{metric} estimate - truth"] = expected["value"] - value
        found[f"{metric} in its interval"] = expected["low"] <= value <= expected["high"]
    floors = ("precision", precision_floor, precision_score), ("recall", RECALL_FLOOR, recall_score)
    for metric, floor, score in floors:
        model.set_threshold(**{f"min_{metric}": floor})
        found[f"{metric} floor held"] = score(truth, proba >= model.threshold_) >= floor
        found[f"{metric} floor's stated chance"] = model._result.summary.assessment.floor_chance
    for budget in BUDGETS:
        model.set_threshold(costs=(1, 1000), max_flagged=budget)  # these costs use all of it
        found[f"flagged / budget of {budget}"] = (proba >= model.threshold_).mean() / budget
    return found


def main() -> None:
    for seed in range(SEEDS):
        for name in TABLES:
            measure_once(RESULTS, {"table": name, "seed": seed}, partial(one_search, name, seed))
    found = pd.read_json(RESULTS, lines=True).drop(columns="seed").set_index("table")
    means = found.groupby("table").mean().T.assign(all=found.mean(), standard_error=found.sem())
    print(f"{len(found)} searches", means.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
