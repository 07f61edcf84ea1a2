"""Open a store that may be a database: new, shared, damaged, moved, or from an older MLflow."""

import errno
import glob
import re
import shutil
import sqlite3
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from autobalance.errors import InputError
from autobalance.store.folder import ARTIFACTS
from autobalance.store.tracking_location import sqlite_file
from autobalance.tracking.entries import STUDY_TAG

_POSTGRES_LOCK = 0x6175746F62616C  # any number that every search uses
_OUR_RUNS = f"tags.`{STUDY_TAG}` != ''"
_TEXT_COLUMNS = """
SELECT tables.name, columns.name
FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
WHERE tables.type = 'table' AND (columns.type LIKE '%CHAR%' OR columns.type = 'TEXT')
"""


def open_shared(uri: str) -> MlflowClient:
    """Any store. Of searches that start together, one creates the tables and the others wait."""
    if path := sqlite_file(uri):
        _create(path)
        return MlflowClient(uri if "?" in uri else _uri(path))
    if uri.startswith("postgresql"):
        engine = sqlalchemy.create_engine(
            uri, poolclass=sqlalchemy.NullPool, connect_args={"connect_timeout": 5}
        )
        with engine.connect() as session:
            session.execution_options(isolation_level="AUTOCOMMIT")
            session.execute(sqlalchemy.text(f"SELECT pg_advisory_lock({_POSTGRES_LOCK})"))
            return MlflowClient(uri)
    return MlflowClient(uri)


def open_own(path: Path) -> MlflowClient:
    """An output folder's store, brought up to this MLflow and to where the folder is now."""
    uri = _uri(path)
    _create(path)
    try:
        client = MlflowClient(uri)
    except MlflowException as error:
        # A database without our runs is the user's own, which their MLflow must still open.
        if "mlflow db upgrade" not in str(error) or STUDY_TAG.encode() not in path.read_bytes():
            raise
        _upgrade(path)
        client = MlflowClient(uri)
    here = (path.parent / ARTIFACTS).as_uri()
    for experiment in client.search_experiments():
        old = experiment.artifact_location
        has_moved = old != here and old.startswith("file:") and old.endswith(f"/{ARTIFACTS}")
        if has_moved and client.search_runs([experiment.experiment_id], _OUR_RUNS):
            _replace_prefix(path, old, here)
    return client


def describe_failure(path: Path, cause: str) -> str:
    """MLflow keeps only the text of SQLite's and Alembic's errors."""
    if "Can't locate revision" in cause:
        return f"{path} is from a newer MLflow. Upgrade mlflow"
    if damage := re.search("database disk image is malformed|file is not a database", cause):
        return f"{path} is damaged ({damage[0]}). Copy it again, or move it away to start a new one"
    return f"MLflow cannot use {path}: {cause}"


def disk_error(message: str, path: Path | None) -> OSError | None:
    """The error to raise instead, if the disk is at fault rather than the input."""
    if re.search("database or disk is full|disk I/O error", message):
        return OSError(errno.ENOSPC, "The disk is full or failing", str(path))
    return None


def _uri(path: Path) -> str:
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(path)):
        raise InputError(f"MLflow cannot open a path with ? or %: {path}. Use another folder")
    return f"sqlite:///{path.as_posix()}"


@contextmanager
def _building(path: Path) -> Iterator[Path]:
    """A file that replaces `path` once whole, as a database that a crash cuts short never opens.

    Its name is new each time, since MLflow remembers which URIs it has set up.
    """
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial*"):
            leftover.unlink(missing_ok=True)


def _create(path: Path) -> None:
    def is_there() -> bool:
        return path.exists() and path.stat().st_size > 0

    if is_there():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        if not is_there():
            with _building(path) as partial:
                MlflowClient(_uri(partial))
    with suppress(OSError):  # whoever still waits for the lock will find the database
        lock.unlink()


def _upgrade(path: Path) -> None:
    with _building(path) as partial:
        shutil.copyfile(path, partial)
        upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", _uri(partial)]
        if (done := subprocess.run(upgrade, capture_output=True, text=True)).returncode:
            raise RuntimeError(done.stderr[-500:])


def _replace_prefix(path: Path, old: str, new: str) -> None:
    """Replace `old` at the start of every text in a SQLite file, whatever its tables are.

    MLflow stores absolute paths to artifacts, and has no call that changes them.
    """
    with closing(sqlite3.connect(path, timeout=20)) as database, database:
        for table, column in database.execute(_TEXT_COLUMNS).fetchall():
            database.execute(
                f'UPDATE "{table}" SET "{column}" = :new || substr("{column}", length(:old) + 1)'
                f' WHERE substr("{column}", 1, length(:old)) = :old',
                {"old": old, "new": new},
            )
