"""The levels of a category, and the spellings that stand for each."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import shake_256
from typing import NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns.cells import FALSE, TRUE, Cells, composed

MAX_LEVELS = 5000
MIN_ROWS = 5  # what fewer rows have in common may be one person's, and is not stored
OTHER = "(any other value)"  # the one level that all the values of an identifier become
_MIN_COMMON_ROWS = 20
_MIN_COMMON_SHARE = 0.05
_MIN_PERSONAL_ROWS = 50
_MIN_PERSONAL_SHARE = 0.9
_DIGEST_BYTES = 8
_BLOCK_BYTES = 16  # a sealed text is padded to a multiple of this, which hides its length
_NUMBER = re.compile(r"([-+]?)0*([0-9]+)(?:\.([0-9]*?)0*)?")


class Coded(NamedTuple):
    """A column of categories or free text: row i holds `levels[codes[i]]`, or a gap for -1."""

    levels: list[str]
    codes: np.ndarray

    def categorical(self) -> pd.Categorical:
        levels = pd.Index(self.levels, dtype=object)
        return pd.Categorical.from_codes(self.codes, levels, validate=False)


class Speller:
    """Gives a text the spelling that its level had in training.

    Any other text stays as it is, or becomes `OTHER` if that is one of the levels.
    """

    def __init__(self, levels: Iterable[str], sealed: Iterable[str] = ()) -> None:
        self._known = set(levels)
        self._alike = _by_key(levels)
        self._sealed = {entry[: 2 * _DIGEST_BYTES]: entry[2 * _DIGEST_BYTES :] for entry in sealed}

    def __contains__(self, text: str) -> bool:
        return text in self._known or text in self.spellings(text)

    def __call__(self, text: str) -> str:
        if text in self._known:
            return text
        spellings = self.spellings(text)
        if not spellings:
            return OTHER if OTHER in self._known else composed(text)
        return text if text in spellings else spellings[0]

    def spellings(self, text: str) -> list[str]:
        """List the levels that differ from `text` only in case, spaces or spare zeros."""
        if not (self._alike or self._sealed):
            return []
        key = _key(text)
        masked = self._sealed.get(digest(key)) if self._sealed else None
        if masked is None:
            return self._alike.get(key, [])
        spellings = _masked(bytes.fromhex(masked), key).decode().rstrip().split("\0")
        spellings = spellings if masked else [key]
        self._known.update(spellings)
        return spellings


def are_common(counts: np.ndarray) -> np.ndarray:
    """Mark the levels with too many rows to be one person's, such as "guest" or "unknown"."""
    return counts >= max(_MIN_COMMON_ROWS, _MIN_COMMON_SHARE * counts.sum())


def are_personal(counts: np.ndarray) -> bool:
    """Tell whether nearly all rows are in very small levels, once common levels are set aside.

    `counts` has the number of rows of each level.
    """
    others = counts[~are_common(counts)]
    if others.sum() < _MIN_PERSONAL_ROWS:
        return False
    return bool(others[others < MIN_ROWS].sum() >= _MIN_PERSONAL_SHARE * others.sum())


def mostly_repeat(counts: np.ndarray) -> bool:
    """Tell whether most rows share their level with another, once common levels are set aside."""
    others = counts[~are_common(counts)]
    return bool(others[others > 1].sum() > others.sum() / 2)


def seal(levels: Iterable[str]) -> tuple[str, ...]:
    """The levels in a form that tells nothing to someone who does not already know a level.

    Each is the digest of its text with case and spaces set aside. Where training spelled it in
    another way, that spelling follows, masked by further bytes of the same hash.
    """
    entries = []
    for key, spellings in _by_key(levels).items():
        text = b"" if spellings == [key] else "\0".join(spellings).encode(errors="replace")
        padded = text + b" " * (-len(text) % _BLOCK_BYTES)
        entries.append(digest(key) + _masked(padded, key).hex())
    return tuple(sorted(entries))


def digest(text: str) -> str:
    return shake_256(text.encode(errors="replace")).hexdigest(_DIGEST_BYTES)


def _masked(data: bytes, key: str) -> bytes:
    mask = shake_256(key.encode(errors="replace")).digest(_DIGEST_BYTES + len(data))
    return bytes(a ^ b for a, b in zip(data, mask[_DIGEST_BYTES:], strict=True))


def _by_key(levels: Iterable[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for level in levels:  # the commonest comes first
        spellings.setdefault(_key(level), []).append(level)
    return spellings


def learn_levels(cells: Cells) -> tuple[str, ...]:
    """The levels that occur more than once, commonest first, each in its commonest spelling."""
    counts = cells.counts
    repeated = np.argsort(-counts, kind="stable")[: (counts > 1).sum()]
    spellings: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for position in repeated[:MAX_LEVELS]:
        text = composed(cells.texts[position])
        same = _key(text) if _is_word(text) else text
        totals[spellings.setdefault(same, text)] += counts[position]
    return tuple(level for level, _ in totals.most_common())


def _is_word(text: str) -> bool:
    """Case means nothing in a word, but can tell two short codes apart, such as Aa and aa."""
    is_answer = text.isalpha() and text.lower() in TRUE | FALSE | {"ok"}
    return is_answer or (len(text) > 2 and not any(map(str.isdigit, text)))


def _key(text: str) -> str:
    """pandas reads the codes 007 and 2.50 as 7 and 2.5 if no other code has a letter."""
    if number := _NUMBER.fullmatch(text):
        return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}".removesuffix(".")
    return " ".join(composed(text).casefold().split())
