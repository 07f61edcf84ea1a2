"""The output folder: its format, its lock, and writes that a crash cannot tear."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from autobalance.errors import InputError
from autobalance.store.comparison_summary import ComparisonSummary
from autobalance.store.records import from_plain
from autobalance.store.summary import FORMAT, Summary

SUMMARY, TRIALS, MODEL, REPORT = "summary.json", "trials.csv", "model.joblib", "report.html"
STUDY = "study"


def check_format(found: Any, where: Path) -> None:
    if found != FORMAT:
        raise InputError(
            f"{where} has format {found}, and this release reads format {FORMAT}. "
            "Upgrade autobalance"
        )


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it and run the search again"
        ) from None
    check_format(content.get("format"), path)
    return content


def read_summary(folder: Path) -> Summary | ComparisonSummary:
    if not (folder / SUMMARY).is_file():
        fix = "Run the search again to finish it" if (folder / STUDY).is_dir() else ""
        fix = fix or "Give the folder that `autobalance search --out` wrote"
        raise InputError(f"{folder} holds no {SUMMARY}. {fix}")
    plain = read_json(folder / SUMMARY)
    return Summary.from_plain(plain) if "search" in plain else from_plain(ComparisonSummary, plain)


def read_search_summary(folder: Path) -> Summary:
    summary = read_summary(folder)
    if not isinstance(summary, Summary):
        raise InputError(f"{folder} holds a comparison, which has no model. Run a search")
    return summary


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is missing. Run the search again to rebuild it")
    return path


def read_model(folder: Path) -> Any:
    return joblib.load(_existing(folder / MODEL))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)


def read_trials(folder: Path) -> pd.DataFrame:
    names = dict.fromkeys(("sampler", "classifier", "reason"), str)
    return pd.read_csv(_existing(folder / TRIALS), converters=names)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, **arrays)


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, default=str) + "\n")


@contextmanager
def locked(folder: Path | None, marker: str, outputs: tuple[str, ...]) -> Iterator[None]:
    """Hold the folder for one process. `marker` shows that its `outputs` are ours to replace."""
    if folder is None:
        yield
        return
    foreign = [name for name in outputs if (folder / name).exists()]
    if foreign and not (folder / marker).exists():
        raise InputError(f"{folder} holds a {foreign[0]} from something else. Use another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"another search is already running in {folder}. Wait for it, or use another folder"
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folder} cannot be the output folder: {error.strerror}") from None
    with lock:
        yield
