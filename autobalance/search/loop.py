"""Run trials with Optuna's ask and tell, in the same way on one core, in processes or on a cluster.

A worker runs one fold at a time, so the study's pruner can stop a trial wherever it runs.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import optuna

from autobalance.decision.scoring import calibrated_loss, decisions_at_half
from autobalance.metrics.metrics import measure
from autobalance.search.budget import Budget
from autobalance.search.evaluate import Evaluation, Job
from autobalance.search.fold import FoldResult, run_fold
from autobalance.search.optimizer import Optimizer
from autobalance.search.problem import Problem
from autobalance.search.proposals import Proposal, Proposals
from autobalance.search.study import Study
from autobalance.search.trial import (
    COMPARISON,
    COMPLETE,
    CUT_SHORT,
    FAIL,
    NOTHING_NEW,
    OPTIMIZER,
    PRUNED,
    RUNNING,
    SKIPPED,
    Outcome,
    Trial,
    not_cut_short,
)
from autobalance.workers.contract import Lost, Pool
from autobalance.workers.pool import Workers

# With only a clock to stop it, a search ends after this many trials in a row that cannot run.
_MOST_IDLE_TRIALS = 30
# Without a model yet, this many trials may run past the time budget.
_LAST_CHANCES = 3
# The pruner needs a few trials to compare with. It stops none past this share of its folds.
_TRIALS_BEFORE_PRUNING = 5
_LATEST_PRUNING = 0.6
# A trial that has ended the whole process this often is given up.
_MOST_ATTEMPTS = 3
# A worker is taken for hung after the trial's limit or, without one, far beyond other trials' time.
_HANG_GRACE_SECONDS = 2.0
_FIRST_HANG_SECONDS = 600.0
_LEAST_HANG_SECONDS = 60.0
_HANG_FACTOR = 30

Listener = Callable[[Trial], None]


def run_trials(
    problem: Problem,
    study: Study,
    proposals: Proposals,
    budget: Budget,
    workers: Workers | None = None,
    *,
    optimizer: Optimizer | None = None,
    listeners: Sequence[Listener] = (),
) -> list[Trial]:
    """Add trials to the study until the budget or the proposals end, and give all of its trials.

    By default the trials run in this process, and TPE draws what a proposal leaves open. Each of
    the `listeners` is called with every trial that finishes.
    """
    optimizer = optimizer or Optimizer(problem)
    if study.trials:
        optimizer.reseed()
    _Loop(problem, study, proposals, budget, workers or Workers(), optimizer, listeners).run()
    return study.trials


@dataclass(frozen=True, eq=False)
class _Running:
    asked: optuna.Trial
    trial: Trial
    evaluation: Evaluation
    hang_seconds: float


class _Loop:
    def __init__(
        self,
        problem: Problem,
        study: Study,
        proposals: Proposals,
        budget: Budget,
        workers: Workers,
        optimizer: Optimizer,
        listeners: Sequence[Listener],
    ) -> None:
        self._problem = problem
        self._study = study
        self._proposals = proposals
        self._budget = budget
        self._workers = workers
        self._optimizer = optimizer
        self._listeners = listeners
        self._running: list[_Running] = []
        self._resumed_at = len(study.trials)

    def run(self) -> None:
        if not self._may_start():
            return
        with closing(self._workers.open(run_fold, self._problem.folds)) as pool:
            try:
                self._fill(pool)
                while self._running and self._may_finish():
                    for running, result in pool.collect():
                        self._take_in(running, result, pool)
                    self._fill(pool)
            except KeyboardInterrupt:
                self._stop_running()
                raise
            self._stop_running()

    def _fill(self, pool: Pool) -> None:
        """Start trials until no worker is free, or until no trial should start."""
        while self._may_start() and pool.has_room():
            proposal = self._proposals.next(self._known())
            if proposal is None:
                return
            self._start(proposal, pool)

    def _known(self) -> list[Trial]:
        """The finished and the running trials, in the order of their numbers."""
        trials = self._study.finished + [running.trial for running in self._running]
        return sorted(trials, key=lambda trial: trial.number)

    def _may_start(self) -> bool:
        known = self._known()
        if self._budget.n_trials is not None:
            return len(known) < self._budget.n_trials and self._has_time()
        recent = known[self._resumed_at :][-_MOST_IDLE_TRIALS:]
        idle = sum(trial.outcome.state in (SKIPPED, FAIL) for trial in recent)
        return idle < _MOST_IDLE_TRIALS and self._has_time()

    def _has_time(self) -> bool:
        trials = self._study.finished
        if any(trial.outcome.state == COMPLETE for trial in trials):
            return self._budget.left_for_trials(trials) > 0
        has_a_last_chance = len(trials) - self._resumed_at < _LAST_CHANCES
        return has_a_last_chance or self._budget.share_spent() < 1

    def _may_finish(self) -> bool:
        """Whether the running trials may go on. One past its first fold is on course to end."""
        has_begun = any(running.evaluation.results for running in self._running)
        return has_begun or self._has_time()

    def _start(self, proposal: Proposal, pool: Pool) -> None:
        tried = set()
        if proposal.origin == OPTIMIZER:
            tried = {trial.candidate.identity for trial in not_cut_short(self._known())}
        asked, candidate = self._optimizer.ask(self._study.optuna, proposal, tried)
        trial = Trial(asked.number, candidate, proposal.origin, Outcome(RUNNING))

        finished = self._study.finished
        limit = self._budget.trial_limit(finished)
        job = Job(
            candidate,
            self._problem.goal,
            self._problem.seed,
            seconds=limit,
            boosting_seconds=self._budget.boosting_limit(finished),
            needs_all_trees=proposal.origin == COMPARISON,
        )
        evaluation = Evaluation(self._problem.folds, job)
        running = _Running(asked, trial, evaluation, self._hang_seconds(limit))
        self._running.append(running)

        if candidate.identity in tried:
            evaluation.stop(SKIPPED, NOTHING_NEW)
        elif self._workers.is_serial and self._study.count_attempt() > _MOST_ATTEMPTS:
            evaluation.stop(FAIL, f"the process died {_MOST_ATTEMPTS} times while running it")
        self._submit_or_finish(running, pool)

    def _hang_seconds(self, limit: float) -> float:
        if limit < math.inf:
            return limit + _HANG_GRACE_SECONDS
        seconds = [trial.seconds for trial in self._study.trials if trial.outcome.state == COMPLETE]
        if not seconds:
            return _FIRST_HANG_SECONDS
        return max(_LEAST_HANG_SECONDS, _HANG_FACTOR * max(seconds))

    def _take_in(self, running: _Running, result: FoldResult | Lost, pool: Pool) -> None:
        """Add a fold's result to its trial, and go on with the trial unless it is pruned."""
        if isinstance(result, Lost):
            result = FoldResult(FAIL, result.reason)
        running.evaluation.add(result)
        if not running.evaluation.is_over and self._should_prune(running):
            running.evaluation.prune()
        self._submit_or_finish(running, pool)

    def _should_prune(self, running: _Running) -> bool:
        """Report the folds so far to the pruner, and say whether to stop the trial.

        The starts set the pruner's standard, but only the optimizer's trials are stopped. Near
        its last fold a stop would save little, and would cost the ensemble a candidate.
        """
        folds_done = len(running.evaluation.results)
        if folds_done > _LATEST_PRUNING * len(self._problem.folds.folds):
            return False
        running.asked.report(self._interim_score(running.evaluation), step=folds_done)
        is_behind = running.asked.should_prune()
        has_rivals = running.trial.number >= _TRIALS_BEFORE_PRUNING
        return is_behind and has_rivals and running.trial.origin == OPTIMIZER

    def _interim_score(self, evaluation: Evaluation) -> float:
        """A quick score of the folds so far, which needs no threshold. Higher is better."""
        scores, observed = evaluation.so_far()
        goal = self._problem.goal
        if not goal.is_plain and goal.metric != "roc_auc":
            return -calibrated_loss(scores, observed)
        decisions = decisions_at_half(scores)
        return float(
            measure([goal.metric], scores, decisions, observed, observed.weight)[goal.metric]
        )

    def _submit_or_finish(self, running: _Running, pool: Pool) -> None:
        if running.evaluation.is_over:
            self._finish(running)
        else:
            pool.submit(running, running.evaluation.next_job(), running.hang_seconds)

    def _finish(self, running: _Running) -> None:
        trial = replace(running.trial, outcome=running.evaluation.outcome())
        self._running.remove(running)
        for stored in self._study.tell(running.asked, trial):
            for listener in self._listeners:
                listener(stored)

    def _stop_running(self) -> None:
        for running in list(self._running):
            running.evaluation.stop(PRUNED, CUT_SHORT)
            self._finish(running)
