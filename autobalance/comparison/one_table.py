"""Score the samplers on one table, from their searches' predictions for the held-out rows.

A sampler's score is the mean over the outer folds, as `cross_val_score` would give it. Its
intervals come from bootstrap samples of the held-out rows, which are the same for all samplers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from statistics import median_low, mode
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

from autobalance.comparison.outer_folds import OuterFolds, searches_of
from autobalance.comparison.ranking import COLUMNS, rank_samplers
from autobalance.comparison.scores import TrialScores, bootstrap_scores
from autobalance.comparison.searches import Results
from autobalance.comparison.tuning import SearchResult
from autobalance.data.dataset import Dataset
from autobalance.data.validation_labels import ValidationLabels, validation_labels
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored, reported_metrics
from autobalance.errors import InputError
from autobalance.metrics.bootstrap import LEVEL, BootstrapSamples, bootstrap
from autobalance.metrics.metrics import measure, row_losses
from autobalance.store.summary import Rows

# A large table gets fewer bootstrap samples, so that their row weights fit in memory.
_MOST_SAMPLES = 400
_FEWEST_SAMPLES = 30
_MOST_WEIGHTS = 20_000_000
# Each bootstrap sample calls the user's own metric twice for every sampler.
_MOST_SAMPLES_OF_OWN_METRIC = 60


@dataclass(frozen=True)
class TableScores:
    """One table's rows of `Comparison.scores`, `folds` and `duels`. The scores are best first."""

    scores: Rows
    folds: Rows
    duels: Rows


def score_table(
    name: str, repeats: Sequence[OuterFolds], samplers: Sequence[str], results: Results, goal: Goal
) -> TableScores:
    """Score and rank the samplers. One that could not run on every outer fold gets no score."""
    data = repeats[0].data
    held_out = [rows for outer in repeats for _, rows in outer.splits]
    fold_labels = [_labels(data, rows) for rows in held_out]
    all_labels = _labels(data, np.concatenate(held_out))
    evenly_weighted = _with_equal_folds(all_labels, held_out)
    samples = bootstrap(evenly_weighted, _sample_count(all_labels, goal), repeats[0].seed)

    bootstrapped = {}
    columns = {}
    folds: Rows = []
    failed: Rows = []
    for sampler in samplers:
        searches = searches_of(name, sampler, repeats)
        own = [results[search] for search in searches]
        if reasons := [result.reason for result in own if result.reason]:
            failed.append(_failure(name, sampler, reasons[0]))
            continue

        metrics = []
        for search, result, labels in zip(searches, own, fold_labels, strict=True):
            found = _measure(_scored([result], labels), labels, goal)
            metrics.append(found)
            folds.append({**vars(search), **result.chosen, "score": found[goal.metric], **found})
        by_fold = pd.DataFrame(metrics)
        means = by_fold.mean().to_dict()
        pooled = _scored(own, all_labels)
        bootstrapped[sampler] = _bootstrap(sampler, pooled, evenly_weighted, samples, goal, means)
        columns[sampler] = {
            "sd": float(by_fold[goal.metric].std()) if len(own) > 1 else None,
            "pooled": _measure(pooled, all_labels, goal)[goal.metric],
            **means,
            **_typical([result.chosen for result in own]),
        }
    if not bootstrapped:
        raise InputError(f"{name}: no sampler could run: {failed[0]['reason']}")

    scores = []
    for row in rank_samplers(list(bootstrapped.values()), goal.sign):
        scores.append({"table": name, **row, **columns[row["sampler"]], "reason": ""})
    for row in (*scores, *failed):
        del row["trial"]  # each outer fold has a best trial of its own
    return TableScores(scores + failed, folds, _duels(scores, bootstrapped))


def _failure(table: str, sampler: str, reason: str) -> dict[str, Any]:
    row = {"table": table, **dict.fromkeys(COLUMNS)}
    return row | {"sampler": sampler, "outcome": "could not run", "reason": reason}


def _labels(data: Dataset, rows: np.ndarray) -> ValidationLabels:
    return validation_labels(data, rows, class_weights=np.ones(len(data.classes)))


def _with_equal_folds(labels: ValidationLabels, held_out: Sequence[np.ndarray]) -> ValidationLabels:
    """Weigh the rows so that every fold counts equally, as it does in the mean over the folds.

    Without this, the intervals would be too narrow when some of the user's folds are small.
    """
    sizes = np.array([len(rows) for rows in held_out])
    factors = np.repeat(sizes.mean() / sizes, sizes)
    return replace(labels, weight=(labels.weight * factors).astype(np.float32))


def _sample_count(labels: ValidationLabels, goal: Goal) -> int:
    most = _MOST_SAMPLES_OF_OWN_METRIC if goal.is_own else _MOST_SAMPLES
    return int(np.clip(_MOST_WEIGHTS // len(labels.y), _FEWEST_SAMPLES, most))


def _scored(results: Sequence[SearchResult], labels: ValidationLabels) -> Scored:
    """Join the predictions of some outer folds. They need no further calibration."""
    proba = np.hstack([result.proba for result in results])
    decisions = np.hstack([result.decisions for result in results])
    log_odds = logit(proba.astype(float).clip(1e-12, 1 - 1e-12))
    unchanged = np.tile([1.0, 0.0], (len(proba), 1))
    return Scored(log_odds, unchanged, decisions, row_losses("log_loss", proba, labels))


def _measure(scored: Scored, labels: ValidationLabels, goal: Goal) -> dict[str, float]:
    proba = expit(scored.scores)
    names = reported_metrics(goal)
    found = measure(names, proba, scored.decisions, labels, labels.weight, goal.costs)
    return {metric: float(value) for metric, value in found.items()}


def _bootstrap(
    sampler: str,
    pooled: Scored,
    labels: ValidationLabels,
    samples: BootstrapSamples,
    goal: Goal,
    means: Mapping,
) -> TrialScores:
    """Score the bootstrap samples, which give the spread around the `means` over the folds."""
    found = bootstrap_scores(sampler, pooled, labels, samples, goal)
    metric = replace(found.metric, value=means[goal.metric])
    if found.auc is found.metric:
        return replace(found, metric=metric, auc=metric)
    return replace(found, metric=metric, auc=replace(found.auc, value=means["roc_auc"]))


def _typical(chosen: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Sum up what the outer folds chose.

    The classifier is the commonest one, and its values come only from the folds that chose it.
    """
    classifier = mode(each["classifier"] for each in chosen)
    with_it = [each for each in chosen if each["classifier"] == classifier]
    typical = {}
    for name in dict.fromkeys(name for each in with_it for name in each):
        if name != "settings":
            is_the_classifiers = name.startswith("classifier") or name == "threshold"
            typical[name] = _middle(with_it if is_the_classifiers else chosen, name)
    settings = [each["settings"] for each in chosen]
    typical["settings"] = {name: _middle(settings, name) for each in settings for name in each}
    return typical


def _middle(rows: Sequence[Mapping[str, Any]], name: str) -> Any:
    """Pick a value that one of the rows has: the median of numbers, or else the commonest."""
    values = [row[name] for row in rows if row.get(name) is not None]
    if not values:
        return None
    if all(isinstance(value, Real) for value in values):
        return median_low(values)
    return max(values, key=values.count)


def _duels(scores: Rows, bootstrapped: Mapping[str, TrialScores]) -> Rows:
    """Give each pair's difference an interval. Bonferroni's correction covers all the pairs."""
    pairs = list(combinations(scores, 2))
    duels = []
    for first, second in pairs:
        ours = bootstrapped[first["sampler"]].metric
        theirs = bootstrapped[second["sampler"]].metric
        z = stats.norm.isf((1 - LEVEL) / 2 / len(pairs))
        spread = (ours.outside - theirs.outside).std()
        margin = float(max(z * spread, ours.resolution))
        difference = first["score"] - second["score"]
        duels.append(
            {
                "table": first["table"],
                "first": first["sampler"],
                "second": second["sampler"],
                "difference": difference,
                "low": difference - margin,
                "high": difference + margin,
            }
        )
    return duels
