"""A trial's calibration, decisions and selection scores, from its out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from autobalance.data.truth import Truth
from autobalance.model.predictor import calibrated
from autobalance.selection.calibration import fit_calibration
from autobalance.selection.goal import Goal
from autobalance.selection.metrics import confusion, measure, row_losses
from autobalance.selection.threshold import choose_rule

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
        name = goal.metric
        return measure([name], self.scores, self.decisions, truth, weight, goal.costs)[name]

    def objective(self, truth: Truth, weight: np.ndarray, goal: Goal) -> np.ndarray:
        """The mean of the metric and of the share of log loss removed; higher is better.

        The metric alone is so noisy with few positives that the luckiest trial would win.
        """
        total = weight.sum(axis=-1, dtype=float)
        prior = np.bincount(truth.y, truth.weight, truth.n_classes) / truth.weight.sum()
        skill = 1 - (weight @ self.losses / total) / -(prior @ np.log(prior))
        value = self.metric(truth, weight, goal)
        if goal.metric == "cost":
            assert goal.costs is not None
            value = 1 - value / (prior * goal.costs).min()
        return (value + skill) / 2


def reported_metrics(goal: Goal) -> list[str]:
    return list(dict.fromkeys([*REPORTED, goal.metric, *(["cost"] if goal.costs else [])]))


def score_trial(scores: np.ndarray, truth: Truth, goal: Goal) -> tuple[Scored, dict[str, float]]:
    """Each block of rows is judged with the calibration and rule learned from the other blocks."""
    calibration = fit_calibration(scores, truth.targets, truth.weight)
    risk, decisions = np.empty_like(scores), np.empty(len(truth.y), dtype=np.int8)
    block = truth.unit % _BLOCKS
    for held in (block == part for part in np.unique(block)):
        rest = truth.take(~held)
        line = fit_calibration(scores[:, ~held], rest.targets, rest.weight, calibration)
        everyone = calibrated(scores, line)
        rule, _ = choose_rule(everyone[:, ~held], rest, goal)
        risk[:, held], decisions[held] = everyone[:, held], rule.decide(everyone[:, held])
    scored = Scored(scores, calibration, decisions, row_losses("log_loss", risk, truth))
    names = [*reported_metrics(goal), "log_loss"]
    values = measure(names, risk, decisions, truth, truth.weight, goal.costs, scores)
    uncalibrated = expit(scores[0]) >= 0.5 if len(scores) == 1 else scores.argmax(axis=0)
    at_half = confusion(uncalibrated, truth, truth.weight)
    values |= {f"{name}_at_half": at_half.metric(name) for name in ("f1", "recall")}
    values["objective"] = scored.objective(truth, truth.weight, goal)
    return scored, {name: float(value) for name, value in values.items()}


def calibrated_loss(scores: np.ndarray, truth: Truth) -> float:
    """Log loss after calibration on the same rows: quick, for judging a trial half way."""
    risk = calibrated(scores, fit_calibration(scores, truth.targets, truth.weight))
    return float(np.average(row_losses("log_loss", risk, truth), weights=truth.weight))
