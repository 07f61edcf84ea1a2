"""The clock of one fit. Without a time budget it answers without reading the time."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from autobalance.search.trial import Trial, best_first

# The trials that the ensemble may choose from, and the scores that they may hold together.
_MIN_SHORTLIST = 12
_MAX_SHORTLIST = 150
_MAX_SHORTLIST_CELLS = 2_000_000
# The estimate's bootstrap draws, and the most time that they get.
_MIN_DRAWS = 30
_MAX_DRAWS = 200
_ANALYSIS_SHARE = 0.04
_ANALYSIS_SECONDS = 1.5
# Rough costs of one draw on one core: a fixed part, a part for each score, and scores for each row.
_DRAW_SECONDS = 1.5e-3
_CELL_SECONDS = 2.5e-8
_ROW_CELLS = 15
# The largest shares of the budget for one trial, the refit and the rerun on half of the rows.
_TRIAL_SHARE = 0.2
_MAX_REFIT_SHARE = 0.45
_MAX_RERUN_SHARE = 0.1
# Of the refit's share, this much may go to encoding the rows again for each member.
_MAX_REDRAW_SHARE = 0.1
# A booster stops at this share of its trial's time, and the rerun takes this share of a trial's.
_BOOSTING_SHARE = 0.8
_RERUN_RATIO = 0.6
# The first and the second model get this long, however short the budget.
_LAST_CHANCE_SECONDS = 5.0
_SECOND_MODEL_SECONDS = 2.0


def shortlist_size(scores: int) -> int:
    """How many trials the ensemble may choose from, when each has this many scores."""
    return int(np.clip(_MAX_SHORTLIST_CELLS // scores, _MIN_SHORTLIST, _MAX_SHORTLIST))


@dataclass(frozen=True)
class Limits:
    """When a search or a trial must end. The first limit that is reached ends it."""

    n_trials: int | None = None
    time_budget: float | None = None
    trial_timeout: float | None = None


class Budget:
    """How much time is left for trials, and for what follows them.

    `refit_ratio` is a refit's time over its trial's, and `encoding` the time that the folds'
    basic columns took. `closing` is kept for the outputs. A model that is not the ensemble
    sets `finishing`, which gives the seconds that it needs in the place of the refit.
    With `has_rerun`, one trial runs again on half of the rows before that.
    """

    def __init__(
        self, limits: Limits, started: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.n_trials, self.seconds = limits.n_trials, limits.time_budget
        self._trial_timeout = limits.trial_timeout or math.inf
        self._started, self._clock = started, clock
        self.refit_ratio = 0.0
        self.encoding = 0.0
        self.closing = 0.0
        self.finishing: Callable[[Sequence[Trial]], float] | None = None
        self.has_rerun = False

    def elapsed(self) -> float:
        return self._clock() - self._started

    def share_spent(self) -> float:
        return 0.0 if self.seconds is None else self.elapsed() / self.seconds

    def draws(self, n_trials: int, scores: int) -> tuple[int, float]:
        """How many bootstrap draws the estimate gets, and about how long they take."""
        cells = (min(n_trials, shortlist_size(scores)) + _ROW_CELLS) * scores
        each = _DRAW_SECONDS + _CELL_SECONDS * cells
        allowed = min(_ANALYSIS_SECONDS, _ANALYSIS_SHARE * (self.seconds or math.inf))
        count = int(np.clip(allowed / each, _MIN_DRAWS, _MAX_DRAWS))
        return count, count * each

    def left_for_refit(self, ranked: Sequence[Trial]) -> float:
        if self.seconds is None:
            return math.inf
        analysis = self.draws(len(ranked), ranked[0].scored.scores.size)[1] if ranked else 0.0
        return self.seconds - self.elapsed() - analysis - self.closing

    def left_for_trials(self, trials: Sequence[Trial]) -> float:
        """The likely members are the six best trials and the best of each classifier."""
        if self.seconds is None:
            return math.inf
        ranked = best_first(trials)
        rerun = self.rerun_seconds(ranked[0], trials) if ranked else 0.0
        if self.finishing is not None:
            return self.left_for_refit(ranked) - self.finishing(trials) - rerun
        leaders = {trial.candidate.classifier.name: trial for trial in reversed(ranked)}
        likely = {trial.candidate.identity for trial in (*ranked[:6], *leaders.values())}
        runs = [trial.seconds for trial in ranked if trial.candidate.identity in likely]
        encoding = self.refit_ratio * self.encoding_seconds(trials)
        further_draws = min(encoding * len(runs[1:]), _MAX_REDRAW_SHARE * self.seconds)
        work = self.refit_ratio * sum(runs) + encoding + further_draws
        refit = min(work, _MAX_REFIT_SHARE * self.seconds)
        return self.left_for_refit(ranked) - refit - rerun

    def rerun_seconds(self, trial: Trial, trials: Sequence[Trial]) -> float:
        """About what that rerun takes; zero if there is none, or the budget cannot spare it."""
        seconds = _RERUN_RATIO * (trial.seconds + self.encoding_seconds(trials))
        is_affordable = seconds <= _MAX_RERUN_SHARE * (
            math.inf if self.seconds is None else self.seconds
        )
        return seconds if self.has_rerun and is_affordable else 0.0

    def rerun_limit(self) -> float | None:
        return None if self.seconds is None else 1.5 * _MAX_RERUN_SHARE * self.seconds

    def encoding_seconds(self, trials: Sequence[Trial]) -> float:
        """What encoding the folds took, derived columns included. Each worker does it once."""
        return self.encoding + max((t.outcome.encoding_seconds for t in trials), default=0.0)

    def boosting_limit(self, trials: Sequence[Trial]) -> float:
        """When a booster should stop adding trees, so that its trial ends with a result."""
        limit = _BOOSTING_SHARE * self.trial_limit(trials)
        if self.seconds is None or best_first(trials):
            return limit
        return min(limit, _BOOSTING_SHARE * self.left_for_trials(trials) / (1 + self.refit_ratio))

    def is_overrun(self) -> bool:
        """A budget allows a tenth and a second more."""
        return self.seconds is not None and self.elapsed() > 1.1 * self.seconds + 1

    def trial_limit(self, trials: Sequence[Trial]) -> float:
        """Until a trial has completed there is no model to fall back on, so limits are loose.

        The first model is linear, and can be far behind trees. A short budget therefore allows
        the second more than its share.
        """
        if self.seconds is None:
            return self._trial_timeout
        left, completed = self.left_for_trials(trials), len(best_first(trials))
        if not completed:
            return min(max(left / 2, _LAST_CHANCE_SECONDS), self._trial_timeout)
        share = _TRIAL_SHARE * self.seconds
        if completed == 1:
            share = max(share, _SECOND_MODEL_SECONDS)
        return min(left, share, self._trial_timeout)
