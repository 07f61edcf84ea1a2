"""Encoders of categories, of integer codes and of pairs of them.

Each knows its levels by their sorted `keys`. The last entry of a table of values is for a level
that training did not have.
"""

from dataclasses import dataclass

import numpy as np

from autobalance.encoding.rows import Learned, Rows, TrainingRows, find, text_keys

MAX_ONE_HOT = 24
_RATE_PRIOR_ROWS = 4
_MIN_CODE_ROWS = 3


@dataclass(frozen=True)
class Lookup:
    """`table` has a row for each of `names`, and a column for each level of `columns`."""

    columns: list[str]
    names: list[str]
    keys: np.ndarray
    table: np.ndarray
    is_one_hot: bool = False

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return list(self.table[:, find(self.keys, rows.keys(*self.columns))])


@dataclass(frozen=True)
class Constant:
    """A column of zeros, for rows in which nothing varies. Classifiers need one column."""

    column: str
    is_one_hot: bool = True

    @property
    def names(self) -> list[str]:
        return ["constant"]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return [np.zeros(len(rows.values(self.column)))]


def lookup_of_texts(
    column: str, names: list[str], texts: list[str], table: np.ndarray, is_one_hot: bool
) -> Lookup:
    keys = text_keys(texts)
    order = np.argsort(keys)
    return Lookup(
        [column], names, keys[order], table[:, [*order, -1]].astype(np.float32), is_one_hot
    )


def learn_one_hot(rows: Rows, column: str) -> Learned:
    """Two levels need one column. An unseen level gets each level's share, so is none of them."""
    texts, positions = rows.levels(column)
    counts = np.bincount(positions)
    shown = sorted(range(len(texts)), key=texts.__getitem__)[0 if len(texts) > 2 else 1 :]
    # A text that occurs once may be a person's own words, and stays out of the model.
    titles = [texts[level] or "missing" if counts[level] > 1 else "rare" for level in shown]
    table = np.column_stack([np.eye(len(texts)), counts / counts.sum()])[shown]
    names = [f"{column}_{title}" for title in titles]
    part = lookup_of_texts(column, names, texts, table, is_one_hot=True)
    return Learned(part, list(table[:, positions]))


def learn_rates(training: TrainingRows, columns: list[str], name: str) -> Learned:
    """Each level's log rate of each class over the base rate, shrunk towards zero."""
    keys, positions = np.unique(training.rows.keys(*columns), return_inverse=True)
    weighted = training.targets * training.weight
    base = (weighted.sum(axis=1, keepdims=True) + 0.5) / (len(positions) + 1)

    def rates(rows: np.ndarray | slice) -> np.ndarray:
        levels, size = positions[rows], len(keys) + 1
        hits = np.array([np.bincount(levels, target[rows], size) for target in weighted])
        totals = np.bincount(levels, training.weight[rows], size)
        shrunk = (hits + _RATE_PRIOR_ROWS * base) / (totals + _RATE_PRIOR_ROWS)
        return np.log(shrunk / base).astype(np.float32)

    outputs = np.empty(training.targets.shape, dtype=np.float32)
    for others, held in training.usual_folds:
        outputs[:, held] = rates(others)[:, positions[held]]
    names = [name] if len(outputs) == 1 else [f"{name}_{n + 1}" for n in range(len(outputs))]
    return Learned(Lookup(columns, names, keys, rates(slice(None))), list(outputs))


def learn_counts(training: TrainingRows, columns: list[str], name: str) -> Learned:
    """The logarithm of how many training rows share a row's level, not counting its own group."""
    keys, positions, counts = np.unique(
        training.rows.keys(*columns), return_inverse=True, return_counts=True
    )
    others = counts[positions] - 1.0
    if training.groups is not None or training.times is not None:
        for earlier, held in training.usual_folds:
            found = np.bincount(positions[earlier], minlength=len(keys))[positions[held]]
            others[held] = found * len(positions) / max(len(earlier), 1)
    table = np.log1p([[*counts, 0]], dtype=np.float32)
    return Learned(Lookup(columns, [name], keys, table), [np.log1p(others, dtype=np.float32)])


def learn_codes(rows: Rows, column: str, name: str) -> Learned:
    """A whole number for each level, for classifiers that take categories. Rare levels share 0."""
    keys, counts = np.unique(rows.keys(column), return_counts=True)
    keys = keys[counts >= _MIN_CODE_ROWS]
    table = np.array([[*range(1, len(keys) + 1), 0]], dtype=np.float32)
    part = Lookup([column], [name], keys, table)
    return Learned(part, part.apply(rows))
