"""Open the tracking store and the experiment, and say at once if that cannot be done."""

import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from alembic.util import CommandError
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from autobalance.errors import InputError
from autobalance.store.folder import ARTIFACTS, DATABASE
from autobalance.store.tracking_location import is_server, sqlite_file, without_credentials
from autobalance.tracking.mlflow_client import conventions
from autobalance.tracking.mlflow_client.database import engine_of, explain_file, open_store, release
from autobalance.tracking.mlflow_client.retries import retried
from autobalance.tracking.settings import settings_for_mlflow, short_timeout, without_collection

EXPERIMENT = "autobalance"
# Without this tag the UI opens in its GenAI mode, which shows no runs.
_CLASSIC = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Place:
    """`outer_run` is the user's active run, and `artifacts` replaces the experiment's location."""

    client: MlflowClient
    experiment: Experiment
    outer_run: str | None = None
    artifacts: str | None = None

    @property
    def experiment_id(self) -> str:
        return self.experiment.experiment_id


@contextmanager
def connect(
    folder: Path | None, uri: str | None, experiment: str | None, run_id: str | None = None
) -> Iterator[Place]:
    """The store at `uri`, or else the one in `folder`. `run_id` goes before `experiment`."""
    with (
        explained(folder, uri),
        short_timeout,
        settings_for_mlflow,
        without_collection,
        warnings.catch_warnings(action="ignore"),
    ):
        place = _find_place(open_store(folder, uri), folder, uri, experiment, run_id)
    try:
        with settings_for_mlflow:
            yield place
    finally:
        release(place.client)


@contextmanager
def explained(folder: Path | None, uri: str | None) -> Iterator[None]:
    """Turn what MLflow and the databases raise into a message with the cause and the fix."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, CommandError, ImportError) as error:
        path = sqlite_file(uri) if uri else folder and folder / DATABASE
        if path and (clearer := explain_file(path, error, is_own=uri is None)):
            raise clearer from None
        cause = " ".join(str(error).split()).rstrip(".")
        if uri is None:
            raise InputError(f"MLflow cannot use {path}: {cause}") from None
        message = (
            f"cannot reach MLflow tracking at {uri} ({cause}). Start or mend it, or leave the "
            "tracking URI out to log to the output folder"
        )
        raise InputError(without_credentials(message)) from None


def is_missing(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_DOES_NOT_EXIST"


def _find_place(
    client: MlflowClient, folder: Path | None, uri: str | None, name: str | None, run_id: str | None
) -> Place:
    wanted: Experiment | str | None = _experiment_of(client, run_id) or name
    outer = None
    if conventions.is_hosts_store(client.tracking_uri, is_given=uri is not None):
        outer = conventions.active_run(client)
        wanted = wanted or conventions.active_experiment(client, outer)
    database = sqlite_file(client.tracking_uri)
    home = database.parent if database else folder or Path.cwd()
    is_database = not is_server(uri) and engine_of(client) is not None
    artifacts = (home / ARTIFACTS).as_uri() if is_database else None  # or else the store decides
    found = wanted if isinstance(wanted, Experiment) else _named(client, wanted, artifacts)
    if found.lifecycle_stage != "active":
        raise InputError(
            f"the MLflow experiment {found.name!r} was deleted. Name another experiment, or run "
            f"`mlflow experiments restore -x {found.experiment_id}`"
        )
    outer_run = outer.run_id if outer and outer.experiment_id == found.experiment_id else None
    # An experiment that a search made in a database server points at that search's folder.
    location = found.artifact_location
    is_borrowed = not database and location.startswith("file:") and location.endswith(ARTIFACTS)
    return Place(client, found, outer_run, artifacts if is_borrowed else None)


def _experiment_of(client: MlflowClient, run_id: str | None) -> Experiment | None:
    try:
        return client.get_experiment(client.get_run(run_id).info.experiment_id) if run_id else None
    except MlflowException as error:
        if is_missing(error):
            return None
        raise


def _named(client: MlflowClient, name: str | None, artifacts: str | None) -> Experiment:
    name = name or EXPERIMENT
    if found := client.get_experiment_by_name(name):
        return found
    try:
        return client.get_experiment(retried(client.create_experiment, name, artifacts, _CLASSIC))
    except MlflowException:
        if found := client.get_experiment_by_name(name):  # another search was quicker
            return found
        raise
