"""MLflow for someone else's Optuna study."""

import os
import threading
import warnings
from pathlib import Path

import optuna

from autobalance.errors import InputError


class MLflowLogger:
    """An Optuna callback: one parent run a study, and a child run a trial.

    A child gets the trial's parameters under autobalance's flat names, its value as `value`,
    and its user attributes: numbers as metrics, text as tags. A store that is down is an error
    here, and later only a warning; missed trials are logged once it is back.

    Parameters
    ----------
    output_dir : path, optional
        The folder for MLflow's SQLite database, which `autobalance ui` opens.
    tracking_uri : str, optional
        Another store. By default `MLFLOW_TRACKING_URI`.
    experiment : str, optional
    """

    def __init__(
        self,
        output_dir: str | os.PathLike[str] | None = None,
        *,
        tracking_uri: str | None = None,
        experiment: str | None = None,
    ) -> None:
        from autobalance.tracking.study_runs import StudyRuns

        uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        if output_dir is None and uri is None:
            raise InputError("MLflowLogger needs an output_dir or a tracking_uri to log to")
        folder = None if output_dir is None else Path(output_dir).expanduser().resolve()
        self._runs = StudyRuns(folder, uri, experiment)
        self._lock = threading.Lock()

    def __call__(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> None:
        with self._lock:
            try:
                self._runs.update(study, trial)
            except Exception as error:
                warnings.warn(f"trial {trial.number} is not in MLflow yet: {error}", stacklevel=2)
