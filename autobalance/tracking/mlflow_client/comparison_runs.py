"""A comparison in MLflow: one parent run, and a child run for each table and sampler."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from autobalance.spaces.space import ENCODING
from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.tracking.description import escaped
from autobalance.tracking.entries import DESCRIPTION_TAG, Child, RunEntry
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.runs import ParentRun


class ComparisonRuns(ParentRun):
    """The runs of one comparison. A resumed comparison finds its parent run again by its id."""

    def __init__(self, place: Place, about: ComparisonFacts) -> None:
        params = {name: getattr(about, name) for name in ("metric", "n_trials", "cv", "seed")}
        with place.explained():
            super().__init__(place, about.id, "comparison")
            self.log(RunEntry(params))
            self.end("KILLED")  # until it finishes, so that no crash leaves it open

    def finish(
        self, summary: ComparisonSummary, fingerprints: Mapping[str, str], report: str, latex: str
    ) -> None:
        """Log the results. `fingerprints` tell each table's rows and folds from any others."""
        metrics = {f"mean_rank.{row['sampler']}": row["mean_rank"] for row in summary.ranks}
        if summary.friedman_p is not None:
            metrics["friedman_p"] = summary.friedman_p
        tags = {
            "verdict": summary.verdict,
            DESCRIPTION_TAG: escaped(summary.verdict),
            "space": summary.space,
        }
        with self.place.explained():
            self.add_children(_child(row, fingerprints[row["table"]]) for row in summary.scores)
            self.settle_open_children()
            self.log(RunEntry(metrics=metrics, tags=tags))
            self.log_report(report, {"scores": pd.DataFrame(summary.scores)})
            self.log_files({"scores.tex": latex.encode()})
            self.end("FINISHED")


def _child(row: Mapping[str, Any], fingerprint: str) -> Child:
    """Make the run of one row of `scores`. Its typical tuned values are the run's parameters."""
    params = dict(row["settings"] or {})
    metrics = {}
    for name, value in row.items():
        if name in ("table", "sampler") or name.startswith(("classifier", ENCODING)):
            params[name] = value
        elif isinstance(value, float):
            metrics[name] = value
    tags = {name: row[name] for name in ("outcome", "reason") if row[name]}
    return Child(
        key=f"{fingerprint}-{row['sampler']}",
        name=f"{row['table']}: {row['sampler']}",
        status="FAILED" if row["reason"] else "FINISHED",
        entry=RunEntry(params, metrics, tags),
    )
