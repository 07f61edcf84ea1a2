"""The rules that decide what a training column holds, for files and frames alike."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns import dates
from autobalance.columns.cells import GAPS, NO_VALUE, Cells, Unreadable, composed, head_of
from autobalance.columns.levels import learn_levels
from autobalance.columns.numerals import (
    Numeral,
    measure_of,
    numeral,
    plain_numbers,
    read_numbers,
)
from autobalance.columns.reading import (
    SECONDS,
    Context,
    Reading,
    Values,
    is_long_text,
    stored_values,
)

_FEW_LEVELS = 24
_FEW_NUMBERS = 10  # up to here, categories lose little of the order and keep every word apart
_FEW_WORDS = 5
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])\S+")
_ALMOST_A_NUMBER = re.compile(r"\W*\d[\d.,\s]*\D{0,8}")
_PADDED = re.compile(r"0\d+")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\S+")  # Chinese and Japanese have no spaces
_SPREADSHEET_DAYS = 33_000, 50_000  # the years 1990 to 2036


class Decision(NamedTuple):
    """`notes` maps a sentence on what was assumed to this column's example of it."""

    reading: Reading
    values: Values
    notes: dict[str, str]


def decide(column: pd.Series, context: Context) -> Decision:
    """Raises `Unreadable` if the column can be read in two ways that differ."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _category(Cells.of(column, context.source))
    if decision := _stored(column) or _plain(column, context):
        return decision
    cells = Cells.of(column, context.source)
    present = cells.without(NO_VALUE)
    try:
        decision = _flag(present) or _date(present) or _duration(present)
        decision = decision or _number(present, context)
    except Unreadable as error:
        # A file's reader has options that settle the doubt. A frame with few values does without.
        if len(cells.texts) > (1 if context.source.is_file else _FEW_LEVELS):
            raise
        return _category(cells, {"Read as categories, since the values are unclear": str(error)})
    if decision:
        return decision._replace(notes=_gap_note(cells.texts, NO_VALUE) | decision.notes)
    if _is_free_text(present):
        return Decision(Reading("text"), Reading("text").levels_of(cells), {})
    if present.mostly(_ALMOST_A_NUMBER.fullmatch):
        example = present.first([not _is_exact(numeral(text)) for text in present.texts])
        return _category(cells, {"Read as categories, since not all values are numbers": example})
    return _category(cells)


def _stored(column: pd.Series) -> Decision | None:
    kind = {"M": "date", "b": "flag"}.get(column.dtype.kind, "number")
    if column.dtype == object and pd.api.types.infer_dtype(column) == "boolean":
        kind = "flag"
    values = stored_values(column, kind == "date")
    unit = SECONDS if column.dtype.kind == "m" else ""
    return None if values is None else Decision(Reading(kind, unit=unit), values, {})


def _plain(column: pd.Series, context: Context) -> Decision | None:
    if not is_long_text(column):
        return None
    date_format = context.source.date_format
    if date_format and not np.isnat(dates.in_format(head_of(column), date_format)).all():
        return None
    if (stamps := dates.plain_dates(column)) is not None:
        return Decision(Reading("date"), stamps, {})
    found = plain_numbers(column, context.mark)
    if found is None:
        return None
    numbers, words = found
    notes = _gap_note(words, NO_VALUE)
    notes |= _number_notes(head_of(column), numbers.values, numbers.decimal)
    return Decision(Reading("number", numbers.decimal), numbers.values, notes)


def _flag(cells: Cells) -> Decision | None:
    if not cells.texts or not all(text.lower() in ("true", "false") for text in cells.texts):
        return None
    return Decision(Reading("flag"), cells.spread(np.array(cells.among({"true"}), float)), {})


def _date(cells: Cells) -> Decision | None:
    date_format = cells.source.date_format
    if date_format:
        fits = dict(
            zip(cells.texts, ~np.isnat(dates.in_format(cells.texts, date_format)), strict=True)
        )
        date_format = date_format if cells.mostly(fits.get) else None
    if not date_format and not cells.mostly(dates.is_date):
        return None
    values, day_first = dates.read_dates(cells, date_format, None)
    unread = np.isnat(values)
    if not _are_few(unread):
        if np.mean([dates.is_date(text) for text in cells.sample()]) < 0.9:
            return None
        cells.refuse(unread, "is not a valid date, like many others; correct them")
    words, notes = _words(cells, unread, "dates")
    if day_first is not None:
        notes[f"Read dates with the {'day' if day_first else 'month'} first"] = repr(cells.texts[0])
    reading = Reading("date", date_format=date_format, day_first=day_first, words=words)
    return Decision(reading, cells.spread(values, dates.NO_DATE), notes)


def _duration(cells: Cells) -> Decision | None:
    many = len(cells.texts) > _FEW_NUMBERS  # a few times of day are shifts or slots
    if not cells.mostly(lambda text: dates.is_duration(text, or_clock=many)):
        return None
    values = dates.read_durations(cells.texts)
    if not _are_few(np.isnan(values)):
        return None
    words, notes = _words(cells, np.isnan(values), "durations")
    return Decision(Reading("number", unit=SECONDS, words=words), cells.spread(values), notes)


def _number(cells: Cells, context: Context) -> Decision | None:
    measure = ""
    if cells.texts and not cells.mostly(numeral):
        measure = measure_of(cells) if len(cells.texts) > _FEW_LEVELS else ""
        if not measure or not cells.mostly(lambda text: numeral(text, measure)):
            return None
    numerals = [numeral(text, measure) for text in cells.texts]
    if _are_categories(cells, numerals):
        return None
    values, decimal, unit = read_numbers(cells, numerals, context.shown_mark)
    # A bare 5 among percentages may be 5% or 500%; among prices it is a price.
    odd = [
        bool(found and found.unit != unit and (found.unit or (unit == "%" and value)))
        for found, value in zip(numerals, values, strict=True)
    ]
    cells.refuse(odd, f"is not in {unit}, as other values are; use one unit throughout")

    words, notes = _words(cells, np.isnan(values), "numbers")
    notes |= _number_notes(cells.sample(), values, decimal)
    for text, found, value in zip(cells.texts, numerals, values, strict=True):
        if found and found.beyond is not None:
            notes.setdefault("Read bounds as numbers", f"{text!r} as {value:.10g}")
        elif found and (
            found.unit or (("," if decimal == "." else ".") in found.digits and decimal)
        ):
            notes.setdefault("Read formatted numbers", f"{text!r} as {value:.10g}")
    return Decision(Reading("number", decimal, unit, words=words), cells.spread(values), notes)


def _is_exact(found: Numeral | None) -> bool:
    return found is not None and found.beyond is None


def _are_categories(cells: Cells, numerals: list[Numeral | None]) -> bool:
    """Whether a column that mostly holds numbers is better read as levels."""
    exact = sum(map(_is_exact, numerals))
    if exact == len(numerals):
        return False
    unread = np.array([found is None for found in numerals])
    has_codes = any(_CODE.fullmatch(cells.texts[at]) for at in np.flatnonzero(unread))
    repeats = 2 * len(cells.texts) <= cells.counts.sum()
    is_short_scale = exact <= _FEW_NUMBERS
    return is_short_scale or (has_codes and repeats) or not _are_few(unread)


def _are_few(unread: np.ndarray) -> bool:
    return unread.sum() <= max(_FEW_WORDS, len(unread) // 20) and not unread.all()


def _words(
    cells: Cells, unread: np.ndarray, what: str
) -> tuple[tuple[str, ...] | None, dict[str, str]]:
    if not unread.any():
        return None, {}
    counts = cells.counts
    repeated = tuple(cells.texts[at].lower() for at in np.flatnonzero(unread & (counts > 1)))
    example = f"{counts[unread].sum():,} of the rows, such as {cells.first(unread)}"
    return repeated, {f"Read other values among {what} as missing": example}


def _number_notes(texts: list[str], values: np.ndarray, decimal: str | None) -> dict[str, str]:
    notes = {"Read with a decimal comma": ""} if decimal == "," else {}
    if padded := next((text for text in texts if _PADDED.fullmatch(text)), None):
        notes["Read as numbers despite leading zeros; declare codes as categories"] = repr(padded)
    low, high = _SPREADSHEET_DAYS
    if (
        np.fmin.reduce(values, initial=high) >= low
        and low <= np.fmax.reduce(values, initial=0) < high
    ):
        notes["Read as numbers; if they are spreadsheet dates, format them as dates"] = ""
    return notes


def _is_free_text(cells: Cells) -> bool:
    """Many different phrases. A name of a few words that keeps recurring is a category."""
    if len(cells.texts) <= _FEW_LEVELS:
        return False
    words = np.mean([len(_WORD.findall(text)) for text in cells.sample()])
    return bool(words >= 6 or (words >= 2.5 and 5 * len(cells.texts) >= cells.counts.sum()))


def _category(cells: Cells, notes: dict[str, str] | None = None) -> Decision:
    present = cells.without(GAPS)
    notes = (notes or {}) | ({} if present is cells else _gap_note(cells.texts, GAPS))
    reading = Reading("category", levels=learn_levels(present))
    if reading.levels:
        for text in present.texts:
            if (level := reading.speller(text)) != text and level != composed(text):
                notes["Merged spellings of one level"] = f"{text!r} into {level!r}"
                break
    return Decision(reading, reading.levels_of(present), notes)


def _gap_note(texts: list[str], words: frozenset[str]) -> dict[str, str]:
    found = [text for text in texts if text and text.lower() in words]
    return {"Read as missing": ", ".join(map(repr, found))} if found else {}
