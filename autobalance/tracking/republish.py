"""What is added to a finished search: another threshold, an evaluation, or what an outage missed.

Each goes to where the search logged, unless the user names another store.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from autobalance.errors import InputError
from autobalance.store import folder as files
from autobalance.store.destination import Destination
from autobalance.store.result import Result, load_result
from autobalance.store.summary import Summary
from autobalance.store.tracking_location import TrackingLocation, address, recall, uri_to_use
from autobalance.tracking.background_sender import BackgroundSender
from autobalance.tracking.views import Views, write_outputs

_DO_AGAIN = "do this again once MLflow answers"


def republish(result: Result, destination: Destination) -> list[str]:
    """Rewrite the outputs of a finished search and its parent run, and give any warnings."""
    from autobalance.tracking.mlflow_client.result_runs import ResultUpload

    folder, cautions = destination.output_dir, []
    if folder is not None and not (folder / files.SUMMARY).exists():
        cautions.append(
            f"the threshold has moved in this estimator, but not in its files: {folder} is gone. "
            "If you moved that folder, run `autobalance threshold` on it"
        )
        if not destination.tracking_uri:
            return cautions
        folder, destination = None, replace(destination, output_dir=None)
    with files.locked(folder, files.STUDY, ()):
        ours = result.summary.about.search
        stored = files.read_search_summary(folder).about.search if folder else ours
        if (stored.id, stored.trials) != (ours.id, ours.trials):
            raise InputError(
                f"{folder} now holds a later search. Use `autobalance threshold` on it"
            )
        report = write_outputs(result, folder)
        where = _where(destination)

        def prepare(parent_run: Any) -> Callable[[], None]:
            return ResultUpload(parent_run, result, report, where.register).send

        return cautions + _add_to_run(result.summary, destination, prepare)


def send_again(destination: Destination) -> tuple[str | None, list[str]]:
    """Log all of a folder's finished search, and give its model's URI and any warnings."""
    from autobalance.search.study import Study, quiet_optuna
    from autobalance.spaces.parse import parse_space
    from autobalance.store.journal import reopen

    folder = destination.output_dir
    assert folder is not None
    result = load_result(folder)
    about, where = result.summary.about, _where(destination)
    with files.locked(folder, files.STUDY, ()), quiet_optuna:
        space = parse_space(about.search.space_source, about.search.space)
        study = Study(space, about.search.balance, reopen(folder, about.search.id))
        resolved = Destination(folder, where.uri, where.experiment, register=where.register)
        with Views(resolved, study, about) as views:
            summary = replace(result.summary, model_uri=views.model_uri)
            return views.model_uri, views.publish(replace(result, summary=summary))


def log_evaluation(summary: Summary, scores: pd.DataFrame, destination: Destination) -> list[str]:
    """Log a result of `evaluate` to the search's run, if it has one, and give any warnings."""
    if summary.model_uri is None:
        return []
    from autobalance.tracking.mlflow_client.result_runs import log_scores

    return _add_to_run(
        summary, destination, lambda parent_run: lambda: log_scores(parent_run, scores)
    )


def _where(destination: Destination) -> TrackingLocation:
    """What the folder remembers. An argument overrides it, and MLflow's variable does not."""
    folder, uri = destination.output_dir, destination.tracking_uri
    variable = os.environ.get("MLFLOW_TRACKING_URI") or None
    found = recall(folder)
    if found is None:  # there is no folder, or it has format 1
        has_own = folder is not None and (folder / files.DATABASE).exists()
        fallback = None if has_own else uri or variable
        found = TrackingLocation(fallback and address(fallback))
    if uri in (None, variable):
        uri = uri_to_use(variable, found)
    experiment, register = destination.experiment, destination.register
    return TrackingLocation(uri, experiment or found.experiment, None, register or found.register)


def _add_to_run(
    summary: Summary, destination: Destination, prepare: Callable[[Any], Callable[[], None]]
) -> list[str]:
    """`prepare` gets the run's `ParentRun`, and gives a delivery that may be tried twice."""
    from autobalance.tracking.mlflow_client.client import connect
    from autobalance.tracking.mlflow_client.search_runs import search_parent_run

    folder, where = destination.output_dir, _where(destination)
    if folder is not None and not folder.is_dir():
        folder = None
    if where.uri is None and not (folder and (folder / files.DATABASE).exists()):
        return [
            f"MLflow is not updated, as there is no {files.DATABASE} in {destination.output_dir}. "
            "If the search logged elsewhere, give its tracking URI"
        ]
    run_id = summary.model_uri.split("/")[1] if summary.model_uri else None
    try:
        with connect(folder, where.uri, where.experiment, run_id) as place:
            if folder is None:  # the artifacts stay where the search put them
                place = replace(place, artifacts=None)
            delivery = cache(lambda: prepare(search_parent_run(place, summary.about)))
            sender = BackgroundSender("MLflow's record", _DO_AGAIN)
            sender.post(lambda: delivery()())
            return sender.close()
    except (InputError, PermissionError) as error:
        return [f"MLflow is not updated: {error}"]
