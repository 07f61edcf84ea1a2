"""Open the tracking store and the experiment, and say at once if that cannot be done."""

import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Experiment, RunInfo
from mlflow.exceptions import MlflowException

from autobalance.credentials import connecting, hidden, revealed
from autobalance.errors import InputError
from autobalance.store.folder import ARTIFACTS, DATABASE
from autobalance.store.tracking_location import address, sqlite_file
from autobalance.tracking.mlflow_client import database
from autobalance.tracking.settings import no_pool, settings_for_mlflow, short_timeout

EXPERIMENT = "autobalance"
# Without this tag the UI opens in its GenAI mode, which shows no runs.
_CLASSIC = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Place:
    """An experiment in an open store. `outer_run` is the user's active run, if it is there."""

    client: MlflowClient
    experiment: Experiment
    outer_run: str | None

    @property
    def uri(self) -> str:
        return hidden(self.client.tracking_uri)

    def explained(self) -> AbstractContextManager[None]:
        """Turn a failure inside the block into an InputError that names the store."""
        return _explained(self.uri)


@contextmanager
def connect(
    folder: Path | None, uri: str | None, experiment: str | None, run_id: str | None = None
) -> Iterator[Place]:
    """Open an experiment in the store at `uri`, or else in the one in `folder`.

    If the store has the run `run_id`, that run's experiment is opened rather than `experiment`.
    """
    with open_store(folder, uri) as client:
        with _explained(client.tracking_uri):
            place = _find_place(client, experiment, run_id, is_given=uri is not None)
        yield place


@contextmanager
def open_store(folder: Path | None, uri: str | None) -> Iterator[MlflowClient]:
    """Open a client, under our settings. Only a folder's own store is ever migrated."""
    own = folder / DATABASE if folder and not uri else None
    whole = _with_password(uri) if uri else f"sqlite:///{own}"
    with no_pool if sqlite_file(whole) else nullcontext():
        # The short timeout is for the first request, so that a server that hangs is reported soon.
        with short_timeout, settings_for_mlflow, warnings.catch_warnings(action="ignore"):
            try:
                with _explained(whole):
                    client = database.open_own(own) if own else database.open_shared(whole)
                    client.get_experiment_by_name(EXPERIMENT)
            except InputError as error:
                raise database.disk_error(str(error), sqlite_file(whole)) or error from None
        with settings_for_mlflow:
            yield client


def _with_password(uri: str) -> str:
    """A folder or a pickle holds no password, but MLflow's variable may have it."""
    variable = os.environ.get("MLFLOW_TRACKING_URI")
    return variable if variable and address(variable) == uri.rstrip("/") else revealed(uri)


def _explained(uri: str) -> AbstractContextManager[None]:
    def explain(cause: str) -> str:
        if path := sqlite_file(uri):
            return database.describe_failure(path, cause)
        return (
            f"cannot reach MLflow tracking at {hidden(uri)} ({cause}). Start or mend it, or "
            "leave the tracking URI out to log to the output folder"
        )

    return connecting(uri, explain)


@contextmanager
def suppress_code(error_code: str) -> Iterator[None]:
    """Ignore one kind of MLflow's errors, which it tells apart by a code."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise


def find_run(client: MlflowClient, run_id: str | None) -> RunInfo | None:
    with suppress_code("RESOURCE_DOES_NOT_EXIST"):
        return client.get_run(run_id).info if run_id else None
    return None


def _find_place(
    client: MlflowClient, name: str | None, run_id: str | None, is_given: bool
) -> Place:
    """Choose the experiment: that of `run_id`, the one named, the user's active one, or ours."""
    outer = None
    wanted_id = None
    if _is_users_store(client.tracking_uri, is_given):
        active = mlflow.active_run()
        # `mlflow run` and `mlflow.set_experiment` set these variables.
        outer = active.info if active else find_run(client, os.environ.get("MLFLOW_RUN_ID"))
        if name is None:
            wanted_id = outer.experiment_id if outer else os.environ.get("MLFLOW_EXPERIMENT_ID")
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    run = find_run(client, run_id)
    if run and run.lifecycle_stage == "active":
        wanted_id = run.experiment_id
    found = client.get_experiment(wanted_id) if wanted_id else _named(client, name or EXPERIMENT)
    if found.lifecycle_stage != "active":
        raise InputError(
            f"the MLflow experiment {found.name!r} was deleted. Name another experiment, or run "
            f"`mlflow experiments restore -x {found.experiment_id}`"
        )
    is_nested = outer is not None and outer.experiment_id == found.experiment_id
    return Place(client, found, outer.run_id if outer and is_nested else None)


def _is_users_store(uri: str, is_given: bool) -> bool:
    """Whether the user's active run and experiment are meant for the store at `uri`."""
    if address(mlflow.get_tracking_uri()) == address(uri):
        return True
    return is_given and not mlflow.is_tracking_uri_set() and not mlflow.active_run()


def _named(client: MlflowClient, name: str) -> Experiment:
    """Find or create an experiment. A new one in a SQLite file keeps its artifacts beside it."""
    if found := client.get_experiment_by_name(name):
        return found
    path = sqlite_file(client.tracking_uri)
    artifacts = (path.parent / ARTIFACTS).as_uri() if path else None
    with suppress(MlflowException):  # another search was quicker, or the answer was lost
        client.create_experiment(name, artifacts, _CLASSIC)
    if found := client.get_experiment_by_name(name):
        return found
    return client.get_experiment(client.create_experiment(name, artifacts, _CLASSIC))
