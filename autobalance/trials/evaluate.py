"""One trial: a candidate on each fold in turn. This is all that a worker runs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobalance.data.folds import Fold, Folds
from autobalance.model.predictor import raw_scores
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.selection.goal import Goal
from autobalance.selection.record import COMPLETE, FAIL, PRUNED, SKIPPED, Outcome
from autobalance.selection.scoring import calibrated_loss, score_trial
from autobalance.spaces.resampler import NotApplicable
from autobalance.spaces.space import Candidate
from autobalance.trials.diagnostics import describe
from autobalance.trials.fitting import (
    Resampled,
    check_size,
    collecting_warnings,
    fit_classifier,
    resample,
)
from autobalance.workers.deadline import Overdue, run_within

EARLY_FOLDS = 2


@dataclass(frozen=True)
class Job:
    """A trial stops if its log loss after fold i exceeds `bars[i]`, or if it outlasts `seconds`."""

    candidate: Candidate
    goal: Goal
    seed: int
    bars: Sequence[float] = ()
    seconds: float | None = None


def evaluate(folds: Folds, job: Job) -> Outcome:
    """Never raises for a fault of the candidate: that becomes the outcome's state and reason."""
    return _Evaluation(folds, job).run()


class _Hopeless(Exception):
    pass


class _Evaluation:
    def __init__(self, folds: Folds, job: Job) -> None:
        self.folds, self.job = folds, job
        self.started = time.perf_counter()
        self.metrics: dict[str, float] = {}
        self.notes: list[str] = []
        self.class_counts: list[dict[str, list[int]]] = []
        self.early_losses: list[float] = []
        self.suspects: list[str] = []

    def run(self) -> Outcome:
        state, reason, scored = COMPLETE, "", None
        try:
            with collecting_warnings(self.notes):
                scores = run_within(self.job.seconds, self._out_of_fold_scores)
                scored, selection_scores = score_trial(scores, self.folds.truth, self.job.goal)
            self.metrics |= selection_scores
        except Overdue:
            state, reason = PRUNED, f"too slow for the {self.job.seconds:.2g} s that it could have"
        except _Hopeless:
            state, reason = PRUNED, f"far behind the others after {len(self.early_losses)} fold(s)"
        except NotApplicable as error:
            state, reason = SKIPPED, str(error)
        except Exception as error:
            state, reason = FAIL, f"{type(error).__name__}: {error}"
        self.metrics["fit_seconds"] = time.perf_counter() - self.started
        return Outcome(
            state=state,
            reason=" ".join(reason.split())[:500],
            culprits=self.suspects if state in (SKIPPED, FAIL) else [],
            metrics=self.metrics,
            notes=list(dict.fromkeys(self.notes))[:5],
            class_counts=self.class_counts,
            early_losses=self.early_losses,
            scored=scored,
        )

    def _out_of_fold_scores(self) -> np.ndarray:
        """With repeated folds, a row's score is the mean over its repeats."""
        truth, folds = self.folds.truth, self.folds.folds
        total = np.zeros(truth.targets.shape, dtype=np.float32)
        visits = np.zeros(len(truth.y), dtype=np.float32)
        for done, fold in enumerate(folds, start=1):
            total[:, fold.slots] += self._fold_scores(fold)
            visits[fold.slots] += 1
            if done < len(folds) and done <= EARLY_FOLDS:
                rows = np.flatnonzero(visits)
                loss = calibrated_loss(total[:, rows] / visits[rows], truth.take(rows))
                self.early_losses.append(loss)
                if done <= len(self.job.bars) and loss > self.job.bars[done - 1]:
                    raise _Hopeless
                projected = (time.perf_counter() - self.started) * len(folds) / done
                if self.job.seconds is not None and projected > 1.5 * self.job.seconds:
                    raise Overdue
        return total / visits

    def _fold_scores(self, fold: Fold) -> np.ndarray:
        candidate, seed = self.job.candidate, self.job.seed
        sampler, classifier = candidate.sampler, candidate.classifier
        self.suspects = [sampler.name]
        check_size(sampler.entry, fold.X)
        with reuse_neighbors(fold.neighbours):
            rows = resample(sampler, fold.X, fold.y, seed)
        self._record(fold, rows)
        self.suspects = [classifier.name]
        check_size(classifier.entry, rows.X)
        scores = raw_scores(fit_classifier(candidate, rows, seed), fold.X_valid)
        if not np.isfinite(scores).all():
            raise ValueError(f"{classifier.name} gave scores that are not finite")
        return scores

    def _record(self, fold: Fold, rows: Resampled) -> None:
        before, after = (np.bincount(y).tolist() for y in (fold.y, rows.y))
        self.class_counts.append({"before": before, "after": after})
        if rows.sampler is None:
            return
        self.notes += rows.sampler.notes_
        if len(self.class_counts) == 1:
            r = self.job.candidate.sampler.arguments.get("r", 2)
            found = describe((fold.X, fold.y), (rows.X, rows.y), (fold.X_valid, fold.y_valid), r)
            found["rows_requested"] = float(rows.sampler.rows_requested_)
            for name in ("p_init", "p_boundary"):
                if by_class := getattr(rows.sampler.sampler_, f"{name}_", None):
                    found[name] = float(np.mean(list(by_class.values())))
            self.metrics |= {f"synthetic.{name}": value for name, value in found.items()}
