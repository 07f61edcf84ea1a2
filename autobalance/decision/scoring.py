"""A trial's calibration, decisions and selection scores, from its out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from autobalance.data.truth import Truth
from autobalance.decision.goal import PLAIN_METRICS, Goal
from autobalance.decision.threshold import choose_rule, floor_shortfall
from autobalance.metrics.calibration import calibrated, fit_calibration
from autobalance.metrics.metrics import measure, row_losses
from autobalance.metrics.own_metric import OwnMetric

REPORTED = ("recall", "precision", "f1", "roc_auc", "average_precision", "gmean", "brier")
_BLOCKS = 5


@dataclass(frozen=True)
class Scored:
    """What is kept of a completed trial. No row's label went into its own decision or loss."""

    scores: np.ndarray
    calibration: np.ndarray
    decisions: np.ndarray
    losses: np.ndarray

    def metric(self, truth: Truth, weight: np.ndarray, goal: Goal) -> np.ndarray:
        proba = calibrated(self.scores, self.calibration) if goal.is_own else self.scores
        found = measure([goal.measured], proba, self.decisions, truth, weight, goal.costs_of(truth))
        return found[goal.metric]

    def objective(self, truth: Truth, weight: np.ndarray, goal: Goal) -> np.ndarray:
        """The mean of the metric and of the share of log loss removed; higher is better.

        The metric alone is so noisy with few positives that the luckiest trial would win. ROC AUC
        is steady enough alone, and a plain goal asks for just the metric. A trial that misses a
        floor scores below -1, and one that meets the floors does not.
        """
        value = self.metric(truth, weight, goal)
        if not goal.is_plain and goal.metric != "roc_auc":
            total = weight.sum(axis=-1, dtype=float)
            prior = np.bincount(truth.y, truth.weight, truth.n_classes) / truth.weight.sum()
            skill = 1 - (weight @ self.losses / total) / entr(prior).sum()
            value = (_on_unit_scale(value, truth, goal) + skill) / 2
        if not goal.floors:
            return value
        shortfall = floor_shortfall(self.decisions, truth, weight, goal)
        missed = -2 - 2 * shortfall + np.clip(value, -1, 1) / 2
        return np.where(shortfall > 0, missed, np.maximum(value, -1))


def _on_unit_scale(value: np.ndarray, truth: Truth, goal: Goal) -> np.ndarray:
    """The metric where 1 is perfect and 0 is poor, as most are already."""
    if isinstance(own := goal.measured, OwnMetric):
        worst, best = own.extremes(truth)
        return (value - worst) / (best - worst or goal.sign)
    if goal.metric == "cost" and (costs := goal.costs_of(truth)):
        at_stake = np.bincount(truth.y, truth.weight * np.where(truth.y, costs[1], costs[0]), 2)
        return 1 - value * truth.weight.sum() / (at_stake.min() or at_stake.max() or 1)
    return value


def reported_metrics(goal: Goal) -> list[str]:
    return list(dict.fromkeys([*REPORTED, goal.measured, *(["cost"] if goal.costs else [])]))


def decisions_at_half(scores: np.ndarray) -> np.ndarray:
    """A classifier's own decisions, from its uncalibrated scores."""
    return (scores[0] >= 0 if len(scores) == 1 else scores.argmax(axis=0)).astype(np.int8)


def score_trial(scores: np.ndarray, truth: Truth, goal: Goal) -> tuple[Scored, dict[str, float]]:
    """What is kept of a trial, and its metrics."""
    own_decisions = decisions_at_half(scores)
    if goal.is_plain:
        calibration = np.tile([1.0, 0.0], (len(scores), 1))
        proba, decisions = calibrated(scores, calibration), own_decisions
    else:
        calibration = fit_calibration(scores, truth.targets, truth.weight)
        proba, decisions = _cross_fitted(scores, calibration, truth, goal)
    scored = Scored(scores, calibration, decisions, row_losses("log_loss", proba, truth))
    names = [*reported_metrics(goal), "log_loss"]
    values = measure(names, proba, decisions, truth, truth.weight, goal.costs_of(truth), scores)
    values |= measure(PLAIN_METRICS, proba, own_decisions, truth, truth.weight)
    if goal.floors:
        values["floor_shortfall"] = floor_shortfall(decisions, truth, truth.weight, goal)
    values["objective"] = scored.objective(truth, truth.weight, goal)
    return scored, {name: float(value) for name, value in values.items()}


def _cross_fitted(
    scores: np.ndarray, calibration: np.ndarray, truth: Truth, goal: Goal
) -> tuple[np.ndarray, np.ndarray]:
    """Each block of rows is judged with the calibration and rule learned from the other blocks."""
    proba, decisions = np.empty_like(scores), np.empty(len(truth.y), dtype=np.int8)
    block = truth.unit % _BLOCKS
    for held in (block == part for part in np.unique(block)):
        rest = truth.take(~held)
        line = fit_calibration(scores[:, ~held], rest.targets, rest.weight, calibration)
        everyone = calibrated(scores, line)
        rule, _ = choose_rule(everyone[:, ~held], rest, goal)
        proba[:, held] = everyone[:, held]
        decisions[held] = rule.decide(everyone, truth.columns)[held]
    return proba, decisions


def calibrated_loss(scores: np.ndarray, truth: Truth) -> float:
    """Log loss after calibration on the same rows: quick, for judging a trial half way."""
    proba = calibrated(scores, fit_calibration(scores, truth.targets, truth.weight))
    return float(np.average(row_losses("log_loss", proba, truth), weights=truth.weight))
