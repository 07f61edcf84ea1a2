"""Fit the ensemble's members on all the rows, in the time that is left."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from threading import Lock
from typing import Any

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.folds import Folds
from autobalance.data.portions import Portions
from autobalance.encoding.layout import layout_of, origins_of
from autobalance.encoding.table import Blocks
from autobalance.model.predictor import Member
from autobalance.process_state import collecting_warnings
from autobalance.search.fitting import Examples, encoded, fit_classifier, resample
from autobalance.search.trial import Trial
from autobalance.spaces.boosting import is_booster
from autobalance.spaces.own_pipeline import OwnEncoder

_PORTIONS_TO_PLAN_FOR = 4
_MAX_CELLS = 60_000_000
_MOST_DRAWS = 6
# What a fit takes beyond its share of a trial's time, and what derived columns add to a row.
_OVERHEAD, _DERIVED_COLUMNS = 1.25, 25


@dataclass(frozen=True)
class Allowance:
    """What a refit may use. `ratio` is a fit's time on one portion over its trial's time."""

    seconds: float = math.inf
    ratio: float = 1.0
    encoding_seconds: float = 0.0
    threads: int = 1


@dataclass(frozen=True)
class Refit:
    """`shares` holds the fitted trials' weights by number, and `counts` the most rows by class.

    `fitted_proba` gives the members' probabilities for rows of portion 0, as encoded in training.
    """

    members: list[Member]
    shares: dict[int, float]
    counts: np.ndarray
    notes: list[str]
    interrupted: bool
    fitted_proba: Callable[[np.ndarray], np.ndarray]


class RefitError(Exception):
    """A trial that worked on the folds failed on all the rows."""

    def __init__(self, trial: Trial, cause: Exception) -> None:
        super().__init__(f"trial {trial.number} failed on all the rows: {cause}")
        self.number = trial.number


def portion_ratio(folds: Folds, portions: Portions) -> float:
    return _OVERHEAD * portions.quotas.sum() / sum(len(fold.y) for fold in folds.folds)


def refit_ratio(folds: Folds, portions: Portions) -> float:
    """About how long a member's refit takes, as a multiple of its trial's time."""
    return portion_ratio(folds, portions) * min(len(portions), _PORTIONS_TO_PLAN_FOR)


def _takes_more_rows(trial: Trial) -> bool:
    """A booster's time grows only in step with the rows, and weights can stand for a portion."""
    candidate = trial.candidate
    return is_booster(candidate.classifier.entry) and candidate.sampler.entry.path is None


def _span_and_draws(
    trials: Sequence[Trial], data: Dataset, portions: Portions, allowed: Allowance
) -> tuple[int, int]:
    """How many portions the boosters get, and then how many draws of the derived columns.

    Both are as many as the time and the memory allow.
    """
    boosting = sum(trial.seconds for trial in trials if _takes_more_rows(trial))
    others = sum(trial.seconds for trial in trials if not _takes_more_rows(trial))
    derived = max(len(trial.candidate.active_groups) for trial in trials)
    width = data.width + _DERIVED_COLUMNS * derived
    most_draws = min(len(trials), _MOST_DRAWS) if derived else 1
    for span, draws in product(range(len(portions), 0, -1), range(most_draws, 0, -1)):
        rows = np.minimum(span * portions.quotas, np.bincount(data.y)).sum()
        growth = rows / portions.quotas.sum()
        fitting = (others + growth * boosting) / allowed.threads
        seconds = allowed.ratio * (fitting + growth * draws * allowed.encoding_seconds)
        if draws * rows * width <= _MAX_CELLS and seconds <= allowed.seconds:
            return span, draws
    return 1, 1


class _Training:
    """Some portions of the table, weighted so that the classes stand as they do in one.

    Inner folds and the choice of generated features are partly chance. The members therefore take
    turns among several `draws` of them, and make errors that cancel in their mean.
    """

    def __init__(self, data: Dataset, portions: Portions, span: int, draws: int) -> None:
        self._rows = portions.rows(0, span)
        self._data = data.take(self._rows)
        training = self._data.training()
        self._draws = [Blocks(replace(training, draw=n), data.schema) for n in range(draws)]
        self._encodings: dict[tuple[object, ...], Any] = {}
        self._lock = Lock()
        self.counts = np.bincount(training.y)
        self._weights = None if data.weights is None else training.weight
        if span > 1:
            self._weights = training.weight * (portions.quotas / self.counts)[training.y]

    def _blocks(self, turn: int) -> Blocks:
        return self._draws[turn % len(self._draws)]

    def fit(self, trial: Trial, share: float, seed: int, turn: int, threads: int) -> Member:
        candidate, rounds = trial.candidate, trial.outcome.metrics.get("rounds")
        with self._lock:
            encoding, X = encoded(candidate, self._data, self._blocks(turn))
        if not isinstance(encoding, OwnEncoder):  # draws that chose alike encode new rows alike
            encoding = self._encodings.setdefault((*layout_of(X), *origins_of(X)), encoding)
        real = Examples(X, self._data.y, self._weights, self._data.labels)
        with collecting_warnings([]):
            rows = resample(candidate.sampler, real, seed)
            estimator = fit_classifier(candidate, rows, seed, rounds=rounds, threads=threads)
        return Member(encoding, estimator, trial.scored.calibration, share)

    def proba(self, trial: Trial, member: Member, turn: int, rows: np.ndarray) -> np.ndarray:
        """For rows of the table, encoded as in training: no column holds a row's own label."""
        rows = self._rows.searchsorted(rows)
        if isinstance(member.encoder, OwnEncoder):
            return member.proba(member.encoder.encode(self._data.frame.iloc[rows]))
        return member.proba(self._blocks(turn).encoded(trial.candidate.active_groups)[1][rows])


def refit(
    chosen: Sequence[tuple[Trial, float]],
    data: Dataset,
    portions: Portions,
    seed: int,
    allowed: Allowance,
) -> Refit:
    """Fit trials with their shares, heaviest first, without those that would end too late.

    The first is fitted however long it takes.
    """
    deadline = time.monotonic() + allowed.seconds
    span, draws = _span_and_draws([trial for trial, _ in chosen], data, portions, allowed)
    spans = [span if _takes_more_rows(trial) else 1 for trial, _ in chosen]
    trainings = {each: _Training(data, portions, each, draws) for each in set(spans)}
    threads_each = max(allowed.threads // len(chosen), 1)

    def fit(index: int) -> Member | None:
        (trial, share), training = chosen[index], trainings[spans[index]]
        expected = allowed.ratio * trial.seconds * training.counts.sum() / portions.quotas.sum()
        if index and time.monotonic() + expected / threads_each > deadline:
            return None
        try:
            return training.fit(trial, share, seed, index, threads_each)
        except MemoryError:
            raise
        except Exception as error:
            raise RefitError(trial, error) from error

    fitted, interrupted = {}, False
    try:
        for index, member in enumerate(_in_order(fit, len(chosen), allowed.threads)):
            if member is not None:
                fitted[index] = member
    except KeyboardInterrupt:
        if not fitted:
            raise
        interrupted = True
    counts = trainings[max(spans[index] for index in fitted)].counts
    notes = []
    if len(fitted) < len(chosen):
        notes.append(f"the refit ended early, with {len(fitted)} of {len(chosen)} members")
    if (rows := counts.sum()) < len(data.y):
        notes.append(f"the final model learned from {rows:,} of the {len(data.y):,} rows")
    total = sum(member.weight for member in fitted.values())
    fitted = {index: replace(each, weight=each.weight / total) for index, each in fitted.items()}
    shares = {chosen[index][0].number: member.weight for index, member in fitted.items()}
    encoders = [id(member.encoder) for member in fitted.values()]
    # Neighbours then share an encoder, which runs once.
    members = sorted(fitted.values(), key=lambda member: encoders.index(id(member.encoder)))

    def fitted_proba(rows: np.ndarray) -> np.ndarray:
        parts = [trainings[spans[n]].proba(chosen[n][0], fitted[n], n, rows) for n in fitted]
        return np.sum(parts, axis=0)

    return Refit(members, shares, counts, notes, interrupted, fitted_proba)


def _in_order(fit: Callable[[int], Any], count: int, threads: int) -> Iterator[Any]:
    """Threads will do, as the classifiers spend their time outside Python."""
    if min(threads, count) == 1:
        yield from map(fit, range(count))
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(fit, range(count))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
