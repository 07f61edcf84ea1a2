"""One trial: a candidate on each fold in turn. This is all that a worker runs."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from autobalance.data.folds import Fold, Folds
from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import calibrated_loss, score_trial
from autobalance.encoding.layout import bare
from autobalance.model.predictor import raw_scores
from autobalance.process_state import collecting_warnings
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.diagnostics import describe
from autobalance.samplers.resampler import NotApplicable
from autobalance.search.fitting import (
    Examples,
    Watch,
    check_size,
    fit_classifier,
    resample,
    rounds_kept,
)
from autobalance.search.trial import COMPLETE, FAIL, PRUNED, SKIPPED, Outcome
from autobalance.spaces.boosting import stops_early
from autobalance.spaces.space import Candidate
from autobalance.workers.deadline import Overdue, run_within

EARLY_FOLDS = 2
# The final fit has more rows than a fold, and no rows kept back, so it bears more trees.
_MORE_ROUNDS = 1.25


@dataclass(frozen=True)
class Job:
    """A trial stops if its log loss after fold i exceeds `bars[i]`, or if it outlasts `seconds`.

    A booster that stops early also does so when it has used up `boosting_seconds`.
    `referee` gets the number of each fold with the scores and truth so far, and may stop it too.
    """

    candidate: Candidate
    goal: Goal
    seed: int
    bars: Sequence[float] = ()
    seconds: float | None = None
    boosting_seconds: float = math.inf
    referee: Callable[[int, np.ndarray, Truth], bool] | None = None


def evaluate(folds: Folds, job: Job) -> Outcome:
    """Never raises for a fault of the candidate: that becomes the outcome's state and reason."""
    return _Evaluation(folds, job).run()


class _Hopeless(Exception):
    pass


class _Evaluation:
    def __init__(self, folds: Folds, job: Job) -> None:
        self.folds, self.job = folds, job
        self.started = time.perf_counter()
        self.encoding_seconds = 0.0
        self.metrics: dict[str, float] = {}
        self.notes: list[str] = []
        self.class_counts: list[dict[str, list[int]]] = []
        self.early_losses: list[float] = []
        self.suspects: list[str] = []
        self.rounds: list[int] = []

    def run(self) -> Outcome:
        state, reason, scored = COMPLETE, "", None
        try:
            with collecting_warnings(self.notes):
                scores = run_within(self.job.seconds, self._out_of_fold_scores)
                scored, selection_scores = score_trial(scores, self.folds.truth, self.job.goal)
            self.metrics |= selection_scores
            if self.rounds:
                most = self.job.candidate.classifier.values["n_estimators"]
                self.metrics["rounds"] = min(round(_MORE_ROUNDS * np.mean(self.rounds)), most)
        except Overdue:
            state, reason = PRUNED, f"too slow for the {self.job.seconds:.2g} s that it could have"
        except _Hopeless:
            state, reason = PRUNED, f"far behind the others after {len(self.class_counts)} fold(s)"
        except NotApplicable as error:
            state, reason = SKIPPED, str(error)
        except Exception as error:
            state, reason = FAIL, f"{type(error).__name__}: {error}"
        self.metrics["fit_seconds"] = self._fit_seconds()
        return Outcome(
            state=state,
            reason=" ".join(reason.split())[:500],
            culprits=self.suspects if state in (SKIPPED, FAIL) else [],
            metrics=self.metrics,
            notes=list(dict.fromkeys(self.notes))[:5],
            class_counts=self.class_counts,
            early_losses=self.early_losses,
            encoding_seconds=self.encoding_seconds,
            scored=scored,
        )

    def _fit_seconds(self) -> float:
        """Without the encoding, which later trials get for nothing."""
        return time.perf_counter() - self.started - self.encoding_seconds

    def _out_of_fold_scores(self) -> np.ndarray:
        truth, folds, job = self.folds.truth, self.folds.folds, self.job
        scores = np.zeros(truth.targets.shape, dtype=np.float32)
        is_scored = np.zeros(len(truth.y), dtype=bool)
        for done, fold in enumerate(folds, start=1):
            scores[:, fold.slots], is_scored[fold.slots] = self._fold_scores(fold), True
            rows, is_last = np.flatnonzero(is_scored), done == len(folds)
            if job.referee and job.referee(done, scores[:, rows], truth.take(rows)) and not is_last:
                raise _Hopeless
            if done <= EARLY_FOLDS and not is_last:
                self.early_losses.append(loss := calibrated_loss(scores[:, rows], truth.take(rows)))
                if done <= len(job.bars) and loss > job.bars[done - 1]:
                    raise _Hopeless
                projected = self._fit_seconds() * len(folds) / done
                if job.seconds is not None and projected > 1.5 * job.seconds:
                    raise Overdue
        return scores

    def _fold_scores(self, fold: Fold) -> np.ndarray:
        candidate, seed = self.job.candidate, self.job.seed
        sampler, classifier = candidate.sampler, candidate.classifier
        before = time.perf_counter()
        X, X_valid = fold.matrices(candidate.switched_on)
        self.encoding_seconds += time.perf_counter() - before
        real, watched = self._examples(fold, X)
        self.suspects = [sampler.name]
        check_size(sampler.entry, fold.X)
        with reuse_neighbors(fold.neighbours):
            rows = resample(sampler, real, seed)
        self._record(fold, real, rows)
        self.suspects = [classifier.name]
        check_size(classifier.entry, rows.X)
        watch = None if watched is None else self._watch(watched)
        fitted = fit_classifier(candidate, rows, seed, watch=watch)
        if watched is not None and (rounds := rounds_kept(fitted)):
            self.rounds.append(rounds)
        scores = raw_scores(fitted, X_valid)
        if not np.isfinite(scores).all():
            raise ValueError(f"{classifier.name} gave scores that are not finite")
        return scores

    def _watch(self, rows: Examples) -> Watch:
        """The folds that are left share the time that is left."""
        folds_left = len(self.folds.folds) - len(self.class_counts) + 1
        now = time.perf_counter()
        return Watch(rows, now + (self.started + self.job.boosting_seconds - now) / folds_left)

    def _examples(self, fold: Fold, X: np.ndarray) -> tuple[Examples, Examples | None]:
        """The rows to train on, and any that are kept back from them to stop a booster."""
        weights = None if fold.training.weights is None else fold.training.weight
        real = Examples(X, fold.y, weights, self.folds.truth.labels)
        is_watched = fold.training.watched
        if is_watched is not None and stops_early(self.job.candidate.classifier.entry):
            parts = np.flatnonzero(~is_watched), np.flatnonzero(is_watched)
            kept, watched = (real.take(rows).counted() for rows in parts)
            if len(np.unique(kept.y)) == len(np.unique(watched.y)) == len(real.labels):
                return kept, watched
        return real.counted(), None

    def _record(self, fold: Fold, real: Examples, rows: Examples) -> None:
        before, after = (np.bincount(y).tolist() for y in (real.y, rows.y))
        self.class_counts.append({"before": before, "after": after})
        if rows.sampler is None:
            return
        self.notes += rows.sampler.notes_
        if len(self.class_counts) == 1:
            r, basic = self.job.candidate.sampler.arguments.get("r", 2), fold.X.shape[1]
            sets = (real.X, real.y), (rows.X, rows.y), (fold.X_valid, fold.y_valid)
            given, made, held = ((bare(X)[:, :basic], y) for X, y in sets)
            found = describe(given, made, held, r)
            found["rows_requested"] = float(rows.sampler.rows_requested_)
            for name in ("p_init", "p_boundary"):
                if by_class := getattr(rows.sampler.sampler_, f"{name}_", None):
                    found[name] = float(np.mean(list(by_class.values())))
            self.metrics |= {f"synthetic.{name}": value for name, value in found.items()}
