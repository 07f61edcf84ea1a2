"""A search in MLflow: one parent run, and a child run for each trial."""

import json
from collections.abc import Sequence

from autobalance.model.predictor import Predictor
from autobalance.selection.record import FAIL, Trial
from autobalance.store.summary import About, Summary
from autobalance.tracking.client import Place
from autobalance.tracking.model import log_model
from autobalance.tracking.runs import Entry, Family


class SearchRuns:
    def __init__(self, place: Place, about: About) -> None:
        table, search = about.table, about.search
        self._labels = table.labels
        self._family = Family(place, search.id, table.name)
        self._family.set_status("RUNNING")
        self.model_uri = f"runs:/{self._family.run_id}/model"
        # A parameter can never change, so all that may differ on resume is a tag.
        params = {
            "table.fingerprint": table.fingerprint,
            "table.rows": table.rows,
            "table.columns": len(table.columns),
            "metric": search.metric,
            "seed": search.seed,
        }
        tags = {
            "table": table.name,
            "space": search.space,
            "validation": search.validation,
        }
        tags |= {f"version.{name}": found for name, found in about.versions.items()}
        self._family.log(Entry(params, tags=tags))

    def update(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            if not self._family.has_child(str(trial.number)):
                candidate = trial.candidate
                name = f"{trial.number} {candidate.sampler.name} + {candidate.classifier.name}"
                entry = Entry(candidate.params, trial.outcome.metrics, self._tags(trial))
                failed = trial.outcome.state == FAIL
                self._family.add_child(str(trial.number), name, entry, failed, trial.seconds)

    def _tags(self, trial: Trial) -> dict[str, str]:
        outcome = trial.outcome
        counts = {"labels": self._labels, "folds": outcome.class_counts}
        tags = {
            "state": outcome.state,
            "origin": trial.origin,
            "reason": outcome.reason,
            "notes": "; ".join(outcome.notes),
            "class_counts": json.dumps(counts, default=str),
        }
        return {name: text for name, text in tags.items() if text}

    def finish(self, summary: Summary, predictor: Predictor, report: str) -> None:
        family, best = self._family, summary.findings.best_trial
        metrics: dict[str, float] = {"trials": summary.about.search.trials}
        if summary.assessment.threshold is not None:
            metrics["threshold"] = summary.assessment.threshold
        for name, found in summary.assessment.estimate.items():
            metrics[f"estimate.{name}"] = found["value"]
            metrics |= {f"estimate.{name}.{end}": found[end] for end in ("low", "high")}
        tags = {"best.sampler": best.sampler, "best.classifier": best.classifier}
        tags |= dict.fromkeys(("verdict", "mlflow.note.content"), summary.findings.verdict)
        family.log(Entry(metrics=metrics, tags=tags))
        family.client.log_text(family.run_id, report, "report.html")
        space = summary.about.search.space_source
        for name, content in (("summary", summary.to_plain()), ("space", space)):
            text = json.dumps(content, indent=1, default=str)
            family.client.log_text(family.run_id, text, f"{name}.json")
        log_model(family, predictor)
        self.end("KILLED" if summary.interrupted else "FINISHED")

    def end(self, status: str) -> None:
        self._family.set_status(status)
