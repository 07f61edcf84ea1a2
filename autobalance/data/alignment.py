"""Values beside a table are paired with its rows by position, which their index must allow."""

from typing import Any

import pandas as pd

from autobalance.errors import InputError


def check_aligned(X: Any, **beside: Any) -> None:
    """Refuse a Series that has the frame's index in another order, by its argument's name.

    An index of 0, 1, 2 and so on says nothing about which row a value belongs to.
    """
    if not isinstance(X, pd.DataFrame | pd.Series):
        return
    for name, values in beside.items():
        if not isinstance(values, pd.DataFrame | pd.Series) or len(values) != len(X):
            continue
        index = values.index
        if index.equals(X.index) or index.equals(pd.RangeIndex(len(X))):
            continue
        if index.nlevels == X.index.nlevels and index.isin(X.index).all():
            raise InputError(
                f"{name} has the index of X in another order, so its values would go to the wrong "
                f"rows. Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() to "
                "pair them by position"
            )
