"""What a search found, and later evaluations of its model, on its parent run."""

import json
import math
from typing import Any

import pandas as pd
from mlflow.entities import Metric

from autobalance.store.result import Result
from autobalance.store.summary import Summary
from autobalance.tracking.artifacts import log_files, logged_tables, report_files
from autobalance.tracking.entries import RunEntry, now
from autobalance.tracking.mlflow_client.registry import ModelUpload
from autobalance.tracking.mlflow_client.runs import ParentRun

_SCORES = {"value", "low", "high", "difference", "difference_low", "difference_high"}


class ResultUpload:
    """After a failure, `send` can be called again, and makes no second model or version."""

    def __init__(
        self, parent_run: ParentRun, result: Result, report: str, register: str | None
    ) -> None:
        self._parent_run, self._result, self._report, self._register = (
            parent_run,
            result,
            report,
            register,
        )
        summary = result.summary
        about_model = RunEntry(_model_params(summary), _estimate(summary))
        self._model = ModelUpload(parent_run, result.predictor, _model_name(summary), about_model)

    def send(self) -> None:
        parent_run, summary = self._parent_run, self._result.summary
        self._log_answer(summary)
        files = report_files(self._report)
        space = summary.about.search.space_source
        for name, content in (("summary", summary.to_plain()), ("space", space)):
            files[f"{name}.json"] = json.dumps(content, indent=1, default=str).encode()
        log_files(parent_run, files, _tables(self._result))
        self._model.log()
        if self._register:
            self._model.register(self._register, summary.findings.verdict)
        parent_run.set_status("KILLED" if summary.interrupted else "FINISHED")

    def _log_answer(self, summary: Summary) -> None:
        parent_run, best = self._parent_run, summary.findings.best_trial
        tags = {"best.sampler": best.sampler, "best.classifier": best.classifier}
        tags |= dict.fromkeys(("verdict", "mlflow.note.content"), summary.findings.verdict)
        entry = RunEntry({}, {"trials": summary.about.search.trials, **_estimate(summary)}, tags)
        parent_run.log(entry)
        # A metric cannot be deleted, so one that the new operating point lacks becomes NaN.
        gone = parent_run.parent.data.metrics.keys() - entry.accepted().metrics.keys()
        stale = [name for name in gone if name.startswith("estimate.") or name == "threshold"]
        points = [Metric(name, math.nan, now(), 0) for name in stale]
        parent_run.client.log_batch(parent_run.run_id, points, synchronous=True)


def _estimate(summary: Summary) -> dict[str, float]:
    threshold = summary.assessment.threshold
    metrics = {} if threshold is None else {"threshold": threshold}
    for name, found in summary.assessment.estimate.items():
        metrics[f"estimate.{name}"] = found["value"]
        metrics |= {f"estimate.{name}.{end}": found[end] for end in ("low", "high")}
    return metrics


def _model_name(summary: Summary) -> str:
    """Such as `churn-smote-svm`, `churn-ensemble-of-7` or `churn-compact`."""
    if summary.findings.compact:
        return f"{summary.about.table.name}-compact"
    first, *others = summary.findings.ensemble
    what = (
        f"ensemble-of-{len(others) + 1}" if others else f"{first['sampler']}-{first['classifier']}"
    )
    return f"{summary.about.table.name}-{what}"


def _model_params(summary: Summary) -> dict[str, Any]:
    members = summary.findings.ensemble
    params = {
        **summary.assessment.goal,
        "threshold": summary.assessment.threshold,
        "table": summary.about.table.name,
        "members": ", ".join(
            f"{m['weight']:.0%} {m['sampler']} + {m['classifier']}" for m in members
        ),
        **{f"best.{name}": value for name, value in summary.findings.best_params.items()},
    }
    return {name: str(value)[:5000] for name, value in params.items() if value is not None}


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    """The leaderboard, and each finding that is a list of rows."""
    return {"leaderboard": result.leaderboard} | {
        name: pd.DataFrame(rows)
        for name, rows in vars(result.summary.findings).items()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict)
    }


def log_scores(parent_run: ParentRun, scores: pd.DataFrame) -> None:
    """Log a result of `evaluate`: whole as a table, and its numbers as the metrics' next step."""
    step = sum(path.startswith("evaluations/") for path in logged_tables(parent_run))
    metrics = {}
    for row in scores.to_dict("records"):
        name = f"evaluation.{row['metric']}"
        if "group" in row:
            name = f"evaluation.by.{row['group']}.{row['metric']}"
        for column in row.keys() & _SCORES:
            if math.isfinite(row[column]):
                metrics[name if column == "value" else f"{name}.{column}"] = row[column]
    parent_run.log(RunEntry(metrics=metrics), step=step)
    log_files(parent_run, {}, {f"evaluations/{step}": scores})
    if not parent_run.parent.data.params:  # the store lacked the run, and no search will end it
        parent_run.set_status("FINISHED")
