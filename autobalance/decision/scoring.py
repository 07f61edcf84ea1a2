"""A trial's calibration, decisions and selection scores, from its out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import PLAIN_METRICS, Goal
from autobalance.decision.threshold import choose_rule, floor_shortfall
from autobalance.metrics.calibration import calibrated, fit_calibration
from autobalance.metrics.metrics import RANKING_METRICS, measure, row_losses
from autobalance.metrics.own_metric import OwnMetric

REPORTED = ("recall", "precision", "f1", "roc_auc", "average_precision", "gmean", "brier")
_BLOCKS = 5


@dataclass(frozen=True)
class Scored:
    """What is kept of a completed trial. No row's label went into its own decision or loss.

    `scores` are its uncalibrated out-of-fold scores, of shape (classes, rows), and `calibration`
    their Platt scaling. `decisions` and `losses` have each row's class code and log loss.
    """

    scores: np.ndarray
    calibration: np.ndarray
    decisions: np.ndarray
    losses: np.ndarray

    def metric(self, observed: ValidationLabels, weight: np.ndarray, goal: Goal) -> np.ndarray:
        """Compute the goal's metric under `weight`, of shape (..., rows)."""
        proba = self.scores
        if goal.metric not in RANKING_METRICS:
            proba = calibrated(self.scores, self.calibration)
        costs = goal.costs_of(observed)
        return measure([goal.measured], proba, self.decisions, observed, weight, costs)[goal.metric]

    def objective(self, observed: ValidationLabels, weight: np.ndarray, goal: Goal) -> np.ndarray:
        """Compute what the search maximises: the mean of the metric and the log loss removed.

        The metric alone is so noisy with few positives that the luckiest trial would win. ROC AUC
        is steady enough alone, and a plain goal asks for just the metric. A trial that misses a
        floor scores below -1, and one that meets the floors does not.
        """
        value = self.metric(observed, weight, goal)
        if not goal.is_plain and goal.metric != "roc_auc":
            value = (
                _on_unit_scale(value, observed, goal) + self._loss_removed(observed, weight)
            ) / 2
        if not goal.floors:
            return value
        shortfall = floor_shortfall(self.decisions, observed, weight, goal)
        if_missed = -2 - 2 * shortfall + np.clip(value, -1, 1) / 2
        return np.where(shortfall > 0, if_missed, np.maximum(value, -1))

    def _loss_removed(self, observed: ValidationLabels, weight: np.ndarray) -> np.ndarray:
        """Compute the share of log loss saved against always predicting the class rates."""
        loss = weight @ self.losses / weight.sum(axis=-1, dtype=float)
        class_rates = (
            np.bincount(observed.y, observed.weight, observed.n_classes) / observed.weight.sum()
        )
        return 1 - loss / entr(class_rates).sum()


def _on_unit_scale(value: np.ndarray, observed: ValidationLabels, goal: Goal) -> np.ndarray:
    """Rescale the metric so that 1 is perfect and 0 is poor, as most are already."""
    if isinstance(own := goal.measured, OwnMetric):
        worst, best = own.extremes(observed)
        return (value - worst) / (best - worst or goal.sign)
    if goal.metric == "cost" and (costs := goal.costs_of(observed)):
        at_stake = observed.weight * np.where(observed.y, costs[1], costs[0])
        # These are the costs of flagging every row, and of flagging none.
        without_a_model = np.bincount(observed.y, at_stake, 2)
        poor = without_a_model.min() or without_a_model.max() or 1
        return 1 - value * observed.weight.sum() / poor
    return value if goal.sign > 0 else 1 - value


def reported_metrics(goal: Goal) -> list[str]:
    """List the usual metrics, the goal's own, and the cost if there are costs."""
    names = [*REPORTED, goal.measured]
    if goal.costs:
        names.append("cost")
    return list(dict.fromkeys(names))


def decisions_at_half(scores: np.ndarray) -> np.ndarray:
    """Return a classifier's own decisions, from its uncalibrated scores."""
    if len(scores) == 1:
        return (scores[0] >= 0).astype(np.int8)
    return scores.argmax(axis=0).astype(np.int8)


def score_out_of_fold(
    scores: np.ndarray, observed: ValidationLabels, goal: Goal
) -> tuple[Scored, dict[str, float]]:
    """Calibrate a trial's out-of-fold scores, decide each row, and compute the trial's metrics."""
    own_decisions = decisions_at_half(scores)
    if goal.is_plain:
        calibration = np.tile([1.0, 0.0], (len(scores), 1))
        proba = calibrated(scores, calibration)
        decisions = own_decisions
    else:
        calibration = fit_calibration(scores, observed.targets, observed.weight)
        proba, decisions = _cross_fitted(scores, calibration, observed, goal)
    scored = Scored(scores, calibration, decisions, row_losses("log_loss", proba, observed))

    names = [*reported_metrics(goal), "log_loss"]
    values = measure(
        names, proba, decisions, observed, observed.weight, goal.costs_of(observed), scores
    )
    values |= measure(PLAIN_METRICS, proba, own_decisions, observed, observed.weight)
    if goal.floors:
        values["floor_shortfall"] = floor_shortfall(decisions, observed, observed.weight, goal)
    values["objective"] = scored.objective(observed, observed.weight, goal)
    return scored, {name: float(value) for name, value in values.items()}


def _cross_fitted(
    scores: np.ndarray, calibration: np.ndarray, observed: ValidationLabels, goal: Goal
) -> tuple[np.ndarray, np.ndarray]:
    """Judge each block of rows with the calibration and the rule learned from the other blocks."""
    proba = np.empty_like(scores)
    decisions = np.empty(len(observed.y), dtype=np.int8)
    block = observed.unit % _BLOCKS
    for number in np.unique(block):
        held = block == number
        rest = observed.take(~held)
        line = fit_calibration(scores[:, ~held], rest.targets, rest.weight, calibration)
        of_all_rows = calibrated(scores, line)
        rule, _ = choose_rule(of_all_rows[:, ~held], rest, goal)
        proba[:, held] = of_all_rows[:, held]
        decisions[held] = rule.decide(of_all_rows, observed.columns)[held]
    return proba, decisions


def calibrated_loss(scores: np.ndarray, observed: ValidationLabels) -> float:
    """Compute the log loss after calibration on the same rows, to judge an unfinished trial."""
    proba = calibrated(scores, fit_calibration(scores, observed.targets, observed.weight))
    return float(np.average(row_losses("log_loss", proba, observed), weights=observed.weight))
