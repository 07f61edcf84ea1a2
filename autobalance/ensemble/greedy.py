"""Greedy ensemble selection with replacement (Caruana et al. 2004), on the Brier score.

It departs from Caruana in charging for each repeat of a member, or of a near-copy of one, as the
optimizer makes many. With few rare rows the plain method piles its weight on a few lucky trials;
the charge fades as the rare rows grow many.
"""

import numpy as np

from autobalance.data.validation_labels import ValidationLabels

# The charge, in rare rows' worth of error, for tables of these many rare rows.
_RARE_ROWS = (200, 800)
_REPEAT_CHARGES = (40, 10)
_NEAR_COPY = 0.5
_LEAST_RISK = 0.01


def greedy_shares(
    proba: np.ndarray, observed: ValidationLabels, size: int, metric: str = ""
) -> np.ndarray:
    """Return each trial's share of `size` picks. `proba` has shape (trials, classes, rows).

    The Brier score hardly sees the order of the low risks, which is most of ROC AUC. For that
    `metric`, each row's error is set against its variance, much as in the log loss.
    """
    weight = observed.weight
    if metric == "roc_auc":
        risk = proba.mean(axis=0).clip(_LEAST_RISK, 1 - _LEAST_RISK)
        weight = weight / (risk * (1 - risk))
    errors = ((proba - observed.targets) * np.sqrt(weight)).reshape(len(proba), -1)
    rare_rows = observed.class_rows.sum() - observed.class_rows.max()
    return pick_members((errors @ errors.T).astype(float), rare_rows, size)


def pick_members(products: np.ndarray, rare_rows: int | np.ndarray, size: int) -> np.ndarray:
    """Make `size` picks from the products of the trials' errors, of shape (..., trials, trials).

    The Brier score of a mean is a quadratic form in these, so a pick costs next to nothing.
    The result is each trial's share of the picks.
    """
    own_error = np.einsum("...ii->...i", products)
    error_per_rare_row = own_error.min(axis=-1) / np.maximum(rare_rows, 1)
    unit = error_per_rare_row[..., None, None] + 1e-12
    distance = (own_error[..., None] + own_error[..., None, :] - 2 * products).clip(0)
    likeness = np.exp(-distance / unit / _NEAR_COPY)
    charge = np.asarray(np.interp(rare_rows, _RARE_ROWS, _REPEAT_CHARGES))[..., None, None]
    cost_of_pair = 2 * products + charge * unit * likeness

    trials = np.arange(own_error.shape[-1])
    picks = np.zeros(own_error.shape)
    for _ in range(size):
        added_cost = np.vecdot(cost_of_pair, picks[..., None, :]) + own_error
        picks += trials == added_cost.argmin(axis=-1)[..., None]
    return picks / size
