"""Someone else's Optuna study in MLflow. Other workers may be logging it at the same time."""

import hashlib
from contextlib import nullcontext, suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException
from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autobalance.credentials import hidden
from autobalance.errors import InputError
from autobalance.tracking.entries import Child, RunEntry, trial_child
from autobalance.tracking.mlflow_client.client import Place, connect
from autobalance.tracking.mlflow_client.runs import ParentRun
from autobalance.tracking.settings import no_retries, settings_for_mlflow

_ATTEMPTS = 3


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
        # While the store is down, a trial must not wait for retries.
        with no_retries if self._has_failed else nullcontext(), settings_for_mlflow:
            self._has_failed = True
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    self._log(study)
                    break
                except MlflowException:  # another worker may have deleted our run as a duplicate
                    self._parents.clear()
                    if not attempts_left:
                        raise
            self._has_failed = False

    def _log(self, study: Study) -> None:
        trials = study.get_trials(deepcopy=False)
        # A name alone would join unrelated studies; the first trial's start tells them apart.
        key = hashlib.sha256(f"{study.study_name} {trials[0].datetime_start}".encode()).hexdigest()
        if key not in self._parents:
            self._parents[key] = ParentRun(self._connect(), key[:12], study.study_name)
        parent, finished = self._parents[key], [t for t in trials if t.state.is_finished()]
        for trial in finished:
            if parent.lacks(str(trial.number)):
                parent.add_shared_child(_child(trial, study.metric_names or []))
        if parent.give_way():
            del self._parents[key]
            self._log(study)
            return
        parent.log(RunEntry(metrics=_best(study, finished)), step=len(finished))
        parent.end("FINISHED")  # a callback is never told which trial is the last


def _child(trial: FrozenTrial, metric_names: list[str]) -> Child:
    values = trial.values or []
    metrics = dict(zip(metric_names, values, strict=False))
    metrics |= zip(_value_names(len(values)), values, strict=True)
    tags = {"state": trial.state.name}
    for name, value in trial.user_attrs.items():
        is_reserved = name.startswith(("mlflow.", "autobalance.")) or name in ("value", "state")
        if isinstance(value, Real):
            is_taken = is_reserved or (name in metrics and metrics[name] != value)
            metrics[f"user.{name}" if is_taken else name] = float(value)
        elif isinstance(value, str):
            tags[f"user.{name}" if is_reserved else name] = value
    params = _params(trial)
    chosen = [str(params[role]) for role in ("sampler", "classifier") if role in params]
    name = f"{trial.number} {' + '.join(chosen)}" if chosen else f"trial {trial.number}"
    return trial_child(trial.number, name, trial.state.name, RunEntry(params, metrics, tags), trial)


def _value_names(count: int) -> list[str]:
    return ["value"] if count == 1 else [f"value_{i}" for i in range(count)]


def _params(trial: FrozenTrial) -> dict[str, Any]:
    """The trial's parameters, with the sampler's under the names that a search gives them.

    One of the user's own with such a name, be it `sampler` or `k`, becomes `user.<name>`.
    """
    ours = trial.user_attrs.get("sampler_params", {})
    sampler = ours.get("sampler", trial.params.get("sampler"))
    params = dict(ours)
    for key, value in trial.params.items():
        entry, _, name = key.partition(".")
        if name and entry == trial.params.get("classifier"):
            params[f"classifier.{name}"] = value
        elif name and entry == sampler and (name in ours or name not in trial.params):
            params.setdefault(name, value)
        else:
            params[f"user.{key}" if ours.get(key, value) != value else key] = value
    return params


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
    named += zip(_value_names(len(best)), best, strict=True)
    return {f"best_{name}": value for name, value in named}
