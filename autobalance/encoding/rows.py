"""What the encoders of single columns are given, and what they give back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from autobalance.encoding.layout import Origin

DIGEST_MARK = "\x01"  # a text that starts with this holds a level's digest in place of the level
_INNER_FOLDS = 10
_PARTS_TO_WATCH_ONE = 10
_MIX = np.uint64(0x9E3779B97F4A7C15)


def text_keys(texts: Sequence[str]) -> np.ndarray:
    """Give each text a 64-bit digest, so that a model can know a level without holding it."""
    return np.frombuffer(b"".join(map(_digest, texts)), dtype="<u8")


def marked_digest(text: str) -> str:
    """Give a text that stands for the level `text` in a frame, without holding it."""
    return DIGEST_MARK + _digest(text).hex()


def _digest(text: str) -> bytes:
    if text.startswith(DIGEST_MARK) and re.fullmatch("[0-9a-f]{16}", text[1:]):
        return bytes.fromhex(text[1:])
    return blake2b(text.encode(errors="replace"), digest_size=8).digest()


def shortened(keys: np.ndarray) -> np.ndarray:
    """Digest keys into 32 bits. The key of a number is that number, and must not be stored."""
    half = np.uint64(32)
    return ((keys ^ (keys >> half)) * _MIX >> half).astype(np.uint32)


def find(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Give each key's position in the sorted `known`, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    positions = np.minimum(known.searchsorted(keys), len(known) - 1)
    return np.where(known[positions] == keys, positions, -1)


class Rows:
    """Rows that a schema has conformed: a frame, or a mapping from names to its columns."""

    def __init__(self, columns: Any) -> None:
        self._columns = columns
        self._arrays: dict[str, Any] = {}
        self._keys: dict[str, np.ndarray] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the views of the columns, which a pickle would turn into copies."""
        return vars(self) | {"_arrays": {}}

    def values(self, name: str) -> np.ndarray:
        return np.asarray(self._array(name))

    def _array(self, name: str) -> Any:
        """Take a column from a frame only once, as that costs more than most arithmetic on it."""
        if name not in self._arrays:
            column = self._columns[name]
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            self._arrays[name] = column.array if is_category else np.asarray(column)
        return self._arrays[name]

    def levels(self, name: str) -> tuple[list[str], np.ndarray]:
        """Give the texts that occur, with "" for a gap, and each row's position among them."""
        column = self._array(name)
        used, positions = np.unique(column.codes, return_inverse=True)
        texts = np.asarray(column.categories, dtype=object)[used[used >= 0]].tolist()
        if len(texts) < len(used):
            texts.insert(0, "")
        return texts, positions

    def keys(self, *names: str) -> np.ndarray:
        """Give each row a number that is the same wherever these columns have the same values."""
        combined = self._own_keys(names[0])
        for name in names[1:]:
            combined = (combined ^ (combined >> np.uint64(29))) * _MIX + self._own_keys(name)
        return combined

    def distinct(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """Give the sorted short keys of these columns' levels, and each row's place among them."""
        return np.unique(shortened(self.keys(*names)), return_inverse=True)

    def counts(self, *names: str) -> np.ndarray:
        """Count the rows of each of these columns' levels."""
        return np.unique(self.keys(*names), return_counts=True)[1]

    def _own_keys(self, name: str) -> np.ndarray:
        if name not in self._keys:
            if self._array(name).dtype.kind in "fiub":
                # All gaps get one key, and adding zero turns -0.0 into 0.0.
                numbers = self.values(name).astype(float)
                return (np.where(np.isnan(numbers), np.inf, numbers) + 0.0).view("u8")
            texts, positions = self.levels(name)
            self._keys[name] = text_keys(texts)[positions]
        return self._keys[name]


class Part(Protocol):
    """One encoder: a frozen dataclass of plain values and arrays."""

    @property
    def names(self) -> list[str]: ...

    @property
    def origins(self) -> list[Origin]: ...

    def apply(self, rows: Rows) -> Sequence[np.ndarray]:
        """One array for each of `names`."""


class Learned(NamedTuple):
    """An encoder, and its outputs for the training rows, in which no row sees its own label."""

    part: Part
    outputs: Sequence[np.ndarray]


@dataclass(frozen=True)
class TrainingRows:
    """The training rows, and all that may be learned from.

    The `watched` rows, if any, stop a booster. Their labels reach no other row's columns, or the
    booster could work them out, and would seem to improve when it no longer does. Each `draw` has
    other inner folds, and chooses generated features on another sample of the rows.
    """

    rows: Rows
    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    watched: np.ndarray | None = None
    draw: int = 0

    @cached_property
    def targets(self) -> np.ndarray:
        """Shape (classes - 1, rows): membership of each class but the commonest."""
        classes, counts = np.unique(self.y, return_counts=True)
        return self.y == np.delete(classes, counts.argmax())[:, None]

    @cached_property
    def weight(self) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(self.y))
        return self.weights / self.weights.mean()

    def inner_folds(self, count: int = _INNER_FOLDS) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Give pairs of rows to learn from and rows to encode.

        The rows to learn from are of other groups and of earlier times, and are never watched.
        """
        fold = self._inner_fold_numbers(count)
        for number in np.unique(fold):
            held = fold == number
            others = ~held if self.times is None else fold < number
            if self.times is not None and self.groups is not None:
                others &= ~np.isin(self.groups, self.groups[held])
            if self.watched is not None:
                others &= ~self.watched
            yield np.flatnonzero(others), np.flatnonzero(held)

    def _inner_fold_numbers(self, count: int) -> np.ndarray:
        if self.times is not None:
            earlier_rows = np.sort(self.times).searchsorted(self.times)
            return earlier_rows * count // len(self.y)
        unit = np.arange(len(self.y))
        if self.groups is not None:
            unit = np.unique(self.groups, return_inverse=True)[1]
        return np.random.default_rng(self.draw).permutation(unit.max() + 1)[unit] % count

    def with_watched_rows(self) -> "TrainingRows":
        """Set a tenth of the rows aside to stop a booster: whole groups, or the latest rows."""
        fold = self._inner_fold_numbers(_PARTS_TO_WATCH_ONE)
        return replace(self, watched=fold == fold.max())

    @cached_property
    def usual_folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(self.inner_folds())
