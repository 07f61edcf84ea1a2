"""Open a store that may be a database: new, shared, damaged, moved, or from an older MLflow."""

import errno
import glob
import re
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
from autobalance.store.tracking_location import sqlite_file
from autobalance.tracking.entries import STUDY_TAG
from autobalance.tracking.mlflow_client.relocation import Relocation, moved_experiments
from autobalance.tracking.settings import closing_connections

_POSTGRES_LOCK = 0x6175746F62616C  # any number that every search uses


def open_shared(uri: str) -> MlflowClient:
    """Open any store. If searches start together, one creates the tables while the rest wait."""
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
    """Open an output folder's store. Migrate it if it is from an older MLflow, or has moved."""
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
    if moved_experiments(client, path.parent):
        _relocate(path)
    return client


def describe_failure(path: Path, cause: str) -> str:
    """Explain a database's failure from its text, which is all that MLflow keeps of the error."""
    if "Can't locate revision" in cause:
        return f"{path} is from a newer MLflow. Upgrade mlflow"
    if damage := re.search("database disk image is malformed|file is not a database", cause):
        return f"{path} is damaged ({damage[0]}). Copy it again, or move it away to start a new one"
    return f"MLflow cannot use {path}: {cause}"


def disk_error(message: str, path: Path | None) -> OSError | None:
    """Give the error to raise instead, if the disk is at fault rather than the input."""
    if re.search("database or disk is full|disk I/O error", message):
        return OSError(errno.ENOSPC, "The disk is full or failing", str(path))
    return None


def _uri(path: Path) -> str:
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(path)):
        raise InputError(f"MLflow cannot open a path with ? or %: {path}. Use another folder")
    return f"sqlite:///{path.as_posix()}"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other processes from creating or replacing the database at the same time."""
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        yield
    with suppress(OSError):  # whoever still waits for the lock will find the work done
        lock.unlink()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Name a temporary file to work in, as a database that a crash cuts short never opens again.

    The name is new each time, since MLflow remembers which URIs it has set up.
    """
    try:
        with closing_connections:
            yield path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    finally:
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial*"):
            leftover.unlink(missing_ok=True)


@contextmanager
def _editing(path: Path) -> Iterator[str]:
    """Give the URI of a copy of the database. If the block succeeds, the copy is written back."""
    with _locked(path), _draft_of(path) as draft:
        _copy_database(path, draft)
        yield _uri(draft)
        _copy_database(draft, path)


def _copy_database(source: Path, target: Path) -> None:
    """Copy in one transaction, which connections that are open to `target` then see."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _create(path: Path) -> None:
    if _is_created(path):
        sqlite3.connect(path).close()  # MLflow would retry for 100 seconds if this fails
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        if not _is_created(path):
            with _draft_of(path) as draft:
                MlflowClient(_uri(draft))
                draft.replace(path)


def _is_created(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _upgrade(path: Path) -> None:
    with _editing(path) as uri:
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", uri]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"`mlflow db upgrade` gave {done.returncode}. {done.stderr[-500:]}")


def _relocate(path: Path) -> None:
    with _editing(path) as uri:
        relocation = Relocation(MlflowClient(uri), path.parent)
        relocation.copy_experiments()
    relocation.update_folder()
