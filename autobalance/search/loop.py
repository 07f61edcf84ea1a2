"""Optuna's ask and tell loop, the same for one core, worker processes and a cluster.

A worker runs one fold at a time, so the study's pruner can stop a trial wherever it runs.
"""

import copy
import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np
import optuna

from autobalance.data.folds import Folds
from autobalance.decision.scoring import calibrated_loss, decisions_at_half
from autobalance.metrics.metrics import measure
from autobalance.search.budget import Budget
from autobalance.search.evaluate import Evaluation, Job
from autobalance.search.fold import FoldResult, FoldRunner
from autobalance.search.schedule import Schedule
from autobalance.search.settings import Task
from autobalance.search.study import Study
from autobalance.search.trial import (
    COMPLETE,
    CUT_SHORT,
    FAIL,
    OPTIMIZER,
    PRUNED,
    RUNNING,
    SKIPPED,
    Outcome,
    Trial,
    had_their_chance,
)
from autobalance.spaces.suggest import candidate_count, suggest_candidate
from autobalance.store.journal import Journal
from autobalance.workers.contract import Lost, Pool
from autobalance.workers.pool import Workers

# With only a clock to stop it, a search ends after this many trials in a row that cannot run.
_MOST_IDLE_TRIALS = 30
# Without a model yet, this many trials may run past the time budget.
_LAST_CHANCES = 3
_MOST_ATTEMPTS = 3
# One fold is evidence enough to prune a trial if it validates this many rare rows.
_RARE_ROWS_TO_PRUNE = 30
# A worker is taken for hung after the trial's limit or, without one, far beyond other trials' time.
_HANG_GRACE_SECONDS = 2.0
_FIRST_HANG_SECONDS = 600.0
_LEAST_HANG_SECONDS = 60.0
_HANG_FACTOR = 30


@dataclass(frozen=True, eq=False)
class _Running:
    asked: optuna.Trial
    trial: Trial
    evaluation: Evaluation
    hang_seconds: float


def open_study(task: Task, folds: Folds, balance: int, journal: Journal | None = None) -> Study:
    truth = folds.truth
    has_few_rare_rows = truth.rare_rows / len(folds.folds) < _RARE_ROWS_TO_PRUNE
    return Study(
        task.space,
        balance,
        journal,
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=int(has_few_rare_rows)),
        objective=lambda scored: float(scored.objective(truth, truth.weight, task.goal)),
    )


class Loop:
    """Runs the trials. Afterwards `is_used_up` says that the space has nothing new to try."""

    def __init__(
        self,
        task: Task,
        folds: Folds,
        study: Study,
        budget: Budget,
        workers: Workers,
        listeners: Sequence[Callable[[Trial], None]] = (),
    ) -> None:
        self._task, self._folds, self._study, self._budget = task, folds, study, budget
        self._workers, self._listeners = workers, listeners
        self._schedule = Schedule(task, folds, study.balance, budget, [*study.reruns, *task.starts])
        self._space_size = candidate_count(task.space, study.balance, self._schedule.feature_groups)
        self._running: list[_Running] = []
        self._resumed_at = len(study.trials)
        if task.optimizer is not None:
            study.optuna.sampler = task.optimizer
            with suppress(TypeError):  # one that holds a lock cannot be copied
                study.optuna.sampler = copy.deepcopy(task.optimizer)
            if self._resumed_at:
                study.optuna.sampler.reseed_rng()  # or it would repeat its first trials

    @property
    def is_used_up(self) -> bool:
        return (
            len({trial.candidate.identity for trial in had_their_chance(self._known())})
            >= self._space_size
        )

    def run(self) -> None:
        """Add trials to the study until the count or the time is reached."""
        if not self._wants_more():
            return
        with closing(self._workers.open(FoldRunner.run, FoldRunner(self._folds))) as pool:
            try:
                while self._wants_more() or (self._running and self._may_finish()):
                    while self._wants_more() and pool.has_room():
                        self._start(pool)
                    for running, result in pool.collect() if self._running else []:
                        self._advance(running, result, pool)
            except KeyboardInterrupt:
                self._stop_running()
                raise
            self._stop_running()

    def _known(self) -> list[Trial]:
        trials = self._study.finished + [running.trial for running in self._running]
        return sorted(trials, key=lambda trial: trial.number)

    def _has_time(self) -> bool:
        trials = self._study.finished
        if any(trial.outcome.state == COMPLETE for trial in trials):
            return self._budget.left_for_trials(trials) > 0
        return len(trials) - self._resumed_at < _LAST_CHANCES or self._budget.share_spent() < 1

    def _may_finish(self) -> bool:
        """A trial that is past its first fold was on course for its limit, so it may end."""
        return self._has_time() or any(running.evaluation.results for running in self._running)

    def _wants_more(self) -> bool:
        known = self._known()
        if self._task.members:
            return len(known) < len(self._task.members)
        if self.is_used_up or len(known) >= (self._budget.n_trials or math.inf):
            return False
        recent = known[self._resumed_at :][-_MOST_IDLE_TRIALS:]
        idle = sum(trial.outcome.state in (SKIPPED, FAIL) for trial in recent)
        return (self._budget.n_trials is not None or idle < _MOST_IDLE_TRIALS) and self._has_time()

    def _start(self, pool: Pool) -> None:
        task, known, finished = self._task, self._known(), self._study.finished
        plan = self._schedule.next(known)
        if task.optimizer is None:  # seeded for each trial, so that a resumed search draws the same
            seed = int(np.random.SeedSequence([task.seed or 0, len(known)]).generate_state(1)[0])
            tpe = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)
            self._study.optuna.sampler = tpe
        asked = self._study.ask(plan.params)
        candidate = suggest_candidate(
            asked, task.space, self._study.balance, self._schedule.feature_groups
        )
        trial = Trial(asked.number, candidate, plan.origin, Outcome(RUNNING), plan.repeat)

        limit, boosting = self._budget.trial_limit(finished), self._budget.boosting_limit(finished)
        job = Job(candidate, task.goal, task.seed or 0, limit, boosting, plan.repeat)
        running = _Running(asked, trial, Evaluation(self._folds, job), self._hang_seconds(limit))
        self._running.append(running)
        same = [
            other.number
            for other in had_their_chance(known)
            if other.candidate.identity == candidate.identity
        ]
        if same and plan.origin == OPTIMIZER:
            running.evaluation.stop(SKIPPED, f"the same as trial {same[0]}")
        elif self._workers.is_serial and self._study.count_attempt() > _MOST_ATTEMPTS:
            running.evaluation.stop(
                FAIL, f"the process died {_MOST_ATTEMPTS} times while running it"
            )
        self._submit_or_finish(running, pool)

    def _hang_seconds(self, limit: float) -> float:
        if limit < math.inf:
            return limit + _HANG_GRACE_SECONDS
        seconds = [trial.seconds for trial in self._study.trials if trial.outcome.state == COMPLETE]
        return (
            max(_LEAST_HANG_SECONDS, _HANG_FACTOR * max(seconds))
            if seconds
            else _FIRST_HANG_SECONDS
        )

    def _advance(self, running: _Running, result: FoldResult | Lost, pool: Pool) -> None:
        """Take in a fold's result. Only the optimizer's trials are pruned: the rest are needed."""
        evaluation = running.evaluation
        evaluation.add(FoldResult(FAIL, result.reason) if isinstance(result, Lost) else result)
        if not evaluation.is_over and not running.trial.repeat:
            running.asked.report(self._interim_score(evaluation), len(evaluation.results) - 1)
            if running.trial.origin == OPTIMIZER and running.asked.should_prune():
                evaluation.prune()
        self._submit_or_finish(running, pool)

    def _interim_score(self, evaluation: Evaluation) -> float:
        """A quick score of the folds so far, which needs no threshold. Higher is better."""
        (scores, truth), goal = evaluation.so_far(), self._task.goal
        if not goal.is_plain and goal.metric != "roc_auc":
            return -calibrated_loss(scores, truth)
        decisions = decisions_at_half(scores)
        return float(measure([goal.metric], scores, decisions, truth, truth.weight)[goal.metric])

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
        for running in self._running[:]:
            running.evaluation.stop(PRUNED, CUT_SHORT)
            self._finish(running)
