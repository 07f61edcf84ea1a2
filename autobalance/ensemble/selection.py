"""Choose the members again on each bootstrap sample, so that the estimate pays for the choice."""

from collections.abc import Sequence

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.estimate import NEWTON_STEPS, replay_probas
from autobalance.decision.goal import Goal
from autobalance.decision.scoring import Scored
from autobalance.ensemble.greedy import greedy_shares
from autobalance.metrics.bootstrap import BootstrapSamples
from autobalance.metrics.calibration import calibrated, fit_calibration


def best_in_each_sample(
    trials: Sequence[Scored], observed: ValidationLabels, samples: BootstrapSamples, goal: Goal
) -> np.ndarray:
    """Return the position of the trial with the highest objective in each sample."""
    if len(trials) == 1:
        return np.zeros(len(samples.inside), dtype=int)
    return np.argmax([trial.objective(observed, samples.inside, goal) for trial in trials], axis=0)


def select_in_each_sample(
    trials: Sequence[Scored],
    observed: ValidationLabels,
    samples: BootstrapSamples,
    goal: Goal,
    ensemble_size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each sample picks each trial, and every row's probability under those picks.

    The shapes are (samples, trials) and (samples, classes, rows).
    """
    scores = np.array([trial.scores for trial in trials])
    start = np.array([trial.calibration for trial in trials])
    if ensemble_size == 1 or goal.is_plain:
        best = best_in_each_sample(trials, observed, samples, goal)
        picks = np.eye(len(trials), dtype=int)[best]
        return picks, replay_probas(scores, start, picks, observed, samples, not goal.is_plain)

    picks = np.empty((len(samples.inside), len(trials)), dtype=int)
    probas = np.empty((len(samples.inside), *scores.shape[1:]), dtype=np.float32)
    for index, weight in enumerate(samples.inside):
        rows = np.flatnonzero(weight)
        drawn = observed.take(rows, weight)
        drawn_scores = scores.take(rows, axis=-1)
        lines = fit_calibration(drawn_scores, drawn.targets, drawn.weight, start, NEWTON_STEPS)
        shares = greedy_shares(calibrated(drawn_scores, lines), drawn, ensemble_size, goal.metric)
        picks[index] = (shares * ensemble_size).round()
        used = np.flatnonzero(shares)
        probas[index] = np.tensordot(shares[used], calibrated(scores[used], lines[used]), 1)
    return picks, probas
