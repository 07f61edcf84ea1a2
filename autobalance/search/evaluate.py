"""One trial: a candidate on each fold in turn, and its outcome."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.folds import Folds
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import score_out_of_fold
from autobalance.process_state import collecting_warnings
from autobalance.search.fold import FoldJob, FoldResult, run_fold
from autobalance.search.trial import COMPLETE, FAIL, PRUNED, TOO_SLOW, Outcome
from autobalance.spaces.space import Candidate

# The final fit has more rows than a fold, and no rows kept back, so it bears more trees.
_MORE_ROUNDS = 1.25
# A trial is stopped once its first folds show that it would pass its limit by this factor.
_OVERTIME = 1.5
_LONGEST_REASON = 500
_MOST_NOTES = 5


@dataclass(frozen=True)
class Job:
    """A trial to run. It may take `seconds`, and a booster adds trees for `boosting_seconds`.

    With `needs_all_trees`, a booster that runs out of time ends the trial. Its score would
    otherwise count against a sampler that is only slow.
    """

    candidate: Candidate
    goal: Goal
    seed: int
    seconds: float | None = None
    boosting_seconds: float = math.inf
    needs_all_trees: bool = False


class Evaluation:
    """A trial in progress: it hands out its folds one by one, and takes in their results."""

    def __init__(self, folds: Folds, job: Job) -> None:
        self._folds = folds
        self._job = job
        self._scores = np.zeros(folds.observed.targets.shape, dtype=np.float32)
        self._state = COMPLETE
        self._reason = ""
        self.results: list[FoldResult] = []

    @property
    def is_over(self) -> bool:
        return self._state != COMPLETE or len(self.results) == len(self._folds.folds)

    @property
    def seconds(self) -> float:
        """The time taken so far, without the encoding, which later trials get for nothing."""
        return sum(result.seconds for result in self.results)

    def next_job(self) -> FoldJob:
        """The next fold to run, with an equal share of the time that is left."""
        job = self._job
        index = len(self.results)
        folds_left = len(self._folds.folds) - index
        return FoldJob(
            job.candidate,
            job.seed,
            index,
            seconds=(_OVERTIME * (job.seconds or math.inf) - self.seconds) / folds_left,
            boosting_seconds=(job.boosting_seconds - self.seconds) / folds_left,
        )

    def add(self, result: FoldResult) -> None:
        """Take in a fold's result, and stop the trial if it failed or is too slow."""
        self.results.append(result)
        if result.ran_out_of_time and self._job.needs_all_trees:
            self.stop(PRUNED, TOO_SLOW)
            return
        if result.state != COMPLETE:
            self.stop(result.state, result.reason)
            return
        self._scores[:, result.slots] = result.scores
        projected = self.seconds * len(self._folds.folds) / len(self.results)
        if not self.is_over and projected > _OVERTIME * (self._job.seconds or math.inf):
            self.stop(PRUNED, TOO_SLOW)

    def stop(self, state: str, reason: str) -> None:
        self._state = state
        self._reason = reason

    def prune(self) -> None:
        self.stop(PRUNED, f"behind the others after {len(self.results)} fold(s)")

    def so_far(self) -> tuple[np.ndarray, ValidationLabels]:
        """The scores and the labels of the rows that have been validated."""
        slots = np.sort(np.concatenate([result.slots for result in self.results]))
        return self._scores[:, slots], self._folds.observed.take(slots)

    def outcome(self) -> Outcome:
        results = self.results
        notes = [note for result in results for note in result.notes]
        metrics = {"fit_seconds": self.seconds}
        if results:
            metrics |= results[0].diagnostics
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
            scored, metrics = score_out_of_fold(self._scores, self._folds.observed, self._job.goal)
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
    evaluation = Evaluation(folds, job)
    while not evaluation.is_over:
        evaluation.add(run_fold(folds, evaluation.next_job()))
        has_scores = evaluation.results[-1].state == COMPLETE
        if has_scores and should_prune and should_prune(evaluation) and not evaluation.is_over:
            evaluation.prune()
    return evaluation.outcome()
