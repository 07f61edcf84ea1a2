"""A parent run and its children, each there once however often it is asked for.

MLflow cannot create a run only if it is absent, so duplicates arise when workers race, or when a
request is sent again after its answer was lost. Every writer keeps the same one of them.
"""

import base64
import getpass
import html
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from mlflow.entities import Metric, Param, Run, RunInfo, RunTag
from mlflow.exceptions import MlflowException

from autobalance.tracking.entries import CHILD_TAG, STUDY_TAG, Child, RunEntry, milliseconds
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.paging import every_page

_PARENT_TAG = "mlflow.parentRunId"
_PLOT = re.compile(r'<img src="data:image/(svg|png)[^,]*,([^"]+)" alt="([^"]*)"')


class ParentRun:
    """A parent run. It is found again by its `study`, and each of its children by its key."""

    def __init__(self, place: Place, study: str, name: str) -> None:
        self.place = place
        self.client = place.client
        self._study = study
        self.experiment_id = place.experiment.experiment_id
        tags = {**_source_tags(), STUDY_TAG: study}
        if place.outer_run:
            tags[_PARENT_TAG] = place.outer_run
        # The run as it was when opened.
        self.run = self._first_parent() or self.client.create_run(
            self.experiment_id, tags=tags, run_name=name
        )
        self.run_id = self.run.info.run_id
        self._logged: set[str] | None = None

    def _first_parent(self) -> Run | None:
        found = self._search(f"tags.`{STUDY_TAG}` = '{self._study}'")
        return min(found, key=lambda run: (run.info.start_time, run.info.run_id), default=None)

    def _search(self, *conditions: str) -> Iterator[Run]:
        return every_page(self.client.search_runs, [self.experiment_id], " AND ".join(conditions))

    def _children(self, *conditions: str) -> list[Run]:
        found = self._search(f"tags.`{_PARENT_TAG}` = '{self.run_id}'", *conditions)
        return [run for run in found if CHILD_TAG in run.data.tags]

    def log(
        self, entry: RunEntry, step: int = 0, points: Sequence[Metric] = (), run_id: str = ""
    ) -> None:
        """Log to the parent, or to the child `run_id`. `points` have steps of their own."""
        entry = entry.accepted()
        when = milliseconds()
        self.client.log_batch(
            run_id or self.run_id,
            [*points, *(Metric(name, value, when, step) for name, value in entry.metrics.items())],
            [Param(name, value) for name, value in entry.params.items()],
            [RunTag(name, value) for name, value in entry.tags.items()],
            synchronous=True,
        )

    def end(self, status: str) -> None:
        self.client.set_terminated(self.run_id, status)

    def lacks(self, key: str) -> bool:
        """Whether this child is yet to be logged, as far as this writer knows."""
        if self._logged is None:
            ended = self._children("attributes.status != 'RUNNING'")
            self._logged = {run.data.tags[CHILD_TAG] for run in ended}
        return key not in self._logged

    def add_children(self, children: Iterable[Child]) -> None:
        """Log the children that the store lacks. Only for a sole writer."""
        for child in children:
            if self.lacks(child.key):
                logged = self._logged or set()
                self._logged = None  # if the write fails, the store must be asked again
                self._write(child)
                self._logged = logged | {child.key}

    def _write(self, child: Child) -> None:
        entry = child.entry.accepted()
        tags = {**entry.tags, _PARENT_TAG: self.run_id, CHILD_TAG: child.key}
        run = self.client.create_run(self.experiment_id, child.began, tags, child.name).info
        self.log(RunEntry(entry.params, entry.metrics), run_id=run.run_id)
        self.client.set_terminated(run.run_id, child.status, child.ended)

    def settle_open_children(self) -> None:
        """Delete what a crash or a failed request left half written. Only for a sole writer."""
        for run in self._children("attributes.status = 'RUNNING'"):
            self._delete(run.info)

    def add_shared_child(self, child: Child) -> None:
        """Add a child that another writer may be adding too."""
        same = f"tags.`{CHILD_TAG}` = '{child.key}'", "attributes.status != 'RUNNING'"
        if not self._children(*same):
            self._write(child)
            for run in sorted(self._children(*same), key=lambda run: run.info.run_id)[1:]:
                self._delete(run.info)
        self._logged = (self._logged or set()) | {child.key}

    def give_way(self) -> bool:
        """If another writer made a parent first, delete ours with its children, and say so."""
        first = self._first_parent()
        if first is None or first.info.run_id == self.run_id:
            return False
        for run in (*self._children(), self.run):
            self._delete(run.info)
        return True

    def _delete(self, run: RunInfo) -> None:
        with suppress(MlflowException):  # another writer may be doing the same
            self.client.delete_run(run.run_id)

    def log_files(self, files: Mapping[str, bytes]) -> None:
        """Log the contents as artifacts of the parent, each under its path."""
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in files.items():
                path = Path(scratch, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            self.client.log_artifacts(self.run_id, scratch)

    def log_report(self, report: str, tables: Mapping[str, pd.DataFrame]) -> None:
        """Log the report, its plots and tables. Each replaces its namesake, unlike `log_table`."""
        files = {f"{name}.json": table_json(table) for name, table in tables.items()}
        listed = json.dumps([{"path": path, "type": "table"} for path in files])
        for kind, content, title in _PLOT.findall(report):
            name = "-".join(re.findall(r"\w+", html.unescape(title).lower()))[:80]
            files[f"plots/{name}.{kind}"] = base64.b64decode(content)
        self.log_files(files | {"report.html": report.encode()})
        self.log(RunEntry(tags={"mlflow.loggedArtifacts": listed}))


def _source_tags() -> dict[str, str]:
    """Say who started a run and from which program, as `mlflow.start_run` does."""
    tags = {"mlflow.source.name": sys.argv[0] or "<console>", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags["mlflow.user"] = os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return tags


def table_json(table: pd.DataFrame) -> bytes:
    """Write a table in the form of MLflow's `log_table`."""
    return table.to_json(orient="split", index=False, default_handler=str).encode()
