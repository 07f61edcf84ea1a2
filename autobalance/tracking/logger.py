"""MLflow for someone else's Optuna study."""

import os
import threading
import warnings
from pathlib import Path

import optuna

from autobalance.credentials import cause_of, hidden

# One for all loggers, as two on the same study must take turns, and a logger must pickle.
_LOCK = threading.Lock()


class MLflowLogger:
    """An Optuna callback: one parent run a study, and a child run a trial.

    A child is named for its sampler, and gets the trial's parameters, its values, and its user
    attributes: numbers as metrics, text as tags. The parent goes under MLflow's active run, if
    there is one. Any number of workers may log one study, each with its own or a pickled logger.
    A store that is down is an error here, and later only a warning; missed trials are logged once
    it is back.

    Parameters
    ----------
    output_dir : path, optional
        The folder for MLflow's SQLite database, which `autobalance ui` opens.
    tracking_uri : str, optional
        Another store. By default `MLFLOW_TRACKING_URI`, or without an `output_dir` the active
        run's. A pickled logger lacks its password.
    experiment : str, optional
        By default MLflow's active one, if that is in the same store, or else `autobalance`.
    """

    def __init__(
        self,
        output_dir: str | os.PathLike[str] | None = None,
        *,
        tracking_uri: str | None = None,
        experiment: str | None = None,
    ) -> None:
        from autobalance.tracking.mlflow_client.study_runs import StudyRuns

        self._uri = hidden(tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None)
        folder = None if output_dir is None else Path(output_dir).expanduser().resolve()
        with _LOCK:
            self._runs = StudyRuns(folder, self._uri, experiment)

    def __call__(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> None:
        with _LOCK:
            try:
                self._runs.update(study)
            except Exception as error:
                cause = cause_of(error, self._uri)
                warnings.warn(f"trial {trial.number} is not in MLflow yet: {cause}", stacklevel=2)
