"""One trial: a candidate on each fold in turn, and its outcome."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.folds import Folds
from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import score_trial
from autobalance.process_state import collecting_warnings
from autobalance.search.fold import TOO_SLOW, FoldJob, FoldResult, FoldRunner
from autobalance.search.trial import COMPLETE, FAIL, PRUNED, Outcome
from autobalance.spaces.space import Candidate

# The final fit has more rows than a fold, and no rows kept back, so it bears more trees.
_MORE_ROUNDS = 1.25
# A trial is stopped once its first folds show that it would pass its limit by this factor.
_OVERTIME = 1.5
_LONGEST_REASON = 500
_MOST_NOTES = 5


@dataclass(frozen=True)
class Job:
    """A trial may take `seconds`, and a booster stops adding trees after `boosting_seconds`.

    A `repeat` above 0 has another seed and, unless the table is large, other folds.
    """

    candidate: Candidate
    goal: Goal
    seed: int
    seconds: float | None = None
    boosting_seconds: float = math.inf
    repeat: int = 0


class Evaluation:
    """A trial in progress: it hands out its folds one by one, and takes in their results."""

    def __init__(self, folds: Folds, job: Job) -> None:
        self._folds, self._job = folds, job
        self._scores = np.zeros(folds.truth.targets.shape, dtype=np.float32)
        self._state, self._reason = COMPLETE, ""
        self.results: list[FoldResult] = []

    @property
    def is_over(self) -> bool:
        return self._state != COMPLETE or len(self.results) == len(self._folds.folds)

    @property
    def seconds(self) -> float:
        """Without the encoding, which later trials get for nothing."""
        return sum(result.seconds for result in self.results)

    def next_job(self) -> FoldJob:
        """The folds that are left share the time that is left."""
        job, index = self._job, len(self.results)
        folds_left = len(self._folds.folds) - index
        return FoldJob(
            job.candidate,
            (job.seed + job.repeat) % 2**32,
            index,
            draw=0 if self._folds.is_large else job.repeat,
            seconds=(_OVERTIME * (job.seconds or math.inf) - self.seconds) / folds_left,
            boosting_seconds=(job.boosting_seconds - self.seconds) / folds_left,
        )

    def add(self, result: FoldResult) -> None:
        self.results.append(result)
        if result.state != COMPLETE:
            self.stop(result.state, result.reason)
            return
        self._scores[:, result.slots] = result.scores
        projected = self.seconds * len(self._folds.folds) / len(self.results)
        if not self.is_over and projected > _OVERTIME * (self._job.seconds or math.inf):
            self.stop(PRUNED, TOO_SLOW)

    def stop(self, state: str, reason: str) -> None:
        self._state, self._reason = state, reason

    def prune(self) -> None:
        self.stop(PRUNED, f"behind the others after {len(self.results)} fold(s)")

    def so_far(self) -> tuple[np.ndarray, Truth]:
        """The scores and the truth of the rows that have been validated."""
        slots = np.sort(np.concatenate([result.slots for result in self.results]))
        return self._scores[:, slots], self._folds.truth.take(slots)

    def outcome(self) -> Outcome:
        results = self.results
        notes = [note for result in results for note in result.notes]
        metrics = {"fit_seconds": self.seconds} | (results[0].diagnostics if results else {})
        outcome = Outcome(
            state=self._state,
            reason=self._reason,
            metrics=metrics,
            class_counts=[result.class_counts for result in results if result.class_counts],
            encoding_seconds=sum(result.encoding_seconds for result in results),
        )
        if self._state == COMPLETE:
            with collecting_warnings(notes):
                outcome = self._scored(outcome)
        reason = " ".join(outcome.reason.split())[:_LONGEST_REASON]
        return replace(outcome, reason=reason, notes=list(dict.fromkeys(notes))[:_MOST_NOTES])

    def _scored(self, outcome: Outcome) -> Outcome:
        try:
            scored, metrics = score_trial(self._scores, self._folds.truth, self._job.goal)
        except Exception as error:  # the user's own metric may raise anything
            return replace(outcome, state=FAIL, reason=f"{type(error).__name__}: {error}")
        if rounds := [result.rounds for result in self.results if result.rounds]:
            most = self._job.candidate.classifier.values["n_estimators"]
            metrics["rounds"] = min(round(_MORE_ROUNDS * np.mean(rounds)), most)
        return replace(outcome, metrics=outcome.metrics | metrics, scored=scored)


def evaluate(
    folds: Folds, job: Job, should_prune: Callable[[Evaluation], bool] | None = None
) -> Outcome:
    """Run a whole trial in this process. `should_prune` is asked after each fold."""
    evaluation, runner = Evaluation(folds, job), FoldRunner(folds)
    while not evaluation.is_over:
        evaluation.add(runner.run(evaluation.next_job()))
        has_scores = evaluation.results[-1].state == COMPLETE
        if has_scores and should_prune and should_prune(evaluation) and not evaluation.is_over:
            evaluation.prune()
    return evaluation.outcome()
