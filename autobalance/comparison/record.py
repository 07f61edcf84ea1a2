"""A comparison's folder: the stored searches, from which it resumes, and its outputs."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autobalance.comparison.tables import Comparison
from autobalance.comparison.tuning import SearchResult
from autobalance.store import folder as files
from autobalance.store.comparison_summary import PROTOCOL, ComparisonSummary
from autobalance.store.journal import new_id
from autobalance.store.spreadsheet import csv_text
from autobalance.store.summary import FORMAT
from autobalance.store.terms import as_stored, check_same
from autobalance.store.writing import write_arrays, write_json, write_text

_SEARCHES = "searches"
_FRAMES = "scores", "best", "ranks", "pairs", "folds", "duels", "trials"
_LATEX = "scores.tex"
_FIGURES = "scores", "ranks"
_OUTPUTS = (
    *(files.SUMMARY, files.REPORT, _LATEX),
    *(f"{name}.csv" for name in _FRAMES),
    *(f"{name}.svg" for name in _FIGURES),
)
# What version 1.1 and earlier wrote, and the subfolder that it moves to.
_OUTDATED_SEARCHES = "contests"
_OUTDATED_OUTPUTS = (
    *(files.SUMMARY, files.REPORT),
    *(f"{name}.csv" for name in _FRAMES if name != "trials"),
)
_EARLIER = "earlier"


@contextmanager
def held(folder: Path | None, on_warning: Callable[[str], None]) -> Iterator[None]:
    """Hold the folder for this comparison, after moving an earlier version's out of the way."""
    if folder is not None and _has_outdated_searches(folder):
        with files.locked(folder, _OUTDATED_SEARCHES, _OUTDATED_OUTPUTS):
            place = _set_aside(folder)
        on_warning(
            f"{folder} held a comparison from an earlier version, which tried the samplers' "
            f"settings mostly at random. It is now in {place}, and none of it is reused"
        )
    with files.locked(folder, _SEARCHES, _OUTPUTS):
        yield


def _has_outdated_searches(folder: Path) -> bool:
    return (folder / _OUTDATED_SEARCHES / files.IDENTITY).is_file()


def _set_aside(folder: Path) -> Path:
    """Move an earlier version's comparison, whole, into a subfolder that opens as it did.

    The searches move last. After a crash they still mark the work as to be done, and the next
    call finds the same subfolder, since that lacks them.
    """
    for number in count(1):
        place = folder / (_EARLIER if number == 1 else f"{_EARLIER}-{number}")
        if _has_room(place, folder):
            break
    place.mkdir(exist_ok=True)
    for name in (*_OUTDATED_OUTPUTS, _OUTDATED_SEARCHES):
        if (folder / name).exists():
            (folder / name).rename(place / name)
    return place


def _has_room(place: Path, folder: Path) -> bool:
    """Say whether `place` is new, or holds only outputs that have already left the `folder`."""
    if not place.is_dir():
        return not place.exists()
    moved = {name for name in _OUTDATED_OUTPUTS if not (folder / name).exists()}
    return all(path.name in moved for path in place.iterdir())


def stored_identity(folder: Path | None) -> dict[str, Any]:
    """Read the terms under which the folder's searches were run. Empty if there are none."""
    if folder is None or not (folder / _SEARCHES / files.IDENTITY).exists():
        return {}
    return files.read_json(folder / _SEARCHES / files.IDENTITY)


def identify(folder: Path | None, terms: Mapping[str, Any], space_name: str) -> str:
    """Give the comparison's id, and refuse to continue one that has other `terms`."""
    if folder is None:
        return new_id()
    terms = {"protocol": PROTOCOL, **terms}
    if stored := stored_identity(folder):
        check_same(stored, terms, folder)
        return stored["id"]
    comparison_id = new_id()
    identity = {"format": FORMAT, "id": comparison_id, "space_name": space_name, **terms}
    (folder / _SEARCHES).mkdir(exist_ok=True)
    write_json(folder / _SEARCHES / files.IDENTITY, as_stored(identity))
    return comparison_id


def read_result(folder: Path | None, key: str) -> SearchResult | None:
    """Read the search that is stored under `key`, if there is one."""
    if folder is None or not _path(folder, key).exists():
        return None
    arrays = files.read_arrays(_path(folder, key))
    facts = json.loads(str(arrays["facts"]))
    return SearchResult(**facts, proba=arrays["proba"], decisions=arrays["decisions"])


def write_result(folder: Path | None, key: str, result: SearchResult) -> None:
    if folder is None:
        return
    facts = asdict(result)
    arrays = {name: facts.pop(name) for name in ("proba", "decisions")}
    arrays["facts"] = np.array(json.dumps(facts, default=str))
    write_arrays(_path(folder, key), arrays)


def _path(folder: Path, key: str) -> Path:
    return folder / _SEARCHES / f"{key}.npz"


def write_outputs(
    folder: Path, summary: ComparisonSummary, comparison: Comparison, report: str
) -> None:
    """Write the tables, the LaTeX table, the figures, the summary and the report."""
    from autobalance.report.comparison_plots import svg_text

    for name in _FRAMES:
        frame: pd.DataFrame = getattr(comparison, name)
        write_text(folder / f"{name}.csv", csv_text(frame))
    write_text(folder / _LATEX, comparison.to_latex())
    write_text(folder / "scores.svg", svg_text(comparison.plot()))
    if summary.pairs:
        write_text(folder / "ranks.svg", svg_text(comparison.plot("ranks")))
    else:  # one from an earlier run on more tables would no longer belong to these results
        (folder / "ranks.svg").unlink(missing_ok=True)
    write_json(folder / files.SUMMARY, asdict(summary))
    write_text(folder / files.REPORT, report)
