"""MLflow for someone else's Optuna study."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna

from autobalance.credentials import cause_of, hidden

# One for all loggers, as two on the same study must take turns, and a logger must pickle.
_LOCK = threading.Lock()


class MLflowLogger:
    """Log an Optuna study to MLflow, as a callback: a parent run, and a child run for each trial.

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

    Examples
    --------
    This one would write to the folder `runs`, and so is not run here.

    >>> from autobalance import MLflowLogger, summarize
    >>> logger = MLflowLogger("runs")  # doctest: +SKIP
    >>> study.optimize(objective, n_trials=20, callbacks=[logger])  # doctest: +SKIP
    >>> logger.log_summary(study, summarize(study))  # doctest: +SKIP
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
        """Log every finished trial of the study that is not in MLflow yet.

        Parameters
        ----------
        study : optuna.Study
            The running study.
        trial : optuna.trial.FrozenTrial
            The trial that has just finished.
        """
        with self._warning_that(f"trial {trial.number} is not in MLflow yet"):
            self._runs.update(study)

    def log_summary(self, study: optuna.Study, summary: Any) -> None:
        """Give the study's parent run the verdict and the report.

        Parameters
        ----------
        study : optuna.Study
            A study with at least one finished trial.
        summary : StudySummary
            What `summarize(study)` returned.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> import optuna
        >>> from imblearn.pipeline import make_pipeline
        >>> from sklearn.datasets import make_classification
        >>> from sklearn.linear_model import LogisticRegression
        >>> from autobalance import MLflowLogger, score_trial, suggest_sampler, summarize
        >>> X, y = make_classification(200, 5, weights=[0.85], random_state=0)
        >>> def objective(trial):
        ...     sampler = suggest_sampler(trial, y, samplers=["none", "smote"])
        ...     return score_trial(trial, make_pipeline(sampler, LogisticRegression()), X, y)
        >>> study = optuna.create_study(direction="maximize")
        >>> with TemporaryDirectory() as folder:
        ...     logger = MLflowLogger(folder)
        ...     study.optimize(objective, n_trials=2, callbacks=[logger])
        ...     logger.log_summary(study, summarize(study))
        """
        with self._warning_that("the study's report is not in MLflow"):
            self._runs.add_findings(study, summary.page)

    @contextmanager
    def _warning_that(self, consequence: str) -> Iterator[None]:
        """Take our turn at the store, and turn its failure into a warning."""
        with _LOCK:
            try:
                yield
            except Exception as error:
                warnings.warn(f"{consequence}: {cause_of(error, self._uri)}", stacklevel=4)
