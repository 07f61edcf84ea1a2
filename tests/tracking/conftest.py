import shutil
import sqlite3
from contextlib import closing, contextmanager

import mlflow
import pytest


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    """An experiment that a test makes through MLflow puts its artifacts in `./mlruns`."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store(searched, tmp_path):
    """The URI of a SQLite store. It is a copy, as a new one takes two seconds to make."""
    path = shutil.copyfile(searched.folder / "mlflow.db", tmp_path / "team.db")
    own_artifacts = (tmp_path / "mlartifacts").as_uri()
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE experiments SET artifact_location = ?", [own_artifacts])
    return f"sqlite:///{path}"


@pytest.fixture
def host(monkeypatch):
    """Point the user's own MLflow at a store for a block."""

    @contextmanager
    def pointed_at(uri):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", uri)
            patch.setenv("MLFLOW_EXPERIMENT_ID", "")  # so that what MLflow puts there is undone
            patch.setattr(mlflow.tracking.fluent, "_active_experiment_id", None)
            yield mlflow.MlflowClient(uri)

    return pointed_at
