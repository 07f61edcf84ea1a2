"""Someone else's Optuna study in MLflow. Other workers may be logging it at the same time."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autobalance.tracking.entries import Child, RunEntry, safe_names, trial_child
from autobalance.tracking.mlflow_client.client import Place, connect
from autobalance.tracking.mlflow_client.runs import ParentRun
from autobalance.tracking.settings import no_retries, settings_for_mlflow

_ATTEMPTS = 6
_PARTS = "params", "metrics", "tags"


class StudyRuns:
    """It remembers the experiment and the run that were active when it was made."""

    def __init__(self, folder: Path | None, uri: str | None, experiment: str | None) -> None:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._uri, self._experiment = folder, uri, experiment
        self._outer_run: str | None = None
        self._has_failed = False
        self._families: dict[str, ParentRun] = {}
        place = self._connect()
        self._experiment, self._outer_run = place.experiment.name, place.outer_run

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_families": {}}

    def _connect(self) -> Place:
        with connect(self._folder, self._uri, self._experiment) as place:
            return replace(place, outer_run=place.outer_run or self._outer_run)

    def update(self, study: Study) -> None:
        if self._has_failed:  # while the store is down, a trial must not wait for retries
            with no_retries:
                self._connect()
        self._has_failed = True
        with settings_for_mlflow:
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    if self._try(study):
                        break
                except MlflowException:
                    # Another worker may have removed the run that was being written, as a twin.
                    self._families.clear()
                    if not attempts_left:
                        raise
                    self._connect()  # raises if the store is down
        self._has_failed = False

    def _try(self, study: Study) -> bool:
        trials = study.get_trials(deepcopy=False)
        # A name alone would join unrelated studies; the first trial's start tells them apart.
        key = hashlib.sha256(f"{study.study_name} {trials[0].datetime_start}".encode()).hexdigest()
        if key not in self._families:
            self._families[key] = ParentRun(self._connect(), key[:12], study.study_name)
        parent_run, finished = self._families[key], [t for t in trials if t.state.is_finished()]
        is_whole = _log_trials(parent_run, study, finished)
        parent_run.log(RunEntry(metrics=_best(study, finished)), step=len(finished))
        parent_run.set_status("FINISHED")  # a callback is never told which trial is the last
        return is_whole


def _log_trials(parent_run: ParentRun, study: Study, trials: list[FrozenTrial]) -> bool:
    """Write the children that are missing, and say whether they are all there now."""
    waiting = [trial for trial in trials if parent_run.lacks(str(trial.number))]
    keys = [str(trial.number) for trial in waiting]
    parent_run.reread(keys)
    entries = {trial.number: _entry(trial, study.metric_names or []) for trial in trials}
    # Names are settled over the whole study, so that each means the same in every trial.
    names = {
        part: safe_names(name for entry in entries.values() for name in getattr(entry, part))
        for part in _PARTS
    }
    parent_run.add_children([_child(trial, entries[trial.number], names) for trial in waiting])
    parent_run.reread(keys)
    parent_run.settle_parent()
    return not any(parent_run.lacks(str(trial.number)) for trial in trials)


def _child(trial: FrozenTrial, entry: RunEntry, names: Mapping[str, Mapping[str, str]]) -> Child:
    renamed = ({names[part][k]: v for k, v in getattr(entry, part).items()} for part in _PARTS)
    times = trial.datetime_start, trial.datetime_complete
    name = f"trial {trial.number}"
    return trial_child(trial.number, name, trial.state.name, RunEntry(*renamed), times)


def _value_names(count: int) -> list[str]:
    return ["value"] if count == 1 else [f"value_{i}" for i in range(count)]


def _entry(trial: FrozenTrial, metric_names: list[str]) -> RunEntry:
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
    params = {_flat(name, trial.params): value for name, value in trial.params.items()}
    return RunEntry(params, metrics, tags)


def _flat(key: str, params: dict[str, Any]) -> str:
    """`smote.k` becomes `k` and `svm.C` becomes `classifier.C`, unless that name is taken."""
    entry, _, name = key.partition(".")
    names = {params.get("sampler"): name, params.get("classifier"): f"classifier.{name}"}
    flat = names.get(entry, key) if name else key
    return key if flat in params else flat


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
