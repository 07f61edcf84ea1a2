"""Learn the starting portfolio from the pool, and check it on families of tables left out.

    python -m benchmarks.pool
    python -m benchmarks.portfolio [--write]

Configurations are added one at a time, each time the one that lowers the ensemble's Brier score
most for its cost. Tables of one family (all yeast, all glass) share rows, so they share a vote.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import product

import joblib
import numpy as np
import optuna
import pandas as pd

from autobalance.ensemble.greedy import pick_members
from autobalance.metrics.calibration import calibrated, fit_calibration
from autobalance.search.settings import DEFAULT_ENSEMBLE_SIZE
from autobalance.spaces.presets import FOLDER as PRESETS
from benchmarks.pool import FOLDER, draw_pool

SIZE = 10


@dataclass(frozen=True)
class Measurements:
    """For each table, the products of the configurations' errors, over the base rate's Brier."""

    families: np.ndarray
    held: np.ndarray
    test: np.ndarray
    seconds: np.ndarray
    rare_rows: np.ndarray

    def of(self, tables: np.ndarray) -> "Measurements":
        return Measurements(*(values[tables] for values in vars(self).values()))

    def losses(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Out-of-fold and test loss of the greedy ensemble over `chosen`, for each table."""
        held, test = (products[:, chosen][:, :, chosen] for products in (self.held, self.test))
        picks = pick_members(held, self.rare_rows, DEFAULT_ENSEMBLE_SIZE)
        return tuple(np.einsum("ti,tij,tj->t", picks, p, picks) for p in (held, test))


def load(size: int) -> Measurements:
    families, held, test, seconds, rare_rows = [], [], [], [], []
    for path in sorted(FOLDER.glob("*.joblib")):
        if not path.stat().st_size:
            continue
        table = joblib.load(path)
        y, y_test = table["y"], table["y_test"]
        # A configuration that could not run predicts the base rate.
        proba, risk_test = np.full((size, len(y)), y.mean()), np.full((size, len(y_test)), y.mean())
        cost = np.zeros(size)
        for index, run in table["runs"].items():
            line = fit_calibration(run["held"], y[None] == 1, np.ones(len(y), dtype="f4"))
            proba[index], risk_test[index] = (
                calibrated(run[k], line) for k in ("held", "refitted")
            )
            cost[index] = run["seconds"]
        for products, errors in ((held, proba - y), (test, risk_test - y_test)):
            products.append(errors @ errors.T / errors.shape[1] / y.var())
        families.append(re.split(r"[-_\d]", table["table"])[0])
        seconds.append(cost)
        rare_rows.append(y.sum())
    return Measurements(*map(np.array, (families, held, test, seconds, rare_rows)))


def learn(data: Measurements, classifiers: list[str]) -> list[int]:
    """Positions in the pool. The last places go to classifiers that have none yet."""
    sizes = Counter(data.families)
    votes = np.array([sizes[family] ** -0.5 for family in data.families])
    cost = np.sqrt(data.seconds.mean(axis=0) + 0.1)
    chosen: list[int] = []
    current = 1.0
    while len(chosen) < SIZE:
        options = [index for index in range(len(cost)) if index not in chosen]
        absent = set(classifiers) - {classifiers[index] for index in chosen}
        if len(absent) == SIZE - len(chosen):
            options = [index for index in options if classifiers[index] in absent]
        losses = np.array(
            [np.average(np.mean(data.losses([*chosen, i]), 0), weights=votes) for i in options]
        )
        best = int(((current - losses) / cost[options]).argmax())
        chosen.append(options[best])
        current = losses[best]
    return chosen


def check(data: Measurements, classifiers: list[str]) -> None:
    """Brier skill on test rows, and seconds, on tables whose family the portfolio never saw."""
    rng, rows = np.random.default_rng(0), []
    for family in sorted(set(data.families)):
        own = data.families == family
        orders = [("learned", learn(data.of(~own), classifiers))]
        orders += [("random", rng.permutation(len(classifiers)).tolist()) for _ in range(30)]
        for (kind, order), length in product(orders, (4, 8, SIZE)):
            unseen, chosen = data.of(own), order[:length]
            found = zip(unseen.losses(chosen)[1], unseen.seconds[:, chosen].sum(1), strict=True)
            rows += [(length, kind, 1 - loss, seconds) for loss, seconds in found]
    table = pd.DataFrame(rows, columns=["configurations", "kind", "skill", "seconds"])
    print(f"{len(data.families)} splits of {len(set(data.families))} families")
    print(table.pivot_table(index="configurations", columns="kind").round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the portfolio; else check")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pool = draw_pool()
    data, classifiers = load(len(pool)), [config["classifier"] for config in pool]
    if not parser.parse_args().write:
        check(data, classifiers)
        return
    path = PRESETS / "portfolio.json"
    lists = json.loads(path.read_text()) | {
        "small": [pool[index] for index in learn(data, classifiers)]
    }
    parts = [
        f' "{name}": [\n  ' + ",\n  ".join(map(json.dumps, configurations)) + "\n ]"
        for name, configurations in lists.items()
    ]
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main()
