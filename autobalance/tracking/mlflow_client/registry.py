"""Put a search's model into MLflow: as a logged model, as the run's artifact, in the registry.

`runs:/<parent>/model` is always the newest model. Each model also has a place of its own that
never changes, and a registered version points there.
"""

import re
import tempfile
import uuid
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from autobalance.errors import InputError
from autobalance.model.predictor import Predictor
from autobalance.tracking.entries import RunEntry, now
from autobalance.tracking.mlflow_client import tables
from autobalance.tracking.mlflow_client.client import is_missing
from autobalance.tracking.mlflow_client.model import save_model
from autobalance.tracking.mlflow_client.retries import retried
from autobalance.tracking.mlflow_client.runs import ParentRun

_NEWEST, _TAG = "model", "autobalance.upload"


def check_registry(client: MlflowClient, name: str) -> None:
    """Find out before the search that the name or the registry cannot be used."""
    if not isinstance(name, str) or not name.strip() or re.search("[/:]", name):
        raise InputError(f"register needs a model's name without / or :, got {name!r}")
    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if not is_missing(error):
            raise


class ModelUpload:
    """One model. Each step first looks for what an earlier try has made, so it can be repeated."""

    def __init__(
        self, parent_run: ParentRun, predictor: Predictor, name: str, entry: RunEntry
    ) -> None:
        self._parent_run, self._client, self._predictor = parent_run, parent_run.client, predictor
        self._name = re.sub(r"[^\w\-]+", "-", name).strip("-")[:200]
        self._entry = entry.accepted()
        self._token = uuid.uuid4().hex[:12]
        self._logged: LoggedModel | None = None

    def log(self) -> None:
        parent_run, client = self._parent_run, self._client
        may_replace = self._may_replace_newest(self._outputs())
        self._logged = retried(self._find_or_create, self._name if may_replace else _NEWEST)
        model_id = self._logged.model_id if self._logged else None
        with tempfile.TemporaryDirectory() as saved:
            description = Model(run_id=parent_run.run_id, model_id=model_id)
            save_model(self._predictor, Path(saved), description)
            if model_id:
                client.log_model_artifacts(model_id, saved)
            else:
                client.log_artifacts(parent_run.run_id, saved, f"models/{self._token}")
            if may_replace:
                client.log_artifacts(parent_run.run_id, saved, _NEWEST)
        if model_id:
            retried(self._finalize, model_id)
        uri = (
            f"models:/{model_id}" if model_id else f"runs:/{parent_run.run_id}/models/{self._token}"
        )
        parent_run.log(RunEntry(tags={"model_uri": uri}))

    def _outputs(self) -> list[str]:
        """The ids of the run's logged models, the oldest first."""
        outputs = self._client.get_run(self._parent_run.run_id).outputs
        found = sorted(outputs.model_outputs if outputs else [], key=lambda output: output.step)
        return [output.model_id for output in found]

    def _may_replace_newest(self, earlier: list[str]) -> bool:
        """Whether the run's artifact `model` can be what `runs:/<parent>/model` loads.

        If not, a logged model of that name does the job, as MLflow prefers it to the artifact.
        """
        run_id = self._parent_run.run_id
        if not earlier:
            return True
        if self._client.get_logged_model(earlier[-1]).name == _NEWEST:
            return False
        versions = self._client.search_model_versions(f"run_id = '{run_id}'")
        return not any(str(found.source).endswith(f"/{_NEWEST}") for found in versions)

    def _find_or_create(self, name: str) -> LoggedModel | None:
        """None on a server before MLflow 3, which knows only a run's artifacts."""
        parent_run, client, experiment = (
            self._parent_run,
            self._client,
            self._parent_run.place.experiment_id,
        )
        try:
            found = client.search_logged_models([experiment], f"tags.`{_TAG}` = '{self._token}'")
        except MlflowException as error:
            if error.get_http_status_code() == 404:
                return None
            raise
        tags, params = {_TAG: self._token}, dict(self._entry.params)
        logged = next(iter(found), None) or client.create_logged_model(
            experiment, name, parent_run.run_id, tags, params, "classifier"
        )
        if parent_run.engine and parent_run.place.artifacts:
            tables.move_model(parent_run.engine, logged.model_id, parent_run.place.artifacts)
            return client.get_logged_model(logged.model_id)
        return logged

    def _finalize(self, model_id: str) -> None:
        run_id, when, metrics = self._parent_run.run_id, now(), self._entry.metrics
        self._client.finalize_logged_model(model_id, "READY")
        points = [Metric(key, value, when, 0, model_id=model_id) for key, value in metrics.items()]
        self._client.log_batch(run_id, points, synchronous=True)
        if model_id not in (earlier := self._outputs()):
            self._client.log_outputs(run_id, [LoggedModelOutput(model_id, len(earlier))])

    def register(self, name: str, description: str) -> None:
        try:
            retried(self._client.create_registered_model, name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        version = retried(self._find_or_create_version, name, description)
        self._parent_run.log(
            RunEntry(tags={"registered_model": f"models:/{name}/{version.version}"})
        )

    def _find_or_create_version(self, name: str, description: str) -> ModelVersion:
        run, logged = self._parent_run.parent.info, self._logged
        # Not `models:/<id>`, which a database's registry would look up in the host's store.
        source = logged.artifact_location if logged else f"{run.artifact_uri}/models/{self._token}"
        for version in self._client.search_model_versions(f"run_id = '{run.run_id}'"):
            if version.name == name and version.tags.get(_TAG) == self._token:
                return version
        return self._client.create_model_version(
            name,
            source,
            run.run_id,
            {**self._entry.params, _TAG: self._token},
            description=description[:5000],
            model_id=logged.model_id if logged else None,
        )
