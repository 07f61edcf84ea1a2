"""Write a study's report to a folder, and never over a file from something else."""

import os
from pathlib import Path

from filelock import FileLock

from autobalance.errors import InputError
from autobalance.store.writing import write_text

# Every release has started a study's report with this heading.
_HEADING = b"<h1>autobalance on the study "


def check_report_path(path: Path) -> None:
    """Refuse a path that holds anything else than the report of a study."""
    if path.parent.exists() and not path.parent.is_dir():
        raise InputError(f"{path.parent} is a file, and cannot be the output folder")
    if os.path.lexists(path) and not (path.is_file() and _HEADING in path.read_bytes()):
        raise InputError(
            f"{path.parent} holds {path.name} from something else, which we would write over. "
            "Use another folder"
        )


def write_report(path: Path, html: str) -> None:
    """Write the report. Parallel fits, as in cross-validation, may share the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".report.lock")):
        check_report_path(path)
        write_text(path, html)
