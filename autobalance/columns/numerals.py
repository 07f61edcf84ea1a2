"""Numbers typed as text: decimal commas, grouped digits, currencies, percentages and bounds."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns.cells import NO_VALUE, Cells, head_of

_SIGN = r"%|(?:US|R)?[$¢-¥฿\u20a0-\u20bf]|USD|EUR|GBP|CHF"
_GROUPING = " \u00a0\u2009\u202f'’"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_SPELLING = {
    mark: re.compile(
        rf"-?(((\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"
        rf"([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|inf|infinity)",
        re.IGNORECASE | re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", _GROUPING + other) for mark, other in (".,", ",.")}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
_TWO_WAYS = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"
_BOUND = re.compile(
    r"(?:(?P<below><|less than|under|below)(?!=)|(?P<above>>|more than|over|above)(?!=)|[<>]=|[≤≥])"
    r"\s*(?P<number>.+)|(?P<start>.*\d)\+",
    re.IGNORECASE,
)
_MEASURE = re.compile(r"[-+]?[\d.,]*\d\s*([^\W\d][^\s\d]{0,11}|°[CF]?)")


class Numeral(NamedTuple):
    digits: str  # with its minus sign and separators
    marks: str  # the decimal marks with which the digits are a number: ".", "," or both
    unit: str = ""
    beyond: int | None = None  # for a bound: -1 for "<1", 1 for ">20", 0 for "20+"

    def value(self, mark: str) -> float:
        plain = self.digits.translate(_TO_PLAIN[mark])
        value = float(plain)
        if self.beyond:  # half a step in the last digit: past the bound, and short of the next
            value += self.beyond * 0.5 / 10 ** len(plain.partition(".")[2])
        return value / 100 if self.unit == "%" else value


class Numbers(NamedTuple):
    values: np.ndarray
    decimal: str | None  # None if no value has a mark
    unit: str = ""


def numeral(text: str, measure: str = "") -> Numeral | None:
    """Take `text` apart, if it is a number. `measure` is a unit such as "kg" that may end it."""
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    if marks := _marks(text):
        return Numeral(text, marks)
    if bound := _BOUND.fullmatch(text):
        inner = numeral(bound["number"] or bound["start"], measure)
        return inner and inner._replace(beyond=bool(bound["above"]) - bool(bound["below"]))
    unit = ""
    if (sign := re.fullmatch(rf"([-+−(]?)\s*({_SIGN})\s*(.+)", text, re.IGNORECASE)) or (
        sign := re.fullmatch(rf"(.+?)\s*({_SIGN})(\)?)", text, re.IGNORECASE)
    ):
        text, unit = sign[1] + sign[3], sign[2].upper()
    elif measure and text.endswith(measure):
        text, unit = text.removesuffix(measure).rstrip(), measure
    text = re.sub(r"^\((.*)\)$|^[−–](.*)$|^(.*\d)-$", r"-\1\2\3", text)
    text = text.removeprefix("'").removeprefix("+")
    return Numeral(text, marks, unit) if (marks := _marks(text)) else None


def _marks(text: str) -> str:
    return "." * bool(_SPELLING["."].fullmatch(text)) + "," * bool(_SPELLING[","].fullmatch(text))


def measure_of(cells: Cells) -> str:
    """The unit that follows the numbers, as in "12 kg", if there is just one."""
    units = {found[1] for text in cells.sample() if (found := _MEASURE.fullmatch(text))}
    return units.pop() if len(units) == 1 else ""


def shown_mark(texts: Iterable[Any]) -> str | None:
    """The decimal mark of a column of numbers that can be read only one way."""
    marks = {".", ","}
    for text in texts:
        if isinstance(text, str) and text.strip().lower() not in NO_VALUE:
            found = numeral(text.strip())
            marks &= set(found.marks if found else "")
            if not marks:
                break
    return marks.pop() if len(marks) == 1 else None


def read_numbers(
    cells: Cells, numerals: list[Numeral | None], likely_mark: Callable[[], str | None]
) -> Numbers:
    """A value for each text, NaN if it has no numeral. `likely_mark` settles 1,234 and 1.234."""
    typed = [
        None if text in cells.stored else found
        for text, found in zip(cells.texts, numerals, strict=True)
    ]
    mark = _decimal_mark(cells, typed, likely_mark)
    values = [
        found.value(mark if mark and text else ".") if found else np.nan
        for found, text in zip(numerals, typed, strict=True)
    ]
    unit = next((found.unit for found in numerals if found and found.unit), "")
    return Numbers(np.array(values, dtype=float), mark, unit)


def _decimal_mark(
    cells: Cells, numerals: list[Numeral | None], likely_mark: Callable[[], str | None]
) -> str | None:
    needs = {mark: [bool(n and n.marks == mark) for n in numerals] for mark in ".,"}
    if shown := [mark for mark in needs if any(needs[mark])]:
        if len(shown) == 2:
            usual, odd = sorted(shown, key=lambda mark: -cells.counts[needs[mark]].sum())
            problem = f"lacks the column's decimal mark {usual!r}; use one mark throughout"
            cells.refuse(needs[odd], problem)
        return shown[0]
    two_ways = [bool(n and re.fullmatch(_TWO_WAYS, n.digits)) for n in numerals]
    if not any(two_ways):
        return None
    if mark := cells.source.decimal or likely_mark():
        return mark
    if not cells.source.point_is_usual or any(n and "," in n.digits for n in numerals):
        fix = "pass --decimal with . or ," if cells.source.is_file else "convert it to numbers"
        cells.refuse(two_ways, f"may have decimals or thousands; {fix}")
    return "."


def plain_numbers(
    column: pd.Series, settle: Callable[[], str | None]
) -> tuple[Numbers, list[str]] | None:
    """A shortcut for a long column of text that holds only bare numbers and words for a gap.

    It gives each row's value and those words, just as `read_numbers` would, or else None.
    """
    head = head_of(column)
    mark = "," if any("," in text for text in head) else "."
    bare = rf"-?[0-9]+(?:[{mark}][0-9]+)?{_EXPONENT}"
    if not all(re.fullmatch(bare, text) or text.lower() in NO_VALUE for text in head):
        return None
    if all(map(str.isdigit, head)) and (whole := _cast(column, "int64")) is not None:
        return Numbers(whole, None), []
    words: list[str] = []
    values = _cast(column, "float64") if mark == "." else None
    if values is None:
        is_bare = column.str.fullmatch(bare, na=False)
        words = [text.strip() for text in column[~is_bare].dropna().unique().tolist()]
        if not all(word.lower() in NO_VALUE for word in words):
            return None
        column = column.where(is_bare)
        values = _cast(column if mark == "." else column.str.replace(",", "."), "float64")
    if values is None:
        return None
    if not any(mark in text and not re.fullmatch(_TWO_WAYS, text) for text in head):
        marked = column[column.str.contains(mark, regex=False, na=False)]
        if marked.empty:
            return Numbers(values, None), words
        if marked.str.fullmatch(_TWO_WAYS).all() and settle() != mark:
            return None
    return Numbers(values, mark), words


def _cast(column: pd.Series, type_: str) -> np.ndarray | None:
    """Floats, if every text is a number of this type. Text that Arrow holds is cast by Arrow."""
    in_arrow = getattr(column.dtype, "storage", None) == "pyarrow"
    try:
        numbers = column.array.astype(f"{type_}[pyarrow]" if in_arrow else type_.capitalize())
    except (ValueError, OverflowError):
        return None
    return numbers.to_numpy(dtype=float, na_value=np.nan)
