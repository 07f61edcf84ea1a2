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
from autobalance.data.subsamples import Subsamples
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.budget import unless_memorised
from autobalance.encoding.layout import layout_of, origins_of
from autobalance.encoding.left_out import LeftOutRates
from autobalance.encoding.table import Blocks
from autobalance.metrics.calibration import calibrated
from autobalance.model.predictor import Member
from autobalance.process_state import collecting_warnings
from autobalance.search.fitting import Examples, encoded, fit_classifier, resample
from autobalance.search.trial import Trial
from autobalance.spaces.boosting import is_booster
from autobalance.spaces.own_pipeline import OwnEncoder

_SUBSAMPLES_TO_PLAN_FOR = 4
_MAX_CELLS = 60_000_000
_MAX_ENCODINGS = 6
# What a fit takes beyond its share of a trial's time.
_OVERHEAD = 1.25
# About how many columns a group of derived ones adds to a row.
_DERIVED_COLUMNS = 25


@dataclass(frozen=True)
class Allowance:
    """What a refit may use. `ratio` is a fit's time on one subsample over its trial's time."""

    seconds: float = math.inf
    ratio: float = 1.0
    encoding_seconds: float = 0.0
    threads: int = 1


@dataclass(frozen=True)
class Refit:
    """The fitted members.

    `shares` has their weights by trial number, and `counts` the most rows of each class that one
    learned from. `fitted_proba` gives their mean for the validated rows, encoded as new rows.
    """

    members: list[Member]
    shares: dict[int, float]
    counts: np.ndarray
    notes: list[str]
    interrupted: bool
    fitted_proba: Callable[[ValidationLabels], np.ndarray]


class RefitError(Exception):
    """A trial that worked on the folds failed on all the rows."""

    def __init__(self, trial: Trial, cause: Exception) -> None:
        super().__init__(f"trial {trial.number} failed on all the rows: {cause}")
        self.number = trial.number


def subsample_ratio(folds: Folds, subsamples: Subsamples) -> float:
    """Estimate how long a fit on one subsample takes, as a multiple of its trial's time."""
    return _OVERHEAD * subsamples.rows_per_class.sum() / sum(len(fold.y) for fold in folds.folds)


def refit_ratio(folds: Folds, subsamples: Subsamples) -> float:
    """Estimate how long a member's refit takes, as a multiple of its trial's time."""
    return subsample_ratio(folds, subsamples) * min(len(subsamples), _SUBSAMPLES_TO_PLAN_FOR)


def _takes_more_rows(trial: Trial) -> bool:
    """Say whether a trial may be fitted on several subsamples: a booster without a sampler may.

    Its time grows only in step with the rows, and weights can stand for a subsample's class sizes.
    """
    candidate = trial.candidate
    return is_booster(candidate.classifier.entry) and candidate.sampler.entry.path is None


def _span_and_encodings(
    trials: Sequence[Trial], data: Dataset, subsamples: Subsamples, allowed: Allowance
) -> tuple[int, int]:
    """Choose how many subsamples the boosters get, and then how often the rows are encoded.

    Both are as many as the time and the memory allow.
    """
    boosting = sum(trial.seconds for trial in trials if _takes_more_rows(trial))
    others = sum(trial.seconds for trial in trials if not _takes_more_rows(trial))
    derived = max(len(trial.candidate.active_groups) for trial in trials)
    width = data.width + _DERIVED_COLUMNS * derived
    most = min(len(trials), _MAX_ENCODINGS) if derived else 1
    for span, encodings in product(range(len(subsamples), 0, -1), range(most, 0, -1)):
        rows = np.minimum(span * subsamples.rows_per_class, np.bincount(data.y)).sum()
        growth = rows / subsamples.rows_per_class.sum()
        fitting = (others + growth * boosting) / allowed.threads
        seconds = allowed.ratio * (fitting + growth * encodings * allowed.encoding_seconds)
        if encodings * rows * width <= _MAX_CELLS and seconds <= allowed.seconds:
            return span, encodings
    return 1, 1


class _Training:
    """Some subsamples of the table, weighted so that the classes stand as they do in one.

    Inner folds and the choice of generated features are partly chance. So the rows are encoded
    several times with other seeds, and the members take turns among these `encodings`. Their
    errors then cancel in their mean.
    """

    def __init__(self, data: Dataset, subsamples: Subsamples, span: int, encodings: int) -> None:
        self._rows = subsamples.rows(0, span)
        self._data = data.take(self._rows)
        training = self._data.training()
        self._blocks = [Blocks(replace(training, draw=n), data.schema) for n in range(encodings)]
        self._left_out = LeftOutRates(training)
        self._encoders: dict[tuple[object, ...], Any] = {}
        self._lock = Lock()
        self.counts = np.bincount(training.y)
        self._weights = None if data.weights is None else training.weight
        if span > 1:
            self._weights = training.weight * (subsamples.rows_per_class / self.counts)[training.y]

    def _blocks_for(self, turn: int) -> Blocks:
        return self._blocks[turn % len(self._blocks)]

    def fit(self, trial: Trial, share: float, seed: int, turn: int, threads: int) -> Member:
        """Fit a trial's candidate on these rows."""
        candidate = trial.candidate
        with self._lock:
            encoder, X = encoded(candidate, self._data, self._blocks_for(turn), seed)
        if not isinstance(encoder, OwnEncoder):
            # Encodings that chose the same columns treat new rows alike, so one encoder will do.
            encoder = self._encoders.setdefault((*layout_of(X), *origins_of(X)), encoder)
        real = Examples(X, self._data.y, self._weights, self._data.labels)
        rounds = trial.outcome.metrics.get("rounds")
        with collecting_warnings([]):
            rows = resample(candidate.sampler, real, seed)
            estimator = fit_classifier(candidate, rows, seed, rounds=rounds, threads=threads)
        return Member(encoder, estimator, trial.scored.calibration, share)

    def proba(
        self, trial: Trial, member: Member, turn: int, observed: ValidationLabels
    ) -> np.ndarray:
        """Return a member's probabilities for the validated rows, encoded as new rows would be."""
        rows = self._rows.searchsorted(observed.rows)
        if isinstance(member.encoder, OwnEncoder):
            matrix = member.encoder.encode(self._data.frame.iloc[rows])
        else:
            in_training = self._blocks_for(turn).encoded(trial.candidate.active_groups)[1]
            matrix = self._left_out.put_into(in_training)[rows]
        out_of_fold = calibrated(trial.scored.scores, trial.scored.calibration)
        return unless_memorised(member.proba(matrix), out_of_fold, observed)


def refit(
    chosen: Sequence[tuple[Trial, float]],
    data: Dataset,
    subsamples: Subsamples,
    seed: int,
    allowed: Allowance,
) -> Refit:
    """Fit trials with their shares, heaviest first, without those that would end too late.

    The first is fitted however long it takes.
    """
    deadline = time.monotonic() + allowed.seconds
    trials = [trial for trial, _ in chosen]
    span, encodings = _span_and_encodings(trials, data, subsamples, allowed)
    spans = [span if _takes_more_rows(trial) else 1 for trial in trials]
    by_span = {each: _Training(data, subsamples, each, encodings) for each in set(spans)}
    trainings = [by_span[each] for each in spans]
    threads_each = max(allowed.threads // len(chosen), 1)

    def fit(index: int) -> Member | None:
        trial, share = chosen[index]
        growth = trainings[index].counts.sum() / subsamples.rows_per_class.sum()
        seconds = allowed.ratio * trial.seconds * growth / threads_each
        if index and time.monotonic() + seconds > deadline:
            return None
        try:
            return trainings[index].fit(trial, share, seed, index, threads_each)
        except MemoryError:
            raise
        except Exception as error:
            raise RefitError(trial, error) from error

    fitted, interrupted = _fit_until_interrupted(fit, len(chosen), allowed.threads)
    total = sum(member.weight for member in fitted.values())
    fitted = {index: replace(each, weight=each.weight / total) for index, each in fitted.items()}

    def fitted_proba(observed: ValidationLabels) -> np.ndarray:
        mean = np.zeros(observed.targets.shape)
        for index, member in fitted.items():
            mean += member.weight * trainings[index].proba(trials[index], member, index, observed)
        return mean

    counts = by_span[max(spans[index] for index in fitted)].counts
    notes = []
    if len(fitted) < len(chosen):
        notes.append(f"the refit ended early, with {len(fitted)} of {len(chosen)} members")
    if counts.sum() < len(data.y):
        notes.append(f"the final model learned from {counts.sum():,} of the {len(data.y):,} rows")
    shares = {trials[index].number: member.weight for index, member in fitted.items()}
    members = _grouped_by_encoder(list(fitted.values()))
    return Refit(members, shares, counts, notes, interrupted, fitted_proba)


def _grouped_by_encoder(members: list[Member]) -> list[Member]:
    """Put members that share an encoder side by side, so that a prediction runs it once."""
    encoders = [id(member.encoder) for member in members]
    return sorted(members, key=lambda member: encoders.index(id(member.encoder)))


def _fit_until_interrupted(
    fit: Callable[[int], Member | None], count: int, threads: int
) -> tuple[dict[int, Member], bool]:
    """Return the fitted members by position, and whether Ctrl-C ended the fitting early."""
    fitted = {}
    try:
        for index, member in enumerate(_in_order(fit, count, threads)):
            if member is not None:
                fitted[index] = member
    except KeyboardInterrupt:
        if not fitted:
            raise
        return fitted, True
    return fitted, False


def _in_order(fit: Callable[[int], Any], count: int, threads: int) -> Iterator[Any]:
    """Run the fits, and yield their results in order.

    Threads will do, as the classifiers spend their time outside Python.
    """
    if min(threads, count) == 1:
        yield from map(fit, range(count))
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(fit, range(count))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
