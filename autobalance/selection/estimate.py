"""What the whole procedure will score on new rows.

This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018), extended from the
choice of one model to the calibration, the ensemble and the threshold: all are repeated on each
bootstrap draw, and scored on the rows that the draw left out.
"""

from collections.abc import Sequence

import numpy as np

from autobalance.data.truth import Truth
from autobalance.model.predictor import calibrated
from autobalance.selection.bootstrap import Draws, interval
from autobalance.selection.calibration import fit_calibration
from autobalance.selection.ensemble import greedy_shares
from autobalance.selection.goal import Goal
from autobalance.selection.metrics import measure
from autobalance.selection.scoring import Scored, reported_metrics
from autobalance.selection.threshold import choose_rule


def best_in_each_draw(
    trials: Sequence[Scored], truth: Truth, draws: Draws, goal: Goal
) -> np.ndarray:
    if len(trials) == 1:
        return np.zeros(len(draws.inside), dtype=int)
    return np.argmax([trial.objective(truth, draws.inside, goal) for trial in trials], axis=0)


def bootstrap_risks(
    trials: Sequence[Scored], truth: Truth, draws: Draws, goal: Goal, ensemble_size: int
) -> np.ndarray:
    """Every row's probability under the model selected in each draw: (draws, classes, rows)."""
    scores = np.array([trial.scores for trial in trials])
    start = np.array([trial.calibration for trial in trials])
    winners = best_in_each_draw(trials, truth, draws, goal) if ensemble_size == 1 else None
    risks = np.empty((len(draws.inside), *scores.shape[1:]), dtype=np.float32)
    for index, weight in enumerate(draws.inside):
        rows = np.flatnonzero(weight)
        bag = truth.take(rows, weight)
        pool = slice(None) if winners is None else winners[index : index + 1]
        drawn = scores[pool].take(rows, axis=-1)
        # From the calibration on all rows, two Newton steps are enough.
        lines = fit_calibration(drawn, bag.targets, bag.weight, start[pool], steps=2)
        shares = greedy_shares(calibrated(drawn, lines), bag, ensemble_size)
        used = np.flatnonzero(shares)
        risks[index] = np.tensordot(shares[used], calibrated(scores[pool][used], lines[used]), 1)
    return risks


def estimate(
    risks: np.ndarray, truth: Truth, draws: Draws, goal: Goal
) -> dict[str, dict[str, float]]:
    """`{metric: {"value", "low", "high"}}`, from the output of `bootstrap_risks`."""
    names, results = reported_metrics(goal), []
    for risk, inside, outside in zip(risks, draws.inside, draws.outside, strict=True):
        drawn, left = np.flatnonzero(inside), np.flatnonzero(outside)
        rule, _ = choose_rule(risk[:, drawn], truth.take(drawn, inside), goal)
        held, risk = truth.take(left, outside), risk[:, left]
        results.append(measure(names, risk, rule.decide(risk), held, held.weight, goal.costs))
    return {name: interval(np.array([result[name] for result in results])) for name in names}
