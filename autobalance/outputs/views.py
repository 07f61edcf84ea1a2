"""Keep the views of a study up to date: the folder's files, MLflow and the user's database."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Self

from autobalance.errors import InputError
from autobalance.outputs.destination import Destination
from autobalance.outputs.outbox import Outbox
from autobalance.selection.record import Trial
from autobalance.store import folder as files
from autobalance.store.result import Result
from autobalance.store.study import Study
from autobalance.store.summary import About

# Writing the report and logging the model, on one core.
_CLOSING_SECONDS = 2.5


class Views:
    """Entering reports a server that is down; after that, a failure only gives a warning."""

    def __init__(self, destination: Destination, study: Study, about: About) -> None:
        self._destination, self._study, self._about = destination, study, about
        self._stack = ExitStack()
        self._tracked = destination.is_tracked
        self._to_mlflow, self._to_storage = Outbox("MLflow's record"), Outbox("the storage")
        self.closing_seconds = _CLOSING_SECONDS if self._tracked else 0.0
        self.model_uri: str | None = None
        self._published = False

    def __enter__(self) -> Self:
        destination = self._destination
        with ExitStack() as stack:
            if destination.storage:
                from autobalance.outputs.mirror import Mirror

                name = f"{self._about.table.name}-{self._study.id}"
                self._mirror = stack.enter_context(closing(Mirror(destination.storage, name)))
            if self._tracked:
                from autobalance.tracking.client import connect
                from autobalance.tracking.search_runs import SearchRuns

                place = connect(
                    destination.output_dir, destination.tracking_uri, destination.experiment
                )
                self._runs = SearchRuns(stack.enter_context(place), self._about)
                self.model_uri = self._runs.model_uri
            self._stack = stack.pop_all()
        self.update()
        return self

    def update(self, _: Trial | None = None, *, last: bool = False) -> None:
        if self._tracked:
            self._to_mlflow.post(partial(self._runs.update, self._study.trials[:]), last=last)
        if self._destination.storage:
            self._to_storage.post(partial(self._mirror.update, self._study.frozen[:]), last=last)

    def publish(self, result: Result) -> list[str]:
        """Write the outputs, the folder first, and give a warning for each view left behind."""
        self.update(last=True)
        if self._tracked:
            report = write_outputs(result, self._destination.output_dir)

            def finish() -> None:  # one delivery, so that a failure of either part is reported
                self._runs.update(self._study.trials)
                self._runs.finish(result.summary, result.predictor, report)

            self._to_mlflow.post(finish, last=True)
        self._published = True
        return self._to_mlflow.close() + self._to_storage.close()

    def __exit__(self, kind: Any, *_: Any) -> None:
        with self._stack:
            if self._tracked and not self._published:
                status = "KILLED" if kind is KeyboardInterrupt else "FAILED"
                self._to_mlflow.post(partial(self._runs.end, status))
            self._to_mlflow.close()
            self._to_storage.close()


def write_outputs(result: Result, folder: Path | None) -> str:
    """Save the result, the model before the slower report, and give the report."""
    from autobalance.report.search_report import search_report  # plotting is slow to import

    if folder is not None:
        result.save(folder)
    report = search_report(result.summary, result.leaderboard)
    if folder is not None:
        files.write_text(folder / files.REPORT, report)
    return report


def republish(result: Result, destination: Destination) -> list[str]:
    """Rewrite the outputs of a finished search and its parent run, and give any warnings."""
    folder, uri, experiment = (
        destination.output_dir,
        destination.tracking_uri,
        destination.experiment,
    )
    from autobalance.tracking.client import connect
    from autobalance.tracking.database import DATABASE
    from autobalance.tracking.search_runs import SearchRuns

    with files.locked(folder, files.STUDY, ()):
        ours = result.summary.about.search
        stored = files.read_search_summary(folder).about.search if folder else ours
        if (stored.id, stored.trials) != (ours.id, ours.trials):
            raise InputError(
                f"{folder} now holds a later search. Use `autobalance threshold` on it"
            )
        report = write_outputs(result, folder)
        if uri or (folder and (folder / DATABASE).exists()):
            with connect(folder, uri, experiment) as place:
                runs = SearchRuns(place, result.summary.about)
                runs.finish(result.summary, result.predictor, report)
    return []
