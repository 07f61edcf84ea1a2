"""Cross-validate one pipeline: its value, its other metrics, and how certain they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from autobalance.comparison.scores import Bootstrapped
from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import PLAIN_METRICS
from autobalance.decision.scoring import score_out_of_fold
from autobalance.metrics.bootstrap import BootstrapSamples
from autobalance.metrics.metrics import measure
from autobalance.plugin import uncertainty
from autobalance.plugin.fold_fit import FoldCache, FoldResult, fit_fold
from autobalance.plugin.folds import Folds
from autobalance.plugin.metric import Metric
from autobalance.plugin.predictions import Predictions

_REPORTED = ("recall", "precision", "f1", "gmean", "roc_auc", "average_precision", *PLAIN_METRICS)
_REPORTED_WITH_PROBABILITIES = ("brier", "log_loss")


@dataclass(frozen=True)
class Evaluation:
    """What is kept of a pipeline that ran on every fold. It holds nothing about a single row.

    `attributes` are the other metrics, the diagnostics and the notes, for the Optuna trial.
    `fold_scores` has each scorer's value on each fold.
    """

    metric: Bootstrapped
    auc: Bootstrapped
    attributes: dict[str, Any]
    fold_scores: dict[str, list[float]]
    fit_seconds: list[float]
    score_seconds: list[float]
    n_rows: int

    @property
    def value(self) -> float:
        """The trial's value."""
        return self.metric.value


class Evaluator:
    """Evaluates pipelines on the same folds and by the same metric.

    If `n_shared_steps` is a number, all pipelines have that many leading steps in common, and give
    their sampler the same rows. Those steps are then fitted once a fold, and the samplers share
    their neighbour searches and teachers.
    """

    def __init__(
        self, folds: Folds, metric: Metric, n_shared_steps: int | None = None, n_jobs: int = 1
    ) -> None:
        self.folds = folds
        self.metric = metric
        self.is_serial = n_jobs == 1
        self._n_jobs = n_jobs
        self._caches = None
        if n_shared_steps is not None:
            self._caches = [FoldCache(n_shared_steps) for _ in folds.splits]
        self._blocks = None if metric.own_name else uncertainty.jackknife_blocks(folds)

    def fit_folds(self, pipeline: Any, max_rows: float = np.inf) -> Iterator[FoldResult]:
        """Yield each fold's result. With one job, a fold is fitted only when it is asked for."""
        jobs = (
            (pipeline, self.folds, number, self.metric, *self._state_of(number), max_rows)
            for number in range(len(self.folds.splits))
        )
        if self.is_serial:
            yield from (fit_fold(*job) for job in jobs)
        else:
            yield from Parallel(self._n_jobs)(delayed(fit_fold)(*job) for job in jobs)

    def value_of(self, results: Sequence[FoldResult], first_fold: int = 0) -> float:
        """Return the metric on some consecutive folds."""
        if self.metric.scorer is not None:
            return float(np.mean([result.scores[self.metric.name] for result in results]))
        numbers = self.folds.fold_numbers - first_fold
        observed = self.folds.observed.take(
            np.flatnonzero((numbers >= 0) & (numbers < len(results)))
        )
        return self._pooled(results, observed)[1][self.metric.name]

    def evaluate(self, results: Sequence[FoldResult]) -> Evaluation:
        """Combine the results of all folds."""
        if self.metric.scorer is None:
            predictions, attributes = self._pooled(results, self.folds.observed)
            value = attributes[self.metric.name]
        else:
            predictions = Predictions.joined([result.predictions for result in results])
            attributes = self._mean_over_folds(predictions)
            value = self.value_of(results)

        fold_scores = {name: [each.scores[name] for each in results] for name in results[0].scores}
        # Our names are for the rare class, so a scorer of that name for another class leaves them.
        attributes = {name: float(np.mean(each)) for name, each in fold_scores.items()} | attributes
        if self.metric.own_name in (self.metric.name, f"{self.metric.name}_at_half"):
            attributes[self.metric.name] = value
        metric, auc = self._with_uncertainty(value, attributes["roc_auc"], predictions, results)

        fit_seconds = [result.fit_seconds for result in results]
        score_seconds = [result.score_seconds for result in results]
        details: dict[str, Any] = {"fit_seconds": sum(fit_seconds), **results[0].diagnostics}
        if notes := dict.fromkeys(note for result in results for note in result.notes):
            details["notes"] = "; ".join(notes)
        n_rows = max(result.n_rows for result in results)
        return Evaluation(
            metric, auc, attributes | details, fold_scores, fit_seconds, score_seconds, n_rows
        )

    def _state_of(self, number: int) -> tuple[np.ndarray | None, FoldCache]:
        """Return a fold's jackknife blocks and its cache."""
        cache = FoldCache() if self._caches is None else self._caches[number]
        if self._blocks is None:
            return None, cache
        return self._blocks[self.folds.fold_numbers == number], cache

    def _pooled(
        self, results: Sequence[FoldResult], observed: ValidationLabels
    ) -> tuple[Predictions, dict[str, float]]:
        """Return the folds' predictions together, and our metrics of them."""
        predictions = Predictions.joined([result.predictions for result in results])
        found = _measured(_reported(predictions), predictions, observed, observed.weight)
        values = {name: float(value) for name, value in found.items()}
        if not self.metric.tunes_threshold:
            return predictions, values
        log_odds = predictions.log_odds.astype(np.float32)
        scored, at_tuned_threshold = score_out_of_fold(log_odds, observed, self.metric.goal)
        at_half = {name: values[name] for name in PLAIN_METRICS}
        return replace(predictions, decisions=scored.decisions), at_tuned_threshold | at_half

    def _mean_over_folds(self, predictions: Predictions) -> dict[str, float]:
        """Return our metrics as scikit-learn would report them: the mean of each fold's."""
        observed, weights = self.folds.observed, self.folds.table.weights
        by_fold = []
        for number in range(len(self.folds.splits)):
            entries = np.flatnonzero(self.folds.fold_numbers == number)
            if np.ptp(observed.y[entries]) > 0:
                weight = (
                    np.ones(len(entries)) if weights is None else weights[observed.rows[entries]]
                )
                part = predictions.take(entries)
                by_fold.append(_measured(_reported(part), part, observed.take(entries), weight))
        if not by_fold:  # as with leave-one-out
            by_fold = [_measured(_reported(predictions), predictions, observed, observed.weight)]
        return {name: float(np.mean([fold[name] for fold in by_fold])) for name in by_fold[0]}

    @cached_property
    def _samples(self) -> BootstrapSamples:
        return uncertainty.bootstrap_samples(self.folds.observed)

    def _with_uncertainty(
        self, value: float, auc: float, predictions: Predictions, results: Sequence[FoldResult]
    ) -> tuple[Bootstrapped, Bootstrapped]:
        """Return the metric and ROC AUC, each on the same resamples of the rows."""
        observed = self.folds.observed

        def weighted(name: str) -> uncertainty.Weighted:
            return lambda weight: _measured([name], predictions, observed, weight)[name]

        if self._blocks is None:
            assert self.metric.own_name is not None
            return (
                uncertainty.bootstrapped(
                    value, weighted(self.metric.own_name), observed, self._samples
                ),
                uncertainty.bootstrapped(auc, weighted("roc_auc"), observed, self._samples),
            )
        scores = [result.scores[self.metric.name] for result in results]
        by_fold = [result.without_block for result in results]
        values = uncertainty.scorer_without_blocks(scores, by_fold, self._blocks.max() + 1)
        aucs = uncertainty.metric_without_blocks(auc, weighted("roc_auc"), observed, self._blocks)
        return (
            uncertainty.jackknifed(value, values),
            uncertainty.jackknifed(auc, aucs, resolution=1 / observed.rare_rows),
        )


def _reported(predictions: Predictions) -> tuple[str, ...]:
    return _REPORTED if predictions.proba is None else _REPORTED + _REPORTED_WITH_PROBABILITIES


def _measured(
    names: Sequence[str], predictions: Predictions, observed: ValidationLabels, weight: np.ndarray
) -> dict[str, np.ndarray]:
    proba = predictions.scores if predictions.proba is None else predictions.proba
    return measure(names, proba, predictions.decisions, observed, weight, scores=predictions.scores)
