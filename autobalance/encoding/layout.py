"""What each column of an encoded matrix is. That travels with the matrix, beside its names."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# LightGBM refuses these in a name, and takes a space for an underscore.
_UNSAFE = re.compile(r'[\s\[\]{}":,]')
_LAYOUT = "_autobalance_layout"
_BASIC_KINDS = ("value", "gap", "date", "level")


class Origin(NamedTuple):
    """How a column of the matrix is made, and from which of the user's `columns`.

    A "value" rises with its column, a "gap" flags missing values, a "date" is a month, weekday or
    hour, and a "level" is one-hot. Every other kind, such as "rate", is called derived.
    """

    kind: str
    columns: tuple[str, ...]


class Layout(list[str]):
    """Distinct column names that every library takes, and the origin of each column."""

    def __init__(self, names: Sequence[str], origins: Sequence[Origin]) -> None:
        taken: dict[str, None] = {}
        for given in names:
            name = stem = _UNSAFE.sub("_", given)
            number = 1
            while name in taken:
                name = f"{stem}.{(number := number + 1)}"
            taken[name] = None
        super().__init__(taken)
        self.origins = list(origins)


class Matrix(np.ndarray):
    """An array with `columns`, as a frame has. A slice or a copy of it has none."""

    @property
    def columns(self) -> Sequence[str]:
        return layout_of(self)


def named(values: Any, layout: Sequence[str]) -> Any:
    """The array or frame with the `Layout` of an encoding. Mere names change nothing."""
    if not isinstance(layout, Layout):
        return values
    table = values.view(Matrix) if isinstance(values, np.ndarray) else values
    vars(table)[_LAYOUT] = layout
    return table


def layout_of(X: Any) -> Sequence[str]:
    """The `Layout` that `named` gave it, or an empty sequence."""
    return getattr(X, "__dict__", {}).get(_LAYOUT, ())


def bare(X: Any) -> Any:
    return np.asarray(X) if isinstance(X, Matrix) else X


def origins_of(X: Any) -> list[Origin]:
    """Every column of a table that we did not encode is a plain value, whatever its name."""
    layout = layout_of(X)
    return layout.origins if isinstance(layout, Layout) else [Origin("value", ())] * np.shape(X)[1]


def kinds_of(X: Any) -> np.ndarray:
    """The kind of each derived column, and "" for the others."""
    kinds = [origin.kind for origin in origins_of(X)]
    return np.array(["" if kind in _BASIC_KINDS else kind for kind in kinds], dtype=object)
