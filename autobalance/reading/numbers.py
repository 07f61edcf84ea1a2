"""Numbers typed as text: decimal commas, grouped digits, currency and percent signs."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autobalance.reading.cells import NO_VALUE, Cells, as_text, matches, substitute
from autobalance.reading.grid import Grid

UNIT = r"%|(?:US|R)?\p{Sc}|USD|EUR|GBP|CHF"
GROUPING = r"\pZ'’"
PLAIN = r"-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
SPELLING = {
    mark: rf"-?(((\d+|[1-9]\d{{0,2}}([{other}{GROUPING}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"
    rf"([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)"
    for mark, other in (".,", ",.")
}


def is_number(texts: pa.Array) -> np.ndarray:
    plain = matches(texts, PLAIN)
    return plain if plain.all() else matches(_bare(texts), "|".join(SPELLING.values()))


def usual_mark(grid: Grid) -> str | None:
    """The decimal mark of the columns that can be read only one way, if they agree."""
    marks = set()
    for column in grid.columns.values():
        texts = pc.utf8_trim_whitespace(as_text(column.slice(0, 10_000)).unique())
        bare = _bare(texts.filter(~matches(texts, NO_VALUE)))
        fitting = [mark for mark, pattern in SPELLING.items() if matches(bare, pattern).all()]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks.pop() if len(marks) == 1 else None


def parse_numbers(cells: Cells, file_mark: Callable[[], str | None]) -> np.ndarray:
    """One number for each text. `file_mark` is asked only if they can be read in two ways."""
    if matches(cells.texts, PLAIN).all() and not _may_be_grouped(cells.texts):
        return _cast(cells.texts)
    bare = _bare(cells.texts)
    fits = {mark: matches(bare, pattern) for mark, pattern in SPELLING.items()}
    cells.refuse(~(fits["."] | fits[","]), "is not a number; correct or empty the cell")
    mark = max(fits, key=lambda mark: cells.counts[fits[mark]].sum())
    cells.refuse(~fits[mark], f"lacks the column's decimal mark {mark!r}; use one mark throughout")

    ambiguous = matches(bare, r"-?\d+[.,]\d{3}") & fits["."].all() & fits[","].all()
    if ambiguous.any():
        mark = file_mark() or "."
        if not file_mark() and not (cells.grid.point_is_usual and matches(bare, PLAIN).all()):
            cells.refuse(ambiguous, "may have decimals or thousands; pass --decimal with . or ,")
    plain = substitute(bare, f"[{GROUPING}{',' if mark == '.' else '.'}]")
    plain = pc.replace_substring(plain, ",", ".")
    values = _cast(plain)

    signed = matches(cells.texts, f".*({UNIT}).*")
    if signed.any():
        units = substitute(cells.texts, f"^.*?({UNIT}).*$", r"\1").to_numpy(zero_copy_only=False)
        unit = units[signed.argmax()]
        # A bare 5 among percentages may be 5% or 500%; among prices it is a price.
        odd = (units != unit) & (signed | ((unit == "%") & (values != 0)))
        cells.refuse(odd, f"is not in {unit}, as other values are; use one unit throughout")
        values = values / 100 if unit == "%" else values
    respelled = signed | pc.not_equal(plain, bare).to_numpy(zero_copy_only=False)
    if respelled.any():
        cells.note(f"read {cells.first(respelled)} as {values[respelled.argmax()]}, and so on")
    return values


def _may_be_grouped(texts: pa.Array) -> bool:
    """Whether there are points, and each of them could separate thousands."""
    grouped = matches(texts, r"-?[1-9]\d{0,2}\.\d{3}")
    return bool(grouped.any() and (grouped == matches(texts, r".*\..*")).all())


def _cast(texts: pa.Array) -> np.ndarray:
    if matches(texts, r"-?\d{1,18}").all():
        return texts.cast(pa.int64()).to_numpy()
    return texts.cast(pa.float64()).to_numpy()


def _bare(texts: pa.Array) -> pa.Array:
    """Drop units and plus signs, and write each kind of minus as a leading hyphen."""
    if matches(texts, PLAIN).all():
        return texts
    texts = substitute(texts, rf"^([-+−(]?)\pZ*(?:{UNIT})\pZ*", r"\1")
    texts = substitute(texts, rf"\pZ*(?:{UNIT})(\)?)$", r"\1")
    texts = substitute(texts, r"^\((.*)\)$|^[−–](.*)$|^(.*\d)-$", r"-\1\2\3")
    return substitute(texts, r"^['+]")
