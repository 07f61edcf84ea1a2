"""What a default search tries on each `dev` table, and how long it takes.

    python -m benchmarks.tuning

Set OMP_NUM_THREADS=1.
"""

import time
import warnings
from functools import partial

import pandas as pd

from autobalance import AutoBalanceClassifier
from benchmarks import tables
from benchmarks.results_file import FOLDER, measure_once

RESULTS = FOLDER / "tuning.jsonl"


def one_search(name: str) -> dict[str, float]:
    """The BDA-SMOTE trials that complete, their distinct values, and the optimizer's share."""
    X, y = tables.load("dev", name)
    started = time.process_time()
    done = AutoBalanceClassifier().fit(X, y).leaderboard_.query("state == 'COMPLETE'")
    bda = done.query("sampler == 'bda_smote'")
    return {
        "seconds": time.process_time() - started,
        "bda_trials": len(bda),
        **bda[["alpha_enh", "N", "k", "r"]].nunique().to_dict(),
        "optimizer_share": (done["origin"] == "optimizer").mean(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in tables.names("dev"):
        measure_once(RESULTS, {"table": table}, partial(one_search, table))
    print(pd.read_json(RESULTS, lines=True).to_string())
