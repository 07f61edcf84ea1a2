"""Find rows that repeat, and would raise the score if they sat on both sides of a fold.

They are copies of one row, or the rows of one entity, such as a patient who has one label.
"""

import numpy as np
import pandas as pd

from autobalance.encoding.levels import MAX_ONE_HOT

_MIN_SHARE = 0.02
_MAX_BY_CHANCE = 0.5
# Levels fix the label if their rows agree this much beyond chance, as Cohen's kappa.
_MIN_AGREEMENT = 0.9
_MIN_REPEATED_SHARE = 0.25
_MIN_ENTITIES = 5


def find_copies(frame: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """One number for each row, which its copies share; None if copies do not matter here.

    Rows that differ only in identifiers are copies if they share their label too. A table with
    few distinct rows by nature repeats them in new data as well, so its copies are no fault. It
    is known by rows that are equal by chance, or equal to rows of another class.
    """
    cells = [_keys(column) for _, column in frame.items() if not _is_identifier(column)]
    if not cells:
        return None
    rows = _combined(cells)
    classes = pd.Series(y).groupby(rows)
    has_copy = pd.DataFrame({"row": rows, "y": y}).duplicated(keep=False).to_numpy()
    is_mixed = (classes.transform("min") != classes.transform("max")).to_numpy()
    if len(cells) < frame.shape[1] and _agreement(rows, y) < _MIN_AGREEMENT:
        return None
    for code in np.unique(y):
        own = y == code
        share = has_copy[own].mean()
        if share < _MIN_SHARE or is_mixed[own].mean() > _MAX_BY_CHANCE * share:
            continue
        if _repeat_by_chance(cells, own) < _MAX_BY_CHANCE * share:
            return rows
    return None


def find_entities(frame: pd.DataFrame, y: np.ndarray) -> tuple[list[str], np.ndarray] | None:
    """The columns whose many levels fix the label, and a number for each row's level.

    That is one column or, without one, all those that repeat: a patient's age, sex and town.
    """
    cells = {str(name): _keys(column) for name, column in frame.items()}
    sizes = {name: keys.max() + 1 for name, keys in cells.items()}
    if len(cells) < 2:
        return None
    # Copies of a row agree in every column, and say nothing about any one of them.
    compared = [cells[name] for name in cells if not _is_identifier(frame[name])]
    distinct = np.unique(_combined(compared or [y]), return_index=True)[1]
    found = [
        name
        for name, keys in cells.items()
        if _are_entities(keys[distinct], y[distinct]) and not _is_ordered(frame[name], keys, y)
    ]
    if found:
        name = min(found, key=lambda name: (-_agreement(cells[name], y), sizes[name]))
        return [name], cells[name]
    names = [name for name in cells if sizes[name] <= len(y) / 2]
    if not 1 < len(names) < len(cells):
        return None
    repeating, is_rare = [cells[name] for name in names], y == np.bincount(y).argmin()
    levels = _combined(repeating)
    if not _are_entities(levels[distinct], y[distinct]):
        return None
    by_chance = _repeat_by_chance(repeating, is_rare) / _repeated_share(levels[is_rare])
    return (names, levels) if by_chance < _MAX_BY_CHANCE else None


def _are_entities(levels: np.ndarray, y: np.ndarray) -> bool:
    n_levels = np.count_nonzero(np.bincount(levels))
    if not MAX_ONE_HOT < n_levels < len(y) or _agreement(levels, y) < _MIN_AGREEMENT:
        return False
    by_class = sorted((levels[y == code] for code in np.unique(y)), key=len)
    return bool(
        _repeated_share(by_class[0]) >= _MIN_REPEATED_SHARE
        and np.count_nonzero(np.bincount(by_class[0]) > 1) >= _MIN_ENTITIES
        and all(len(np.unique(each)) > 2 for each in by_class)
    )


def _agreement(levels: np.ndarray, y: np.ndarray) -> float:
    """How far the rarest class's rows share their levels only with each other; 0 by chance."""
    is_rare = y == np.bincount(y).argmin()
    others = np.bincount(levels)[levels] - 1
    rare_others = np.bincount(levels, is_rare)[levels] - 1
    asked = is_rare & (others > 0)
    if not asked.any():
        return 1.0
    return float(((rare_others[asked] / others[asked]).mean() - is_rare.mean()) / (~is_rare).mean())


def _is_ordered(column: pd.Series, levels: np.ndarray, y: np.ndarray) -> bool:
    """Whether close values share their label, so that a model can learn it for a new value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    first = np.unique(levels, return_index=True)[1]
    in_order = y[first[np.argsort(column.to_numpy()[first])]]
    by_chance = 1 - np.square(np.bincount(in_order) / len(first)).sum()
    return bool((np.diff(in_order) != 0).mean() < _MAX_BY_CHANCE * by_chance)


def _is_identifier(column: pd.Series) -> bool:
    """A column that differs in every row, unless it has fractions as a measurement does."""
    return column.is_unique and not (column.dtype == float and (column % 1 > 0).any())


def _repeat_by_chance(cells: list[np.ndarray], rows: np.ndarray) -> float:
    """The share of these rows that would repeat if their columns were independent."""
    rng = np.random.default_rng(0)
    return _repeated_share(_combined([rng.permutation(keys[rows]) for keys in cells]))


def _repeated_share(levels: np.ndarray) -> float:
    return float((np.bincount(levels)[levels] > 1).mean())


def _keys(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _combined(cells: list[np.ndarray]) -> np.ndarray:
    """A number for each distinct row, in the order in which they first occur."""
    rows = np.zeros(len(cells[0]), dtype=np.uint64)
    for keys in cells:
        rows = rows * np.uint64(1_000_003) + pd.util.hash_array(keys)
    return pd.factorize(rows)[0]
