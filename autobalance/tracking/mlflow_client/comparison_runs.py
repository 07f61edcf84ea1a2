"""A comparison in MLflow: one parent run, and a child run for each table and sampler."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.tracking.description import escaped
from autobalance.tracking.entries import DESCRIPTION_TAG, Child, RunEntry
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.runs import ParentRun


class ComparisonRuns(ParentRun):
    def __init__(self, place: Place, about: ComparisonFacts) -> None:
        params = {name: getattr(about, name) for name in ("metric", "n_trials", "cv", "seed")}
        with place.explained():
            super().__init__(place, about.id, "comparison")
            self.log(RunEntry(params))
            self.end("KILLED")  # until it finishes, so that no crash leaves it open

    def finish(
        self,
        summary: ComparisonSummary,
        rows: Sequence[Mapping[str, Any]],
        fingerprints: Mapping[str, str],
        report: str,
    ) -> None:
        metrics = {f"mean_rank.{row['sampler']}": row["mean_rank"] for row in summary.ranks}
        if summary.friedman_p is not None:
            metrics["friedman_p"] = summary.friedman_p
        verdict = summary.verdict
        tags = {"verdict": verdict, DESCRIPTION_TAG: escaped(verdict), "space": summary.space}
        with self.place.explained():
            self.add_children(_child(row, fingerprints[row["table"]]) for row in rows)
            self.settle_open_children()
            self.log(RunEntry(metrics=metrics, tags=tags))
            self.log_report(report, {"scores": pd.DataFrame(rows)})
            self.end("FINISHED")


def _child(row: Mapping[str, Any], fingerprint: str) -> Child:
    entry = RunEntry(
        {name: row[name] for name in ("table", "sampler", "classifier")},
        {name: value for name, value in row.items() if isinstance(value, float)},
        {name: row[name] for name in ("outcome", "reason") if row[name]},
    )
    name, status = f"{row['table']}: {row['sampler']}", "FAILED" if row["reason"] else "FINISHED"
    return Child(f"{fingerprint}-{row['sampler']}", name, status, entry)
