"""A search in MLflow: one parent run that tells its story, and a child run for each trial."""

import json
import math
from collections.abc import Iterator, Sequence

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric
from optuna.trial import FrozenTrial

from autobalance.search.trial import COMPLETE, Trial
from autobalance.store.summary import About, TableFacts
from autobalance.tracking.entries import Child, RunEntry, now, safe_names, trial_child
from autobalance.tracking.mlflow_client.client import Place
from autobalance.tracking.mlflow_client.model import column_type
from autobalance.tracking.mlflow_client.retries import retried
from autobalance.tracking.mlflow_client.runs import ParentRun

_CHARTED = "recall", "f1", "roc_auc"
_CHARTED_TAG = "autobalance.charted"


def search_parent_run(place: Place, about: About) -> ParentRun:
    """The parent run, with all that is known before any trial."""
    table, search = about.table, about.search
    parent_run = ParentRun(place, search.id, table.name)
    # A parameter can never change, so all that may differ on resume is a tag.
    params = {
        "table.fingerprint": table.fingerprint,
        "table.rows": table.rows,
        "table.columns": len(table.columns),
        "metric": search.metric,
        "seed": search.seed,
    }
    params = {
        name: value for name, value in params.items() if name not in parent_run.parent.data.params
    }
    tags = {"table": table.name, "space": search.space, "validation": search.validation}
    tags |= {f"version.{name}": found for name, found in about.versions.items()}
    parent_run.log(RunEntry(params, tags=tags))
    return parent_run


class SearchRuns:
    def __init__(self, place: Place, about: About) -> None:
        self._about = about
        self.parent_run = search_parent_run(place, about)
        self.parent_run.set_status("RUNNING")
        self._has_dataset = False
        self._charted = int(self.parent_run.parent.data.tags.get(_CHARTED_TAG, 0))

    def update(self, trials: Sequence[Trial], frozen: Sequence[FrozenTrial]) -> None:
        """Log whatever the store lacks. `frozen` are the same trials, with their times."""
        parent_run = self.parent_run
        if not self._has_dataset:
            retried(parent_run.client.log_inputs, parent_run.run_id, [_dataset(self._about.table)])
            self._has_dataset = True
        pairs = list(zip(trials, frozen, strict=True))
        parent_run.add_children(
            [self._child(*p) for p in pairs if parent_run.lacks(str(p[0].number))]
        )
        if len(trials) > self._charted:
            parent_run.log_history(list(self._history(pairs)))
            parent_run.log(RunEntry(tags={_CHARTED_TAG: len(trials)}))
            self._charted = len(trials)

    def _child(self, trial: Trial, frozen: FrozenTrial) -> Child:
        candidate, outcome = trial.candidate, trial.outcome
        counts = {"labels": self._about.table.labels, "folds": outcome.class_counts}
        tags = {
            "state": outcome.state,
            "origin": trial.origin,
            "reason": outcome.reason,
            "notes": "; ".join(outcome.notes),
            "class_counts": json.dumps(counts, default=str),
        }
        entry = RunEntry(candidate.params, outcome.metrics, {k: v for k, v in tags.items() if v})
        name = f"{trial.number} {candidate.sampler.name} + {candidate.classifier.name}"
        times = frozen.datetime_start, frozen.datetime_complete
        return trial_child(trial.number, name, outcome.state, entry, times)

    def _history(self, pairs: Sequence[tuple[Trial, FrozenTrial]]) -> Iterator[Metric]:
        """The points that are not yet in the charts, whose step is the trial's number."""
        for metric, name in safe_names([*_CHARTED, self._about.search.metric]).items():
            better, best = min if metric == "cost" else max, None
            for trial, frozen in pairs:
                value = float(trial.outcome.metrics.get(metric, math.nan))
                if trial.outcome.state != COMPLETE or not math.isfinite(value):
                    continue
                best = value if best is None else better(best, value)
                if trial.number >= self._charted:
                    ended = frozen.datetime_complete
                    when = int(ended.timestamp() * 1000) if ended else now()
                    yield Metric(f"trial.{name}", value, when, trial.number)
                    yield Metric(f"best_so_far.{name}", best, when, trial.number)


def _dataset(table: TableFacts) -> DatasetInput:
    """The table's name, digest and schema, and none of its rows."""
    columns = [{"type": column_type(kind), "name": name} for name, kind in table.columns.items()]
    profile = {"num_rows": table.rows, "labels": table.labels, "class_counts": table.counts}
    dataset = Dataset(
        name=table.name[:500],
        digest=table.fingerprint[:36],
        source_type="code",
        source=json.dumps({"tags": {}}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps(profile, default=str),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
