"""Check the labelled new rows that a fitted model is evaluated on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from autobalance.columns.tables import as_frame
from autobalance.data.labels import per_row
from autobalance.data.validation_labels import ValidationLabels, in_rare_rows
from autobalance.data.weights import as_weights
from autobalance.errors import InputError

MAX_GROUPS = 200


def check_new_rows(
    frame: pd.DataFrame,
    y: Any,
    labels: Sequence[Any],
    cost_columns: Sequence[str | None] = (),
    sample_weight: Any = None,
) -> ValidationLabels:
    """Check the labels and weights of new rows, and give them in the form that metrics take.

    `frame` is conformed, and `labels` are the model's, with the positive one second.
    """
    size = len(frame)
    if not size:
        raise InputError("there are no labelled rows to evaluate")
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.ravel(y)
    codes = class_codes(per_row(y, "the target", size), labels)
    weight = np.ones(size)
    if sample_weight is not None:
        weight = in_rare_rows(as_weights(sample_weight, size), codes)
    return ValidationLabels(
        y=codes,
        weight=weight,
        unit=np.arange(size),
        n_classes=len(labels),
        labels=tuple(labels),
        columns={name: frame[name].to_numpy(float) for name in cost_columns if name is not None},
    )


def subgroup_masks(
    counted: np.ndarray, groups: pd.Series | None
) -> Iterator[tuple[Any, np.ndarray]]:
    """Give each subgroup that has a `counted` row, with a mask of its rows. Gaps form one too."""
    if groups is None:
        yield None, np.ones_like(counted)
        return
    codes, names = pd.factorize(groups, sort=True, use_na_sentinel=False)
    for code in np.unique(codes[counted]):
        yield names[code], codes == code


def subgroups(X: Any, by: Any) -> pd.Series | None:
    """Give each row's subgroup. `by` names a column of `X`, or has one value for each row."""
    if by is None:
        return None
    table = as_frame(X)
    if np.ndim(by) == 0:
        if str(by) not in table.columns:
            raise InputError(
                f"by={by!r} is not a column of the table. It has {', '.join(table.columns)}"
            )
        by = table[str(by)]
    if np.shape(by) != (len(table),):
        raise InputError(f"by needs one column's name, or a value for each of {len(table)} rows")
    groups = pd.Series(by).reset_index(drop=True)
    if groups.nunique() > MAX_GROUPS:
        raise InputError(
            f"by has {groups.nunique():,} values and the limit is {MAX_GROUPS}. Put them into "
            "bands first"
        )
    return groups


def class_codes(values: Any, labels: Sequence[Any], whose: str = "the target") -> np.ndarray:
    """Give each value's position in `labels`.

    A file may spell a label otherwise: "1.0" for 1, or "Yes" for "yes".
    """
    codes, found = pd.factorize(np.asarray(values, dtype=object))
    exact = {label: code for code, label in enumerate(labels)}
    alike = {_folded(label): code for code, label in enumerate(labels)}
    positions = [exact.get(value, alike.get(_folded(value))) for value in found]
    unknown = [value for value, position in zip(found, positions, strict=True) if position is None]
    if unknown:
        raise InputError(
            f"{whose} has {len(unknown)} label(s) that the model does not know, such as "
            f"{unknown[0]!r}. Its classes are {', '.join(map(repr, labels))}"
        )
    return np.array(positions, dtype=int)[codes]


def _folded(label: Any) -> str:
    return str(label).strip().casefold().removesuffix(".0")
