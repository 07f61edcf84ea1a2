"""A comparison in MLflow: one parent run, and a child run for each table and sampler."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.tracking.artifacts import log_files, report_files
from autobalance.tracking.entries import Child, RunEntry
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.runs import ParentRun


class ComparisonRuns:
    def __init__(self, place: Place, about: ComparisonFacts) -> None:
        self._parent_run = ParentRun(place, about.id, "comparison")
        self._parent_run.log(
            RunEntry({name: getattr(about, name) for name in ("metric", "n_trials", "cv", "seed")})
        )
        self._parent_run.set_status("KILLED")  # until it finishes, so that no crash leaves it open

    def finish(
        self,
        summary: ComparisonSummary,
        rows: Sequence[Mapping[str, Any]],
        fingerprints: Mapping[str, str],
        report: str,
    ) -> None:
        parent_run = self._parent_run
        children = [_child(row, fingerprints[row["table"]]) for row in rows]
        parent_run.add_children(children)
        parent_run.reread_open()
        parent_run.add_children(children)
        metrics = {f"mean_rank.{row['sampler']}": row["mean_rank"] for row in summary.ranks}
        if summary.friedman_p is not None:
            metrics["friedman_p"] = summary.friedman_p
        tags = dict.fromkeys(("verdict", "mlflow.note.content"), summary.verdict)
        tags["space"] = summary.space
        parent_run.log(RunEntry(metrics=metrics, tags=tags))
        log_files(parent_run, report_files(report), {"scores": pd.DataFrame(rows)})
        parent_run.set_status("FINISHED")


def _child(row: Mapping[str, Any], fingerprint: str) -> Child:
    entry = RunEntry(
        {name: row[name] for name in ("table", "sampler", "classifier")},
        {name: value for name, value in row.items() if isinstance(value, float)},
        {name: row[name] for name in ("outcome", "reason") if row[name]},
    )
    name, status = f"{row['table']}: {row['sampler']}", "FAILED" if row["reason"] else "FINISHED"
    return Child(f"{fingerprint}-{row['sampler']}", name, status, entry)
