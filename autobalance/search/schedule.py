"""Which trials are enqueued, and which are left to the optimizer.

Without a time budget, a plan follows from the trials so far and from nothing else. That is why a
resumed search goes on exactly as an unbroken one.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autobalance.data.folds import Folds
from autobalance.encoding.table import WORDS
from autobalance.search import equal_trials
from autobalance.search.budget import Budget
from autobalance.search.portfolio import portfolio, within
from autobalance.search.settings import DEFAULT_TRIALS, Task
from autobalance.search.trial import (
    COMPARISON,
    OPTIMIZER,
    PORTFOLIO,
    REPEAT,
    Trial,
    had_their_chance,
    leaders,
)
from autobalance.spaces.space import NONE, Candidate

# The base classifier is chosen after this many trials, or this share of a time budget.
_TRIALS_BEFORE_RANKING = 6
_TIME_BEFORE_RANKING = 0.4
_RANKING_TIME_SHARE = 0.15
# About how much longer a trial takes with a sampler than without.
_SAMPLER_SLOWDOWN = 1.5
_REPEATED_LEADERS = 10
_MOST_RUNS = 4


@dataclass(frozen=True)
class Plan:
    """`params` are enqueued. The optimizer draws the others."""

    origin: str
    params: Mapping[str, Any] = field(default_factory=dict)
    repeat: int = 0


class Schedule:
    """`first` holds the parameters of trials that go before the portfolio's."""

    def __init__(
        self,
        task: Task,
        folds: Folds,
        balance: int,
        budget: Budget,
        first: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self._task, self._budget = task, budget
        self.feature_groups = _searched_groups(task, folds)
        given = [within(task.space, params, balance) for params in first]
        self._starts = [params for params in given if params]
        self._before_ranking = max(len(self._starts), _TRIALS_BEFORE_RANKING)
        self._starts += portfolio(task.space, folds, balance, self.feature_groups)

    def next(self, trials: Sequence[Trial]) -> Plan:
        """`trials` includes those that are running."""
        if members := self._task.members:
            candidate = members[len(trials)][0]
            repeat = sum(trial.candidate.identity == candidate.identity for trial in trials)
            return Plan(PORTFOLIO, candidate.keyed, repeat)
        trials = had_their_chance(trials)
        start = self._start(trials)
        is_late = self._budget.share_spent() > _TIME_BEFORE_RANKING and len(trials) > 1
        may_rank = start is None or is_late or len(trials) >= self._before_ranking
        comparison = self._comparison(trials) if may_rank else None
        return self._repeat(trials) or comparison or start or Plan(OPTIMIZER)

    def _start(self, trials: Sequence[Trial]) -> Plan | None:
        started = [trial.candidate.keyed for trial in trials if trial.origin == PORTFOLIO]
        for start in self._starts:
            if not any(_agree(start, params) for params in started):
                return Plan(PORTFOLIO, start)
        return None

    def _comparison(self, trials: Sequence[Trial]) -> Plan | None:
        space = self._task.space
        if list(space.samplers) == [NONE]:
            return None
        seconds = _RANKING_TIME_SHARE * (self._budget.seconds or math.inf)
        each = seconds / len(space.samplers) / _SAMPLER_SLOWDOWN
        base = equal_trials.base_of(trials) or equal_trials.choose_base(trials, each)
        if base is None or not self._is_ranking_due(trials, base, seconds):
            return None
        setting = equal_trials.next_setting(space, trials, base)
        if setting is None:
            return None
        return Plan(COMPARISON, Candidate(setting, base.classifier, base.feature_groups).keyed)

    def _is_ranking_due(self, trials: Sequence[Trial], base: Candidate, seconds: float) -> bool:
        """Every sampler gets one trial at once. After that the optimizer keeps half of all."""
        spent = sum(trial.seconds for trial in trials if trial.origin == COMPARISON)
        if not all(equal_trials.by_sampler(self._task.space, trials, base).values()):
            return spent <= seconds
        drawn = sum(trial.origin == OPTIMIZER for trial in trials)
        return 2 * drawn > len(trials) and spent <= seconds * (self._budget.share_spent() or 1)

    def _repeat(self, trials: Sequence[Trial]) -> Plan | None:
        """Past a default search, more candidates mostly add luck, so the leaders run again.

        Each further half of a default search earns them one more run, whose seed the ensemble uses.
        """
        task, count = self._task, len(trials)
        if task.picks == 1 or count < DEFAULT_TRIALS:
            return None
        if trials[-1].origin != OPTIMIZER:
            return None
        wanted = min(2 * count // DEFAULT_TRIALS, _MOST_RUNS)
        runs = Counter(trial.candidate.identity for trial in trials if trial.origin == REPEAT)
        candidates = [own[0].candidate for own in leaders(trials, _REPEATED_LEADERS)]
        least = min(candidates, key=lambda candidate: runs[candidate.identity], default=None)
        if least is None or runs[least.identity] + 1 >= wanted:
            return None
        return Plan(REPEAT, least.keyed, runs[least.identity] + 1)


def _agree(start: Mapping[str, Any], params: Mapping[str, Any]) -> bool:
    """Whether a trial had a start's values, as far as they applied to it."""
    return all(params.get(name, value) == value for name, value in start.items())


def _searched_groups(task: Task, folds: Folds) -> list[str]:
    """One pipeline with a fixed classifier is a search for its sampler, and gets no new columns."""
    classifiers = list(task.space.classifiers.values())
    is_sampler_search = task.picks == 1 and len(classifiers) == 1 and not classifiers[0].search
    return [
        name
        for name in folds.feature_groups
        if name == WORDS or task.members or not is_sampler_search
    ]
