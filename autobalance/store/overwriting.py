"""Refuse an output that would overwrite an input, or a file of any output folder."""

from pathlib import Path

from autobalance.errors import InputError
from autobalance.model.loading import COMPACT
from autobalance.store import folder as files

_MODELS = files.MODEL, COMPACT
_COMPARISON_RECORDS = "searches", "contests"  # the second is that of version 1.1 and earlier
_RECORDS = files.STUDY, files.EARLIER_STUDY, *_COMPARISON_RECORDS
_OUTPUTS = files.SUMMARY, files.TRIALS, files.REPORT, files.DATABASE, files.ARTIFACTS, files.LOCK
_OF_COMPARISON = (
    *("scores.csv", "best.csv", "folds.csv", "duels.csv", "ranks.csv", "pairs.csv"),
    *("scores.tex", "scores.svg", "ranks.svg"),
)


def check_out(out: Path | None, *inputs: Path | None) -> None:
    """`inputs` are the tables, model files and output folders that a command reads."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out needs a file in a folder that exists, got {out}")
    check_apart(out, *inputs)


def check_apart(out: Path, *inputs: Path | None) -> None:
    """`out` is a file or a folder. Links are followed, to it and from it."""
    protected = [path for given in filter(None, inputs) for path in _own_files(given) or [given]]
    places = [out.parent.resolve() / out.name, out.resolve()]
    protected += [path for out in places for folder in out.parents for path in _own_files(folder)]
    for path in protected:
        if any(_is_same(path, part) for place in places for part in (place, *place.parents)):
            raise InputError(f"{out} would overwrite or change {path}. Give another --out")


def _own_files(folder: Path) -> list[Path]:
    """What we write to a folder, if it holds a search, a comparison or a model."""
    records = [name for name in _RECORDS if (folder / name / files.IDENTITY).is_file()]
    if not records and not any((folder / name).is_file() for name in _MODELS):
        return []
    names = [*_MODELS, *_RECORDS, *_OUTPUTS]
    if any(name in _COMPARISON_RECORDS for name in records):
        names += _OF_COMPARISON
    return [folder / name for name in names]


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second
