"""What is added to a finished search: another threshold, an evaluation, or what an outage missed.

Each goes to where the search logged, unless the user names another store.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from autobalance.errors import InputError
from autobalance.search.rebuild import space_of_names
from autobalance.search.study import Study, quiet_optuna
from autobalance.store import folder as files
from autobalance.store.destination import Destination
from autobalance.store.journal import reopen
from autobalance.store.result import Result, load_result
from autobalance.store.summary import About, Summary
from autobalance.store.tracking_location import TrackingLocation, recall
from autobalance.tracking.background_sender import BackgroundSender
from autobalance.tracking.publisher import Publisher, write_outputs

if TYPE_CHECKING:
    from autobalance.tracking.mlflow_client.search_runs import SearchRun

_DO_AGAIN = "do this again once MLflow answers"


def republish(result: Result, destination: Destination) -> list[str]:
    """Rewrite the outputs of a finished search and its parent run, and give any warnings."""
    folder = destination.output_dir
    cautions = []
    if folder is not None and not (folder / files.SUMMARY).exists():
        cautions.append(
            f"the threshold has moved in this estimator, but not in its files: {folder} is gone. "
            "If you moved that folder, run `autobalance threshold` on it"
        )
        if not destination.tracking_uri:
            return cautions
        folder = None
        destination = replace(destination, output_dir=None)
    with files.locked(folder, files.STUDY, ()):
        ours = result.summary.about.search
        stored = files.read_search_summary(folder).about.search if folder else ours
        if (stored.id, stored.trials) != (ours.id, ours.trials):
            raise InputError(
                f"{folder} now holds a later search. Use `autobalance threshold` on it"
            )
        report = write_outputs(result, folder)
        register = logged_to(destination).register
        return cautions + _add_to_run(
            result.summary, destination, lambda run: run.log_result(result, report, register)
        )


def send_again(destination: Destination) -> tuple[str | None, list[str]]:
    """Log all of a folder's finished search, and give its model's URI and any warnings."""
    folder = destination.output_dir
    assert folder is not None
    result = load_result(folder)
    about = result.summary.about
    with (
        files.locked(folder, files.STUDY, ()),
        quiet_optuna,
        Publisher(logged_to(destination), _stored_study(folder, about), about) as publisher,
    ):
        summary = replace(result.summary, model_uri=publisher.model_uri)
        return publisher.model_uri, publisher.publish(replace(result, summary=summary))


def _stored_study(folder: Path, about: About) -> Study:
    space = space_of_names(about.search)
    return Study(space, about.search.balance, reopen(folder, about.search.id))


def log_evaluation(summary: Summary, scores: pd.DataFrame, destination: Destination) -> list[str]:
    """Log a result of `evaluate` to the search's run, if it has one, and give any warnings."""
    if summary.model_uri is None:
        return []
    return _add_to_run(summary, destination, lambda run: run.log_evaluation(scores))


def logged_to(destination: Destination) -> Destination:
    """Add what the folder remembers to a destination: the store, experiment and registered name.

    An argument overrides these, and MLflow's variable does not.
    """
    folder = destination.output_dir
    uri = destination.tracking_uri
    variable = os.environ.get("MLFLOW_TRACKING_URI") or None
    found = recall(folder)
    if found is None:  # there is no folder, or it has format 1
        has_own = folder is not None and (folder / files.DATABASE).exists()
        found = TrackingLocation(None if has_own else variable)
    return replace(
        destination,
        tracking_uri=found.uri if uri in (None, variable) else uri,
        experiment=destination.experiment or found.experiment,
        register=destination.register or found.register,
    )


def _add_to_run(
    summary: Summary, destination: Destination, add: Callable[["SearchRun"], None]
) -> list[str]:
    """Open the search's run and call `add` with it. A failure gives a warning, not an error."""
    from autobalance.tracking.mlflow_client.client import connect
    from autobalance.tracking.mlflow_client.search_runs import SearchRun

    where = logged_to(destination)
    folder = where.output_dir
    uri = where.tracking_uri
    if uri is None and not (folder and (folder / files.DATABASE).exists()):
        return [
            f"MLflow is not updated, as there is no {files.DATABASE} in {folder}. "
            "If the search logged elsewhere, give its tracking URI"
        ]
    run_id = summary.model_uri.split("/")[1] if summary.model_uri else None
    try:
        with connect(folder, uri, where.experiment, run_id) as place:
            with place.explained():
                run = SearchRun(place, summary.about)
            sender = BackgroundSender("MLflow's record", place.uri, _DO_AGAIN)
            sender.post(lambda: add(run))
            return sender.close()
    except (InputError, PermissionError) as error:
        return [f"MLflow is not updated: {error}"]
