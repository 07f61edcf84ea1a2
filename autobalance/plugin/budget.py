"""How many trials, and how much time, a search has left."""

import math
import time
from numbers import Integral, Real
from typing import Any

from autobalance.errors import InputError
from autobalance.plugin.fold_fit import OutOfTime

DEFAULT_TRIALS = 40


class Budget:
    """The limits of one search. The clock starts when it is made.

    A fit cannot be interrupted, so the time is kept by not starting what would not finish. Until
    one trial has finished nothing is refused, as a search must have a result.
    """

    def __init__(self, n_trials: Any, time_budget: Any) -> None:
        _check(n_trials, time_budget)
        self.n_trials = math.inf if n_trials is None else int(n_trials)
        self.may_end_early = n_trials == DEFAULT_TRIALS
        self._seconds = math.inf if time_budget is None else float(time_budget)
        self._started = time.monotonic()
        self._n_begun = 0
        self._trial_started = self._started
        # For each finished trial: the rows that its classifier was given, and its seconds.
        self._finished: list[tuple[int, float]] = []

    @property
    def share_used(self) -> float:
        """How far the search has come, from 0 to 1."""
        return max(self._n_begun / self.n_trials, self._seconds_used / self._seconds)

    def has_room_for(self, n_trials: int) -> bool:
        """Say whether this many more trials of the usual length would fit."""
        if self._n_begun + n_trials > self.n_trials:
            return False
        if not self._finished:
            return True
        usual = sum(seconds for _, seconds in self._finished) / len(self._finished)
        return n_trials * usual <= self._seconds_left

    def begin_trial(self) -> None:
        """Count a trial, and start its clock."""
        self._n_begun += 1
        self._trial_started = time.monotonic()

    def finish_trial(self, n_rows: int) -> None:
        """Note that the trial ran on every fold, and how many rows its classifier was given."""
        self._finished.append((n_rows, time.monotonic() - self._trial_started))

    @property
    def max_rows(self) -> float:
        """The most rows that a sampler may give the classifier in the time that is left.

        Beyond the largest size so far, the time is taken to grow with its square, as an SVM's does.
        """
        if not self._finished:
            return math.inf
        n_rows, seconds = max(self._finished)
        return n_rows * math.sqrt(max(self._seconds_left / max(seconds, 1e-3), 1))

    def check_pace(self, folds_done: int, n_folds: int) -> None:
        """Raise `OutOfTime` if the trial's other folds would not finish."""
        seconds_a_fold = (time.monotonic() - self._trial_started) / folds_done
        needed = (n_folds - folds_done) * seconds_a_fold
        if self._finished and folds_done < n_folds and needed > self._seconds_left:
            raise OutOfTime("its other folds would take longer than the time that is left")

    @property
    def _seconds_used(self) -> float:
        return time.monotonic() - self._started

    @property
    def _seconds_left(self) -> float:
        return self._seconds - self._seconds_used


def _check(n_trials: Any, time_budget: Any) -> None:
    is_seconds = isinstance(time_budget, Real) and float(time_budget) > 0
    if time_budget is not None and not is_seconds:
        raise InputError(f"time_budget must be a number of seconds above 0, got {time_budget!r}")
    is_count = isinstance(n_trials, Integral) and int(n_trials) >= 1
    if not is_count and not (n_trials is None and is_seconds):
        raise InputError(
            "n_trials must be a whole number of at least 1, or None beside a time_budget, "
            f"got {n_trials!r}"
        )
