"""The rules that decide what a training column holds, for files and frames alike."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns import dates
from autobalance.columns.cells import GAPS, NO_VALUE, Cells, Example, Unreadable, head_of
from autobalance.columns.levels import digest, learn_levels, seal
from autobalance.columns.numerals import Numeral, measure_of, numeral, plain_numbers, read_numbers
from autobalance.columns.reading import (
    SECONDS,
    Context,
    Reading,
    Values,
    is_long_text,
    stored_numbers,
)
from autobalance.columns.zones import Times

_FEW_LEVELS = 24
_FEW_NUMBERS = 10  # up to here, categories lose little of the order and keep every word apart
_FEW_WORDS = 5
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])\S+")
_ALMOST_A_NUMBER = re.compile(r"\W*\d[\d.,\s]*\D{0,8}")
_PADDED = re.compile(r"0\d+")
# Scripts without spaces, by the usual length of a word: Chinese and Japanese; then Thai, Lao,
# Tibetan, Burmese and Khmer.
_HAN = r"\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"
_THAI = r"\u0e00-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"[{_HAN}]{{1,2}}|[{_THAI}]{{1,4}}|[^\s{_HAN}{_THAI}]+")
_SPREADSHEET_DAYS = 33_000, 50_000  # the years 1990 to 2036
_SERIALS = "Read as numbers; if they are spreadsheet dates, format them as dates"
_LONG_CODES = "Read as categories, since the codes are too long for numbers"
_EXACT_IN_FLOAT = 2**53
_NANOSECONDS = 9e17, 2.3e18  # since 1970, for the years 1998 to 2042


Notes = dict[str, Example]


class Decision(NamedTuple):
    """A training column as it was read. `notes` has each assumption, with an example of it."""

    reading: Reading
    values: Values
    notes: Notes


def decide(column: pd.Series, context: Context) -> Decision:
    """Raises `Unreadable` if the column can be read in two ways that differ."""
    decision = _decide(column, context)
    if decision.reading.kind != "number" or decision.reading.unit:
        return decision
    numbers = np.asarray(decision.values)
    low, high = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    if _SPREADSHEET_DAYS[0] <= low <= high < _SPREADSHEET_DAYS[1]:
        decision.notes[_SERIALS] = Example()
    if max(high, -low) >= _EXACT_IN_FLOAT and column.dtype.kind != "f":
        cells = Cells.of(column, context.source).without(NO_VALUE)
        if _are_long_codes(cells, numbers):
            return _category(cells, {_LONG_CODES: Example()})
    return decision


def _are_long_codes(cells: Cells, numbers: np.ndarray) -> bool:
    """Whole numbers that a float would round are codes, unless they are times that stay apart."""
    if cells.stored or not all(text.lstrip("-").isdigit() for text in cells.texts):
        return False
    are_times = _NANOSECONDS[0] <= np.nanmin(numbers) and np.nanmax(numbers) < _NANOSECONDS[1]
    return not are_times or len(np.unique(numbers)) < 0.99 * len(cells.texts)


def _decide(column: pd.Series, context: Context) -> Decision:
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
        unclear = Example(quoted=str(error))
        return _category(cells, {"Read as categories, since the values are unclear": unclear})
    if decision:
        return decision._replace(notes=_gap_note(cells.texts, NO_VALUE) | decision.notes)
    if _is_free_text(present):
        # pandas reads None as a gap, so a model must remember that it was a value here.
        reading = Reading("text", levels=("None",) if "None" in cells.texts else ())
        return Decision(reading, reading.levels_of(cells), {})
    if present.mostly(_ALMOST_A_NUMBER.fullmatch):
        example = present.example([not _is_exact(numeral(text)) for text in present.texts])
        return _category(cells, {"Read as categories, since not all values are numbers": example})
    return _category(cells)


def _stored(column: pd.Series) -> Decision | None:
    if column.dtype.kind == "M":
        return _times(Times.stored(column))
    is_flag = pd.api.types.infer_dtype(column) == "boolean"
    unit = SECONDS if column.dtype.kind == "m" else ""
    reading, values = Reading("flag" if is_flag else "number", unit=unit), stored_numbers(column)
    return None if values is None else Decision(reading, values, {})


def _times(times: Times) -> Decision:
    values = times.clock(times.zones())
    last_year = dates.learn_last_year(values, np.zeros(len(values), dtype=bool))
    return Decision(Reading("date", last_year=last_year, zones=times.zones()), values, {})


def _plain(column: pd.Series, context: Context) -> Decision | None:
    if not is_long_text(column):
        return None
    date_format = context.source.date_format
    if date_format and not np.isnat(dates.in_format(head_of(column), date_format)).all():
        return None
    if (stamps := dates.plain_dates(column)) is not None:
        return _times(Times.stored(stamps))
    found = plain_numbers(column, context.mark)
    if found is None:
        return None
    numbers, words = found
    notes = _gap_note(words, NO_VALUE)
    notes |= _number_notes(head_of(column), numbers.decimal)
    return Decision(Reading("number", numbers.decimal), numbers.values, notes)


def _flag(cells: Cells) -> Decision | None:
    if not cells.texts or not all(text.lower() in ("true", "false") for text in cells.texts):
        return None
    return Decision(Reading("flag"), cells.spread(np.array(cells.among({"true"}), float)), {})


def _date(cells: Cells) -> Decision | None:
    date_format = cells.source.date_format
    if date_format:
        is_read = ~np.isnat(dates.in_format(cells.texts, date_format))
        fits = dict(zip(cells.texts, is_read, strict=True))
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
        notes[f"Read dates with the {'day' if day_first else 'month'} first"] = Example()
    times = Times.written(values, cells.texts)
    values, is_short = times.clock(times.zones()), dates.has_short_year(cells.texts, date_format)
    last_year = dates.learn_last_year(values, is_short)
    values = dates.in_century(values, is_short, last_year)
    if (is_short & ~unread).any():
        notes[f"Read two-digit years as {last_year - 99} to {last_year}"] = Example()
    reading = Reading("date", date_format=date_format, day_first=day_first, words=words)
    reading = replace(reading, last_year=last_year, zones=times.zones())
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
    notes |= _number_notes(cells.sample(), decimal)
    grouping = {".": ",", ",": "."}.get(decimal or "")
    for text, found, value in zip(cells.texts, numerals, values, strict=True):
        if found and found.beyond is not None:
            sentence = "Read bounds as numbers"
        elif found and (found.unit or (grouping and grouping in found.digits)):
            sentence = "Read formatted numbers"
        else:
            continue
        notes.setdefault(sentence, Example(quoted=f"{text!r} as {value:.10g}"))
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


def _words(cells: Cells, unread: np.ndarray, what: str) -> tuple[tuple[str, ...] | None, Notes]:
    if not unread.any():
        return None, {}
    repeated = np.flatnonzero(unread & (cells.counts > 1))
    count = f"{cells.counts[unread].sum():,} of the rows, such as "
    example = Example(*(count + detail for detail in cells.example(unread)))
    words = tuple(digest(cells.texts[at].lower()) for at in repeated)
    return words, {f"Read other values among {what} as missing": example}


def _number_notes(texts: list[str], decimal: str | None) -> Notes:
    notes = {"Read with a decimal comma": Example()} if decimal == "," else {}
    if padded := next((text for text in texts if _PADDED.fullmatch(text)), None):
        sentence = "Read as numbers despite leading zeros; declare codes as categories"
        notes[sentence] = Example(quoted=repr(padded))
    return notes


def _is_free_text(cells: Cells) -> bool:
    """Many different phrases. A name of a few words that keeps recurring is a category."""
    if len(cells.texts) <= _FEW_LEVELS:
        return False
    words = mean_words(cells)
    return bool(words >= 6 or (words >= 2.5 and 5 * len(cells.texts) >= cells.counts.sum()))


def mean_words(cells: Cells) -> float:
    """Count the words of an average text, in any script."""
    return float(np.mean([len(_WORD.findall(text)) for text in cells.sample()]))


def _category(cells: Cells, notes: Notes | None = None) -> Decision:
    present = cells.without(GAPS)
    notes = (notes or {}) | _gap_note(cells.texts, GAPS)
    levels = learn_levels(present)
    reading = Reading("category", levels=levels)
    values = reading.levels_of(present)
    if len(values.levels) < len(present.texts):
        text = next(text for text in present.texts if reading.speller(text) != text)
        merged = Example(quoted=f"{text!r} into {reading.speller(text)!r}")
        notes["Merged spellings of one level"] = merged
    if len(values.levels) > _FEW_LEVELS:
        reading = Reading("category", sealed=seal(levels))
    return Decision(reading, values, notes)


def _gap_note(texts: list[str], words: frozenset[str]) -> Notes:
    found = ", ".join(repr(text) for text in texts if text and text.lower() in words)
    return {"Read as missing": Example(found, found)} if found else {}
