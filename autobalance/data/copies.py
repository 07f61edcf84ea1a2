"""Find copies of a row that would raise the score if they sat on both sides of a fold."""

import numpy as np
import pandas as pd

_MIN_SHARE = 0.02
_MAX_BY_CHANCE = 0.5


def find_copies(frame: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """One number for each row, which its copies share; None if copies do not matter here.

    A column that differs in every row is taken for an identifier, and left out. A table with few
    distinct rows by nature repeats them in new data too, so its copies are no fault. It is known
    by rows that are equal by chance, or equal to rows of another class.
    """
    cells = [_keys(column) for _, column in frame.items() if not column.is_unique]
    if not cells:
        return None
    rows = _combined(cells)
    classes = pd.Series(y).groupby(rows)
    has_copy = pd.DataFrame({"row": rows, "y": y}).duplicated(keep=False).to_numpy()
    is_mixed = (classes.transform("min") != classes.transform("max")).to_numpy()
    for code in np.unique(y):
        own = y == code
        share = has_copy[own].mean()
        if share < _MIN_SHARE or is_mixed[own].mean() > _MAX_BY_CHANCE * share:
            continue
        rng = np.random.default_rng(0)
        shuffled = _combined([rng.permutation(keys[own]) for keys in cells])
        if pd.Series(shuffled).duplicated(keep=False).mean() < _MAX_BY_CHANCE * share:
            return pd.factorize(rows)[0]
    return None


def _keys(column: pd.Series) -> np.ndarray:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return pd.util.hash_array(np.asarray(column.cat.codes if is_category else column))


def _combined(cells: list[np.ndarray]) -> np.ndarray:
    rows = cells[0]
    for keys in cells[1:]:
        rows = rows * np.uint64(1_000_003) + keys
    return rows
