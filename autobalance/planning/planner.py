"""What to try next: a portfolio entry, a seat in a comparison round, or the optimizer's pick.

A plan follows from the trials so far and from nothing else, unless there is a time budget. That
is why a resumed search goes on exactly as an unbroken one.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autobalance.data.folds import Folds
from autobalance.planning.budget import Budget
from autobalance.planning.portfolio import portfolio
from autobalance.planning.rounds import choose_host, seat_plan, seated
from autobalance.selection.record import COMPLETE, Seat, Trial
from autobalance.spaces.space import NONE, Space

_OPENING_BY_COUNT, _OPENING_BY_TIME = 8, 30
_ROUND_TIME_SHARE = 0.2
_STRIKES = 2
_TRIALS_BEFORE_PRUNING = 6


@dataclass(frozen=True)
class Plan:
    origin: str
    values: dict[str, Any] = field(default_factory=dict)
    seat: Seat | None = None


def banned(trials: Sequence[Trial]) -> set[str]:
    """Entries that keep failing and have never worked on this table."""
    strikes = Counter(name for trial in trials for name in trial.outcome.culprits)
    done = [trial.candidate for trial in trials if trial.outcome.state == COMPLETE]
    worked = {choice.name for c in done for choice in (c.sampler, c.classifier)}
    return {name for name, count in strikes.items() if count >= _STRIKES} - worked - {NONE}


class Planner:
    def __init__(self, space: Space, folds: Folds, balance: int, budget: Budget) -> None:
        self._space, self._balance, self._budget = space, balance, budget
        self._counted = budget.n_trials is not None
        self._n_rows = len(folds.folds[-1].y)
        self._rare_rows = np.bincount(folds.folds[0].y_valid).min()
        self._portfolio = portfolio(space, folds.folds[-1].X.shape, balance)

    def next(self, trials: Sequence[Trial], running: Sequence[Plan]) -> Plan:
        barred = banned(trials)
        if seat := self._seat(trials, running, barred):
            return seat
        tried = [t.candidate.keyed for t in trials if t.origin == "portfolio"]
        tried += [plan.values for plan in running]
        for values in self._portfolio:
            fresh = not any(values.items() <= other.items() for other in tried)
            if fresh and not barred & {values["sampler"], values["classifier"]}:
                return Plan("portfolio", values)
        return Plan("optimizer")

    def bars(self, trials: Sequence[Trial]) -> list[float]:
        """Early losses above which a trial is behind both the median and, clearly, the best."""
        losses = [t.outcome.early_losses for t in trials if t.outcome.state == COMPLETE]
        if len(losses) < _TRIALS_BEFORE_PRUNING:
            return []
        rare_rows = self._rare_rows * np.arange(1, len(losses[0]) + 1)
        clearly = np.min(losses, axis=0) * (1 + 0.5 / np.sqrt(rare_rows))
        return np.maximum(np.median(losses, axis=0), clearly).tolist()

    def _seat(
        self, trials: Sequence[Trial], running: Sequence[Plan], barred: set[str]
    ) -> Plan | None:
        samplers = [name for name in self._space.samplers if name not in barred]
        if len(samplers) < 2 or not self._is_rounds_turn(trials, running):
            return None
        seats = [t.seat for t in trials if t.seat] + [plan.seat for plan in running if plan.seat]
        last = max(seats, key=lambda seat: seat.round, default=None)
        plan = self._open_seat(last, samplers, trials, running) if last else None
        number = last.round + 1 if last else 0
        if plan or not self._is_due(number, len(trials) + len(running)):
            return plan
        seat_seconds = None
        if self._budget.seconds is not None:  # two rounds should fit in their share
            seat_seconds = self._budget.seconds * _ROUND_TIME_SHARE / len(samplers) / 2
        host = choose_host(trials, number, self._n_rows, seat_seconds)
        if host is None:
            return None
        return self._open_seat(Seat(number, host.number), samplers, trials, running)

    def _open_seat(
        self, seat: Seat, samplers: list[str], trials: Sequence[Trial], running: Sequence[Plan]
    ) -> Plan | None:
        taken = {*seated(trials, seat), *(p.values["sampler"] for p in running if p.seat == seat)}
        for sampler in sorted(samplers, key=lambda name: name != NONE):
            if sampler not in taken:
                values = seat_plan(
                    self._space, sampler, trials[seat.host], seat.round, self._balance
                )
                return Plan("comparison", values, seat)
        return None

    def _is_rounds_turn(self, trials: Sequence[Trial], running: Sequence[Plan]) -> bool:
        """Rounds get every other trial of a count, and a fixed share of a time budget."""
        if self._counted:
            return (len(trials) + len(running)) % 2 == 0
        spent = sum(trial.seconds for trial in trials if trial.seat)
        return spent <= _ROUND_TIME_SHARE * sum(trial.seconds for trial in trials)

    def _is_due(self, number: int, position: int) -> bool:
        """Rounds grow rarer as the search goes on."""
        opening = _OPENING_BY_COUNT if self._counted else _OPENING_BY_TIME
        opening = min(opening, opening * len(self._space.classifiers) // 4)
        due = position >= opening + len(self._space.samplers) * number * (number + 3)
        return due or (number == 0 and self._budget.share_spent() > 0.5)
