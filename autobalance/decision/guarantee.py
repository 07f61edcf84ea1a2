"""Floors that hold on new rows, for each class, with a stated probability.

This is Learn then Test (Angelopoulos et al. 2021) with exact binomial tests in a fixed sequence:
cuts are tested one after another, and those before the first failure are all safe together. It
departs from the paper in testing on out-of-fold probabilities, not on rows set aside for it.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaincc, betaincinv

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.metrics.definitions import Confusion
from autobalance.metrics.own_metric import every_class

# The members were chosen on the tested rows, so four times in five takes a little more than 0.8.
DEFAULT_CONFIDENCE = 0.85


def one_row_weights(proba: np.ndarray, observed: ValidationLabels) -> np.ndarray:
    """Compute what one independent row of each class weighs.

    That is the class's total weight over its effective number of rows. Rows of one group count as
    fewer, as far as their probabilities vary together.
    """
    whole_row = observed.weight / np.where(observed.count > 0, observed.count, 1)
    weights = np.ones(observed.n_classes)
    for code in np.unique(observed.y[observed.weight > 0]):
        own = observed.y == code
        weight = observed.weight[own]
        given = every_class(proba)[code, own]
        deviation = weight * (given - np.average(given, weights=weight))
        by_unit = np.bincount(observed.unit[own], deviation)
        by_row = np.bincount(observed.rows[own], deviation)
        design_effect = max(by_unit @ by_unit / (by_row @ by_row + 1e-12), 1)
        weights[code] = design_effect * np.average(whole_row[own], weights=weight)
    return weights


def unproven(seen: Confusion, one_row: np.ndarray, goal: Goal) -> dict[str, np.ndarray]:
    """Measure how far each floor is from being proven, for each rule and class."""
    doubt = _doubt(goal) / seen.tp.shape[-1]
    return {
        name: (floor - _lower_bound(hits, misses, doubt)).clip(0)
        for name, (hits, misses, floor) in _tests(seen, one_row, goal).items()
    }


def shortfalls(
    seen: Confusion, expected: np.ndarray, one_row: np.ndarray, goal: Goal
) -> np.ndarray:
    """Measure how far each rule is from having all floors proven, as one distance.

    Cuts go from few rows flagged to many. `expected` is the weight of the positives that the
    probabilities expect above each cut.
    """
    gaps = unproven(seen, one_row, goal)
    # Recall only grows along the cuts, so any order will do. For precision the sequence starts
    # where the probabilities promise the clearest pass.
    if "precision" in gaps and len(one_row) == 2:
        hits, misses, _ = _tests(replace(seen, tp=expected), one_row, goal)["precision"]
        start = int(_lower_bound(hits, misses, _doubt(goal)).argmax())
        gaps["precision"][:start] = 1
        gaps["precision"][start:] = np.maximum.accumulate(gaps["precision"][start:])
    return np.linalg.norm(np.hstack(list(gaps.values())), axis=-1)


def floor_chance(seen: Confusion, one_row: np.ndarray, goal: Goal) -> float:
    """Compute the chance that all the floors hold on new rows, for one rule."""
    chances = [
        np.where(hits > 1e-6, betaincc(hits.clip(1e-6), misses + 1, floor), 0)
        for hits, misses, floor in _tests(seen, one_row, goal).values()
    ]
    return float(np.prod(chances))


def _tests(seen: Confusion, one_row: np.ndarray, goal: Goal) -> dict[str, tuple[Any, Any, Any]]:
    """Set up each floor's binomial test: the hits, the misses, and the share that must be hits.

    Hits and misses are counted in independent rows. Those of two classes may weigh differently,
    and the share then differs from the floor.
    """
    if len(one_row) == 2:
        one_positive = one_row[1:]
        one_negative = one_row[:1]
    else:  # a class's negatives are the rows of all the other classes
        totals = seen.positives * one_row
        one_positive = one_row
        one_negative = (totals.sum() - totals + 1e-9) / (seen.negatives + 1e-9)
    misses = {"recall": (seen.fn, one_positive), "precision": (seen.fp, one_negative)}
    tests = {}
    for name, floor in goal.floors.items():
        missed, one_miss = misses[name]
        share = floor / (floor + (1 - floor) * one_positive / one_miss)
        tests[name] = seen.tp / one_positive, missed.clip(0) / one_miss, share
    return tests


def rare_rows_needed(goal: Goal, precision: float, recall: float, rare_rows: int) -> int | None:
    """Estimate how many rare rows would prove the floors, at a point with these true values.

    The result is None if the point itself is below a floor, as then no number would.
    """
    sizes = np.unique(np.geomspace(rare_rows + 1, 1000 * rare_rows, 200).round())
    hits = sizes * recall
    misses = {"recall": sizes - hits, "precision": hits * (1 - precision) / max(precision, 1e-9)}
    enough = np.ones(len(sizes), dtype=bool)
    for name, floor in goal.floors.items():
        enough &= _lower_bound(hits, misses[name], _doubt(goal)) >= floor
    if not enough.any():
        return None
    return int(float(f"{sizes[enough][0]:.2g}"))  # two digits


def fewest_rare_rows(goal: Goal) -> float:
    """Count the rare rows that a model without a single error would need."""
    floor = max(goal.floors.values())
    return math.inf if floor == 1 else math.ceil(math.log(_doubt(goal)) / math.log(floor))


def _doubt(goal: Goal) -> float:
    """Return the chance of error that each floor may have, so that they hold together."""
    return (1 - (goal.confidence or DEFAULT_CONFIDENCE)) / len(goal.floors)


def _lower_bound(hits: np.ndarray, misses: np.ndarray, doubt: float) -> np.ndarray:
    """Compute Clopper and Pearson's one-sided bound on the share of hits."""
    return np.where(hits > 1e-6, betaincinv(hits.clip(1e-6), misses.clip(0) + 1, doubt), 0.0)
