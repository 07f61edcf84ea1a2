"""Keep a review budget with the model that ships.

It has learned from more rows than the folds' models, so it is surer of its clearest cases: a cut
that flags 0.5% of the out-of-fold scores can flag twice as many new rows. The cut is therefore
set on its own scores for its training rows, after taking out what each row's label added to them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from autobalance.data.truth import Truth
from autobalance.decision.goal import Goal
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import cuts

_LEVERAGES = np.append(0, np.geomspace(0.05, 200, 80))
# With this many rare rows for each unit of leverage, the two sets of scores count the same.
_ROWS_PER_LEVERAGE = 30


def as_on_new_rows(fitted: np.ndarray, out_of_fold: np.ndarray, truth: Truth) -> np.ndarray:
    """The final model's probabilities for its training rows, as if each row had been left out.

    A row pulls its own log odds by about a leverage times its residual. Scores of new rows are
    calibrated, so the leverage is the least one whose removal leaves them no longer too modest.
    A model that has memorised few rows shows little this way, and is drawn to `out_of_fold`.
    """
    y, weight = truth.y, truth.weight
    scores, residuals = _log_odds(fitted[0]), y - fitted[0]
    for leverage in _LEVERAGES:
        left_out = scores - leverage * residuals
        centred = left_out - np.average(left_out, weights=weight)
        if (weight * centred) @ (y - expit(left_out)) <= 0:
            break
    in_folds = _log_odds(out_of_fold[0])
    ours, theirs = np.argsort(left_out), np.argsort(in_folds)
    at_same_rank = np.interp(weight[ours].cumsum(), weight[theirs].cumsum(), in_folds[theirs])
    trust = truth.rare_rows / (truth.rare_rows + _ROWS_PER_LEVERAGE * leverage)
    left_out[ours] = trust * left_out[ours] + (1 - trust) * at_same_rank
    return expit(left_out)[None].astype(np.float32)


def within_budget(rule: Rule, final: np.ndarray | None, truth: Truth, goal: Goal) -> Rule:
    """`rule`, or a stricter one if it flags too many by `final`, from `as_on_new_rows`."""
    if goal.max_flagged is None:
        return rule
    if final is not None:
        options = cuts(final, truth, goal)
        affordable = options.flagged[:, 0] <= goal.max_flagged * truth.weight.sum() * (1 + 1e-6)
        rule = max(rule, options.rule(affordable.sum() - 1), key=lambda each: each.cut)
    return replace(rule, max_flagged=goal.max_flagged)


def _log_odds(proba: np.ndarray) -> np.ndarray:
    return logit(proba.astype(float).clip(1e-7, 1 - 1e-7))
