"""A comparison in MLflow: one parent run, and a child run for each table and sampler."""

from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.store.comparison_summary import ComparisonFacts, ComparisonSummary
from autobalance.tracking.client import Place
from autobalance.tracking.runs import Entry, Family


class ComparisonRuns:
    def __init__(self, place: Place, about: ComparisonFacts) -> None:
        self._family = Family(place, about.id, "comparison")
        self._family.log(
            Entry({name: getattr(about, name) for name in ("metric", "n_trials", "cv", "seed")})
        )
        self._family.set_status("KILLED")  # until it finishes, so that no crash leaves it open

    def finish(
        self,
        summary: ComparisonSummary,
        rows: Sequence[Mapping[str, Any]],
        fingerprints: Mapping[str, str],
        report: str,
    ) -> None:
        family = self._family
        for row in rows:
            key = f"{fingerprints[row['table']]}-{row['sampler']}"
            if not family.has_child(key):
                entry = Entry(
                    {name: row[name] for name in ("table", "sampler", "classifier")},
                    {name: value for name, value in row.items() if isinstance(value, float)},
                    {name: row[name] for name in ("outcome", "reason") if row[name]},
                )
                name = f"{row['table']}: {row['sampler']}"
                family.add_child(key, name, entry, bool(row["reason"]), 0)
        metrics = {f"mean_rank.{row['sampler']}": row["mean_rank"] for row in summary.ranks}
        if summary.friedman_p is not None:
            metrics["friedman_p"] = summary.friedman_p
        tags = {"verdict": summary.verdict, "space": summary.space}
        family.log(Entry(metrics=metrics, tags=tags))
        family.client.log_text(family.run_id, report, "report.html")
        family.set_status("FINISHED")
