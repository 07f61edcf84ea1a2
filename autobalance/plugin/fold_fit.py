"""Fit a pipeline on one fold and score it, as `cross_val_score` does.

The steps are fitted one by one, not through `Pipeline.fit`. That lets us see what the sampler
made, carry weights through it, and keep the steps before it for the next trial.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.utils import _safe_indexing

from autobalance.errors import InputError
from autobalance.plugin.folds import Folds
from autobalance.plugin.metric import Metric, Scorer, needs_only_predictions, takes_weights
from autobalance.plugin.predictions import CachedClassifier, Predictions, predictions_of
from autobalance.plugin.resampling import describe_resampling, notes_of, resample
from autobalance.plugin.steps import (
    Step,
    TrainingSet,
    fit_transformer,
    is_sampler,
    is_skipped,
    steps_of,
)
from autobalance.process_state import collecting_warnings
from autobalance.samplers._neighbors import reuse_neighbors
from autobalance.spaces.estimators import fit_weighted, quieten, unfitted


class OutOfTime(Exception):
    """A trial would not finish within the time budget."""


@dataclass(frozen=True)
class FoldResult:
    """What one fold shows.

    `scores` has each scorer's value, by name. `without_block` has the main scorer's value without
    each block of rows, for the jackknife. `n_rows` counts the rows that the classifier was given.
    """

    predictions: Predictions
    scores: dict[str, float]
    without_block: dict[int, float]
    diagnostics: dict[str, float]
    notes: list[str]
    n_rows: int
    fit_seconds: float
    score_seconds: float


@dataclass
class FoldCache:
    """What the trials of one search share on one fold. It stays in the process that filled it.

    `n_steps` is the number of leading steps that are the same in every trial. `samplers` keeps
    neighbour searches and teachers.
    """

    n_steps: int = 0
    fitted: tuple[list[Step], TrainingSet, TrainingSet] | None = None
    samplers: dict[Any, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return FoldCache, ()


def fit_fold(
    pipeline: Any,
    folds: Folds,
    number: int,
    metric: Metric,
    blocks: np.ndarray | None,
    cache: FoldCache,
    max_rows: float = np.inf,
) -> FoldResult:
    """Fit a copy of `pipeline` on the fold `number`, and score it. Warnings become notes.

    `blocks` has the jackknife's block for each validation row, if the metric needs one. The first
    fold also gives the diagnostics. `OutOfTime` is raised if a sampler gives over `max_rows` rows.
    """
    notes: list[str] = []
    users_config = get_config()
    with collecting_warnings(notes), config_context(**users_config):
        started = time.perf_counter()
        pipeline = unfitted(pipeline)
        quieten(pipeline)
        steps = steps_of(pipeline)
        train, valid = _after_shared_steps(steps, folds, number, cache)

        diagnostics: dict[str, float] = {}
        active = [step for _, step in steps[cache.n_steps : -1] if not is_skipped(step)]
        for are_samplers, run in groupby(active, is_sampler):
            if not are_samplers:
                train, valid = _transformed(list(run), train, valid)
                continue
            samplers, before = list(run), train
            with reuse_neighbors(cache.samplers):
                for sampler in samplers:
                    train = resample(sampler, train)
                    notes += notes_of(sampler)
                if number == 0 and not diagnostics:
                    diagnostics = describe_resampling(samplers, before, train, valid)

        if len(train.y) > max_rows:
            raise OutOfTime(f"{len(train.y):,} rows would take longer than the time that is left")
        classifier = steps[-1][1]
        fit_weighted(classifier, train.X, train.y, train.weights)
        fitted = time.perf_counter()

        cached = CachedClassifier(classifier, valid.X)
        score = _scoring_function(pipeline, cached, folds, number)
        all_rows = np.arange(len(valid.y))
        scorers = {metric.name: metric.scorer, **metric.other_scorers}
        scores = {name: score(scorer, all_rows) for name, scorer in scorers.items() if scorer}
        predictions = predictions_of(cached, folds.labels)
        scored = time.perf_counter()

        without_block = {}
        if blocks is not None and metric.scorer is not None:
            without_block = _jackknife(score, metric.scorer, blocks)

    return FoldResult(
        predictions,
        scores,
        without_block,
        diagnostics,
        notes,
        n_rows=len(train.y),
        fit_seconds=fitted - started,
        score_seconds=scored - fitted,
    )


def fit_on_all_rows(pipeline: Any, table: TrainingSet) -> None:
    """Fit a pipeline in place, as on a fold. Its samplers stay unfitted, and so keep no rows."""
    *leading, (_, classifier) = steps_of(pipeline)
    for _, step in leading:
        if is_sampler(step):
            table = resample(unfitted(step), table)
        elif not is_skipped(step):
            table = fit_transformer(step, table)
    fit_weighted(classifier, table.X, table.y, table.weights)


def _after_shared_steps(
    steps: list[Step], folds: Folds, number: int, cache: FoldCache
) -> tuple[TrainingSet, TrainingSet]:
    """Put the fitted shared steps into `steps`, and return the fold's rows as they leave them."""
    if cache.fitted is None:
        train, valid = map(folds.rows, folds.splits[number])
        shared = steps[: cache.n_steps]
        transformers = [step for _, step in shared if not is_skipped(step)]
        if not transformers:
            return train, valid
        cache.fitted = shared, *_transformed(transformers, train, valid)
    steps[: cache.n_steps], train, valid = cache.fitted
    return deepcopy(train), deepcopy(valid)  # a later step may change its input in place


def _transformed(
    transformers: Sequence[Any], train: TrainingSet, valid: TrainingSet
) -> tuple[TrainingSet, TrainingSet]:
    for transformer in transformers:
        train = fit_transformer(transformer, train)
        valid = replace(valid, X=transformer.transform(valid.X))
    return train, valid


ScoringFunction = Callable[[Scorer, np.ndarray], float]


def _scoring_function(
    pipeline: Any, cached: CachedClassifier, folds: Folds, number: int
) -> ScoringFunction:
    """Return a function that applies a scorer to some of the fold's validation rows."""
    validated = folds.splits[number][1]
    table = folds.table

    def score(scorer: Scorer, positions: np.ndarray) -> float:
        rows = validated[positions]
        y = _safe_indexing(table.y, rows)
        weights = {}
        if table.weights is not None and takes_weights(scorer):
            weights["sample_weight"] = table.weights[rows]
        if needs_only_predictions(scorer):
            value = scorer(cached, positions, y, **weights)
        else:
            value = scorer(pipeline, _safe_indexing(table.X, rows), y, **weights)
        if not isinstance(value, Real | np.ndarray) or np.size(value) != 1:
            raise InputError(
                f"a scorer must return one number, got {type(value).__name__}. For several "
                "metrics, give a dict of scorers"
            )
        return float(np.asarray(value).item())

    return score


def _jackknife(score: ScoringFunction, scorer: Scorer, blocks: np.ndarray) -> dict[int, float]:
    """Score the fold without each of its blocks in turn. An undefined score is NaN."""
    without_block = {}
    for block in np.unique(blocks).tolist():
        others = np.flatnonzero(blocks != block)
        try:
            with warnings.catch_warnings(action="ignore"):
                without_block[block] = score(scorer, others) if len(others) else np.nan
        except (ValueError, ZeroDivisionError):  # the other rows may lack a class
            without_block[block] = np.nan
    return without_block
