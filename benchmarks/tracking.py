"""The share of a default search that goes to MLflow.

    python -m benchmarks.tracking [TABLE ...]

Each table gets a new process and a new folder, so that it pays for importing MLflow and for making
its database. The share is of that process's CPU time during the search, which a busy machine
changes little. On one core, that is the time that trials do not get.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from autobalance import AutoBalanceClassifier
from autobalance.tracking.background_sender import BackgroundSender
from autobalance.tracking.views import Views
from benchmarks import tables

PARTS = {
    "opening MLflow": (Views, "__enter__"),
    "logging": (BackgroundSender, "_send"),
}


def clocked(function: Callable[..., Any], part: str, spent: Counter[str]) -> Callable[..., Any]:
    def call(*arguments: Any, **more: Any) -> Any:
        started = time.thread_time()
        try:
            return function(*arguments, **more)
        finally:
            spent[part] += time.thread_time() - started

    return call


def measure(table: str) -> None:
    warnings.simplefilter("ignore")
    X, y = tables.load("dev", table)
    spent: Counter[str] = Counter()
    with ExitStack() as stack:
        for part, (owner, name) in PARTS.items():
            stack.enter_context(
                patch.object(owner, name, clocked(getattr(owner, name), part, spent))
            )
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        wall, cpu = time.perf_counter(), time.process_time()
        model = AutoBalanceClassifier(output_dir=folder).fit(X, y)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    parts = ", ".join(f"{part} {seconds:.1f} s" for part, seconds in spent.items())
    print(f"{table}: {len(model.leaderboard_)} trials in {wall:.1f} s, {cpu:.1f} s of CPU time")
    print(f"  {parts}: {spent.total() / cpu:.1%}")


if __name__ == "__main__":
    for table in sys.argv[1:] or ("credit", "yeast4"):
        process = multiprocessing.get_context("spawn").Process(target=measure, args=[table])
        process.start()
        process.join()
