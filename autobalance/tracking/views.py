"""Keep the views of a study up to date: the folder's files, MLflow and the user's database."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from autobalance.search.study import Study
from autobalance.search.trial import Trial
from autobalance.store import folder as files
from autobalance.store.destination import Destination
from autobalance.store.journal import set_aside_id
from autobalance.store.result import Result
from autobalance.store.summary import About
from autobalance.store.tracking_location import TrackingLocation, address, remember
from autobalance.tracking.background_sender import BackgroundSender

# Writing the report and logging the model, on one core.
_CLOSING_SECONDS = 2.5


class Views:
    """Entering reports a server that is down; after that, a failure only gives a warning."""

    def __init__(self, destination: Destination, study: Study, about: About) -> None:
        self._destination, self._study, self._about = destination, study, about
        self._stack = ExitStack()
        self._tracked = destination.is_tracked
        fix = f"with an output folder, `autobalance log {destination.output_dir or 'DIR'}` sends it"
        self._to_mlflow, self._to_storage = (
            BackgroundSender("MLflow's record", fix),
            BackgroundSender("the storage"),
        )
        self.closing_seconds = _CLOSING_SECONDS if self._tracked else 0.0
        self.model_uri: str | None = None
        self._published = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if storage := self._destination.storage:
                from autobalance.tracking.mirror import Mirror

                name = f"{self._about.table.name}-{self._study.id}"
                self._mirror = stack.enter_context(closing(Mirror(storage, name)))
            if self._tracked:
                self._open_mlflow(stack)
            self._stack = stack.pop_all()
        self.update()
        return self

    def _open_mlflow(self, stack: ExitStack) -> None:
        from autobalance.tracking.mlflow_client.client import connect, explained
        from autobalance.tracking.mlflow_client.registry import check_registry
        from autobalance.tracking.mlflow_client.search_runs import SearchRuns

        destination = self._destination
        folder, uri = destination.output_dir, destination.tracking_uri
        place = stack.enter_context(connect(folder, uri, destination.experiment))
        if folder is not None:
            where = uri and address(uri), place.experiment.name, place.experiment_id
            remember(folder, TrackingLocation(*where, destination.register))
        with explained(folder, uri):
            if destination.register is not None:
                check_registry(place.client, destination.register)
            self._runs = SearchRuns(place, self._about)
            if earlier := set_aside_id(folder):
                self._runs.parent_run.close_study(earlier)
        self.model_uri = f"runs:/{self._runs.parent_run.run_id}/model"

    def update(self, _: Trial | None = None) -> None:
        trials, frozen = self._study.trials[:], self._study.frozen[:]
        if self._tracked:
            self._to_mlflow.post(partial(self._runs.update, trials, frozen))
        if self._destination.storage:
            self._to_storage.post(partial(self._mirror.update, frozen))

    def publish(self, result: Result) -> list[str]:
        """Write the outputs, the folder first, and give a warning for each view left behind."""
        if self._tracked:
            from autobalance.tracking.mlflow_client.result_runs import ResultUpload

            report = write_outputs(result, self._destination.output_dir)
            upload = ResultUpload(self._runs.parent_run, result, report, self._destination.register)
            self._to_mlflow.post(partial(self._finish, upload.send))
        if self._destination.storage:
            self._to_storage.post(partial(self._mirror.update, self._study.frozen[:]))
        self._published = True
        return self._to_mlflow.close() + self._to_storage.close()

    def _finish(self, conclude: Callable[[], None]) -> None:
        """The last delivery. If the store answers at all, it leaves no run open."""
        parent_run = self._runs.parent_run
        parent_run.reread_open()
        try:
            self._runs.update(self._study.trials, self._study.frozen)
            parent_run.reread_open()
            self._runs.update(self._study.trials, self._study.frozen)
            conclude()
        except Exception:
            with suppress(Exception):
                parent_run.set_status("FAILED")
            raise

    def __exit__(self, kind: Any, *_: Any) -> None:
        with self._stack:
            if self._tracked and not self._published:
                status = "KILLED" if kind is KeyboardInterrupt else "FAILED"
                end = partial(self._runs.parent_run.set_status, status)
                self._to_mlflow.post(partial(self._finish, end))
            self._to_mlflow.close()
            self._to_storage.close()


def write_outputs(result: Result, folder: Path | None) -> str:
    """Save the result, the model before the slower report, and give the report."""
    from autobalance.report.search_report import search_report  # plotting is slow to import

    if folder is not None:
        result.save(folder)
    report = search_report(result.summary, result.leaderboard, result.predictor)
    if folder is not None:
        files.write_text(folder / files.REPORT, report)
    return report
