"""Put a search's model into MLflow: as a logged model, as the run's artifact, in the registry.

`runs:/<parent>/model` is always the newest model. Each model also has a place of its own that
never changes, and a registered version points there.
"""

import re
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from autobalance.errors import InputError
from autobalance.store.result import Result
from autobalance.store.summary import Summary
from autobalance.tracking.entries import RunEntry, milliseconds
from autobalance.tracking.mlflow_client.client import suppress_code
from autobalance.tracking.mlflow_client.model import save_model
from autobalance.tracking.mlflow_client.runs import ParentRun

REFIT_TAG = "autobalance.refit_of"
_UPLOAD_TAG = "autobalance.upload"
_NEWEST = "model"


def check_registry(client: MlflowClient, name: str) -> None:
    """Find out before the search that the name or the registry cannot be used."""
    if not isinstance(name, str) or not name.strip() or re.search("[/:]", name):
        raise InputError(f"register needs a model's name without / or :, got {name!r}")
    with suppress_code("RESOURCE_DOES_NOT_EXIST"):
        client.get_registered_model(name)


class ModelUpload:
    """The upload of one model.

    Each step first looks for what an earlier try has made, so `send` can be repeated.
    """

    def __init__(self, parent: ParentRun) -> None:
        self._parent = parent
        self._client = parent.client
        self._run_id = parent.run_id
        self._token = uuid.uuid4().hex[:12]

    def send(self, result: Result, estimate: Mapping[str, float], register: str | None) -> None:
        """Log the model with its estimated scores, and register it if a name is given."""
        entry = RunEntry(_params(result.summary), estimate).accepted()
        versions = self._client.search_model_versions(f"run_id = '{self._run_id}'")
        # A version that the user registered from the artifact `model` must not change. A logged
        # model of that name then does the artifact's job, as MLflow prefers it.
        is_pinned = any(str(found.source).endswith(f"/{_NEWEST}") for found in versions)
        logged = self._find_or_create(_NEWEST if is_pinned else _name(result.summary), entry)
        model_id = logged.model_id if logged else None
        with tempfile.TemporaryDirectory() as saved:
            save_model(result.predictor, Path(saved), Model(run_id=self._run_id, model_id=model_id))
            if not is_pinned:
                self._client.log_artifacts(self._run_id, saved, _NEWEST)
            uri, source = self._upload(saved, logged, entry)
        tags = {"model_uri": uri}
        if register:
            made = [found for found in versions if found.tags.get(_UPLOAD_TAG) == self._token]
            if made:
                version = made[0].version
            else:
                version = self._register(register, source, model_id, result)
            tags["registered_model"] = f"models:/{register}/{version}"
        self._parent.log(RunEntry(tags=tags))

    def _find_or_create(self, name: str, entry: RunEntry) -> LoggedModel | None:
        """Give this upload's logged model, or None on a server before MLflow 3, which has none."""
        experiment = self._parent.experiment_id
        tags = {_UPLOAD_TAG: self._token}
        query = f"tags.`{_UPLOAD_TAG}` = '{self._token}'"
        try:
            found = self._client.search_logged_models([experiment], query)
        except MlflowException as error:
            if error.get_http_status_code() == 404:
                return None
            raise
        return next(iter(found), None) or self._client.create_logged_model(
            experiment, name, self._run_id, tags, dict(entry.params), "classifier"
        )

    def _upload(self, saved: str, logged: LoggedModel | None, entry: RunEntry) -> tuple[str, str]:
        """Copy the model's folder to its own place, and give its URI and that place."""
        if logged is None:
            path = f"models/{self._token}"
            self._client.log_artifacts(self._run_id, saved, path)
            return f"runs:/{self._run_id}/{path}", f"{self._parent.run.info.artifact_uri}/{path}"
        model_id = logged.model_id
        when = milliseconds()
        self._client.log_model_artifacts(model_id, saved)
        self._client.finalize_logged_model(model_id, "READY")
        points = [Metric(k, v, when, 0, model_id=model_id) for k, v in entry.metrics.items()]
        self._parent.log(RunEntry(), points=points)
        outputs = self._client.get_run(self._run_id).outputs
        earlier = [output.model_id for output in outputs.model_outputs] if outputs else []
        if model_id not in earlier:
            self._client.log_outputs(self._run_id, [LoggedModelOutput(model_id, len(earlier))])
        return f"models:/{model_id}", logged.artifact_location

    def _register(self, name: str, source: str, model_id: str | None, result: Result) -> str:
        with suppress_code("RESOURCE_ALREADY_EXISTS"):
            self._client.create_registered_model(name)
        summary = result.summary
        tags = RunEntry(tags=_params(summary) | {_UPLOAD_TAG: self._token}).accepted().tags
        verdict = summary.findings.verdict[:5000]
        return self._client.create_model_version(
            name, source, self._run_id, dict(tags), description=verdict, model_id=model_id
        ).version


def _name(summary: Summary) -> str:
    """Name a model, such as `churn-smote-svm`, `churn-ensemble-of-7` or `churn-compact`."""
    members = summary.findings.ensemble
    if summary.findings.compact:
        kind = "compact"
    elif len(members) > 1:
        kind = f"ensemble-of-{len(members)}"
    else:
        kind = f"{members[0]['sampler']}-{members[0]['classifier']}"
    return re.sub(r"[^\w\-]+", "-", f"{summary.about.table.name}-{kind}").strip("-")[:200]


def _params(summary: Summary) -> dict[str, object]:
    members = summary.findings.ensemble
    params = {
        **summary.assessment.goal,
        "threshold": summary.assessment.threshold,
        "table": summary.about.table.name,
        "members": ", ".join(
            f"{m['weight']:.0%} {m['sampler']} + {m['classifier']}" for m in members
        ),
        REFIT_TAG: summary.about.search.refit_of,
        **{f"best.{name}": value for name, value in summary.findings.best_params.items()},
    }
    return {name: value for name, value in params.items() if value is not None}
