"""Check the weights that a user gives the rows."""

from typing import Any

import numpy as np
import pandas as pd

from autobalance.data.labels import MIN_CLASS_ROWS, per_row
from autobalance.errors import InputError


def as_weights(given: Any, n_rows: int) -> np.ndarray:
    """Check that there is one number of 0 or more for each row."""
    column = per_row(given, "sample_weight", n_rows)
    weights = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, copy=True)
    wrong = ~np.isfinite(weights) | (weights < 0)
    if wrong.any():
        raise InputError(
            f"sample_weight must be finite numbers, none negative, and is not in {wrong.sum():,} "
            f"row(s), such as {column[wrong].tolist()[0]!r}. Correct those rows"
        )
    if not weights.any():
        raise InputError("sample_weight is zero in every row. Give some rows a weight above zero")
    return weights


def check_weights(given: Any, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Check that a search can use the weights. `codes` are the rows' positions in `classes`."""
    weights = as_weights(given, len(codes))
    counts = np.bincount(codes[weights > 0], minlength=len(classes))
    if counts.min() < MIN_CLASS_ROWS:
        raise InputError(
            f"sample_weight is above zero in {counts.min()} row(s) of class "
            f"{classes.tolist()[counts.argmin()]!r}, and validation needs at least "
            f"{MIN_CLASS_ROWS}. Give more of them a weight, or drop the class"
        )
    return weights


def rarest_class(codes: np.ndarray, weights: np.ndarray) -> int:
    """Find the class with the smallest share of the weight or of the rows; the last in a tie.

    The rows count too, as weights that stress a rare class do not make the other one rare.
    """
    weight_shares = np.bincount(codes, weights) / weights.sum()
    row_shares = np.bincount(codes, weights > 0) / np.count_nonzero(weights)
    shares = np.minimum(weight_shares, row_shares)
    shares[weight_shares == 0] = np.inf
    is_smallest = np.isclose(shares, shares.min(), atol=0)
    return int(np.flatnonzero(is_smallest)[-1])
