"""A parent run and its children, each there once however often it is asked for.

MLflow cannot create a run only if it is absent, so twins arise when workers race, or when a request
is sent again after its answer was lost. Every writer orders twins in the same way and keeps the
first, so that they agree without a lock.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from mlflow.tracking.context.default_context import DefaultRunContext

from autobalance.tracking.entries import CHILD_TAG, PARENT_TAG, STUDY_TAG, Child, RunEntry, now
from autobalance.tracking.mlflow_client import tables
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.database import engine_of
from autobalance.tracking.mlflow_client.retries import retried

_TWIN_TAG = "autobalance.duplicate"
_FEW_KEYS = 8


class ParentRun:
    """The parent is found again by `study`, and each child by its key."""

    def __init__(self, place: Place, study: str, name: str) -> None:
        self.place, self.client, self.engine = place, place.client, engine_of(place.client)
        self._study, self._name = study, name
        # Each child's run id and status; None whenever the store may hold more than we know.
        self._children: dict[str, tuple[str, str]] | None = None
        self.run_id = ""
        self.settle_parent()
        # MLflow remembers a run's artifact folder by its id, which a copy of our folder shares.
        _artifact_repos_cache.pop(self.run_id, None)
        if self.engine and place.artifacts:
            tables.move_run(self.engine, self.run_id, place.artifacts)
            self.parent = self.client.get_run(self.run_id)

    def settle_parent(self) -> None:
        """Find or make the parent, and give it the children of any twin."""
        found = self._parents()
        if not any(run.info.lifecycle_stage == "active" for run in found):
            tags = {**DefaultRunContext().tags(), STUDY_TAG: self._study}
            if self.place.outer_run:
                tags[PARENT_TAG] = self.place.outer_run
            made = self._create_run(self._name, tags, now())
            found = self._parents() or [made]
        self.parent, *twins = [run for run in found if run.info.lifecycle_stage == "active"]
        if self.run_id != self.parent.info.run_id:
            self.run_id = self.parent.info.run_id
            self._children = None
        for twin in twins:
            self._remove(twin.info.run_id)
        for twin in [run for run in found if run in twins or _TWIN_TAG in run.data.tags]:
            for child in list(self._search(PARENT_TAG, twin.info.run_id)):
                self.client.set_tag(child.info.run_id, PARENT_TAG, self.run_id)
                self._children = None

    def _parents(self) -> list[Run]:
        found = self._search(STUDY_TAG, self._study, view=ViewType.ALL)
        return sorted(found, key=lambda run: (run.info.start_time, run.info.run_id))

    def _search(
        self, tag: str, value: str, also: str = "", view: int = ViewType.ACTIVE_ONLY
    ) -> Iterator[Run]:
        query, token = f"tags.`{tag}` = '{value}'" + (also and f" AND {also}"), None
        while True:
            page = self.client.search_runs(
                [self.place.experiment_id], query, view, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def _remove(self, twin: str) -> None:
        """Another writer may be doing the same, which makes any of these steps fail."""
        with suppress(MlflowException):
            self.client.set_tag(twin, _TWIN_TAG, "true")
        with suppress(MlflowException):
            self.client.set_terminated(twin, "KILLED")
        try:
            self.client.delete_run(twin)
        except MlflowException:
            if self.client.get_run(twin).info.lifecycle_stage == "active":
                raise

    def log(
        self, entry: RunEntry, run_id: str | None = None, step: int = 0, when: int | None = None
    ) -> None:
        entry, when = entry.accepted(), when or now()
        self.client.log_batch(
            run_id or self.run_id,
            metrics=[Metric(name, value, when, step) for name, value in entry.metrics.items()],
            params=[Param(name, value) for name, value in entry.params.items()],
            tags=[RunTag(name, value) for name, value in entry.tags.items()],
            synchronous=True,
        )

    def log_history(self, points: Sequence[Metric]) -> None:
        """Add points to the parent's metrics, in the order of their steps."""
        latest = list({point.key: point for point in points}.values())
        if self.engine and len(points) > len(latest):
            earlier = [point for point in points if not any(point is last for last in latest)]
            tables.insert_history(self.engine, self.run_id, earlier)
            points = latest
        self.client.log_batch(self.run_id, points, synchronous=True)

    def lacks(self, key: str) -> bool:
        return self._known().get(key, ("", "RUNNING"))[1] == "RUNNING"

    def _known(self) -> dict[str, tuple[str, str]]:
        if self._children is None:
            self._children = self._read({})
        return self._children

    def _read(
        self, known: dict[str, tuple[str, str]], also: str = ""
    ) -> dict[str, tuple[str, str]]:
        """Add the store's children to `known`, and remove their twins."""
        for run in list(self._search(PARENT_TAG, self.run_id, also)):
            if (key := run.data.tags.get(CHILD_TAG)) is not None:
                found = run.info.run_id, run.info.status
                earlier = known.get(key, found)
                known[key] = found if found[0] <= earlier[0] else earlier
                if found[0] != earlier[0]:
                    self._remove(max(found[0], earlier[0]))
        return known

    def reread(self, keys: Sequence[str]) -> None:
        """Learn what other writers have done about these children."""
        known, self._children = self._children, None
        if known is not None and len(keys) <= _FEW_KEYS:
            for key in keys:
                known.pop(key, None)
                self._read(known, f"tags.`{CHILD_TAG}` = '{key}'")
            self._children = known

    def reread_open(self) -> None:
        """Learn of the children that a repeated request has left open."""
        known, self._children = self._known(), None
        self._children = self._read(known, "attributes.status = 'RUNNING'")

    def add_children(self, children: Sequence[Child]) -> None:
        """Write those that the store lacks, and complete any that was left open."""
        waiting = [child for child in children if self.lacks(child.key)]
        known, self._children = self._known(), None
        if self.engine and (new := [child for child in waiting if child.key not in known]):
            run_ids = tables.insert_children(self.engine, self.parent.info, new)
            waiting = [child for child in waiting if child.key in known]
            for run_id, child in zip(run_ids, new, strict=True):
                known[child.key] = run_id, child.status
        for child in waiting:
            run_id = known[child.key][0] if child.key in known else self._create(child)
            self.log(child.entry, run_id, when=child.ended)
            self.client.set_terminated(run_id, child.status, child.ended)
            known[child.key] = run_id, child.status
        self._children = known

    def _create(self, child: Child) -> str:
        tags = {PARENT_TAG: self.run_id, CHILD_TAG: child.key}
        return self._create_run(child.name, tags, child.began).info.run_id

    def _create_run(self, name: str, tags: dict[str, str], began: int) -> Run:
        return retried(self.client.create_run, self.place.experiment_id, began, tags, name)

    def set_status(self, status: str) -> None:
        if status == "RUNNING":
            self.client.update_run(self.run_id, status)
        else:
            self.client.set_terminated(self.run_id, status)

    def close_study(self, study: str) -> None:
        """End the runs that another study, which will never go on, has left open."""
        for parent in list(self._search(STUDY_TAG, study)):
            for run in (*self._search(PARENT_TAG, parent.info.run_id), parent):
                if run.info.status == "RUNNING":
                    self.client.set_terminated(run.info.run_id, "KILLED")
