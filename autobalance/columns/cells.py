"""A column as its distinct texts, so that each is interpreted once however often it occurs."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from autobalance.errors import InputError

FEW_ROWS = 16  # up to here, plain Python is quicker than pandas
_SAMPLE = 500

GAPS = frozenset(
    ["", "na", "n/a", "#n/a", "n.a.", "nan", "<na>", "nat", "null", "<null>", "\\n", "?"]
)
# These are real categories as often as not, but never numbers, dates or flags.
NO_VALUE = GAPS | {
    *("none", "nil", "missing", "-", "--", "---", "----", "–", "—", "."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
TRUE = frozenset(["true", "t", "yes", "y", "1", "1.0"])
FALSE = frozenset(["false", "f", "no", "n", "0", "0.0"])


@dataclass(frozen=True)
class Source:
    """What is known of a table besides its cells. A frame has none of it.

    `decimal` and `date_format` are the user's word on values that can be read in two ways.
    `lines` says where each row is in its file, counted in `unit`s.
    """

    decimal: str | None = None
    date_format: str | None = None
    point_is_usual: bool = True  # false where the file's format suggests decimal commas
    lines: np.ndarray | None = None
    unit: str = "row"
    declared_formats: Mapping[str, str] = field(default_factory=dict)  # of dates, by column

    @property
    def is_file(self) -> bool:
        return self.lines is not None

    def place(self, row: int) -> str:
        return f"{self.unit} {row if self.lines is None else self.lines[row]}"


FRAME = Source()


class Example(NamedTuple):
    """What a note says of a column. A cell can be private, so only `quoted` may hold one."""

    stored: str = ""
    quoted: str = ""


class Unreadable(InputError):
    """One column cannot be read. Whoever reads the table gathers these into one refusal."""


def as_text(value: Any) -> str:
    """A cell as stripped text, which is empty if the cell is."""
    if isinstance(value, str):
        return str(value).strip()
    if value is None or value is pd.NA or value != value:
        return ""
    # A code read as 3 from one file and as 3.0 from another is the same level.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, np.timedelta64):
        return str(pd.Timedelta(value))
    return str(value).strip()


def percent(share: float) -> str:
    """A share of rows that is not zero, and must not read as if it were."""
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def composed(text: str) -> str:
    """Make an accented letter one text whether it was saved as one character or as two."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Cells:
    texts: list[str]  # distinct and never empty, in order of first appearance
    codes: np.ndarray  # each row's position in `texts`; -1 for a gap
    source: Source = FRAME
    stored: Collection[str] = ()  # the texts that were floats, so that their point is a point

    @classmethod
    def of(cls, column: Any, source: Source = FRAME) -> Self:
        try:
            codes, values = _factorize(column)
        except TypeError as error:
            raise Unreadable(f"each cell must be a string or a number ({error})") from None
        if isinstance(getattr(column, "dtype", None), pd.StringDtype) and len(column) > FEW_ROWS:
            texts = list(map(str.strip, values))
            cells = cls(values, codes, source)
            return cells if texts == values and "" not in texts else cells.respelled(texts)
        stored = {as_text(value) for value in values if isinstance(value, float)}
        return cls(values, codes, source, stored).respelled(list(map(as_text, values)))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def respelled(self, texts: list[str]) -> Self:
        """Replace each text. Those that become equal merge, and empty ones become gaps."""
        distinct = dict.fromkeys(texts)
        if len(distinct) == len(texts) and "" not in distinct:
            return type(self)(texts, self.codes, self.source, self.stored)
        distinct.pop("", None)
        position = {text: at for at, text in enumerate(distinct)}
        moved = np.array([*(position.get(text, -1) for text in texts), -1])
        return replace(self, texts=list(distinct), codes=moved[self.codes])

    def without(self, words: frozenset[str]) -> Self:
        """Make gaps of the `words`, in any case."""
        if words.isdisjoint(map(str.lower, self.texts)):
            return self
        return self.respelled(["" if text.lower() in words else text for text in self.texts])

    def among(self, words: Collection[str]) -> list[bool]:
        return [text.lower() in words for text in self.texts]

    def sample(self) -> list[str]:
        """Distinct texts from all over the column."""
        return self.texts[:: 1 + len(self.texts) // _SAMPLE]

    def mostly(self, test: Callable[[str], Any]) -> bool:
        """Whether `test` holds for most distinct texts or for most rows, judged on a sample."""
        texts = self.sample()
        passing = set(filter(test, texts))
        if 2 * len(passing) > len(texts):
            return True
        if not passing and len(texts) == len(self.texts):
            return False
        filled = self.codes[self.codes >= 0]
        rows = [self.texts[code] for code in filled[:: 1 + len(filled) // _SAMPLE]]
        return 2 * sum(map(bool, map(test, rows))) > len(rows)

    def spread(self, values: Any, gap: Any = np.nan) -> np.ndarray:
        """Give each row the value that stands for its text."""
        return np.append(values, gap)[self.codes]

    def example(self, mask: Sequence[bool] | np.ndarray) -> Example:
        """The first text in `mask`, and where it is."""
        position = int(np.argmax(mask))
        place = self.source.place(int((self.codes == position).argmax()))
        return Example(place, f"{self.texts[position][:80]!r} ({place})")

    def first(self, mask: Sequence[bool] | np.ndarray) -> str:
        return self.example(mask).quoted

    def refuse(self, mask: Sequence[bool] | np.ndarray, problem: str) -> None:
        """Raise if `mask` holds any text."""
        if any(mask):
            raise Unreadable(f"{self.first(mask)} {problem}")


def head_of(column: pd.Series) -> list[str]:
    """The first few texts of a column, which show whether a shortcut is worth trying."""
    return [text.strip() for text in column.array[:50].tolist() if isinstance(text, str)]


def _factorize(column: Any) -> tuple[np.ndarray, list[Any]]:
    if len(column) <= FEW_ROWS:
        position: dict[Any, int] = {}
        codes = [position.setdefault(value, len(position)) for value in column]
        return np.array(codes, dtype=np.intp), list(position)
    if isinstance(column, list | tuple):
        column = pd.Series(column, dtype=object)
    found, values = pd.factorize(column)
    return found, pd.Index(values).tolist()
