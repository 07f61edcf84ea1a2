"""What the whole procedure will score on new rows.

This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018), extended from the
choice of one model to the calibration, the ensemble and the threshold: all are repeated on each
bootstrap draw, and scored on the rows that the draw left out.
"""

from collections.abc import Sequence

import numpy as np

from autobalance.data.truth import Truth
from autobalance.model.predictor import calibrated
from autobalance.model.rule import plain_rule
from autobalance.selection.bootstrap import Draws, interval
from autobalance.selection.calibration import fit_calibration
from autobalance.selection.ensemble import greedy_shares
from autobalance.selection.goal import Goal
from autobalance.selection.metrics import measure
from autobalance.selection.scoring import Scored, reported_metrics
from autobalance.selection.threshold import choose_rule

# From the calibration on all rows, two Newton steps are enough for a draw's.
_STEPS = 2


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
    return select_in_each_draw(trials, truth, draws, goal, ensemble_size)[1]


def select_in_each_draw(
    trials: Sequence[Scored], truth: Truth, draws: Draws, goal: Goal, ensemble_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """How often each draw picks each trial, of shape (draws, trials), and `bootstrap_risks`."""
    scores = np.array([trial.scores for trial in trials])
    start = np.array([trial.calibration for trial in trials])
    if ensemble_size == 1 or goal.is_plain:
        picks = np.eye(len(trials), dtype=int)[best_in_each_draw(trials, truth, draws, goal)]
        return picks, replay_risks(scores, start, picks, truth, draws, not goal.is_plain)
    picks = np.empty((len(draws.inside), len(trials)), dtype=int)
    risks = np.empty((len(draws.inside), *scores.shape[1:]), dtype=np.float32)
    for index, weight in enumerate(draws.inside):
        rows = np.flatnonzero(weight)
        bag, drawn = truth.take(rows, weight), scores.take(rows, axis=-1)
        lines = fit_calibration(drawn, bag.targets, bag.weight, start, _STEPS)
        shares = greedy_shares(calibrated(drawn, lines), bag, ensemble_size)
        picks[index], used = (shares * ensemble_size).round(), np.flatnonzero(shares)
        risks[index] = np.tensordot(shares[used], calibrated(scores[used], lines[used]), 1)
    return picks, risks


def replay_risks(
    scores: np.ndarray,
    start: np.ndarray,
    picks: np.ndarray,
    truth: Truth,
    draws: Draws,
    recalibrate: bool,
) -> np.ndarray:
    """`bootstrap_risks` from each draw's picks, and the trials' scores and calibrations."""
    risks = np.empty((len(picks), *scores.shape[1:]), dtype=np.float32)
    for index, (picked, weight) in enumerate(zip(picks, draws.inside, strict=True)):
        used, rows = np.flatnonzero(picked), np.flatnonzero(weight)
        lines = start[used]
        if recalibrate:
            drawn, targets = scores[used].take(rows, axis=-1), truth.targets[:, rows]
            lines = fit_calibration(drawn, targets, weight[rows], lines, _STEPS)
        risks[index] = np.tensordot(picked[used] / picked.sum(), calibrated(scores[used], lines), 1)
    return risks


def estimate(
    risks: np.ndarray, truth: Truth, draws: Draws, goal: Goal, yardstick: Goal | None = None
) -> dict[str, dict[str, float]]:
    """`{metric: {"value", "low", "high"}}`, from the output of `bootstrap_risks`.

    The rule is chosen for `goal`, and measured by the metric and costs of `yardstick`, if given.
    """
    results = []
    for risk, inside, outside in zip(risks, draws.inside, draws.outside, strict=True):
        drawn, left = np.flatnonzero(inside), np.flatnonzero(outside)
        rule, _ = choose_rule(risk[:, drawn], truth.take(drawn, inside), goal)
        held, risk = truth.take(left, outside), risk[:, left]
        decisions = rule.decide(risk, held.columns)
        # At the table's size, in case the user's own metric is a total and not a mean.
        weight = held.weight * (truth.weight.sum() / held.weight.sum())
        results.append(measure_model(risk, decisions, held, weight, yardstick or goal))
    return {name: interval(np.array([result[name] for result in results])) for name in results[0]}


def measure_model(
    risk: np.ndarray, decisions: np.ndarray, truth: Truth, weight: np.ndarray, goal: Goal
) -> dict[str, np.ndarray]:
    """The metrics of an estimate, under each weighting in `weight`."""
    names = [*reported_metrics(goal), "flagged"]
    values = measure(names, risk, decisions, truth, weight, goal.costs_of(truth))
    if goal.is_plain:  # this one is at 0.5 by its name, wherever the threshold has moved
        at_half = plain_rule(truth.n_classes).decide(risk)
        values |= measure([goal.metric], risk, at_half, truth, weight)
    return values
