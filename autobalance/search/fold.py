"""One candidate on one fold. This is all that a worker runs."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autobalance.data.folds import Fold, Folds
from autobalance.encoding.layout import bare
from autobalance.model.predictor import raw_scores
from autobalance.process_state import collecting_warnings
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.samplers.diagnostics import describe, source_columns
from autobalance.samplers.resampler import NotApplicable
from autobalance.search.fitting import (
    Examples,
    check_size,
    fit_classifier,
    fold_matrices,
    resample,
    rounds_kept,
)
from autobalance.search.trial import COMPLETE, FAIL, PRUNED, SKIPPED, TOO_SLOW
from autobalance.spaces.boosting import stops_early
from autobalance.spaces.own_pipeline import own_encoder
from autobalance.spaces.space import Candidate

# A running fit cannot be stopped, so under a time limit a long one is first timed on a sample.
_TIMED_SAMPLE_ROWS = 1_000
_TIMED_FROM_ROWS = 5_000


@dataclass(frozen=True)
class FoldJob:
    """A candidate to fit on the fold with this `index`.

    The fit may take `seconds`, and a booster stops adding trees after `boosting_seconds`.
    """

    candidate: Candidate
    seed: int
    index: int
    seconds: float = math.inf
    boosting_seconds: float = math.inf


@dataclass
class FoldResult:
    """What a fold gave. `scores` are for the validation rows at the positions `slots`.

    `seconds` leaves out the encoding. `ran_out_of_time` says that a booster was stopped early.
    """

    state: str = COMPLETE
    reason: str = ""
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    slots: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    rounds: int | None = None
    ran_out_of_time: bool = False
    class_counts: dict[str, list[int]] = field(default_factory=dict)
    diagnostics: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    encoding_seconds: float = 0.0


class _TooSlow(Exception):
    pass


def run_fold(folds: Folds, job: FoldJob) -> FoldResult:
    """Resample, fit and score one fold. A candidate's fault becomes the result's state."""
    result = FoldResult()
    started = time.perf_counter()
    try:
        with collecting_warnings(result.notes):
            _fit_and_score(folds, job, result)
    except _TooSlow:
        result.state, result.reason = PRUNED, TOO_SLOW
    except NotApplicable as error:
        result.state, result.reason = SKIPPED, str(error)
    except Exception as error:
        result.state, result.reason = FAIL, f"{type(error).__name__}: {error}"
    result.seconds = time.perf_counter() - started - result.encoding_seconds
    return result


def _fit_and_score(folds: Folds, job: FoldJob, result: FoldResult) -> None:
    """Fill in `result` step by step, so that a fit that fails still tells what came before it."""
    candidate = job.candidate
    fold = folds.folds[job.index]
    is_first_fold = job.index == 0

    before_encoding = time.perf_counter()
    X, X_valid = fold_matrices(candidate, fold, job.seed)
    started = time.perf_counter()
    result.encoding_seconds = started - before_encoding

    real, watched = _training_rows(fold, X, candidate, folds.observed.labels)
    check_size(candidate.sampler.entry, fold.X)
    with reuse_neighbors(fold.neighbours):
        rows = resample(candidate.sampler, real, job.seed)
    result.class_counts = {
        "before": np.bincount(real.y).tolist(),
        "after": np.bincount(rows.y).tolist(),
    }
    if rows.sampler is not None:
        result.notes += rows.sampler.notes_
        if is_first_fold:
            result.diagnostics = _diagnostics(fold, real, rows, X_valid, candidate)

    check_size(candidate.classifier.entry, rows.X)
    if is_first_fold:
        _check_speed(job, rows)
    deadline = math.inf
    if stops_early(candidate.classifier.entry):
        deadline = started + job.boosting_seconds
    fitted = fit_classifier(candidate, rows, job.seed, watched=watched, deadline=deadline)
    result.ran_out_of_time = time.perf_counter() > deadline
    if watched or result.ran_out_of_time:
        result.rounds = rounds_kept(fitted)

    result.scores = raw_scores(fitted, X_valid)
    result.slots = fold.slots
    if not np.isfinite(result.scores).all():
        raise ValueError(f"{candidate.classifier.name} gave scores that are not finite")


def _training_rows(
    fold: Fold, X: np.ndarray, candidate: Candidate, labels: Sequence[Any]
) -> tuple[Examples, Examples | None]:
    """The rows to train on, and any that are kept back from them to stop a booster early."""
    weights = None if fold.training.weights is None else fold.training.weight
    real = Examples(X, fold.y, weights, labels)
    is_watched = fold.training.watched
    if is_watched is not None and stops_early(candidate.classifier.entry):
        kept = real.take(np.flatnonzero(~is_watched)).counted()
        watched = real.take(np.flatnonzero(is_watched)).counted()
        if len(np.unique(kept.y)) == len(np.unique(watched.y)) == len(labels):
            return kept, watched
    return real.counted(), None


def _check_speed(job: FoldJob, rows: Examples) -> None:
    """Raise if a fit on a sample shows that the whole would take too long."""
    stops_in_time = stops_early(job.candidate.classifier.entry)
    if job.seconds == math.inf or stops_in_time or len(rows.y) < _TIMED_FROM_ROWS:
        return
    stride = len(rows.y) // _TIMED_SAMPLE_ROWS
    sample = rows.take(np.argsort(rows.y, kind="stable")[::stride])
    started = time.perf_counter()
    try:
        fit_classifier(job.candidate, sample, job.seed)
    except ValueError:  # the sample may have too few rare rows
        return
    if stride * (time.perf_counter() - started) > job.seconds:
        raise _TooSlow


def _diagnostics(
    fold: Fold, real: Examples, rows: Examples, X_valid: np.ndarray, candidate: Candidate
) -> dict[str, float]:
    """What the new rows are like in the basic columns, or in those of the user's own Pipeline."""
    width = (real.X if own_encoder(candidate.classifier.entry) else fold.X).shape[1]
    sets = (real.X, real.y), (rows.X, rows.y), (X_valid, fold.y_valid)
    given, made, held = ((bare(X)[:, :width], y) for X, y in sets)
    r = candidate.sampler.arguments.get("r", 2)
    with reuse_neighbors(fold.neighbours):
        found = describe(given, made, held, r, source_columns(real.X)[:width])
    assert rows.sampler is not None
    found["rows_requested"] = float(rows.sampler.rows_requested_)
    for name in ("p_init", "p_boundary"):
        if by_class := getattr(rows.sampler.sampler_, f"{name}_", None):
            found[name] = float(np.mean(list(by_class.values())))
    return {f"synthetic.{name}": value for name, value in found.items()}
