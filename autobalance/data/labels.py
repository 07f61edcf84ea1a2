"""The target, and the other values that come one to a row."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from autobalance.data.table import column_values
from autobalance.errors import InputError

MAX_CLASSES = 100
MIN_CLASS_ROWS = 3


def per_row(values: Any, name: str, n_rows: int) -> pd.Series:
    """Check that the argument `name` has a value for each row, and none that is missing."""
    flat = values if isinstance(values, pd.Series) else _as_array(values)
    if flat.shape != (n_rows,):
        raise InputError(f"{name} needs one value for each of {n_rows} rows, got {flat.shape}")
    series = pd.Series(flat, name=name).reset_index(drop=True)
    if missing := int(series.isna().sum()):
        raise InputError(f"{name} is missing (NaN) in {missing} row(s). Fill or drop those rows")
    return series


def _as_array(values: Any) -> np.ndarray:
    """Convert to an array, keeping a NaN among texts missing. NumPy would make it "nan"."""
    array = np.asarray(values)
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        array = array.astype(object)
        array[pd.isna(np.asarray(values, dtype=object))] = None
    return array


def time_ranks(times: pd.Series) -> np.ndarray:
    """Read dates or numbers, and rank them. Equal times share a rank."""
    values = column_values(times.to_frame("times"), "times")
    if isinstance(values.dtype, pd.CategoricalDtype):
        raise InputError(f"times must be dates or numbers, got values such as {times[0]!r}")
    gaps = values.isna().to_numpy()
    if gaps.any():
        raise InputError(
            f"times is no date or number in {gaps.sum()} row(s), such as {times[gaps.argmax()]!r}. "
            "Correct or drop those rows"
        )
    return pd.factorize(values, sort=True)[0]


def check_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the sorted classes, and each row's position among them."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = per_row(column_or_1d(_as_array(y), warn=True), "the target", n_rows)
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
        sizes = zip(classes.tolist(), counts, strict=True)
        found = ", ".join(f"{label!r}: {count}" for label, count in sizes)
        raise InputError(
            f"too few rows of class {classes.tolist()[counts.argmin()]!r}: found {counts.min()}, "
            f"and validation needs at least {MIN_CLASS_ROWS} (counts: {found}). "
            "Collect more, or merge or drop the class"
        )
    return classes, codes


def positive_class(classes: np.ndarray, codes: np.ndarray, pos_label: Any) -> int | None:
    """Give the position of `pos_label`, or else of the rarer of two classes. None for more."""
    labels = classes.tolist()
    if pos_label is None and len(labels) > 2:
        return None
    if pos_label is None:
        second_is_rarer = 2 * codes.sum() <= len(codes)
        return 1 if second_is_rarer else 0
    if len(labels) > 2:
        raise InputError(f"a positive class needs two classes, and the target has {len(labels)}")
    if pos_label not in labels:
        raise InputError(f"the positive class {pos_label!r} is not one of the labels {labels}")
    return labels.index(pos_label)
