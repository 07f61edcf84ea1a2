"""Send a search's trials and result to its folder, to MLflow and to the user's Optuna database."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from autobalance.search.study import Study
from autobalance.store import folder as files
from autobalance.store.destination import Destination
from autobalance.store.result import Result
from autobalance.store.summary import About
from autobalance.store.writing import write_text
from autobalance.tracking.background_sender import BackgroundSender

# The time to write the report and log the model, on one core.
_CLOSING_SECONDS = 2.5


class Publisher:
    """Keep the destinations of one search up to date, as a context manager.

    A server that is down is an error on entry. Later it is only a warning.
    """

    def __init__(self, destination: Destination, study: Study | None, about: About) -> None:
        self._destination = destination
        self._study = study
        self._about = about
        folder = destination.output_dir or "DIR"
        fix = f"with an output folder, `autobalance log {folder}` sends it"
        self._to_mlflow = BackgroundSender("MLflow's record", destination.tracking_uri, fix)
        self._to_storage = BackgroundSender("the storage", destination.storage)
        self._is_published = False
        self.closing_seconds = _CLOSING_SECONDS if destination.is_tracked else 0.0
        self.model_uri: str | None = None

    def __enter__(self) -> Self:
        destination = self._destination
        about = self._about
        with ExitStack() as stack:
            if destination.storage:
                from autobalance.tracking.mirror import Mirror

                mirror = Mirror(destination.storage, f"{about.table.name}-{about.search.id}")
                self._mirror = stack.enter_context(closing(mirror))
            if destination.is_tracked:
                from autobalance.tracking.mlflow_client.search_runs import start_search_run

                self._run = stack.enter_context(start_search_run(destination, about))
                self.model_uri = f"runs:/{self._run.run_id}/model"
            self._stack = stack.pop_all()
        self.update()
        return self

    def update(self, _: Any = None) -> None:
        """Send the trials that have finished, in the background."""
        if self._study is None:
            return
        trials = list(self._study.frozen)
        if self._destination.is_tracked:
            self._to_mlflow.post(partial(self._run.log_trials, trials))
        if self._destination.storage:
            self._to_storage.post(partial(self._mirror.update, trials))

    def publish(self, result: Result) -> list[str]:
        """Write the result, to the folder first. Give a warning for each place that lacks it."""
        self.update()
        if self._destination.is_tracked:
            report = write_outputs(result, self._destination.output_dir)
            log_result = partial(self._run.log_result, result, report, self._destination.register)
            self._to_mlflow.post(partial(self._finish, log_result))
        self._is_published = True
        return self._to_mlflow.close() + self._to_storage.close()

    def _finish(self, end_run: Callable[[], None]) -> None:
        """Make the last delivery. If the store answers at all, no run is left open."""
        try:
            if self._study is not None:
                self._run.log_trials(self._study.frozen)
            self._run.settle_open_children()
            end_run()
        except Exception:
            with suppress(Exception):
                self._run.end("FAILED")
            raise

    def __exit__(self, error_type: Any, *_: Any) -> None:
        with self._stack:
            if self._destination.is_tracked and not self._is_published:
                status = "KILLED" if error_type is KeyboardInterrupt else "FAILED"
                self._to_mlflow.post(partial(self._finish, partial(self._run.end, status)))
            self._to_mlflow.close()
            self._to_storage.close()


def write_outputs(result: Result, folder: Path | None) -> str:
    """Save the model, then the slower report, and give the report's HTML."""
    from autobalance.report.search_report import search_report  # plotting is slow to import

    if folder is not None:
        result.save(folder)
    report = search_report(result.summary, result.leaderboard, result.predictor)
    if folder is not None:
        write_text(folder / files.REPORT, report)
    return report
