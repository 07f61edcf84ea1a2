"""Estimate what the whole procedure will score on new rows.

This is bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018), extended from the
choice of one model to the calibration, the ensemble and the threshold. All are learned again on
each bootstrap sample of the rows, called a sample, and scored on the rows that the sample left out.
"""

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.rule import plain_rule
from autobalance.decision.scoring import reported_metrics
from autobalance.decision.threshold import choose_rule
from autobalance.metrics.bootstrap import BootstrapSamples, interval
from autobalance.metrics.calibration import apply_curve, calibrated, fit_calibration
from autobalance.metrics.calibration_curve import fit_curve
from autobalance.metrics.definitions import DEFINITIONS, TINY
from autobalance.metrics.metrics import measure

# Each metric's "value", and the "low" and "high" ends of its 90% interval.
Estimate = dict[str, dict[str, float]]

# From the calibration on all rows, two Newton steps are enough for a sample's.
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
    observed: ValidationLabels,
    samples: BootstrapSamples,
    recalibrate: bool,
) -> np.ndarray:
    """Compute every row's probability under each sample's ensemble: (samples, classes, rows).

    `scores` and `start` are the trials' scores and calibrations, and `picks` counts how often
    each sample picked each trial.
    """
    probas = np.empty((len(picks), *scores.shape[1:]), dtype=np.float32)
    for index, (picked, weight) in enumerate(zip(picks, samples.inside, strict=True)):
        used = np.flatnonzero(picked)
        lines = start[used]
        if recalibrate:
            rows = np.flatnonzero(weight)
            drawn = scores[used].take(rows, axis=-1)
            targets = observed.targets[:, rows]
            lines = fit_calibration(drawn, targets, weight[rows], lines, NEWTON_STEPS)
        shares = picked[used] / picked.sum()
        probas[index] = np.tensordot(shares, calibrated(scores[used], lines), 1)
    return probas


def with_own_curves(
    probas: np.ndarray, observed: ValidationLabels, samples: BootstrapSamples
) -> np.ndarray:
    """Calibrate each sample's probabilities with a curve that is learned from it alone."""
    curved = np.empty_like(probas)
    for index, (proba, weight) in enumerate(zip(probas, samples.inside, strict=True)):
        curved[index] = apply_curve(proba, fit_curve(proba[0], observed.targets[0], weight))
    return curved


def estimate(
    probas: np.ndarray,
    observed: ValidationLabels,
    samples: BootstrapSamples,
    goal: Goal,
    reported: Goal | None = None,
) -> Estimate:
    """Choose a rule on each sample, and measure it on the rows that the sample left out.

    The rule is chosen for `goal`. It is measured by the metric and costs of `reported`, if given.
    """
    results = []
    for proba, inside, outside in zip(probas, samples.inside, samples.outside, strict=True):
        drawn = np.flatnonzero(inside)
        rule, _ = choose_rule(proba[:, drawn], observed.take(drawn, inside), goal)

        left_out = np.flatnonzero(outside)
        held = observed.take(left_out, outside)
        held_proba = proba[:, left_out]
        decisions = rule.decide(held_proba, held.columns)
        # At the table's size, in case the user's own metric is a total and not a mean.
        weight = held.weight * (observed.weight.sum() / held.weight.sum())
        results.append(measure_model(held_proba, decisions, held, weight, reported or goal))
    return {name: interval(np.array([result[name] for result in results])) for name in results[0]}


def with_all_rows(expected: Estimate, apparent: dict[str, np.ndarray], rare_rows: int) -> Estimate:
    """Move the estimates of the decisions towards their `apparent` values on all the rows.

    A sample sets its rule on 63% of the rows, so it scores too low, as the apparent value does too
    high. As in the .632+ bootstrap (Efron and Tibshirani 1997), the move fades where the apparent
    skill is mostly luck, and where the rare rows are so few that selection flatters it.
    """
    skill = expected["roc_auc"]["value"] - 0.5
    apparent_skill = max(float(apparent["roc_auc"]) - 0.5, 1e-9)
    share = _APPARENT_SHARE * np.clip(skill / apparent_skill, 0, 1)
    share *= min(rare_rows / _ENOUGH_RARE_ROWS, 1)
    moved = dict(expected)
    for name in expected.keys() - _WITHOUT_A_RULE:
        found = expected[name]
        value = (1 - share) * found["value"] + share * apparent[name]
        moved[name] = found | {"value": float(np.clip(value, found["low"], found["high"]))}
    return moved


def with_pooled_precision(expected: Estimate, positive_share: float) -> Estimate:
    """Compute the precision from the expected catches and false alarms, so that they agree.

    The mean of the samples' precisions would not: a sample that flags no row has a precision of 0.
    """
    caught = expected["recall"]["value"] * positive_share
    value = caught / (caught + expected["false_alarms"]["value"] + TINY)
    found = expected["precision"]
    pooled = {"value": value, "low": min(found["low"], value), "high": max(found["high"], value)}
    return expected | {"precision": pooled}


def measure_model(
    proba: np.ndarray,
    decisions: np.ndarray,
    observed: ValidationLabels,
    weight: np.ndarray,
    goal: Goal,
) -> dict[str, np.ndarray]:
    """Compute the metrics that an estimate holds, under each weighting in `weight`."""
    names = [*reported_metrics(goal), "flagged"]
    if observed.n_classes == 2:
        names.append("false_alarms")
    values = measure(names, proba, decisions, observed, weight, goal.costs_of(observed))
    if goal.is_plain:  # this one is at 0.5 by its name, wherever the threshold has moved
        at_half = plain_rule(observed.n_classes).decide(proba)
        values |= measure([goal.metric], proba, at_half, observed, weight)
    return values
