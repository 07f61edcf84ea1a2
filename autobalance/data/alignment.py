"""Check that values given beside a table can be paired with its rows by position."""

from typing import Any

import pandas as pd

from autobalance.errors import InputError


def check_aligned(X: Any, **beside: Any) -> None:
    """Refuse a Series that has the frame's index in another order, by its argument's name.

    Pairing by index and by position would then give different results. That holds also where one
    index is 0, 1, 2, ...: it may be the original order, or it may have been reset.
    """
    if not isinstance(X, pd.DataFrame | pd.Series):
        return
    for name, values in beside.items():
        if not isinstance(values, pd.DataFrame | pd.Series) or len(values) != len(X):
            continue
        index = values.index
        if index.equals(X.index) or index.nlevels != X.index.nlevels:
            continue
        if index.isin(X.index).all():
            raise InputError(
                f"{name} has the index of X in another order, so its values would go to the wrong "
                f"rows. Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() to "
                "pair them by position"
            )
