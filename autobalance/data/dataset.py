"""Check a training table once, and hold it in the form that the search works on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from autobalance.columns.schema import Schema
from autobalance.data.alignment import check_aligned
from autobalance.data.bursts import find_bursts
from autobalance.data.copies import find_copies, find_entities
from autobalance.data.labels import check_classes, per_row, positive_class, time_ranks
from autobalance.data.table import check_columns
from autobalance.data.weights import check_weights, rarest_class
from autobalance.encoding.levels import MAX_ONE_HOT
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.sparse import PACKED, SPARSE, SparseSchema
from autobalance.errors import InputError

MAX_ENCODED_COLUMNS = 20_000


@dataclass(frozen=True)
class Dataset:
    """A checked training table.

    Attributes
    ----------
    frame : DataFrame
        The columns that the model uses, as the `schema` reads them.
    schema : Schema
        How each column is read.
    y : ndarray
        Each row's position in `classes`. With two classes, 1 is always the positive one.
    classes : ndarray
        The user's labels, sorted.
    positive : int or None
        The positive class's position in `classes`, if there are two.
    groups, times : ndarray or None
        Each row's group number, and the rank of its time.
    dropped : dict
        The reason for each column that is not used.
    notes : tuple of str
        What was assumed about the table. They quote no cell.
    weights : ndarray or None
        The user's weight for each row.
    cost_columns : tuple of str
        The columns that hold a row's costs.
    quoted_notes : dict
        The same notes with examples from the cells. Show them, but never store them.
    found : mapping
        For each of "groups" and "times" that was guessed, the columns that it came from.
    may_guess : bool
        False if the user ruled out those guesses. A refit has to rule them out too.
    """

    frame: pd.DataFrame
    schema: Schema
    y: np.ndarray
    classes: np.ndarray
    positive: int | None
    groups: np.ndarray | None
    times: np.ndarray | None
    dropped: dict[str, str]
    notes: tuple[str, ...] = ()
    weights: np.ndarray | None = None
    cost_columns: tuple[str, ...] = ()
    quoted_notes: dict[str, str] = field(default_factory=dict)
    found: Mapping[str, str] = field(default_factory=dict)
    may_guess: bool = True

    @property
    def labels(self) -> list[Any]:
        """The user's label for each value of `y`."""
        labels = self.classes.tolist()
        if self.positive == 0:
            labels.reverse()
        return labels

    @property
    def counts(self) -> dict[Any, int]:
        """The number of rows with each label."""
        return dict(zip(self.labels, np.bincount(self.y).tolist(), strict=True))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.schema, SparseSchema)

    @cached_property
    def width(self) -> int:
        """About how many values a row of the encoded matrix stores."""
        if self.is_sparse:
            bytes_per_row = int(self.frame[SPARSE].map(len).mean())
            return bytes_per_row // PACKED.itemsize + 1
        width = 0
        for dtype in self.frame.dtypes:
            if not isinstance(dtype, pd.CategoricalDtype):
                width += 1
            elif len(dtype.categories) <= MAX_ONE_HOT:
                width += len(dtype.categories)
            else:
                width += len(self.classes) - 1  # its class rates
        return width

    @cached_property
    def copies(self) -> np.ndarray | None:
        """One number for each row, which its copies share; None if copies do not matter here."""
        return find_copies(self.frame, self.y)

    def take(self, rows: np.ndarray) -> Self:
        """Select rows by position."""
        if np.array_equal(rows, np.arange(len(self.y))):
            return self  # with all that is already known about it
        return replace(
            self,
            frame=self.frame.take(rows).reset_index(drop=True),
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def training(self) -> TrainingRows:
        """Give all the rows in the form that encoders learn from."""
        return TrainingRows(Rows(self.frame), self.y, self.weights, self.groups, self.times)

    def fingerprint(self) -> str:
        """Digest the values, with one result whichever library or file format they came from."""
        digest = hashlib.sha256(repr((self.schema.kinds, self.classes.tolist())).encode())
        positions_in_classes = 1 - self.y if self.positive == 0 else self.y
        digest.update(positions_in_classes.astype("i8").tobytes())
        for name, kind in self.schema.kinds.items():
            column = self.frame[name]
            if kind in ("category", "text"):
                digest.update(repr(list(column.cat.categories)).encode())
                values = column.cat.codes.to_numpy(dtype="i8")
            elif kind == SPARSE:
                digest.update(b"".join(column))
                values = column.map(len).to_numpy(dtype="i8")
            elif kind == "date":
                values = column.to_numpy(dtype="datetime64[ms]").view("i8")
            else:
                values = column.fillna(np.pi).to_numpy(dtype="f8")  # NaN has many bit patterns
            digest.update(values.tobytes())
        if self.weights is not None:
            digest.update(self.weights.tobytes())
        return digest.hexdigest()[:16]


def check_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    times: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    cv: Any = None,
    may_guess: bool = True,
) -> Dataset:
    """Read and check a training table, and guess the groups and times that were not given.

    Nothing is guessed if `may_guess` is false, or if `cv` is a splitter or a list of splits: the
    user has then said how new rows relate to these. A number of folds does not say that. The
    other arguments are those of `AutoBalanceClassifier` and its `fit`.
    """
    check_aligned(X, y=y, groups=groups, times=times, sample_weight=sample_weight)
    columns = check_columns(X)
    n_rows = len(columns.frame)
    classes, codes = check_classes(y, n_rows)
    positive = positive_class(classes, codes, pos_label)

    weights = None
    if sample_weight is not None:
        weights = check_weights(sample_weight, classes, codes)
        if pos_label is None and len(classes) == 2:
            positive = rarest_class(codes, weights)
    if groups is not None:
        groups = pd.factorize(per_row(groups, "groups", n_rows))[0]
    if times is not None:
        times = time_ranks(per_row(times, "times", n_rows))

    has_own_splits = cv is not None and not isinstance(cv, Integral)
    data = Dataset(
        frame=columns.frame,
        schema=columns.schema,
        y=1 - codes if positive == 0 else codes,
        classes=classes,
        positive=positive,
        groups=groups,
        times=times,
        dropped=columns.dropped,
        notes=columns.notes,
        quoted_notes=columns.quoted_notes,
        weights=weights,
        may_guess=may_guess and not has_own_splits,
    )
    if data.is_sparse:
        return data
    if data.width > MAX_ENCODED_COLUMNS:
        raise InputError(
            f"the table encodes to {data.width:,} columns and the limit is "
            f"{MAX_ENCODED_COLUMNS:,}. Select columns first"
        )
    if data.may_guess and groups is None:
        data = _with_guessed_groups(data, columns.unmasked)
    if data.may_guess and times is None:
        data = _with_guessed_times(data, columns.unmasked)
    return data


def _with_guessed_groups(data: Dataset, frame: pd.DataFrame) -> Dataset:
    """Take entities whose rows share their label, such as patients, as the groups."""
    entities = find_entities(frame, data.y)
    if entities is None:
        return data
    names, groups = entities
    source = " with ".join(map(repr, names))
    note = (
        f"rows that share {source} share their label, so the default folds keep them together "
        "as groups, and the estimate is for new ones. To decide this yourself, give groups "
        "(--group), or a splitter as cv (--shuffle)"
    )
    found = {**data.found, "groups": source}
    return replace(data, groups=groups, found=found, notes=(*data.notes, note))


def _with_guessed_times(data: Dataset, frame: pd.DataFrame) -> Dataset:
    """Take a column along which the labels come in bursts as the times."""
    bursts = find_bursts(frame, data.y, data.groups)
    if bursts is None:
        return data
    name, times = bursts
    note = (
        f"the labels come in bursts along {name!r}, so the default folds are in time order, and "
        "the estimate is for later rows. If new rows will come from the same period, give a "
        "shuffled splitter as cv (--shuffle). To name the times yourself, give times (--time)"
    )
    found = {**data.found, "times": repr(name)}
    return replace(data, times=times, found=found, notes=(*data.notes, note))
