"""From conformed rows to the finite matrix that samplers and classifiers work on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autobalance.encoding.layout import Layout, Origin, named
from autobalance.encoding.rows import Part, Rows

_BAND_ROWS = 8_192


def stack(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """The columns side by side, a band of rows at a time, so that no second copy is made."""
    matrix = np.empty((n_rows, len(columns)), dtype=np.float32)
    for start in range(0, n_rows if columns else 0, _BAND_ROWS):
        band = slice(start, start + _BAND_ROWS)
        cut = columns if n_rows <= _BAND_ROWS else [column[band] for column in columns]
        matrix[band] = np.array(cut, dtype=np.float32).T
    return matrix


@dataclass(frozen=True)
class Encoding:
    """The encoders of a table's columns, in the order of their outputs."""

    parts: Sequence[Part]

    @property
    def names(self) -> list[str]:
        return self._layout

    @property
    def origins(self) -> list[Origin]:
        return [origin for part in self.parts for origin in part.origins]

    @cached_property
    def _layout(self) -> Layout:
        return Layout([name for part in self.parts for name in part.names], self.origins)

    def encode(self, columns: Any) -> np.ndarray:
        """`columns` is a conformed frame, or a mapping from names to its columns."""
        rows = Rows(columns)
        outputs = [output for part in self.parts for output in part.apply(rows)]
        return named(stack(outputs, len(outputs[0])), self.names)


def joined(encodings: Iterable[Encoding]) -> Encoding:
    return Encoding([part for encoding in encodings for part in encoding.parts])
