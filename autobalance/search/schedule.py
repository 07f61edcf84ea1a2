"""The order of a search: the starts, then the optimizer, and last the ranking of the samplers.

Without a time budget, each proposal follows from the trials so far and their total number. That is
why a search that was killed goes on exactly as an unbroken one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from autobalance.search.budget import Budget
from autobalance.search.portfolio import portfolio, within
from autobalance.search.problem import Problem
from autobalance.search.proposals import Proposal
from autobalance.search.ranking_trials import RankingTrials, choose_base
from autobalance.search.trial import (
    COMPARISON,
    NOTHING_NEW,
    OPTIMIZER,
    PORTFOLIO,
    RUNNING,
    Trial,
    best_first,
    not_cut_short,
)
from autobalance.spaces.space import NONE, Candidate
from autobalance.spaces.suggest import candidate_count

# However few the trials, this many starts go before the optimizer and the ranking.
_FEWEST_STARTS = 5
# The shares of a time budget for the ranking, and for its first trial if that alone needs more.
_RANKING_SHARE = 0.12
_FIRST_RANKING_TRIAL_SHARE = 0.25
# The share of all fitted rows that may go to samplers that more than double the table.
_COSTLY_SHARE = 0.15
# About how much longer a trial takes with a sampler than without.
_SAMPLER_SLOWDOWN = 1.5


class Schedule:
    """The proposals of a search. `first` has the parameters of starts before the portfolio's."""

    def __init__(
        self, problem: Problem, budget: Budget, first: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        self._problem = problem
        self._budget = budget
        self._size = candidate_count(problem.space, problem.balance, problem.feature_groups)
        self._has_samplers = list(problem.space.samplers) != [NONE]
        self._starts = self._planned_starts(first)
        self._ranking: RankingTrials | None = None
        self._is_in_final_ranking = False

    def next(self, trials: Sequence[Trial]) -> Proposal | None:
        number = len(trials)
        trials = not_cut_short(trials)
        start = self._next_start(trials)
        is_used_up = self.is_used_up(trials)

        if self._has_samplers and best_first(trials):
            base = self._base(trials)
            missing = self._ranking_with(base).missing(trials)
            if self._is_time_to_rank(trials, base, len(missing), has_starts_left=start is not None):
                self._is_in_final_ranking = True
                return self._rank_in_the_time_left(trials, base, missing)
            is_due = is_used_up or self._are_last_trials(trials, number, missing)
            if missing and is_due and start is None:
                return _rank(trials, missing[0])
        if start is not None:
            return Proposal(PORTFOLIO, start)
        if is_used_up:
            return None
        return Proposal(OPTIMIZER, paused_samplers=self._paused_samplers(trials))

    def is_used_up(self, trials: Sequence[Trial]) -> bool:
        """Whether the space has no candidate that has not been tried."""
        if any(trial.outcome.reason == NOTHING_NEW for trial in trials):
            return True
        return len({trial.candidate.identity for trial in not_cut_short(trials)}) >= self._size

    def _paused_samplers(self, trials: Sequence[Trial]) -> set[str]:
        """The samplers that more than double the rows, while they have had their share of the work.

        The optimizer does not see cost, and would spend most of a search on them for a gain that
        the ensemble does not keep. Work is counted in rows, which are the same in every run. With
        one classifier, the sampler is what the search is for, and none is paused.
        """
        if len(self._problem.space.classifiers) == 1:
            return set()
        costly = set()
        costly_rows = all_rows = 0
        for trial in trials:
            for counts in trial.outcome.class_counts:
                rows = sum(counts["after"])
                all_rows += rows
                if rows > 2 * sum(counts["before"]):
                    costly.add(trial.candidate.sampler.name)
                    costly_rows += rows
        is_only_choice = costly >= set(self._problem.space.samplers)
        return costly if costly_rows > _COSTLY_SHARE * all_rows and not is_only_choice else set()

    def _planned_starts(self, first: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Choose the starts: at least five, and more if the optimizer still gets half of all."""
        problem = self._problem
        allowed = (within(problem.space, params, problem.balance) for params in first)
        given = [params for params in allowed if params]
        starts = given + portfolio(problem)
        if self._budget.n_trials is None:
            return starts
        room = self._budget.n_trials // 2 - self._trials_kept_for_ranking()
        return starts[: max(room, len(given), _FEWEST_STARTS)]

    def _trials_kept_for_ranking(self) -> int:
        """The trials to keep, so that each sampler has one with whichever classifier wins."""
        problem = self._problem
        if not self._has_samplers or (problem.has_fixed_classifier and not problem.feature_groups):
            return 0  # in the second case, those trials are the starts
        return len(problem.space.samplers)

    def _next_start(self, trials: Sequence[Trial]) -> Mapping[str, Any] | None:
        tried = [trial.candidate.keyed for trial in trials if trial.origin == PORTFOLIO]
        for start in self._starts:
            if not any(_agree(start, params) for params in tried):
                return start
        return None

    def _base(self, trials: Sequence[Trial]) -> Candidate:
        """The candidate to rank with: that of a ranking under way, or else the winner so far."""
        if trials[-1].origin == COMPARISON:
            return trials[-1].candidate
        seconds = _RANKING_SHARE * (self._budget.seconds or math.inf)
        seconds_a_trial = seconds / len(self._problem.space.samplers) / _SAMPLER_SLOWDOWN
        return choose_base(trials, seconds_a_trial).candidate

    def _ranking_with(self, base: Candidate) -> RankingTrials:
        if self._ranking is None or self._ranking.base.base_classifier != base.base_classifier:
            self._ranking = RankingTrials(self._problem, base)
        return self._ranking

    def _are_last_trials(
        self, trials: Sequence[Trial], number: int, missing: Sequence[Candidate]
    ) -> bool:
        """Whether a limited number of trials has come to those that the ranking gets."""
        total = self._budget.n_trials
        if total is None:
            return False
        left = total - number
        if left <= self._trials_kept_for_ranking():
            return True
        drawn = sum(trial.origin == OPTIMIZER for trial in trials)
        return 2 * drawn >= total and left <= len(missing)

    def _is_time_to_rank(
        self, trials: Sequence[Trial], base: Candidate, missing: int, has_starts_left: bool
    ) -> bool:
        """Whether a time budget has only the ranking's share left."""
        seconds = self._budget.seconds
        if seconds is None or self._is_in_final_ranking:
            return self._is_in_final_ranking
        if has_starts_left and len(best_first(trials)) < 2:
            return False  # the first start is linear, and may be far behind the second
        each = _SAMPLER_SLOWDOWN * _quickest_seconds(trials, base)
        if each > _FIRST_RANKING_TRIAL_SHARE * seconds:
            return False
        # On a short budget the starts improve the model more than a fuller ranking would.
        share = 0.0 if has_starts_left else _RANKING_SHARE * seconds
        kept = min(missing * each, max(share, each))
        next_trial = each / 4
        return missing > 0 and self._budget.left_for_trials(trials) <= kept + next_trial

    def _rank_in_the_time_left(
        self, trials: Sequence[Trial], base: Candidate, missing: Sequence[Candidate]
    ) -> Proposal | None:
        left = self._budget.left_for_trials(trials)
        if not missing or left < _quickest_seconds(trials, base) / 2:
            return None
        return _rank(trials, missing[0])


def _quickest_seconds(trials: Sequence[Trial], base: Candidate) -> float:
    """The time of the quickest trial with the base classifier."""
    key = base.base_classifier
    own = [trial for trial in best_first(trials) if trial.candidate.base_classifier == key]
    return min((trial.seconds for trial in own), default=0.0)


def _rank(trials: Sequence[Trial], candidate: Candidate) -> Proposal | None:
    """Propose a ranking trial, unless one that is still running may change the winner."""
    running = [trial for trial in trials if trial.outcome.state == RUNNING]
    if any(trial.origin != COMPARISON for trial in running):
        return None
    return Proposal(COMPARISON, candidate.keyed)


def _agree(start: Mapping[str, Any], params: Mapping[str, Any]) -> bool:
    """Whether a trial had a start's values, as far as they applied to it."""
    return all(params.get(name, value) == value for name, value in start.items())
