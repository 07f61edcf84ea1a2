"""The CPU time of `make demo`'s search, and the part of it that goes to MLflow.

    python -m benchmarks.tracking [REPEATS]

Each search gets a new process and a new folder, so that it pays for importing MLflow and for making
its database. The total includes starting and ending Python, and any child processes.
"""

import importlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

_TABLE = Path(__file__).parent.parent / "examples" / "abalone.csv"
_PARTS = {
    "opening MLflow": ("autobalance.tracking.publisher", "Publisher", "__enter__"),
    "logging": ("autobalance.tracking.background_sender", "BackgroundSender", "_send"),
}


def clocked(function: Callable[..., Any], part: str, spent: Counter[str]) -> Callable[..., Any]:
    """Wrap a function so that its thread's CPU time is added to `spent[part]`."""

    def call(*arguments: Any, **options: Any) -> Any:
        started = time.thread_time()
        try:
            return function(*arguments, **options)
        finally:
            spent[part] += time.thread_time() - started

    return call


def search(folder: Path) -> None:
    """Run the command in this process, and write the seconds of each part to the folder."""
    from autobalance.cli.process import run

    spent: Counter[str] = Counter()
    for part, (module, class_name, method) in _PARTS.items():
        owner = getattr(importlib.import_module(module), class_name)
        setattr(owner, method, clocked(getattr(owner, method), part, spent))
    sys.argv[1:] = ["search", str(_TABLE), "--target", "age", "--out", str(folder / "run")]
    try:
        run()
    finally:
        (folder / "spent.json").write_text(json.dumps(spent))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        before = children_seconds()
        command = [sys.executable, "-m", "benchmarks.tracking", "--search", folder]
        subprocess.run(command, check=True, capture_output=True)
        total = children_seconds() - before
        spent = json.loads(Path(folder, "spent.json").read_text())
        trials = len(pd.read_csv(Path(folder, "run", "trials.csv")))
    return {"trials": trials, "total": total, **spent, "share": sum(spent.values()) / total}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--search"]:
        search(Path(sys.argv[2]))
    else:
        repeats = int(sys.argv[1]) if sys.argv[1:] else 3
        print(pd.DataFrame([measure() for _ in range(repeats)]).round(2).to_string(index=False))
