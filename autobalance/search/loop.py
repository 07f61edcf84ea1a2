"""The ask and tell loop, the same for one core, worker processes and a cluster."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from autobalance.data.folds import Folds
from autobalance.planning.budget import Budget
from autobalance.planning.optimizer import Optimizer
from autobalance.planning.planner import Plan, Planner, banned
from autobalance.search.settings import Task
from autobalance.selection.record import COMPLETE, FAIL, SKIPPED, Outcome, Trial
from autobalance.spaces.space import Candidate
from autobalance.store.study import Study
from autobalance.trials.evaluate import Job, evaluate
from autobalance.workers.contract import Lost, Pool
from autobalance.workers.pool import Workers

_MAX_IDLE_TRIALS, _LAST_CHANCES, _MAX_ATTEMPTS, _MAX_PROPOSALS = 30, 3, 3, 20
_HANG_GRACE_SECONDS = 2.0
_FIRST_HANG_SECONDS, _MIN_HANG_SECONDS, _HANG_FACTOR = 600.0, 60.0, 30


@dataclass(frozen=True, eq=False)
class _Ticket:
    asked: Any
    plan: Plan
    candidate: Candidate


class Loop:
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
        self._planner = Planner(task.space, folds, study.balance, budget)
        self._optimizer = Optimizer(task.optimizer, self._seed, resumed=bool(study.trials))
        self._running: list[_Ticket] = []
        self._before = len(study.trials)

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
        if wanted is not None:
            return len(trials) + len(self._running) < wanted and self._has_time()
        # With only a clock to stop it, a space that is used up or broken must end the search.
        recent = trials[self._before :][-_MAX_IDLE_TRIALS:]
        idle = sum(trial.outcome.state in (SKIPPED, FAIL) for trial in recent)
        return idle < _MAX_IDLE_TRIALS and self._has_time()

    def _start(self, pool: Pool) -> None:
        trials = self._study.trials
        plan = self._planner.next(trials, [ticket.plan for ticket in self._running])
        asked, candidate = self._propose(plan)
        ticket = _Ticket(asked, plan, candidate)
        self._running.append(ticket)
        free = plan.origin == "optimizer"
        if free and (twin := next((t for t in trials if t.candidate == candidate), None)):
            reason = f"the same as trial {twin.number}"
            self._finish(ticket, Outcome(SKIPPED, reason, twin.outcome.culprits))
        elif self._workers.is_serial and self._study.count_attempt() > _MAX_ATTEMPTS:
            self._finish(ticket, Lost(f"the process died {_MAX_ATTEMPTS} times while running it"))
        else:
            limit = self._budget.trial_limit(trials)
            seconds = None if limit == math.inf else limit
            bars = self._planner.bars(trials) if free else []
            job = Job(candidate, self._goal, self._seed, bars, seconds)
            pool.submit(ticket, job, self._hang_seconds(seconds))

    def _propose(self, plan: Plan) -> tuple[Any, Candidate]:
        """An optimizer of the user's own does not know what is banned, so it is asked again."""
        barred = banned(self._study.trials)
        position = len(self._study.trials) + len(self._running)
        optimizer = self._optimizer.for_trial(position, barred)
        for _ in range(_MAX_PROPOSALS):
            asked, candidate = self._study.ask(plan.values, optimizer)
            if plan.values or not barred & {candidate.sampler.name, candidate.classifier.name}:
                return asked, candidate
            self._study.withdraw(asked)
        return self._study.ask(plan.values, optimizer)

    def _hang_seconds(self, limit: float | None) -> float:
        if limit is not None:
            return limit + _HANG_GRACE_SECONDS
        seconds = [trial.seconds for trial in self._study.trials if trial.outcome.state == COMPLETE]
        if not seconds:
            return _FIRST_HANG_SECONDS
        return max(_MIN_HANG_SECONDS, _HANG_FACTOR * float(np.max(seconds)))

    def _finish(self, ticket: _Ticket, result: Outcome | Lost) -> None:
        candidate, plan = ticket.candidate, ticket.plan
        if isinstance(result, Lost):
            suspects = [candidate.sampler.name, candidate.classifier.name]
            result = Outcome(FAIL, result.reason, suspects)
        trial = Trial(len(self._study.trials), candidate, plan.origin, plan.seat, result)
        self._study.tell(ticket.asked, trial)
        self._running.remove(ticket)
        for listener in self._listeners:
            listener(trial)
