"""A column as its distinct texts, so that each is interpreted once however often it occurs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autobalance.errors import InputError
from autobalance.reading.grid import Grid

# Patterns here and in the parsers are RE2's, and ignore case.
MISSING = r"|na|n/a|#n/a|n\.a\.|nan|<na>|nat|null|<null>|\\N|\?"
# These are real categories as often as not, but never numbers, dates or flags.
NO_VALUE = MISSING + r"|none|nil|missing|-+|–|—|\.|#(div/0!|value!|ref!|num!|name\?|null!)"


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(texts, f"(?i)^(?:{pattern})$")
    return found.to_numpy(zero_copy_only=False)


def substitute(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    return pc.replace_substring_regex(texts, f"(?i){pattern}", replacement)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text for a column of any type; missing cells are empty."""
    try:
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:  # lists, records and bytes
        cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.chunked_array([cells], pa.large_string())


@dataclass(frozen=True)
class Cells:
    grid: Grid
    name: str
    texts: pa.Array  # stripped, in order of first appearance
    codes: np.ndarray  # each row's position in `texts`; -1 where it is missing
    advice: str = ""  # the way around a refusal, other than mending the file

    @classmethod
    def of(cls, grid: Grid, name: str, advice: str = "") -> "Cells":
        encoded = as_text(grid.columns[name]).combine_chunks().dictionary_encode()
        texts = pc.utf8_trim_whitespace(encoded.dictionary)
        return cls(grid, name, texts, encoded.indices.to_numpy(), advice)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, pattern: str) -> "Cells":
        """Make the texts that match missing."""
        keep = ~matches(self.texts, pattern)
        positions = np.append(np.where(keep, keep.cumsum() - 1, -1), -1)
        return replace(self, texts=self.texts.filter(keep), codes=positions[self.codes])

    def mostly(self, mask: np.ndarray) -> bool:
        """Whether `mask` covers most rows, or most of the distinct texts."""
        return bool(mask.any() and max(mask.mean(), np.average(mask, weights=self.counts)) > 0.5)

    def spread(self, values: Any, dtype: str | None = None) -> pd.Series:
        """Give each row the value that stands for its text."""
        distinct = values.to_pandas() if isinstance(values, pa.Array) else pd.Series(values)
        distinct = distinct.astype(dtype) if dtype else distinct
        return distinct.reindex(self.codes).reset_index(drop=True)

    def first(self, mask: np.ndarray) -> str:
        """The first text in `mask`, and where it is."""
        position = int(mask.argmax())
        line = self.grid.lines[(self.codes == position).argmax()]
        return f"{self.texts[position].as_py()[:80]!r} ({self.grid.unit} {line})"

    def refuse(self, mask: np.ndarray, problem: str) -> None:
        """Raise if `mask` holds any text."""
        if mask.any():
            raise InputError(f"column {self.name!r}: {self.first(mask)} {problem}{self.advice}")

    def note(self, sentence: str) -> None:
        self.grid.notes.append(f"Column {self.name!r}: {sentence}.")
