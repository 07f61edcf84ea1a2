"""Open a store that is a database: new, shared, damaged, moved, or from an older MLflow."""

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
from autobalance.store.folder import ARTIFACTS, DATABASE
from autobalance.store.tracking_location import sqlite_file
from autobalance.tracking.entries import STUDY_TAG

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_OUR_LOCATIONS = """
SELECT DISTINCT artifact_location FROM experiments
JOIN runs USING (experiment_id) JOIN tags USING (run_uuid) WHERE tags.key = ?
"""
_POSTGRES_LOCK = 0x6175746F62616C  # any number that every search uses


@contextmanager
def _without_stray_folder() -> Iterator[None]:
    """An older MLflow makes an empty `./mlruns` whenever it opens a database."""
    was_there = (stray := Path("mlruns")).exists()
    yield
    if not was_there:
        with suppress(OSError):
            stray.rmdir()


@_without_stray_folder()
def open_store(folder: Path | None, uri: str | None) -> MlflowClient:
    """The store at `uri`, or else the folder's own. Only that one is ever migrated."""
    if uri is None:
        assert folder is not None
        return _open_own(folder / DATABASE)
    if path := sqlite_file(uri):
        _create(path)
        return MlflowClient(uri if "?" in uri else _uri(path))
    if uri.startswith("postgresql"):
        # Searches that start together would all create the tables, and all but one would fail.
        engine = sqlalchemy.create_engine(
            uri, poolclass=sqlalchemy.NullPool, connect_args={"connect_timeout": 5}
        )
        with engine.connect() as session:
            session.execution_options(isolation_level="AUTOCOMMIT")
            session.execute(sqlalchemy.text(f"SELECT pg_advisory_lock({_POSTGRES_LOCK})"))
            return MlflowClient(uri)
    return MlflowClient(uri)


def engine_of(client: MlflowClient) -> sqlalchemy.Engine | None:
    """None for a server or a file store. MLflow has no public way to ask."""
    return getattr(client._tracking_client.store, "engine", None)


def release(client: MlflowClient) -> None:
    """Close pooled connections, which would go on writing to a file that is deleted or replaced."""
    registry = getattr(client, "_registry_client_lazy", None)
    for engine in (engine_of(client), registry and getattr(registry.store, "engine", None)):
        if engine is not None:
            engine.dispose()


def explain_file(path: Path, error: Exception, is_own: bool) -> Exception | None:
    """A better error than `error`, if that is about the disk or about the file at `path`."""
    cause = str(error)  # MLflow keeps only the text of SQLite's errors
    if "database or disk is full" in cause:
        return OSError(errno.ENOSPC, "No space left on device", str(path))
    if "disk I/O error" in cause:
        return OSError(errno.EIO, "The disk is full or failing", str(path))
    if "Can't locate revision" in cause:
        return InputError(f"{path} is from a newer MLflow. Upgrade mlflow")
    if damage := re.search("database disk image is malformed|file is not a database", cause):
        rebuild = ", or move it away and run the search again to rebuild it" if is_own else ""
        return InputError(f"{path} is damaged ({damage[0]}). Copy it again{rebuild}")
    return None


def _uri(path: Path) -> str:
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(path)):
        raise InputError(f"MLflow cannot open a path with ? or %: {path}. Use another folder")
    return f"sqlite:///{path.as_posix()}"


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    """A name to build a database under, as one that a crash cuts short never opens again.

    It is new each time, since MLflow remembers which URIs it has set up.
    """
    try:
        yield path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    finally:
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial*"):
            leftover.unlink(missing_ok=True)


def _create(path: Path) -> None:
    """Of several searches that start together, one creates the database and the others wait."""

    def is_there() -> bool:
        return path.exists() and path.stat().st_size > 0

    if is_there():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        if not is_there():
            with _partial(path) as partial:
                release(MlflowClient(_uri(partial)))
                partial.replace(path)
    with suppress(OSError):  # whoever still waits for the lock will find the database
        lock.unlink()


def _open_own(path: Path) -> MlflowClient:
    _create(path)
    locations = _our_locations(path)
    try:
        client = MlflowClient(_uri(path))
    except MlflowException as error:
        if not locations or "mlflow db upgrade" not in str(error):
            raise
        _upgrade(path)
        client = MlflowClient(_uri(path))
    _relocate(path, locations)
    return client


def _our_locations(path: Path) -> list[str]:
    """The artifact folders of the experiments that hold our runs. Others are the user's."""
    with closing(sqlite3.connect(path, timeout=20)) as database:
        names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        page_size = database.execute("PRAGMA page_size").fetchone()[0]
        if path.stat().st_size % page_size:  # SQLite itself only misses whole pages
            raise sqlite3.DatabaseError("database disk image is malformed")
        if not {"experiments", "runs", "tags"} <= names:
            raise InputError(f"{path} is from something else than MLflow. Use another folder")
        return [location for (location,) in database.execute(_OUR_LOCATIONS, [STUDY_TAG])]


def _upgrade(path: Path) -> None:
    with _partial(path) as partial:
        shutil.copyfile(path, partial)
        upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", _uri(partial)]
        if (done := subprocess.run(upgrade, capture_output=True, text=True)).returncode:
            raise explain_file(path, RuntimeError(done.stderr), is_own=True) or InputError(
                f"{path} seems to be from a newer MLflow. Upgrade mlflow"
            )
        # Copied back through SQLite, as MLflow still holds a connection to the old file.
        with closing(sqlite3.connect(partial)) as new, closing(sqlite3.connect(path)) as old:
            new.backup(old)


def _relocate(path: Path, locations: list[str]) -> None:
    """MLflow stores absolute artifact paths; point them at where the folder is now."""
    here = (path.parent / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(path, timeout=20)) as database, database:
        for old in locations:
            if old != here and old.startswith("file:") and old.endswith(f"/{ARTIFACTS}"):
                for table, column in _LOCATIONS:
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column}, 1, length(:old)) = :old",
                        {"here": here, "old": old},
                    )
