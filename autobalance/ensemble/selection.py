"""Choose the members again on each bootstrap draw, so that the estimate allows for that choice."""

from collections.abc import Sequence

import numpy as np

from autobalance.data.truth import Truth
from autobalance.decision.estimate import NEWTON_STEPS, replay_probas
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.ensemble.greedy import greedy_shares
from autobalance.metrics.bootstrap import Draws
from autobalance.metrics.calibration import calibrated, fit_calibration


def best_in_each_draw(
    trials: Sequence[Scored], truth: Truth, draws: Draws, goal: Goal
) -> np.ndarray:
    """Return the position of the trial with the highest objective in each draw."""
    if len(trials) == 1:
        return np.zeros(len(draws.inside), dtype=int)
    return np.argmax([trial.objective(truth, draws.inside, goal) for trial in trials], axis=0)


def select_in_each_draw(
    trials: Sequence[Scored], truth: Truth, draws: Draws, goal: Goal, ensemble_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each draw picks each trial, and every row's probability under those picks.

    The shapes are (draws, trials) and (draws, classes, rows).
    """
    scores = np.array([trial.scores for trial in trials])
    start = np.array([trial.calibration for trial in trials])
    if ensemble_size == 1 or goal.is_plain:
        best = best_in_each_draw(trials, truth, draws, goal)
        picks = np.eye(len(trials), dtype=int)[best]
        return picks, replay_probas(scores, start, picks, truth, draws, not goal.is_plain)

    picks = np.empty((len(draws.inside), len(trials)), dtype=int)
    probas = np.empty((len(draws.inside), *scores.shape[1:]), dtype=np.float32)
    for index, weight in enumerate(draws.inside):
        rows = np.flatnonzero(weight)
        drawn = truth.take(rows, weight)
        drawn_scores = scores.take(rows, axis=-1)
        lines = fit_calibration(drawn_scores, drawn.targets, drawn.weight, start, NEWTON_STEPS)
        shares = greedy_shares(calibrated(drawn_scores, lines), drawn, ensemble_size, goal.metric)
        picks[index] = (shares * ensemble_size).round()
        used = np.flatnonzero(shares)
        probas[index] = np.tensordot(shares[used], calibrated(scores[used], lines[used]), 1)
    return picks, probas
