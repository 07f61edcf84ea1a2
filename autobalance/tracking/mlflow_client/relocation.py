"""Bring a store's runs along when their output folder was moved or copied.

MLflow keeps the absolute path of each experiment's artifacts, and has no call that changes it.
Left so, a moved folder would show no files, and a copy would write into the original. So the runs
and models are copied to a new experiment of the same name, where they get new ids.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, LoggedModel, LoggedModelOutput, Metric, Param, Run, RunTag

from autobalance.errors import InputError
from autobalance.store import folder as files
from autobalance.store.writing import write_json
from autobalance.tracking.entries import CHILD_TAG, STUDY_TAG
from autobalance.tracking.mlflow_client.paging import every_page

_OUR_RUNS = f"tags.`{STUDY_TAG}` != ''"
_RUN_OR_MODEL_ID = re.compile(r"(m-)?[0-9a-f]{32}")


def moved_experiments(client: MlflowClient, folder: Path) -> list[Experiment]:
    """List the experiments with our runs whose artifacts are said to be in another folder."""
    here = (folder / files.ARTIFACTS).as_uri()
    moved = []
    for experiment in client.search_experiments():
        location = experiment.artifact_location
        is_in_a_folder = location.startswith("file:") and location.endswith(f"/{files.ARTIFACTS}")
        is_elsewhere = is_in_a_folder and location != here
        if is_elsewhere and client.search_runs([experiment.experiment_id], _OUR_RUNS):
            moved.append(experiment)
    return moved


class Relocation:
    """Copy a folder's moved experiments, and then make its other files follow."""

    def __init__(self, client: MlflowClient, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self._new_ids: dict[str, str] = {}
        # The new model of each of the runs' metric points that belongs to one.
        self._model_of: dict[tuple[str | None, str, int, int], str] = {}
        self._old_artifacts: list[Path] = []

    def copy_experiments(self) -> None:
        """Copy each moved experiment. The old one is marked as deleted, and can be restored."""
        here = (self._folder / files.ARTIFACTS).as_uri()
        for old in moved_experiments(self._client, self._folder):
            old_id = old.experiment_id
            self._client.rename_experiment(old_id, f"{old.name} ({old_id}, before a move)")
            self._new_ids[old_id] = self._client.create_experiment(old.name, here, old.tags)
            self._copy_contents(old_id)
            self._client.delete_experiment(old_id)

    def update_folder(self) -> None:
        """Put the new ids into the folder's files, and remove the artifacts that were copied."""
        location = self._folder / files.STUDY / files.TRACKING
        with suppress(InputError):  # only the folder of a finished search has both files
            self._update_file(location, "experiment_id", "run_id")
        with suppress(InputError):
            self._update_file(self._folder / files.SUMMARY, "model_uri")
        for artifacts in self._old_artifacts:
            shutil.rmtree(artifacts)

    def _copy_contents(self, old_id: str) -> None:
        new_id = self._new_ids[old_id]
        runs = list(every_page(self._client.search_runs, [old_id]))
        for run in runs:
            made = self._client.create_run(new_id, run.info.start_time, run.data.tags)
            self._copy_artifacts("", run.info.run_id, made.info.run_id)
        models = every_page(self._client.search_logged_models, [old_id])
        for model in sorted(models, key=lambda model: model.creation_timestamp):
            self._copy_model(model, new_id)
        # Tags name other runs and models, so runs are filled once all the new ids are known.
        for run in runs:
            self._fill_run(run)

    def _copy_artifacts(self, subfolder: str, old_id: str, new_id: str) -> None:
        self._new_ids[old_id] = new_id
        parent = self._folder / files.ARTIFACTS / subfolder
        if (parent / old_id).is_dir():
            shutil.copytree(parent / old_id, parent / new_id)
            self._old_artifacts.append(parent / old_id)

    def _copy_model(self, model: LoggedModel, experiment_id: str) -> None:
        run_id = self._new_ids.get(model.source_run_id or "")
        model_id = self._client.create_logged_model(
            experiment_id, model.name, run_id, model.tags, model.params, model.model_type
        ).model_id
        self._copy_artifacts("models", model.model_id, model_id)
        if model.status == "READY":
            self._client.finalize_logged_model(model_id, "READY")
        for point in model.metrics or ():
            self._model_of[point.run_id, point.key, point.timestamp, point.step] = model_id

    def _fill_run(self, run: Run) -> None:
        run_id = self._new_ids[run.info.run_id]
        params = [Param(name, value) for name, value in run.data.params.items()]
        tags = [
            RunTag(name, self._with_new_ids(value))
            for name, value in run.data.tags.items()
            if _RUN_OR_MODEL_ID.search(value)
        ]
        self._client.log_batch(run_id, self._metrics(run), params, tags, synchronous=True)
        if CHILD_TAG not in run.data.tags:
            self._copy_inputs_and_outputs(self._client.get_run(run.info.run_id), run_id)
        if run.info.status != "RUNNING":
            self._client.set_terminated(run_id, run.info.status, run.info.end_time)

    def _metrics(self, run: Run) -> list[Metric]:
        if CHILD_TAG in run.data.tags:  # a trial's metrics have no history to ask for
            began = run.info.start_time
            return [Metric(name, value, began, 0) for name, value in run.data.metrics.items()]
        points = []
        for name in run.data.metrics:
            for old in self._client.get_metric_history(run.info.run_id, name):
                model_id = self._model_of.get((run.info.run_id, name, old.timestamp, old.step))
                points.append(Metric(name, old.value, old.timestamp, old.step, model_id=model_id))
        return points

    def _copy_inputs_and_outputs(self, run: Run, run_id: str) -> None:
        if run.inputs and run.inputs.dataset_inputs:
            self._client.log_inputs(run_id, run.inputs.dataset_inputs)
        if run.outputs and run.outputs.model_outputs:
            outputs = [
                LoggedModelOutput(self._with_new_ids(output.model_id), output.step)
                for output in run.outputs.model_outputs
            ]
            self._client.log_outputs(run_id, outputs)

    def _with_new_ids(self, text: str) -> str:
        return _RUN_OR_MODEL_ID.sub(lambda found: self._new_ids.get(found[0], found[0]), text)

    def _update_file(self, path: Path, *keys: str) -> None:
        content = files.read_json(path)
        old = {key: content[key] for key in keys if content.get(key)}
        new = {key: self._new_ids.get(text, self._with_new_ids(text)) for key, text in old.items()}
        if new != old:
            write_json(path, content | new)
