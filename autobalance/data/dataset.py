"""Check a training table once, and hold it in the form that the search works on."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import psutil
from sklearn.utils.validation import column_or_1d

from autobalance.errors import InputError
from autobalance.model.columns import Schema, as_frame, convert, is_named, kind_of
from autobalance.model.encoder import MAX_ONE_HOT

MAX_CLASSES = 100
MAX_ENCODED_COLUMNS = 20_000
MIN_CLASS_ROWS = 3
_BYTES_PER_CELL = 12
_MIN_IDENTIFIER_ROWS = 50


@dataclass(frozen=True)
class Dataset:
    """`y` holds positions in `classes`, except that with two classes 1 is the positive one."""

    frame: pd.DataFrame
    schema: Schema
    y: np.ndarray
    classes: np.ndarray
    positive: int | None
    groups: np.ndarray | None
    times: np.ndarray | None
    dropped: dict[str, str]

    @property
    def labels(self) -> list[Any]:
        """The user's label for each value of `y`."""
        return self.classes.tolist()[:: -1 if self.positive == 0 else 1]

    @property
    def counts(self) -> dict[Any, int]:
        return dict(zip(self.labels, np.bincount(self.y).tolist(), strict=True))

    @property
    def width(self) -> int:
        """About how many columns the encoded matrix has."""
        levels = [len(c.cat.categories) for _, c in self.frame.select_dtypes("category").items()]
        wide = sum(n if n <= MAX_ONE_HOT else len(self.classes) - 1 for n in levels)
        return wide + self.frame.shape[1] - len(levels)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            y=self.y[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    def fingerprint(self) -> str:
        """A digest of the values, the same whichever library or file format they came from."""
        digest = hashlib.sha256(repr((self.schema.kinds, self.classes.tolist())).encode())
        digest.update((1 - self.y if self.positive == 0 else self.y).astype("i8").tobytes())
        for name, kind in self.schema.kinds.items():
            column = self.frame[name]
            if kind == "category":
                digest.update(repr(list(column.cat.categories)).encode())
                values = column.cat.codes.to_numpy(dtype="i8")
            elif kind == "date":
                values = column.to_numpy(dtype="datetime64[ms]").view("i8")
            else:
                values = column.fillna(np.pi).to_numpy(dtype="f8")
            digest.update(values.tobytes())
        return digest.hexdigest()[:16]


def check_dataset(
    X: Any, y: Any, *, groups: Any = None, times: Any = None, pos_label: Any = None
) -> Dataset:
    raw = as_frame(X)
    if 0 in raw.shape:
        what = "sample(s)" if raw.empty and raw.shape[1] else "feature(s)"
        raise InputError(
            f"the table has 0 {what} (shape={raw.shape}) while a minimum of 1 is required."
        )
    _check_memory(raw)
    classes, codes = _classes(y, len(raw))
    positive = _positive(classes, codes, pos_label)
    kinds = {name: kind_of(column) for name, column in raw.items()}
    columns = {name: convert(raw[name], kind) for name, kind in kinds.items()}
    dropped = {name: why for name, column in columns.items() if (why := _useless(column))}
    kept = {name: kind for name, kind in kinds.items() if name not in dropped}
    if not kept:
        reasons = "; ".join(f"{name!r} is {why}" for name, why in dropped.items())
        raise InputError(f"no column can help to predict: {reasons}")
    data = Dataset(
        frame=pd.DataFrame({name: columns[name] for name in kept}, copy=False),
        schema=Schema(tuple(kinds), kept, is_named(X)),
        y=1 - codes if positive == 0 else codes,
        classes=classes,
        positive=positive,
        groups=None if groups is None else pd.factorize(_per_row(groups, "groups", len(raw)))[0],
        times=None if times is None else _time_ranks(_per_row(times, "times", len(raw))),
        dropped=dropped,
    )
    if data.width > MAX_ENCODED_COLUMNS:
        raise InputError(
            f"the table encodes to {data.width:,} columns and the limit is "
            f"{MAX_ENCODED_COLUMNS:,}. Select columns first"
        )
    return data


def _check_memory(frame: pd.DataFrame) -> None:
    needed, free = frame.size * _BYTES_PER_CELL, psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{len(frame):,} rows of {frame.shape[1]:,} columns need about {needed / 1e9:.1f} GB "
            f"and {free / 1e9:.1f} GB are free. Use fewer rows or columns, or a larger machine"
        )


def _per_row(values: Any, name: str, n_rows: int) -> pd.Series:
    flat = values if isinstance(values, pd.Series) else np.asarray(values)
    if flat.shape != (n_rows,):
        raise InputError(f"{name} needs one value for each of {n_rows} rows, got {flat.shape}")
    series = pd.Series(flat, name=name).reset_index(drop=True)
    if missing := int(series.isna().sum()):
        raise InputError(f"{name} is missing (NaN) in {missing} row(s). Fill or drop those rows")
    return series


def _time_ranks(times: pd.Series) -> np.ndarray:
    kind = kind_of(times)
    if kind == "category":
        raise InputError(f"times must be dates or numbers, got values such as {times[0]!r}")
    return pd.factorize(convert(times, kind), sort=True)[0]


def _classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = _per_row(column_or_1d(np.asarray(y), warn=True), "the target", n_rows)
    values = labels.infer_objects().to_numpy()
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        raise InputError("the target is continuous, and a classifier needs class labels")
    try:
        classes = np.unique(pd.unique(values))
    except TypeError:
        raise InputError("the target mixes numbers and text. Convert it to one type") from None
    if len(classes) < 2:
        raise InputError(
            f"the target has one class, {classes.tolist()[0]!r}, and at least two are needed. "
            "Check that it is the right column"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the target has {len(classes):,} classes and the limit is {MAX_CLASSES}. "
            "Check that it is the right column, or merge classes"
        )
    codes = pd.Index(classes).get_indexer(values)
    counts = np.bincount(codes)
    if counts.min() < MIN_CLASS_ROWS:
        found = ", ".join(f"{c!r}: {n}" for c, n in zip(classes.tolist(), counts, strict=True))
        raise InputError(
            f"too few rows of class {classes.tolist()[counts.argmin()]!r}: found {counts.min()}, "
            f"and validation needs at least {MIN_CLASS_ROWS} (counts: {found}). "
            "Collect more, or merge or drop the class"
        )
    return classes, codes


def _positive(classes: np.ndarray, codes: np.ndarray, pos_label: Any) -> int | None:
    labels = classes.tolist()
    if pos_label is None:
        return None if len(labels) > 2 else int(2 * codes.sum() <= len(codes))
    if len(labels) > 2:
        raise InputError(f"a positive class needs two classes, and the target has {len(labels)}")
    if pos_label not in labels:
        raise InputError(f"the positive class {pos_label!r} is not one of the labels {labels}")
    return labels.index(pos_label)


def _useless(column: pd.Series) -> str | None:
    if column.isna().all():
        return "empty"
    if (column == column.iloc[0]).all():
        return "constant"
    is_text = isinstance(column.dtype, pd.CategoricalDtype)
    if is_text and len(column.cat.categories) == len(column) >= _MIN_IDENTIFIER_ROWS:
        return "an identifier"
    return None
