"""Check a training table once, and hold it in the form that the search works on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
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

    `y` holds positions in `classes`, except that with two classes 1 is the positive one.
    `found` says which of "groups" and "times" were found in the table, and in which columns.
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
    quoted_notes: dict[str, str] = field(default_factory=dict)  # with cells: show, never store
    found: Mapping[str, str] = field(default_factory=dict)

    @property
    def labels(self) -> list[Any]:
        """The user's label for each value of `y`."""
        return self.classes.tolist()[:: -1 if self.positive == 0 else 1]

    @property
    def counts(self) -> dict[Any, int]:
        return dict(zip(self.labels, np.bincount(self.y).tolist(), strict=True))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.schema, SparseSchema)

    @property
    def width(self) -> int:
        """About how many values a row of the encoded matrix stores."""
        if self.is_sparse:
            return int(self.frame[SPARSE].map(len).mean()) // PACKED.itemsize + 1
        levels = [len(c.cat.categories) for _, c in self.frame.select_dtypes("category").items()]
        wide = sum(n if n <= MAX_ONE_HOT else len(self.classes) - 1 for n in levels)
        return wide + self.frame.shape[1] - len(levels)

    @cached_property
    def copies(self) -> np.ndarray | None:
        """One number for each row, which its copies share; None if copies do not matter here."""
        return find_copies(self.frame, self.y)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def training(self) -> TrainingRows:
        return TrainingRows(Rows(self.frame), self.y, self.weights, self.groups, self.times)

    def fingerprint(self) -> str:
        """A digest of the values, the same whichever library or file format they came from."""
        digest = hashlib.sha256(repr((self.schema.kinds, self.classes.tolist())).encode())
        digest.update((1 - self.y if self.positive == 0 else self.y).astype("i8").tobytes())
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
                values = column.fillna(np.pi).to_numpy(dtype="f8")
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
) -> Dataset:
    check_aligned(X, y=y, groups=groups, times=times, sample_weight=sample_weight)
    columns = check_columns(X)
    n_rows = len(columns.frame)
    classes, codes = check_classes(y, n_rows)
    positive = positive_class(classes, codes, pos_label)
    weights = None if sample_weight is None else check_weights(sample_weight, classes, codes)
    if weights is not None and pos_label is None and len(classes) == 2:
        positive = rarest_class(codes, weights)
    data = Dataset(
        frame=columns.frame,
        schema=columns.schema,
        y=1 - codes if positive == 0 else codes,
        classes=classes,
        positive=positive,
        groups=None if groups is None else pd.factorize(per_row(groups, "groups", n_rows))[0],
        times=None if times is None else time_ranks(per_row(times, "times", n_rows)),
        dropped=columns.dropped,
        notes=columns.notes,
        quoted_notes=columns.quoted_notes,
        weights=weights,
    )
    if data.width > MAX_ENCODED_COLUMNS and not data.is_sparse:
        raise InputError(
            f"the table encodes to {data.width:,} columns and the limit is "
            f"{MAX_ENCODED_COLUMNS:,}. Select columns first"
        )
    return data if data.is_sparse else _with_structure(data)


def _with_structure(data: Dataset) -> Dataset:
    """With the groups and times that the user did not name, but that validation must respect."""
    groups, times, found, notes = data.groups, data.times, {}, []
    if groups is None and (entities := find_entities(data.frame, data.y)):
        names, groups = entities
        found["groups"] = " with ".join(map(repr, names))
        notes.append(
            f"rows that share {found['groups']} share their label, so the default folds keep them "
            "together as groups, and the estimate is for new ones. Give groups (--group) or a "
            "splitter as cv to decide this yourself"
        )
    if times is None and (bursts := find_bursts(data.frame, data.y, groups)):
        found["times"], times = repr(bursts[0]), bursts[1]
        notes.append(
            f"the labels come in bursts along {found['times']}, so the default folds are in time "
            "order, and the estimate is for later rows. Give times (--time) or a splitter as cv "
            "to decide this yourself"
        )
    return replace(data, groups=groups, times=times, found=found, notes=(*data.notes, *notes))
