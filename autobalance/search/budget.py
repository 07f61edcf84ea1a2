"""Share a fit's time among the trials, the final model, its estimate and the outputs.

Without a time budget the clock is never read, so that such a search is the same in every run.
"""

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
# The estimate's bootstrap samples, and the most time that they get. With the most samples, their
# own noise is about a sixteenth of the way to an interval's end.
_MIN_SAMPLES = 30
_MAX_SAMPLES = 100
_ESTIMATE_SHARE = 0.04
_ESTIMATE_SECONDS = 1.5
# Rough costs of one bootstrap sample on one core: a fixed part, and a part for each score. Each
# row also costs as much as this many scores.
_SAMPLE_SECONDS = 1.5e-3
_SCORE_SECONDS = 2.5e-8
_SCORES_A_ROW = 15
# The largest shares of the budget for one trial, the refit and the rerun on half of the rows.
_TRIAL_SHARE = 0.2
_MAX_REFIT_SHARE = 0.45
_MAX_RERUN_SHARE = 0.1
# Of the refit's share, this much may go to encoding the rows again for each member.
_MAX_REENCODING_SHARE = 0.1
# The best trials that are expected to be members, beside the best of each classifier.
_LIKELY_MEMBERS = 6
# A booster stops at this share of its trial's time, and the rerun takes this share of a trial's.
_BOOSTING_SHARE = 0.8
_RERUN_RATIO = 0.6
# The first and the second model get this long, however short the budget.
_FIRST_MODEL_SECONDS = 5.0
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

    Attributes
    ----------
    refit_ratio : float
        How long a member's refit takes, as a multiple of its trial's time.
    encoding : float
        The seconds that the folds' basic columns took.
    closing_seconds : float
        The seconds to keep for writing the outputs.
    finishing : callable or None
        Gives the seconds that a model other than the ensemble needs, in the place of the refit.
    has_rerun : bool
        Whether one trial runs again on half of the rows, to measure the learning curve.
    """

    def __init__(
        self, limits: Limits, started: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.n_trials = limits.n_trials
        self.seconds = limits.time_budget
        self._trial_timeout = limits.trial_timeout or math.inf
        self._started = started
        self._clock = clock
        self.refit_ratio = 0.0
        self.encoding = 0.0
        self.closing_seconds = 0.0
        self.finishing: Callable[[Sequence[Trial]], float] | None = None
        self.has_rerun = False

    def elapsed(self) -> float:
        return self._clock() - self._started

    def share_spent(self) -> float:
        return 0.0 if self.seconds is None else self.elapsed() / self.seconds

    def is_overrun(self) -> bool:
        """Whether the fit has taken more than its budget, a tenth of it and a second."""
        return self.seconds is not None and self.elapsed() > 1.1 * self.seconds + 1

    def samples(self, n_trials: int, scores: int) -> tuple[int, float]:
        """How many bootstrap samples the estimate gets, and about how long they take."""
        shortlisted = min(n_trials, shortlist_size(scores))
        each = _SAMPLE_SECONDS + _SCORE_SECONDS * (shortlisted + _SCORES_A_ROW) * scores
        allowed = min(_ESTIMATE_SECONDS, _ESTIMATE_SHARE * (self.seconds or math.inf))
        count = int(np.clip(allowed / each, _MIN_SAMPLES, _MAX_SAMPLES))
        return count, count * each

    def left_for_refit(self, ranked: Sequence[Trial]) -> float:
        """The seconds that are left, without those for the estimate and the outputs."""
        if self.seconds is None:
            return math.inf
        left = self.seconds - self.elapsed() - self.closing_seconds
        if ranked:
            _, estimate = self.samples(len(ranked), ranked[0].scored.scores.size)
            left -= estimate
        return left

    def left_for_trials(self, trials: Sequence[Trial]) -> float:
        """The seconds that are left, without those for the final model and all that follows it."""
        if self.seconds is None:
            return math.inf
        ranked = best_first(trials)
        rerun = self.rerun_seconds(ranked[0], trials) if ranked else 0.0
        if self.finishing is None:
            final_model = self._refit_seconds(trials, self.seconds)
        else:
            final_model = self.finishing(trials)
        return self.left_for_refit(ranked) - final_model - rerun

    def _refit_seconds(self, trials: Sequence[Trial], budget: float) -> float:
        """The time to keep for refitting the trials that are likely to be members."""
        ranked = best_first(trials)
        best_of_each = {trial.candidate.classifier.name: trial for trial in reversed(ranked)}
        likely = {trial.number: trial for trial in ranked[:_LIKELY_MEMBERS]}
        likely |= {trial.number: trial for trial in best_of_each.values()}

        fitting = self.refit_ratio * sum(trial.seconds for trial in likely.values())
        encoding = self.refit_ratio * self.encoding_seconds(trials)
        reencoding = min(encoding * max(len(likely) - 1, 0), _MAX_REENCODING_SHARE * budget)
        return min(fitting + encoding + reencoding, _MAX_REFIT_SHARE * budget)

    def rerun_seconds(self, trial: Trial, trials: Sequence[Trial]) -> float:
        """About how long the trial takes on half of the rows. Zero if it is not to run on them."""
        if not self.has_rerun:
            return 0.0
        seconds = _RERUN_RATIO * (trial.seconds + self.encoding_seconds(trials))
        if self.seconds is not None and seconds > _MAX_RERUN_SHARE * self.seconds:
            return 0.0
        return seconds

    def rerun_limit(self) -> float | None:
        """The seconds after which that rerun is given up."""
        return None if self.seconds is None else 1.5 * _MAX_RERUN_SHARE * self.seconds

    def encoding_seconds(self, trials: Sequence[Trial]) -> float:
        """How long encoding the folds took, derived columns included. Each worker does it once."""
        derived = max((trial.outcome.encoding_seconds for trial in trials), default=0.0)
        return self.encoding + derived

    def trial_limit(self, trials: Sequence[Trial]) -> float:
        """The seconds that the next trial may take.

        Until a trial has completed there is no model to fall back on, so the limit is loose. The
        first model is linear, and can be far behind trees, so a short budget also allows the
        second more than its share.
        """
        if self.seconds is None:
            return self._trial_timeout
        left = self.left_for_trials(trials)
        completed = len(best_first(trials))
        if not completed:
            return min(max(left / 2, _FIRST_MODEL_SECONDS), self._trial_timeout)
        share = _TRIAL_SHARE * self.seconds
        if completed == 1:
            share = max(share, _SECOND_MODEL_SECONDS)
        return min(left, share, self._trial_timeout)

    def boosting_limit(self, trials: Sequence[Trial]) -> float:
        """The seconds after which a booster adds no trees, so that its trial ends with a result."""
        limit = _BOOSTING_SHARE * self.trial_limit(trials)
        if self.seconds is None or best_first(trials):
            return limit
        # The first model must also leave the time for its own refit.
        return min(limit, _BOOSTING_SHARE * self.left_for_trials(trials) / (1 + self.refit_ratio))
