"""The output folder: its files, whose it is, and its lock."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from autobalance.errors import REBUILD, START_OVER, InputError, reading
from autobalance.store.comparison_summary import ComparisonSummary
from autobalance.store.records import from_plain
from autobalance.store.summary import FORMAT, Summary

SUMMARY = "summary.json"
TRIALS = "trials.csv"
MODEL = "model.joblib"
REPORT = "report.html"
STUDY = "study"
EARLIER_STUDY = "study-format-1"
IDENTITY = "identity.json"
TRACKING = "tracking.json"
DATABASE = "mlflow.db"
ARTIFACTS = "mlartifacts"
LOCK = ".lock"


class FolderTaken(InputError):
    """The output folder holds another search, finished or running."""


def read_json(path: Path, fix: str = START_OVER) -> dict[str, Any]:
    """Read one of our JSON files, and refuse one of another program or a later format."""
    with reading(path, fix):
        content = json.loads(path.read_text(encoding="utf-8"))
    found = content.get("format") if isinstance(content, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{path} is from something else than autobalance. Use another folder")
    if not 1 <= found <= FORMAT:
        raise InputError(
            f"{path} has format {found}, and this release reads formats 1 to {FORMAT}. "
            "Upgrade autobalance"
        )
    return content


def read_summary(folder: Path) -> Summary | ComparisonSummary:
    """Read the summary of a search or of a comparison."""
    if not (folder / SUMMARY).is_file():
        if (folder / STUDY).is_dir():
            fix = "Run the search again to finish it"
        else:
            fix = "Give the folder that `autobalance search --out` wrote"
        raise InputError(f"{folder} holds no {SUMMARY}. {fix}")
    plain = read_json(folder / SUMMARY, REBUILD)
    with reading(folder / SUMMARY, REBUILD):
        if "search" in plain:
            return Summary.from_plain(plain)
        return from_plain(ComparisonSummary, plain)


def read_search_summary(folder: Path) -> Summary:
    """Read a search's summary, and refuse a comparison's."""
    summary = read_summary(folder)
    if not isinstance(summary, Summary):
        raise InputError(f"{folder} holds a comparison, which has no model. Run a search")
    return summary


def read_arrays(path: Path, fix: str = START_OVER) -> dict[str, np.ndarray]:
    """Read all arrays of an `.npz` file."""
    with reading(path, fix), path.open("rb") as file:
        return dict(np.lib.npyio.NpzFile(file))


def read_trials(folder: Path) -> pd.DataFrame:
    """Read the leaderboard, and refuse one that has fewer trials than the summary counts."""
    path = folder / TRIALS
    expected = read_search_summary(folder).about.search.trials
    names = dict.fromkeys(("sampler", "classifier", "reason"), str)
    with reading(path, REBUILD):
        trials = pd.read_csv(path, converters=names)
        # Half of a CSV file is still a CSV file.
        if len(trials) < expected or not path.read_bytes().endswith(b"\n"):
            raise ValueError(f"it ends before the last of {expected} trials")
    return trials


@contextmanager
def locked(folder: Path | None, record: str, outputs: tuple[str, ...]) -> Iterator[None]:
    """Hold the folder for one process.

    `record` names the subfolder with our work. Its `outputs` are ours to replace only beside it.
    """
    if folder is None:
        yield
        return
    if foreign := _foreign(folder, record, outputs):
        raise InputError(
            f"{folder} holds {', '.join(foreign)} from something else, which we would write "
            "over. Use another folder"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise FolderTaken(
            f"another search is already running in {folder}. Wait for it, or use another folder"
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folder} cannot be the output folder: {error.strerror}") from None
    with lock:
        yield


def _foreign(folder: Path, record: str, outputs: tuple[str, ...]) -> list[str]:
    """Return the names that we would write and that someone else has taken."""
    records = (record, EARLIER_STUDY) if record == STUDY else (record,)
    ours = [name for name in records if _is_record(folder / name)]
    taken = [name for name in records if name not in ours and _holds_work(folder / name)]
    if not ours:
        taken += [name for name in outputs if os.path.lexists(folder / name)]
    if _holds_work(folder / LOCK):  # taking the lock would empty the file
        taken.append(LOCK)
    return taken


def _is_record(path: Path) -> bool:
    """Say whether a subfolder holds a study of ours."""
    return (path / IDENTITY).is_file() and "id" in read_json(path / IDENTITY)


def _holds_work(path: Path) -> bool:
    """Say whether a path holds more than a crash before our first write would leave.

    That is an empty folder, an empty lock file, or a partial identity file.
    """
    if path.is_dir():
        return any(inside.name != f".{IDENTITY}.partial" for inside in path.iterdir())
    return path.is_file() and (path.name != LOCK or path.stat().st_size > 0)
