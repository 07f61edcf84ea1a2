"""The levels of a category, and the spellings that stand for each."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns.cells import FALSE, TRUE, Cells, composed

MAX_LEVELS = 5000
_NUMBER = re.compile(r"([-+]?)0*([0-9]+)(?:\.([0-9]*?)0*)?")


class Coded(NamedTuple):
    """A column of categories or free text: row i holds `levels[codes[i]]`, or a gap for -1."""

    levels: list[str]
    codes: np.ndarray

    def categorical(self) -> pd.Categorical:
        return pd.Categorical.from_codes(
            self.codes, pd.Index(self.levels, dtype=object), validate=False
        )


class Speller:
    """Gives a text the spelling that its level had in training; other texts stay as they are."""

    def __init__(self, levels: Iterable[str]) -> None:
        self.known = dict.fromkeys(levels)
        self.alike: dict[str, str] = {}
        for level in self.known:  # the commonest comes first
            self.alike.setdefault(_key(level), level)

    def may_change(self, texts: list[str]) -> bool:
        if not self.known:
            return not all(map(str.isascii, texts))
        return not all(map(self.known.__contains__, texts))

    def __call__(self, text: str) -> str:
        if text in self.known:
            return text
        return self.alike.get(_key(text)) or composed(text)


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
        return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}"
    return " ".join(composed(text).casefold().split())
