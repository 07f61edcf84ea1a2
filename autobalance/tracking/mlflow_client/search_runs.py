"""A search in MLflow: a parent run with its result, and a child run for each trial."""

import copy
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric
from mlflow.exceptions import MlflowException
from optuna.trial import FrozenTrial, TrialState

from autobalance.store.destination import Destination
from autobalance.store.result import Result
from autobalance.store.summary import About, Summary, TableFacts
from autobalance.store.tracking_location import OVERVIEW, TrackingLocation, address, remember
from autobalance.tracking.description import HEADLINE_METRICS, describe_result, describe_trials
from autobalance.tracking.entries import (
    DESCRIPTION_TAG,
    Child,
    RunEntry,
    milliseconds,
    safe_name,
)
from autobalance.tracking.mlflow_client.client import Place, connect, find_run
from autobalance.tracking.mlflow_client.registry import REFIT_TAG, ModelUpload, check_registry
from autobalance.tracking.mlflow_client.runs import ParentRun, table_json
from autobalance.tracking.trial_runs import trial_run

_CHARTED_TAG = "autobalance.charted"
_COLUMN_TYPES = {"number": "double", "flag": "boolean", "date": "datetime"}
_SCHEMA_LENGTH = 65_535  # the least that any of MLflow's stores takes


@contextmanager
def start_search_run(destination: Destination, about: About) -> Iterator["SearchRun"]:
    """Open the search's run, and note in the output folder where it is."""
    folder = destination.output_dir
    uri = destination.tracking_uri
    register = destination.register
    with connect(folder, uri, destination.experiment) as place:
        with place.explained():
            if register is not None:
                check_registry(place.client, register)
            run = SearchRun(place, about)
            place.client.update_run(run.run_id, "RUNNING")
        if folder is not None:
            location = TrackingLocation(
                uri=uri and address(uri),
                experiment=place.experiment.name,
                experiment_id=run.experiment_id,
                register=register,
                run_id=run.run_id,
            )
            remember(folder, location)
        yield run


class SearchRun(ParentRun):
    """The parent run of a search.

    After a failure, each `log_` method can be called again, and logs nothing twice.
    """

    def __init__(self, place: Place, about: About) -> None:
        table = about.table
        search = about.search
        super().__init__(place, search.id, table.name)
        self._about = about
        self._charted = int(self.run.data.tags.get(_CHARTED_TAG, 0))
        self._model = ModelUpload(self)
        self._evaluation: int | None = None
        # A parameter can never change, so all that may differ on resume is a tag.
        params = {
            "table.fingerprint": table.fingerprint,
            "table.rows": table.rows,
            "table.columns": len(table.columns),
            "metric": search.metric,
            "seed": search.seed,
        }
        tags = {"table": table.name, "space": search.space, "validation": search.validation}
        tags |= {f"version.{name}": found for name, found in about.versions.items()}
        if search.refit_of:
            tags[REFIT_TAG] = search.refit_of
        self.log(RunEntry({} if self.run.data.params else params, tags=tags))
        with suppress(MlflowException):  # an optional entry must not cost the rest
            self.client.log_inputs(self.run_id, [_dataset(table)])

    def log_trials(self, trials: Sequence[FrozenTrial]) -> None:
        """Log the trials that the store lacks, and update the parent's table and charts."""
        self.add_children(self._child(trial) for trial in trials if self.lacks(str(trial.number)))
        if len(trials) <= self._charted:
            return
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        best_first = sorted(complete, key=lambda trial: -trial.values[0])
        rows = [{**t.params, **t.user_attrs, "number": t.number} for t in best_first]
        self._describe(describe_trials(rows, self._about.search.metric))
        points = list(self._new_points(complete))
        self.log(RunEntry(tags={_CHARTED_TAG: len(trials)}), points=points)
        self._charted = len(trials)

    def _describe(self, markdown: str) -> None:
        """Set the run's description. It is a file too, as a narrow window hides descriptions."""
        self.log(RunEntry(tags={DESCRIPTION_TAG: markdown}))
        self.log_files({OVERVIEW: markdown.encode()})

    def _child(self, trial: FrozenTrial) -> Child:
        """Describe a trial's run, with what the search stored beside Optuna's own fields."""
        record: Any = trial.system_attrs["autobalance"]
        outcome = record["outcome"]
        counts = {"labels": self._about.table.labels, "folds": outcome["class_counts"]}
        tags = {
            "origin": record["origin"],
            "reason": outcome["reason"],
            "notes": "; ".join(outcome["notes"]),
            "class_counts": json.dumps(counts, default=str),
        }
        sampler = trial.params["sampler"]
        definition = self._about.search.space_source["samplers"].get(sampler, {})
        attributes = {**trial.user_attrs, **{name: text for name, text in tags.items() if text}}
        attributes["sampler_params"] = {"sampler": sampler, **definition.get("fixed", {})}
        attributes.pop("state", None)
        described = copy.copy(trial)
        described.user_attrs = attributes
        described.values = None  # the metric `objective` holds the value
        return trial_run(described, state=outcome["state"])

    def _new_points(self, complete: Sequence[FrozenTrial]) -> Iterator[Metric]:
        """Yield the points that the charts lack. A point's step is its trial's number."""
        when = milliseconds()
        search = self._about.search
        for metric in dict.fromkeys([*HEADLINE_METRICS, search.metric]):
            is_loss = metric == "cost" or (metric == search.metric and search.metric_sign == -1)
            better = min if is_loss else max
            best = None
            for trial in complete:
                value = float(trial.user_attrs.get(metric, math.nan))
                if not math.isfinite(value):
                    continue
                best = value if best is None else better(best, value)
                if trial.number >= self._charted:
                    yield Metric(safe_name(f"trial.{metric}"), value, when, trial.number)
                    yield Metric(safe_name(f"best_so_far.{metric}"), best, when, trial.number)

    def log_result(self, result: Result, report: str, register: str | None) -> None:
        """Log the estimate, verdict, report and model, and end the run."""
        summary = result.summary
        findings = summary.findings
        tags = {
            "best.sampler": findings.best_trial.sampler,
            "best.classifier": findings.best_trial.classifier,
            "verdict": findings.verdict,
        }
        estimate = _estimate(summary)
        entry = RunEntry({}, {"trials": summary.about.search.trials, **estimate}, tags)
        # A metric cannot be deleted, so one that the new operating point lacks becomes NaN.
        gone = self.run.data.metrics.keys() - entry.accepted().metrics.keys()
        stale = [name for name in gone if name.startswith("estimate.") or name == "threshold"]
        self.log(entry, points=[Metric(name, math.nan, milliseconds(), 0) for name in stale])
        self._describe(self._description(result))
        self.log_report(report, _tables(result))
        plain = {
            "summary.json": summary.to_plain(),
            "space.json": summary.about.search.space_source,
        }
        self.log_files({k: json.dumps(v, indent=1, default=str).encode() for k, v in plain.items()})
        self._model.send(result, estimate, register)
        self.end("KILLED" if summary.interrupted else "FINISHED")

    def _description(self, result: Result) -> str:
        search = result.summary.about.search
        board = result.leaderboard
        parts = [describe_result(result.summary)]
        if search.refit_of:
            run_id = search.refit_of.removeprefix("runs:/").removesuffix("/model")
            first = find_run(self.client, run_id)
            link = first and f"[{run_id}](#/experiments/{first.experiment_id}/runs/{run_id})"
            parts.append(f"A refit of the search {link or run_id}.")
        complete = board[board["state"] == "COMPLETE"].to_dict("records")
        return "\n\n".join([*parts, describe_trials(complete, search.metric)])

    def log_evaluation(self, scores: pd.DataFrame) -> None:
        """Log a result of `evaluate`: as a file, and its numbers as the metrics' next step."""
        if self._evaluation is None:
            self._evaluation = len(self.client.list_artifacts(self.run_id, "evaluations"))
        metrics = {}
        for row in scores.to_dict("records"):
            group = f"by.{row['group']}." if "group" in row else ""
            for column, value in row.items():
                if column != "group" and isinstance(value, float) and math.isfinite(value):
                    ending = "" if column == "value" else f".{column}"
                    metrics[f"evaluation.{group}{row['metric']}{ending}"] = value
        self.log(RunEntry(metrics=metrics), step=self._evaluation)
        self.log_files({f"evaluations/{self._evaluation}.json": table_json(scores)})
        if not self.run.data.params:  # the store lacked the run, and no search will end it
            self.end("FINISHED")


def _estimate(summary: Summary) -> dict[str, float]:
    threshold = summary.assessment.threshold
    metrics = {} if threshold is None else {"threshold": threshold}
    for name, found in summary.assessment.estimate.items():
        metrics[f"estimate.{name}"] = found["value"]
        metrics |= {f"estimate.{name}.{end}": found[end] for end in ("low", "high")}
    return metrics


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    """Collect the leaderboard, and each finding that is a list of rows."""
    return {"leaderboard": result.leaderboard} | {
        name: pd.DataFrame(rows)
        for name, rows in vars(result.summary.findings).items()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict)
    }


def _dataset(table: TableFacts) -> DatasetInput:
    """Describe the table by its name, digest and schema, without any of its rows."""
    columns = [
        {"type": _COLUMN_TYPES.get(kind, "string"), "name": name}
        for name, kind in table.columns.items()
    ]
    schema = json.dumps({"mlflow_colspec": columns})
    profile = {"num_rows": table.rows, "labels": table.labels, "class_counts": table.counts}
    dataset = Dataset(
        name=table.name[:500],
        digest=table.fingerprint[:36],
        source_type="code",
        source=json.dumps({"tags": {}}),
        schema=schema if len(schema) <= _SCHEMA_LENGTH else None,
        profile=json.dumps(profile, default=str),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
