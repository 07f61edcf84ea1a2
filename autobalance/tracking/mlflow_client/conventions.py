"""The experiment and the run that the user's own MLflow has active, if it uses our store."""

import os

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Experiment, RunInfo
from mlflow.tracking import fluent

from autobalance.store.tracking_location import address


def is_hosts_store(uri: str, is_given: bool) -> bool:
    """A host that has chosen no store means its variables for the one that we were given."""
    if address(mlflow.get_tracking_uri()) == address(uri):
        return True
    has_chosen = mlflow.is_tracking_uri_set() or fluent._active_experiment_id or mlflow.active_run()
    return is_given and not has_chosen


def active_run(client: MlflowClient) -> RunInfo | None:
    if run := mlflow.active_run():
        return run.info
    run_id = os.environ.get("MLFLOW_RUN_ID")  # which `mlflow run` sets
    return client.get_run(run_id).info if run_id else None


def active_experiment(client: MlflowClient, run: RunInfo | None) -> Experiment | str | None:
    """In MLflow's order of precedence. A name may be that of an experiment yet to be made."""
    if chosen := (run.experiment_id if run else fluent._active_experiment_id):
        return client.get_experiment(chosen)
    if name := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return name
    chosen = os.environ.get("MLFLOW_EXPERIMENT_ID")
    return client.get_experiment(chosen) if chosen else None
