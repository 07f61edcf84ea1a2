"""Find rows that repeat, and would raise the score if they sat on both sides of a fold.

They are copies of one row, or the rows of one entity, such as a patient who has one label.
"""

import numpy as np
import pandas as pd

from autobalance.encoding.levels import MAX_ONE_HOT

_MIN_COPIED_SHARE = 0.02
# A pattern counts only if chance would explain at most this share of it.
_MAX_BY_CHANCE = 0.5
# Levels fix the label if their rows agree this much beyond chance, as Cohen's kappa.
_MIN_AGREEMENT = 0.9
_MIN_REPEATED_SHARE = 0.25
_MIN_ENTITIES = 5


def find_copies(frame: pd.DataFrame, y: np.ndarray) -> np.ndarray | None:
    """Give each row a number that its copies share, or None if copies do not matter here.

    Rows that differ only in identifiers are copies if they share their label too. A table with
    few distinct rows by nature repeats them in new data as well, so its copies are no fault. It
    is known by rows that are equal by chance, or equal to rows of another class.
    """
    columns = [_levels(column) for _, column in frame.items() if not _is_identifier(column)]
    if not columns:
        return None
    originals = _combined(columns)
    has_identifiers = len(columns) < frame.shape[1]
    if has_identifiers and _agreement(originals, y) < _MIN_AGREEMENT:
        return None

    sizes = np.bincount(originals)
    for code in np.unique(y):
        in_class = y == code
        own = originals[in_class]
        copied_share = _repeated_share(own)
        if copied_share < _MIN_COPIED_SHARE:
            continue
        equals_another_class = np.bincount(own)[own] < sizes[own]
        if equals_another_class.mean() > _MAX_BY_CHANCE * copied_share:
            continue
        if _repeated_by_chance(columns, in_class) < _MAX_BY_CHANCE * copied_share:
            return originals
    return None


def find_entities(frame: pd.DataFrame, y: np.ndarray) -> tuple[list[str], np.ndarray] | None:
    """Give the columns whose many levels fix the label, and a number for each row's level.

    That is one column or, without one, all those that repeat: a patient's age, sex and town.
    """
    if frame.shape[1] < 2:
        return None
    levels = {str(name): _levels(column) for name, column in frame.items()}
    n_levels = {name: own.max() + 1 for name, own in levels.items()}
    # Copies of a row agree in every column, and say nothing about any one of them.
    compared = [levels[name] for name in levels if not _is_identifier(frame[name])]
    distinct = np.unique(_combined(compared or [y]), return_index=True)[1]

    candidates = [
        name
        for name, own in levels.items()
        if _are_entities(own[distinct], y[distinct]) and not _is_ordered(frame[name], own, y)
    ]
    if candidates:
        best = max(candidates, key=lambda name: (_agreement(levels[name], y), -n_levels[name]))
        return [best], levels[best]

    names = [name for name in levels if n_levels[name] <= len(y) / 2]
    if not 1 < len(names) < len(levels):
        return None
    repeating = [levels[name] for name in names]
    combined = _combined(repeating)
    if not _are_entities(combined[distinct], y[distinct]):
        return None
    is_rare = y == np.bincount(y).argmin()
    by_chance = _repeated_by_chance(repeating, is_rare) / _repeated_share(combined[is_rare])
    return (names, combined) if by_chance < _MAX_BY_CHANCE else None


def _are_entities(levels: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether there are many levels, which fix the label and recur among the rare rows."""
    n_levels = np.count_nonzero(np.bincount(levels))
    if not MAX_ONE_HOT < n_levels < len(y) or _agreement(levels, y) < _MIN_AGREEMENT:
        return False
    by_class = [levels[y == code] for code in np.unique(y)]
    rarest = min(by_class, key=len)
    n_recurring = np.count_nonzero(np.bincount(rarest) > 1)
    # A class that lies in one or two levels is given away by the column, which is another fault.
    is_spread = all(len(np.unique(own)) > 2 for own in by_class)
    recur = _repeated_share(rarest) >= _MIN_REPEATED_SHARE and n_recurring >= _MIN_ENTITIES
    return bool(is_spread and recur)


def _agreement(levels: np.ndarray, y: np.ndarray) -> float:
    """Measure how far the rarest class's rows share their levels only with each other.

    It is 1 if they always do, and 0 if they do so by chance.
    """
    is_rare = y == np.bincount(y).argmin()
    others = np.bincount(levels)[levels] - 1
    rare_others = np.bincount(levels, is_rare)[levels] - 1
    counted = is_rare & (others > 0)
    if not counted.any():
        return 1.0
    observed = (rare_others[counted] / others[counted]).mean()
    expected = is_rare.mean()
    return float((observed - expected) / (1 - expected))


def _is_ordered(column: pd.Series, levels: np.ndarray, y: np.ndarray) -> bool:
    """Tell whether close values share their label, so that a model can learn it for a new value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    first_rows = np.unique(levels, return_index=True)[1]
    by_value = first_rows[np.argsort(column.to_numpy()[first_rows])]
    labels = y[by_value]
    changes = (np.diff(labels) != 0).mean()
    changes_by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
    return bool(changes < _MAX_BY_CHANCE * changes_by_chance)


def _is_identifier(column: pd.Series) -> bool:
    """Tell whether a column differs in every row, and has no fractions as a measurement does."""
    if not column.is_unique:
        return False
    return not (column.dtype == float and (column % 1 > 0).any())


def _repeated_by_chance(columns: list[np.ndarray], rows: np.ndarray) -> float:
    """Estimate the share of these rows that would repeat if their columns were independent."""
    rng = np.random.default_rng(0)
    return _repeated_share(_combined([rng.permutation(levels[rows]) for levels in columns]))


def _repeated_share(levels: np.ndarray) -> float:
    return float((np.bincount(levels)[levels] > 1).mean())


def _levels(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _combined(columns: list[np.ndarray]) -> np.ndarray:
    """Number the distinct rows, in the order in which they first occur."""
    digests = np.zeros(len(columns[0]), dtype=np.uint64)
    for levels in columns:
        digests = digests * np.uint64(1_000_003) + pd.util.hash_array(levels)
    return pd.factorize(digests)[0]
