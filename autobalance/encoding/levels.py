"""Encoders of categories, of integer codes and of crosses of columns.

Each knows its levels by their sorted `keys`. The last entry of a table of values is for any other
level: one that training did not have, or one whose entry would tell a row's label.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from autobalance.columns.levels import MIN_ROWS, are_common
from autobalance.encoding.layout import Origin
from autobalance.encoding.rows import Learned, Rows, TrainingRows, find, shortened, text_keys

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
        """Keep these levels, and forget all others."""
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
    """Make an encoder from a `table` that has a column for each text, and one for all others."""
    keys = text_keys(texts)
    order = np.argsort(keys)
    ordered = table[:, [*order, -1]].astype(np.float32)
    return Lookup([column], names, keys[order], ordered, is_one_hot)


def learn_one_hot(training: TrainingRows, column: str) -> Learned:
    """Give each level a column of 0 and 1. Two levels need only one column.

    An unseen level gets each level's share of the rows, and so is none of them. Levels of very few
    rows share a last column, and are unseen once training is over.
    """
    texts, positions = training.rows.levels(column)
    counts = np.bincount(positions, training.weight > 0)
    kept = sorted(np.flatnonzero(counts >= MIN_ROWS), key=texts.__getitem__)
    kept_texts = [texts[level] for level in kept]
    place_of_level = np.full(len(texts), len(kept))
    place_of_level[kept] = np.arange(len(kept))
    places = place_of_level[positions]

    titles = [text or "missing" for text in kept_texts]
    if len(kept) < len(texts):
        titles.append("rare")
    shares = np.bincount(places) / len(places)
    first = 0 if len(titles) > 2 else 1
    table = np.column_stack([np.eye(len(titles)), shares])[first:]
    names = [f"{column}_{title}" for title in titles[first:]]
    encoder = lookup_of_texts(column, names, kept_texts, table, is_one_hot=True)
    return Learned(encoder, list(table[:, places]))


def learn_rates(training: TrainingRows, columns: list[str], kind: str) -> Learned:
    """Give each level the logarithm of each class's rate over its base rate, shrunk towards zero.

    So that no rate shows a row to be of a rare class, a level of one row has none, and a few rows
    that are all of one rare class count as if one of them were not. A group counts as one row.
    """
    keys, positions = training.rows.distinct(*columns)
    per_row, base_rates = _row_totals(training, positions)

    def rates(rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """The rates that these `rows` give the `asked` levels."""
        levels = positions[rows]
        totals = [np.bincount(levels, values[rows], len(keys) + 1)[asked] for values in per_row]
        return _log_rates(np.array(totals), base_rates)

    outputs = np.empty(training.targets.shape, dtype=np.float32)
    for others, held in training.usual_folds:
        outputs[:, held] = rates(others, positions[held])

    name = "__".join([kind, *columns])
    names = [name] if len(outputs) == 1 else [f"{name}_{n + 1}" for n in range(len(outputs))]
    table = rates(np.arange(len(positions)), np.arange(len(keys) + 1))
    has_rate = np.count_nonzero(table[:, :-1], axis=0) > 0
    return Learned(Lookup(columns, names, keys, table).only(has_rate), list(outputs))


def left_out_rates(training: TrainingRows, columns: list[str]) -> np.ndarray:
    """Give each training row the rates that it would get as a new row: from all the other rows.

    Rows of its own group do not count. No classifier may be fitted on these, since within a level
    they give the labels away.
    """
    _, positions = training.rows.distinct(*columns)
    own = np.arange(len(positions))
    if training.groups is not None:
        own = pd.factorize(positions * len(positions) + pd.factorize(training.groups)[0])[0]
    per_row, base_rates = _row_totals(training, positions)
    totals = [
        np.bincount(positions, values)[positions] - np.bincount(own, values)[own]
        for values in per_row
    ]
    return _log_rates(np.array(totals), base_rates)


def _row_totals(training: TrainingRows, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give what each row adds to its level's totals, and the rare classes' base rates.

    The totals are the level's size, to which a group adds one; its weight; and its weight in each
    rare class.
    """
    is_counted = training.weight > 0
    if training.groups is not None:
        units = pd.DataFrame({"level": positions, "group": training.groups, "counts": is_counted})
        is_counted &= ~units.duplicated().to_numpy()
    class_weights = training.targets * training.weight
    base_rates = (class_weights.sum(axis=1, keepdims=True) + 0.5) / (len(positions) + 1)
    return np.vstack([is_counted, training.weight, class_weights]), base_rates


def _log_rates(totals: np.ndarray, base_rates: np.ndarray) -> np.ndarray:
    sizes = totals[0]
    weights = totals[1]
    hits = totals[2:]
    all_but_one = weights * (sizes - 1) / np.maximum(sizes, 1)
    hits = np.where(sizes < MIN_ROWS, np.minimum(hits, all_but_one), hits)
    shrunk = (hits + _RATE_PRIOR_ROWS * base_rates) / (weights + _RATE_PRIOR_ROWS)
    return np.where(sizes > 1, np.log(shrunk / base_rates), 0).astype(np.float32)


def learn_common_counts(rows: Rows, column: str) -> Learned:
    """Give a common level, such as the empty text, its share of the rows, and all others zero."""
    keys, positions = rows.distinct(column)
    counts = np.bincount(positions)
    table = np.append(counts / len(positions), 0)[None].astype(np.float32)
    encoder = Lookup([column], [f"count__{column}"], keys, table).only(are_common(counts))
    return Learned(encoder, encoder.apply(rows))


def learn_counts(training: TrainingRows, columns: list[str], kind: str) -> Learned:
    """Give the logarithm of how many other training rows share a row's level.

    A training row counts neither its own group nor later rows, as a new row could not.
    """
    keys, positions = training.rows.distinct(*columns)
    counts = np.bincount(positions)
    other_rows = counts[positions] - 1.0
    if training.groups is not None or training.times is not None:
        for others, held in training.usual_folds:
            found = np.bincount(positions[others], minlength=len(keys))[positions[held]]
            other_rows[held] = found * len(positions) / max(len(others), 1)
    # A column's value that occurs once may be a person's name. Not even its digest is stored.
    fewest = 2 if len(columns) == 1 else 1
    other_rows[other_rows < fewest] = 0
    table = np.log1p(np.append(counts, 0)[None], dtype=np.float32)
    encoder = Lookup(columns, ["__".join([kind, *columns])], keys, table)
    return Learned(encoder.only(counts >= fewest), [np.log1p(other_rows, dtype=np.float32)])


def learn_codes(rows: Rows, column: str) -> Learned:
    """Number the levels, for classifiers that take categories. Those of few rows share 0."""
    keys, positions = rows.distinct(column)
    keys = keys[np.bincount(positions) >= MIN_ROWS]
    table = np.array([[*range(1, len(keys) + 1), 0]], dtype=np.float32)
    encoder = Lookup([column], [f"code__{column}"], keys, table)
    return Learned(encoder, encoder.apply(rows))
