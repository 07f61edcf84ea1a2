"""Keep a review budget with the model that ships.

That model has learned from more rows than the folds' models, so it is surer of its clearest cases:
a cut that flags 0.5% of the out-of-fold scores can flag twice as many new rows. The budget's cut
is therefore a quantile of the shipped model's own scores. It scores its training rows, each
encoded as a new row would be, and the pull of each row's own label is taken out.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from autobalance.data.validation_labels import ValidationLabels
from autobalance.decision.goal import Goal
from autobalance.decision.rule import Rule
from autobalance.decision.threshold import choose_rule, cuts
from autobalance.metrics.calibration import safe_log_odds

# The share of the variance of a member's training scores that recalled labels may explain.
# Boosters and linear models stay under 0.06; deep forests reach 0.25, and KNN 0.9.
_MEMORISED_SHARE = 0.1
_MAX_LEVERAGE = 200.0
# The share of its distance that a cut keeps from a row, so that rounding cannot drop that row.
_MARGIN = 0.1


def unless_memorised(
    fitted: np.ndarray, out_of_fold: np.ndarray, observed: ValidationLabels
) -> np.ndarray:
    """Return a member's probabilities for its training rows, unless they mostly repeat the labels.

    Such probabilities say nothing about new rows, so the out-of-fold ones are returned instead.
    """
    log_odds = safe_log_odds(fitted[0])
    surprise = observed.y - out_of_fold[0]
    change = log_odds - safe_log_odds(out_of_fold[0])
    covariance = np.cov([surprise, change, log_odds], aweights=observed.weight, bias=True)
    recalled = covariance[0, 1] ** 2 / (covariance[0, 0] + 1e-12)
    return out_of_fold if recalled > _MEMORISED_SHARE * covariance[2, 2] else fitted


def without_own_labels(
    fitted: np.ndarray, out_of_fold: np.ndarray, observed: ValidationLabels
) -> np.ndarray:
    """Turn the final model's probabilities for its training rows into leave-one-out ones.

    A row pulls its own log odds by about a leverage times its residual. What the final model says
    beyond the folds' models is either knowledge or this pull. Knowledge is calibrated, while the
    pull predicts the labels better than it claims to. The leverage is where that excess is gone.
    """
    log_odds = safe_log_odds(fitted[0])
    residual = observed.y - fitted[0]
    pull = _beyond(residual, out_of_fold[0], observed.weight)
    news = _beyond(log_odds, out_of_fold[0], observed.weight)

    def excess(leverage: float) -> float:
        left_out = expit(log_odds - leverage * residual)
        return float((observed.weight * (news - leverage * pull)) @ (observed.y - left_out))

    if excess(0) <= 0 or excess(_MAX_LEVERAGE) >= 0:
        return fitted
    leverage = brentq(excess, 0, _MAX_LEVERAGE, xtol=1e-3)
    return expit(log_odds - leverage * residual)[None]


def _beyond(values: np.ndarray, proba: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return what is left of `values` after a regression on the log odds of `proba`."""
    design = np.column_stack([np.ones(len(proba)), safe_log_odds(proba)])
    root = np.sqrt(weight * proba * (1 - proba))
    line = np.linalg.lstsq(design * root[:, None], values * root)[0]
    return values - design @ line


def within_budget(
    proba: np.ndarray, final: np.ndarray, observed: ValidationLabels, goal: Goal
) -> Rule:
    """Return the best rule without a budget, or the budget's cut if that is stricter.

    The first comes from the out-of-fold `proba`, and the second from the shipped model's `final`.
    """
    assert goal.max_flagged is not None
    unlimited, _ = choose_rule(proba, observed, replace(goal, max_flagged=1.0))
    options = cuts(final, observed, goal)
    affordable = options.rule(options.within_budget(goal.max_flagged).sum() - 1)
    affordable = _raised_to_the_last_flagged(affordable, final, observed)
    stricter = max(unlimited, affordable, key=lambda rule: rule.cut)
    return replace(stricter, max_flagged=goal.max_flagged)


def _raised_to_the_last_flagged(rule: Rule, proba: np.ndarray, observed: ValidationLabels) -> Rule:
    """Move a cut from midway between two rows to just under the upper one.

    Of new rows, a share of k / (n + 1) is expected above the k-th highest of n. A cut midway to the
    next lets half a row more through, which is a sixth of a budget of three rows.
    """
    priority = rule.priority(proba, observed.columns)
    flagged = priority[priority >= rule.cut]
    if not len(flagged):
        return rule
    lowest = float(flagged.min())
    cut = lowest - _MARGIN * (lowest - rule.cut)
    return replace(rule, min_saving=cut) if rule.threshold is None else replace(rule, threshold=cut)
