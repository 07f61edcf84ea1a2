"""The ask and tell loop, the same for one core, worker processes and a cluster."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autobalance.data.folds import Folds
from autobalance.encoding.table import RAW
from autobalance.planning.optimizer import Optimizer
from autobalance.planning.planner import Plan, Planner, Style, banned
from autobalance.planning.rounds import hosts
from autobalance.search.budget import Budget
from autobalance.search.evaluate import Job, evaluate
from autobalance.search.settings import Task
from autobalance.search.study import Study
from autobalance.search.trial import (
    COMPLETE,
    FAIL,
    OPTIMIZER,
    RUNNING,
    SKIPPED,
    Outcome,
    Trial,
)
from autobalance.spaces.boosting import is_lightgbm
from autobalance.spaces.space import Candidate
from autobalance.store.journal import Journal
from autobalance.workers.contract import Lost, Pool
from autobalance.workers.pool import Workers

_MAX_IDLE_TRIALS, _LAST_CHANCES, _MAX_ATTEMPTS, _MAX_PROPOSALS = 30, 3, 3, 100
_HANG_GRACE_SECONDS = 2.0
_FIRST_HANG_SECONDS, _MIN_HANG_SECONDS, _HANG_FACTOR = 600.0, 60.0, 30


@dataclass(frozen=True, eq=False)
class _Ticket:
    asked: Any
    trial: Trial


def open_study(task: Task, folds: Folds, balance: int, journal: Journal | None = None) -> Study:
    truth = folds.truth
    return Study(
        task.space,
        balance,
        journal,
        once_per_host=task.optimizer is None,
        objective=lambda scored: float(scored.objective(truth, truth.weight, task.goal)),
    )


class Loop:
    """After `run`, `is_used_up` says that it ended for want of a candidate that is new."""

    def __init__(
        self,
        task: Task,
        folds: Folds,
        study: Study,
        budget: Budget,
        workers: Workers,
        listeners: Sequence[Callable[[Trial], None]] = (),
    ) -> None:
        self._folds, self._study, self._budget = folds, study, budget
        self._goal, self._seed = task.goal, task.seed or 0
        self._workers, self._listeners = workers, listeners
        style = Style(task.optimizer is None, task.goal.is_plain, study.reruns)
        self._planner = Planner(task.space, folds, study.balance, budget, style)
        self._optimizer = Optimizer(task.optimizer, resumed=bool(study.trials))
        self._running: list[_Ticket] = []
        self._before = len(study.trials)
        self.is_used_up = False

    def run(self) -> None:
        """Add trials to the study until the count or the time is reached."""
        if not self._wants_more():
            return
        with closing(self._workers.open(evaluate, self._folds)) as pool:
            try:
                while self._wants_more() or (self._running and self._has_time()):
                    while self._wants_more() and pool.has_room():
                        self._start(pool)
                    for ticket, result in pool.collect() if self._running else []:
                        self._finish(ticket, result)
            except KeyboardInterrupt:
                self._study.forget_attempts()
                raise

    def _has_time(self) -> bool:
        """Without a model yet, a few trials may run past the budget."""
        trials = self._study.trials
        if any(trial.outcome.state == COMPLETE for trial in trials):
            return self._budget.left_for_trials(trials) > 0
        return len(trials) - self._before < _LAST_CHANCES or self._budget.share_spent() < 1

    def _wants_more(self) -> bool:
        trials, wanted = self._study.trials, self._budget.n_trials
        if self.is_used_up:
            return False
        if wanted is not None:
            return len(trials) + len(self._running) < wanted and self._has_time()
        # With only a clock to stop it, a space that is broken must end the search.
        recent = trials[self._before :][-_MAX_IDLE_TRIALS:]
        idle = sum(trial.outcome.state in (SKIPPED, FAIL) for trial in recent)
        return idle < _MAX_IDLE_TRIALS and self._has_time()

    def _start(self, pool: Pool) -> None:
        trials = self._study.trials
        ticket = self._propose([*trials, *(ticket.trial for ticket in self._running)])
        if ticket is None:
            self.is_used_up = True
            return
        self._running.append(ticket)
        if self._workers.is_serial and self._study.count_attempt() > _MAX_ATTEMPTS:
            self._finish(ticket, Lost(f"the process died {_MAX_ATTEMPTS} times while running it"))
            return
        candidate, limit = ticket.trial.candidate, self._budget.trial_limit(trials)
        seconds = None if limit == math.inf else limit
        # The smooth model of a round needs the poor scores too.
        is_in_round = any(host.host == candidate.host for host in hosts(trials))
        may_prune = ticket.trial.origin == OPTIMIZER and not is_in_round
        bars = self._planner.bars(trials) if may_prune else []
        boosting = self._budget.boosting_limit(trials)
        job = Job(candidate, self._goal, self._seed, bars, seconds, boosting)
        pool.submit(ticket, job, self._hang_seconds(seconds))

    def _propose(self, known: list[Trial]) -> _Ticket | None:
        """Ask again while the proposal is a repeat or, as far as can be helped, is banned."""
        barred, tried = banned(known), {trial.candidate.identity for trial in known}
        rng = np.random.default_rng([self._seed, len(known)])
        plan = self._planner.next(known, rng)
        for attempt in range(_MAX_PROPOSALS):
            optimizer = self._optimizer.for_trial(rng, barred, attempt)
            asked, candidate = self._study.ask(plan.values, optimizer)
            candidate = _with_switches(candidate, plan)
            is_barred = barred & {candidate.sampler.name, candidate.classifier.name}
            if candidate.identity not in tried and not (is_barred and attempt < _MAX_PROPOSALS / 2):
                return _Ticket(asked, Trial(-1, candidate, plan.origin, Outcome(RUNNING)))
            self._study.withdraw(asked)
            plan = Plan(OPTIMIZER, {}, plan.switches)
        return None

    def _hang_seconds(self, limit: float | None) -> float:
        if limit is not None:
            return limit + _HANG_GRACE_SECONDS
        seconds = [trial.seconds for trial in self._study.trials if trial.outcome.state == COMPLETE]
        if not seconds:
            return _FIRST_HANG_SECONDS
        return max(_MIN_HANG_SECONDS, _HANG_FACTOR * float(np.max(seconds)))

    def _finish(self, ticket: _Ticket, result: Outcome | Lost) -> None:
        candidate = ticket.trial.candidate
        if isinstance(result, Lost):
            suspects = [candidate.sampler.name, candidate.classifier.name]
            result = Outcome(FAIL, result.reason, suspects)
        trial = replace(ticket.trial, number=len(self._study.trials), outcome=result)
        self._study.tell(ticket.asked, trial)
        self._running.remove(ticket)
        for listener in self._listeners:
            listener(trial)


def _with_switches(candidate: Candidate, plan: Plan) -> Candidate:
    switches = dict(plan.switches)
    if RAW in switches and not is_lightgbm(candidate.classifier.entry):
        switches[RAW] = False
    return replace(candidate, switches=switches)
