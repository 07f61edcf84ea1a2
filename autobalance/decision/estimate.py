"""What the whole procedure will score on new rows.

This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018), extended from the
choice of one model to the calibration, the ensemble and the threshold: all are repeated on each
bootstrap draw, and scored on the rows that the draw left out.
"""

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.rule import plain_rule
from autobalance.decision.scoring import reported_metrics
from autobalance.decision.threshold import choose_rule
from autobalance.metrics.bootstrap import Draws, interval
from autobalance.metrics.calibration import calibrated, fit_calibration
from autobalance.metrics.definitions import DEFINITIONS, TINY
from autobalance.metrics.metrics import measure

# From the calibration on all rows, two Newton steps are enough for a draw's.
NEWTON_STEPS = 2
_APPARENT_SHARE = 0.5
_ENOUGH_RARE_ROWS = 100
# These do not gain from a better threshold.
_WITHOUT_A_RULE = {
    "flagged",
    *(name for name, metric in DEFINITIONS.items() if metric.of_ranking or metric.of_probabilities),
}


def replay_probas(
    scores: np.ndarray,
    start: np.ndarray,
    picks: np.ndarray,
    truth: Truth,
    draws: Draws,
    recalibrate: bool,
) -> np.ndarray:
    """Each draw's probabilities, from its picks and the trials' scores and calibrations."""
    probas = np.empty((len(picks), *scores.shape[1:]), dtype=np.float32)
    for index, (picked, weight) in enumerate(zip(picks, draws.inside, strict=True)):
        used, rows = np.flatnonzero(picked), np.flatnonzero(weight)
        lines = start[used]
        if recalibrate:
            drawn, targets = scores[used].take(rows, axis=-1), truth.targets[:, rows]
            lines = fit_calibration(drawn, targets, weight[rows], lines, NEWTON_STEPS)
        shares = picked[used] / picked.sum()
        probas[index] = np.tensordot(shares, calibrated(scores[used], lines), 1)
    return probas


def estimate(
    probas: np.ndarray, truth: Truth, draws: Draws, goal: Goal, yardstick: Goal | None = None
) -> dict[str, dict[str, float]]:
    """`{metric: {"value", "low", "high"}}`, from each draw's probabilities.

    The rule is chosen for `goal`, and measured by the metric and costs of `yardstick`, if given.
    """
    results = []
    for proba, inside, outside in zip(probas, draws.inside, draws.outside, strict=True):
        drawn, left = np.flatnonzero(inside), np.flatnonzero(outside)
        rule, _ = choose_rule(proba[:, drawn], truth.take(drawn, inside), goal)
        held, proba = truth.take(left, outside), proba[:, left]
        decisions = rule.decide(proba, held.columns)
        # At the table's size, in case the user's own metric is a total and not a mean.
        weight = held.weight * (truth.weight.sum() / held.weight.sum())
        results.append(measure_model(proba, decisions, held, weight, yardstick or goal))
    return {name: interval(np.array([result[name] for result in results])) for name in results[0]}


def with_all_rows(
    expected: dict[str, dict[str, float]], apparent: dict[str, np.ndarray], rare_rows: int
) -> dict[str, dict[str, float]]:
    """The estimate of the decisions, moved towards their `apparent` values on all the rows.

    A draw sets its rule on 63% of the rows, so it scores too low, as the apparent value does too
    high. As in the .632+ bootstrap (Efron and Tibshirani 1997), the move fades where the apparent
    skill is mostly luck, and where the rare rows are so few that selection flatters it.
    """
    skill, apparent_skill = expected["roc_auc"]["value"] - 0.5, apparent["roc_auc"] - 0.5
    share = _APPARENT_SHARE * np.clip(skill / max(float(apparent_skill), 1e-9), 0, 1)
    share *= min(rare_rows / _ENOUGH_RARE_ROWS, 1)
    moved = dict(expected)
    for name in expected.keys() - _WITHOUT_A_RULE:
        found = expected[name]
        value = (1 - share) * found["value"] + share * apparent[name]
        moved[name] = found | {"value": float(np.clip(value, found["low"], found["high"]))}
    return moved


def with_pooled_precision(
    expected: dict[str, dict[str, float]], positive_share: float
) -> dict[str, dict[str, float]]:
    """Compute the precision from the expected catches and false alarms, so that they agree.

    The mean of the draws' precisions would not: a draw that flags no row has a precision of 0.
    """
    caught = expected["recall"]["value"] * positive_share
    value = caught / (caught + expected["false_alarms"]["value"] + TINY)
    found = expected["precision"]
    pooled = {"value": value, "low": min(found["low"], value), "high": max(found["high"], value)}
    return expected | {"precision": pooled}


def measure_model(
    proba: np.ndarray, decisions: np.ndarray, truth: Truth, weight: np.ndarray, goal: Goal
) -> dict[str, np.ndarray]:
    """The metrics of an estimate, under each weighting in `weight`."""
    names = [*reported_metrics(goal), "flagged"]
    if truth.n_classes == 2:
        names.append("false_alarms")
    values = measure(names, proba, decisions, truth, weight, goal.costs_of(truth))
    if goal.is_plain:  # this one is at 0.5 by its name, wherever the threshold has moved
        at_half = plain_rule(truth.n_classes).decide(proba)
        values |= measure([goal.metric], proba, at_half, truth, weight)
    return values
