"""Floors that hold on new rows with a stated probability.

This is Learn then Test (Angelopoulos et al. 2021) with exact binomial tests in a fixed sequence:
cuts are tested one after another, and those before the first failure are all safe together. It
departs from the paper in testing on out-of-fold probabilities, not on rows set aside for it.
"""

import math

import numpy as np
from scipy.special import betaincinv

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.metrics.metrics import Confusion


def unproven(seen: Confusion, expected: np.ndarray, truth: Truth, goal: Goal) -> np.ndarray:
    """How far each cut is from having its floors proven. Cuts go from few rows flagged to many.

    `expected` is the weight of the positives that the probabilities expect above each cut.
    """
    found, flagged = seen.tp[:, 0], seen.flagged[:, 0]
    common, rare = _row_weights(truth)
    doubt, gaps = _doubt(goal), np.zeros(len(found))

    def least_precision(hits: np.ndarray) -> np.ndarray:
        share = _lower_bound(hits / rare, (flagged - hits) / common, doubt)
        return rare * share / (rare * share + common * (1 - share))

    if goal.min_recall is not None:  # recall only grows along the cuts, so any order will do
        least = _lower_bound(found / rare, (seen.positives[0] - found) / rare, doubt)
        gaps += (goal.min_recall - least).clip(0)
    if goal.min_precision is not None:
        # The sequence starts where the probabilities promise the clearest pass.
        start = int(least_precision(expected[:, 0]).argmax())
        least = np.zeros(len(found))
        least[start:] = np.minimum.accumulate(least_precision(found)[start:])
        gaps += (goal.min_precision - least).clip(0)
    return gaps


def rare_rows_needed(goal: Goal, precision: float, recall: float, rare_rows: int) -> int | None:
    """About how many rare rows would prove the floors at a point with these true values.

    None if the point itself is below a floor, as then no number would.
    """
    sizes = np.unique(np.geomspace(rare_rows + 1, 1000 * rare_rows, 200).round())
    hits = sizes * recall
    misses = {"recall": sizes - hits, "precision": hits * (1 - precision) / max(precision, 1e-9)}
    enough = np.ones(len(sizes), dtype=bool)
    for name, floor in goal.floors.items():
        enough &= _lower_bound(hits, misses[name], _doubt(goal)) >= floor
    return int(float(f"{sizes[enough][0]:.2g}")) if enough.any() else None


def fewest_rare_rows(goal: Goal) -> float:
    """The rare rows that a model without a single error would need."""
    floor = max(goal.floors.values())
    return math.inf if floor == 1 else math.ceil(math.log(_doubt(goal)) / math.log(floor))


def _doubt(goal: Goal) -> float:
    """The chance of error that each floor may have, so that they hold together."""
    assert goal.confidence is not None
    return (1 - goal.confidence) / len(goal.floors)


def _row_weights(truth: Truth) -> np.ndarray:
    """What one observed row of each class weighs: its total over its effective number of rows."""
    whole_row = truth.weight / np.where(truth.count > 0, truth.count, 1)
    totals = np.bincount(truth.y, truth.weight, 2)
    return (np.bincount(truth.y, truth.weight * whole_row, 2) + 1e-12) / (totals + 1e-12)


def _lower_bound(hits: np.ndarray, misses: np.ndarray, doubt: float) -> np.ndarray:
    """Clopper and Pearson's one-sided bound on the share of hits."""
    return np.where(hits > 1e-6, betaincinv(hits.clip(1e-6), misses.clip(0) + 1, doubt), 0.0)
