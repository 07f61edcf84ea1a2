"""What the columns of an encoded matrix are. Their names say it, and travel with the matrix.

A derived column is named `kind__source`, and no other name holds two underscores in a row.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

# LightGBM refuses these in a name, and takes a space for an underscore.
_UNSAFE = re.compile(r'[\s\[\]{}":,]')
_DERIVED = (
    *("rate", "code_rate", "count", "pair_rate", "pair_count", "ratio", "deviation"),
    *("text_score", "text_length", "word", "code"),
)


class Matrix(np.ndarray):
    """An array with `columns`, as a frame has. A slice or a copy of it has none."""

    columns: Sequence[str] = ()


def named(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A plain array if no column is derived, since then the names say nothing."""
    if not any("__" in name for name in names):
        return values
    matrix = values.view(Matrix)
    matrix.columns = names
    return matrix


def bare(X: Any) -> Any:
    return np.asarray(X) if isinstance(X, Matrix) else X


def safe_names(names: Sequence[str], is_derived: Sequence[bool]) -> list[str]:
    """Distinct names that every library takes."""
    taken: dict[str, None] = {}
    for given, derived in zip(names, is_derived, strict=True):
        name = stem = _UNSAFE.sub("_", given)
        if not derived:
            name = stem = re.sub("_+", "_", stem)
        number = 1
        while name in taken:
            name = f"{stem}.{(number := number + 1)}"
        taken[name] = None
    return list(taken)


def kinds_of(X: Any) -> np.ndarray:
    """The kind of each derived column, and "" for the others."""
    kinds = np.full(np.shape(X)[1], "", dtype=object)
    for position, name in enumerate(getattr(X, "columns", ())):
        kind, joint, _ = str(name).partition("__")
        if joint and kind in _DERIVED:
            kinds[position] = kind
    return kinds
