"""Encoders of categories, of integer codes and of crosses of columns.

Each knows its levels by their sorted `keys`. The last entry of a table of values is for any other
level: one that training did not have, or one whose entry would tell a row's label.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from autobalance.encoding.layout import Origin
from autobalance.encoding.rows import (
    MIN_ROWS,
    Learned,
    Rows,
    TrainingRows,
    find,
    shortened,
    text_keys,
)

MAX_ONE_HOT = 24
_RATE_PRIOR_ROWS = 4


@dataclass(frozen=True)
class Lookup:
    """An encoder whose `table` has a row for each of `names`, and a column for each level."""

    columns: list[str]
    names: list[str]
    keys: np.ndarray
    table: np.ndarray
    is_one_hot: bool = False

    @property
    def origins(self) -> list[Origin]:
        # Other names start with a kind that we wrote, which is all that stored models have of it.
        kinds = ["level" if self.is_one_hot else name.partition("__")[0] for name in self.names]
        return [Origin(kind, tuple(self.columns)) for kind in kinds]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        keys = rows.keys(*self.columns)
        keys = shortened(keys) if self.keys.dtype == np.uint32 else keys
        return list(self.table[:, find(self.keys, keys)])

    def only(self, is_kept: np.ndarray) -> Self:
        """With nothing left of the other levels."""
        return replace(self, keys=self.keys[is_kept], table=self.table[:, np.append(is_kept, True)])


@dataclass(frozen=True)
class Constant:
    """A column of zeros, for rows in which nothing varies. Classifiers need one column."""

    column: str
    is_one_hot: bool = True

    @property
    def names(self) -> list[str]:
        return ["constant"]

    @property
    def origins(self) -> list[Origin]:
        return [Origin("level", ())]

    def apply(self, rows: Rows) -> list[np.ndarray]:
        return [np.zeros(len(rows.values(self.column)))]


def lookup_of_texts(
    column: str, names: list[str], texts: list[str], table: np.ndarray, is_one_hot: bool
) -> Lookup:
    keys = text_keys(texts)
    order = np.argsort(keys)
    ordered = table[:, [*order, -1]].astype(np.float32)
    return Lookup([column], names, keys[order], ordered, is_one_hot)


def learn_one_hot(training: TrainingRows, column: str) -> Learned:
    """Two levels need one column. An unseen level gets each level's share, so is none of them.

    Levels of very few rows share a last column, and are unseen once training is over.
    """
    texts, positions = training.rows.levels(column)
    counts = np.bincount(positions, training.weight > 0)
    kept = sorted(np.flatnonzero(counts >= MIN_ROWS), key=texts.__getitem__)
    places = np.full(len(texts), len(kept))
    places[kept] = np.arange(len(kept))
    shares = np.bincount(places[positions]) / len(positions)
    titles = [*(texts[level] or "missing" for level in kept), "rare"][: len(shares)]
    first = 0 if len(titles) > 2 else 1
    table = np.column_stack([np.eye(len(titles)), shares])[first:]
    names = [f"{column}_{title}" for title in titles[first:]]
    part = lookup_of_texts(column, names, [texts[level] for level in kept], table, is_one_hot=True)
    return Learned(part, list(table[:, places[positions]]))


def learn_rates(training: TrainingRows, columns: list[str], kind: str) -> Learned:
    """Each level's log rate of each class over the base rate, shrunk towards zero.

    So that no rate shows a row to be of a rare class, a level of one row has none, and a few rows
    that are all of one rare class count as if one of them were not. A group counts as one row.
    """
    keys, positions = training.rows.distinct(*columns)
    weighted = training.targets * training.weight
    base = (weighted.sum(axis=1, keepdims=True) + 0.5) / (len(positions) + 1)
    is_counted = training.weight > 0
    if training.groups is not None:
        units = pd.DataFrame({"level": positions, "group": training.groups, "counts": is_counted})
        is_counted &= ~units.duplicated().to_numpy()
    is_plain = training.weights is None and training.groups is None

    def rates(rows: np.ndarray | slice, asked: np.ndarray) -> np.ndarray:
        """The rates that these `rows` give the `asked` levels."""
        levels = positions[rows]

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(levels, values[rows], len(keys) + 1)[asked]

        counts = sums(is_counted)
        totals = counts if is_plain else sums(training.weight)
        hits = np.reshape([sums(each) for each in weighted], (-1, len(asked)))
        all_but_one = totals * (counts - 1) / np.maximum(counts, 1)
        hits = np.where(counts < MIN_ROWS, np.minimum(hits, all_but_one), hits)
        shrunk = (hits + _RATE_PRIOR_ROWS * base) / (totals + _RATE_PRIOR_ROWS)
        return np.where(counts > 1, np.log(shrunk / base), 0).astype(np.float32)

    outputs = np.empty(training.targets.shape, dtype=np.float32)
    for others, held in training.usual_folds:
        outputs[:, held] = rates(others, positions[held])
    name = "__".join([kind, *columns])
    names = [name] if len(outputs) == 1 else [f"{name}_{n + 1}" for n in range(len(outputs))]
    part = Lookup(columns, names, keys, rates(slice(None), np.arange(len(keys) + 1)))
    has_rate = np.count_nonzero(part.table[:, :-1], axis=0) > 0
    return Learned(part.only(has_rate), list(outputs))


def learn_counts(training: TrainingRows, columns: list[str], kind: str) -> Learned:
    """The logarithm of how many training rows share a row's level, not counting its own group."""
    keys, positions = training.rows.distinct(*columns)
    counts = np.bincount(positions)
    others = counts[positions] - 1.0
    if training.groups is not None or training.times is not None:
        for earlier, held in training.usual_folds:
            found = np.bincount(positions[earlier], minlength=len(keys))[positions[held]]
            others[held] = found * len(positions) / max(len(earlier), 1)
    # A column's value that occurs once may be a person's name. Not even its digest is stored.
    fewest = 2 if len(columns) == 1 else 1
    others[others < fewest] = 0
    table = np.log1p([[*counts, 0]], dtype=np.float32)
    part = Lookup(columns, ["__".join([kind, *columns])], keys, table)
    return Learned(part.only(counts >= fewest), [np.log1p(others, dtype=np.float32)])


def learn_codes(rows: Rows, column: str) -> Learned:
    """A whole number for each level, for classifiers that take categories. Rare levels share 0."""
    keys, positions = rows.distinct(column)
    keys = keys[np.bincount(positions) >= MIN_ROWS]
    table = np.array([[*range(1, len(keys) + 1), 0]], dtype=np.float32)
    part = Lookup([column], [f"code__{column}"], keys, table)
    return Learned(part, part.apply(rows))
