"""Someone else's Optuna study in MLflow. Other workers may be logging it at the same time."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException
from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autobalance.credentials import hidden
from autobalance.errors import InputError
from autobalance.report.study_page import StudyPage
from autobalance.tracking.description import escaped
from autobalance.tracking.entries import DESCRIPTION_TAG, RunEntry
from autobalance.tracking.mlflow_client.client import Place, connect
from autobalance.tracking.mlflow_client.runs import ParentRun
from autobalance.tracking.settings import no_retries, settings_for_mlflow
from autobalance.tracking.trial_runs import trial_run, value_names

_ATTEMPTS = 3
_MADE_UP_NAME = "no-name-"


class StudyRuns:
    """The runs of any number of studies, under the run that was active when they began."""

    def __init__(self, folder: Path | None, uri: str | None, experiment: str | None) -> None:
        if folder is None and uri is None:
            if mlflow.active_run() is None:
                raise InputError(
                    "MLflowLogger needs an output_dir, a tracking_uri or an active run"
                )
            uri = hidden(mlflow.get_tracking_uri())
        self._folder, self._uri, self._experiment = folder, uri, experiment
        self._has_failed = False
        self._parents: dict[str, ParentRun] = {}
        # For a worker process, which has neither an active experiment nor an active run.
        with connect(folder, uri, experiment) as place:
            self._first_experiment, self._first_run = place.experiment.name, place.outer_run

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parents": {}, "_experiment": self._first_experiment}

    def _connect(self) -> Place:
        with connect(self._folder, self._uri, self._experiment, self._first_run) as place:
            return replace(place, outer_run=place.outer_run or self._first_run)

    def update(self, study: Study) -> None:
        """Log the study's finished trials that are not there yet."""
        self._attempt(lambda: self._log(study))

    def add_findings(self, study: Study, page: StudyPage) -> None:
        """Give the study's parent run the verdict, the report and its tables."""
        self._attempt(lambda: _log_findings(self._log(study), page))

    def _attempt(self, log: Callable[[], object]) -> None:
        # While the store is down, a trial must not wait for retries.
        with no_retries if self._has_failed else nullcontext(), settings_for_mlflow:
            self._has_failed = True
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    log()
                    break
                except MlflowException:  # another worker may have deleted our run as a duplicate
                    self._parents.clear()
                    if not attempts_left:
                        raise
            self._has_failed = False

    def _log(self, study: Study) -> ParentRun:
        trials = study.get_trials(deepcopy=False)
        # A name alone would join unrelated studies; the first trial's start tells them apart.
        key = hashlib.sha256(f"{study.study_name} {trials[0].datetime_start}".encode()).hexdigest()
        if key not in self._parents:
            self._parents[key] = ParentRun(self._connect(), key[:12], _run_name(study))
        parent = self._parents[key]
        finished = [trial for trial in trials if trial.state.is_finished()]
        for trial in finished:
            if parent.lacks(str(trial.number)):
                parent.add_shared_child(trial_run(trial, study.metric_names or []))
        if parent.give_way():
            del self._parents[key]
            return self._log(study)
        parent.log(RunEntry(metrics=_best(study, finished)), step=len(finished))
        parent.end("FINISHED")  # a callback is never told which trial is the last
        return parent


def _run_name(study: Study) -> str:
    """Return the study's name or, if Optuna made one up, the time at which the study began."""
    began = study.get_trials(deepcopy=False)[0].datetime_start
    if study.study_name.startswith(_MADE_UP_NAME) and began is not None:
        return f"Optuna study {began:%Y-%m-%d %H:%M}"
    return study.study_name


def _log_findings(parent: ParentRun, page: StudyPage) -> None:
    chosen = next(trial for trial in page.trials if trial["number"] == page.chosen)
    tags = {
        "verdict": page.verdict,
        "best.sampler": chosen["sampler"],
        "best.trial": page.chosen,
        DESCRIPTION_TAG: escaped(page.verdict),
    }
    parent.log(RunEntry(tags=tags))
    parent.log_report(page.html, {"sampler_ranking": pd.DataFrame(page.sampler_ranking)})


def _best(study: Study, trials: list[FrozenTrial]) -> dict[str, float]:
    """Each objective's best value among the feasible trials, if there is one yet."""
    best: list[float] = []
    if len(study.directions) == 1:
        with suppress(ValueError):
            best = [study.best_value]
    elif any(trial.state == TrialState.COMPLETE for trial in trials):
        columns = zip(*(trial.values for trial in study.best_trials), strict=True)
        best = [
            max(values) if direction == StudyDirection.MAXIMIZE else min(values)
            for values, direction in zip(columns, study.directions, strict=False)
        ]
    named = [*zip(study.metric_names or [], best, strict=False)]
    named += zip(value_names(len(best)), best, strict=True)
    return {f"best_{name}": value for name, value in named}
