"""CPU time and held-out quality of a default search, beside another release in the same run.

    python -m benchmarks.speed OTHER_PYTHON

OTHER_PYTHON is the interpreter of an environment that has the other release. The two take turns at
`make demo`'s command, with its child processes, and at a default `fit` on each of three outer folds
of three `dev` tables: a small, a middling and a larger one. Set OMP_NUM_THREADS=1.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "speed.jsonl"
DEMO_TABLE = Path(__file__).parents[1] / "examples" / "abalone.csv"
TABLES = "ecoli3", "yeast4", "hmda"
ROUNDS = 3
# This runs in both releases, so it uses public names alone.
FIT = """
import json, sys, time, warnings
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold
from autobalance import AutoBalanceClassifier

warnings.simplefilter("ignore")
X = pd.read_csv(sys.argv[1])
y = X.pop("target")
train, test = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))[int(sys.argv[2])]
started = time.process_time()
model = AutoBalanceClassifier().fit(X.iloc[train], y.iloc[train])
seconds = time.process_time() - started
risk = model.predict_proba(X.iloc[test])[:, 1]
print(json.dumps({
    "cpu_seconds": seconds,
    "f1": metrics.f1_score(y.iloc[test], model.predict(X.iloc[test])),
    "average_precision": metrics.average_precision_score(y.iloc[test], risk),
    "roc_auc": metrics.roc_auc_score(y.iloc[test], risk),
}))
"""


def _run(*command: object) -> str:
    """Run in an empty folder, so that the interpreter imports its own release."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [str(part) for part in command]
        return subprocess.run(
            arguments, cwd=folder, capture_output=True, text=True, check=True
        ).stdout


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def demo(python: str, seed: int) -> dict[str, float]:
    before = _cpu_of_children()
    _run(python, "-m", "autobalance", "search", DEMO_TABLE, "--target", "age", "--seed", seed)
    return {"cpu_seconds": _cpu_of_children() - before}


def fit(python: str, table: str, fold: int) -> dict[str, float]:
    return json.loads(_run(python, "-c", FIT, tables.path("dev", table).absolute(), fold))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_python")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    pythons = {"this": sys.executable, "other": arguments.other_python}
    for turn in range(ROUNDS):
        for case in ("demo", *TABLES):
            for release, python in pythons.items():
                measure = partial(demo, python, turn)
                if case != "demo":
                    measure = partial(fit, python, case, turn)
                key = {"release": release, "case": case, "round": turn}
                measure_once(arguments.results, key, measure)
    results = pd.read_json(arguments.results, lines=True).drop(columns="round")
    print(results.groupby(["case", "release"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
