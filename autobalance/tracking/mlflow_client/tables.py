"""Write straight to the tables of a store that is a database.

MLflow's client spends about 30 ms and six transactions on a child run, which is more than a quick
trial takes. Here any number of runs take one transaction, so each is whole or absent. The table
definitions are MLflow's own.
"""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mlflow.entities import Metric
from mlflow.store.tracking.dbmodels import models
from sqlalchemy import Engine, insert, update

from autobalance.tracking.entries import CHILD_TAG, PARENT_TAG, Child


def insert_children(engine: Engine, parent: Any, children: Sequence[Child]) -> list[str]:
    """Add the children to the run that the `RunInfo` `parent` describes, and give their ids."""
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    run_ids = [uuid.uuid4().hex for _ in children]
    for run_id, child in zip(run_ids, children, strict=True):
        rows[models.SqlRun].append(_run_row(run_id, child, parent))
        entry = child.entry.accepted()
        tags = {PARENT_TAG: parent.run_id, CHILD_TAG: child.key, "mlflow.runName": child.name}
        when = {"timestamp": child.ended, "step": 0, "is_nan": False}
        for table, values, more in (
            (models.SqlParam, entry.params, {}),
            (models.SqlTag, {**entry.tags, **tags}, {}),
            (models.SqlMetric, entry.metrics, when),
            (models.SqlLatestMetric, entry.metrics, when),
        ):
            rows[table] += [
                {"run_uuid": run_id, "key": key, "value": value, **more}
                for key, value in values.items()
            ]
    with engine.begin() as connection:
        for table in filter(rows.get, rows):  # runs first, as the others refer to them
            connection.execute(insert(table.__table__), rows[table])
    return run_ids


def _run_row(run_id: str, child: Child, parent: Any) -> dict[str, Any]:
    return {
        "run_uuid": run_id,
        "name": child.name,
        "experiment_id": int(parent.experiment_id),
        "artifact_uri": parent.artifact_uri.replace(parent.run_id, run_id),
        "user_id": parent.user_id,
        "status": child.status,
        "start_time": child.began,
        "end_time": child.ended,
        "lifecycle_stage": "active",
        "source_type": "UNKNOWN",
        "source_name": "",
        "source_version": "",
        "entry_point_name": "",
    }


def insert_history(engine: Engine, run_id: str, points: Sequence[Metric]) -> None:
    """Add earlier points of metrics whose latest points are logged through the client."""
    table = models.SqlMetric.__table__
    rows = [
        {name: getattr(point, name) for name in ("key", "value", "timestamp", "step")}
        for point in points
    ]
    again = table.c.key.in_({point.key for point in points})
    again &= table.c.step >= min(point.step for point in points)
    with engine.begin() as connection:
        connection.execute(table.delete().where(table.c.run_uuid == run_id, again))
        connection.execute(insert(table).values(run_uuid=run_id, is_nan=False), rows)


def move_run(engine: Engine, run_id: str, artifacts: str) -> None:
    """MLflow's client can only put artifacts where the experiment says."""
    table = models.SqlRun.__table__
    moved = update(table).values(artifact_uri=f"{artifacts}/{run_id}/artifacts")
    with engine.begin() as connection:
        connection.execute(moved.where(table.c.run_uuid == run_id))


def move_model(engine: Engine, model_id: str, artifacts: str) -> None:
    table = models.SqlLoggedModel.__table__
    moved = update(table).values(artifact_location=f"{artifacts}/models/{model_id}/artifacts")
    with engine.begin() as connection:
        connection.execute(moved.where(table.c.model_id == model_id))
