"""Refuse a request whose cells MLflow's server may have changed.

The server reads CSV with the defaults of `pandas.read_csv`, and gives the model only the frame.
By then `None` is a gap, `007` is 7, and `1.250` is 1.25. Mostly that does no harm, as the model
knows that its level `007` is meant by 7. Where a cell could have been either of two things that
the model tells apart, no answer is safe.

The frame does not say whether it came from CSV or JSON. It is trusted only if it holds something
that `read_csv` never gives.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from autobalance.columns.cells import as_text
from autobalance.columns.drift import Profile
from autobalance.columns.levels import MAX_LEVELS, digest
from autobalance.columns.reading import Reading
from autobalance.columns.schema import Schema, refusal

# These are gaps to `read_csv`, and values to us.
_LOST_WORDS = "None", "#NA", "#N/A N/A", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"
_CSV_DTYPES = "float64", "int64", "uint64", "bool", "object", "str"
_LARGEST_EXACT_FLOAT = 2**53
_ADVICE = (
    "\nMLflow's server guesses the types of a table's cells, and may have changed these. Send the "
    'rows as JSON in the form {"inputs": [{"column": "value", ...}]}, which arrives as it is'
)


def refuse_ambiguous_cells(rows: pd.DataFrame, schema: Schema) -> None:
    """Raise an InputError if `rows` may come from CSV text that means something else."""
    if not schema.readings:  # a sparse model, or one of format 1
        return
    problems = {}
    for name, position in zip(schema.kinds, schema.positions(rows), strict=True):
        reading = schema.readings[name]
        if reading.kind == "flag" or (reading.kind == "number" and reading.decimal != ","):
            continue
        profile = (schema.profiles or {}).get(name)
        if problem := _ambiguity(rows.iloc[:, position], reading, profile):
            problems[name] = problem
    if problems and _may_come_from_csv(rows):
        raise refusal(problems, _ADVICE)


def _may_come_from_csv(rows: pd.DataFrame) -> bool:
    for _, column in rows.items():
        if column.dtype.name not in _CSV_DTYPES:
            return False
        if column.dtype.kind == "O":
            cells = column.tolist()
            if any(cell is None or str(cell) in _LOST_WORDS for cell in cells):
                return False
    return True


def _ambiguity(column: pd.Series, reading: Reading, profile: Profile | None) -> str | None:
    """Say what in a column could be read in two ways, if anything."""
    if reading.kind in ("category", "text") and column.isna().any():
        for word in _LOST_WORDS:
            if _is_known(word, reading):
                return f"a gap may have been the value {word!r}, which training had"
    numbers = [cell for cell in column.dropna().unique().tolist() if isinstance(cell, int | float)]
    if not numbers:
        return None
    if reading.kind == "category":
        return _ambiguous_code(numbers, reading)
    if reading.kind == "date":
        return _ambiguous_date(numbers, reading)
    if reading.kind == "number":
        return _ambiguous_point(numbers, profile)
    if reading.kind == "text":
        return f"free text arrived as the number {numbers[0]}"
    return None


def _is_known(text: str, reading: Reading) -> bool:
    return bool(reading.speller.spellings(text))


def _ambiguous_code(numbers: list[Any], reading: Reading) -> str | None:
    """Find a number that may stand for another level than the one that it would be read as."""
    levels = pd.Series(reading.levels or (), dtype=object)
    level_numbers = pd.to_numeric(levels, errors="coerce")
    # Beyond MAX_LEVELS, the model has learned levels whose spelling is not stored.
    has_unlisted_spellings = len(reading.sealed) >= MAX_LEVELS and _has_odd_spellings(reading)
    for number in numbers:
        text = as_text(number)
        if isinstance(number, float) and abs(number) >= _LARGEST_EXACT_FLOAT:
            return f"the code {text} arrived as a float, and may have lost digits"
        if has_unlisted_spellings and not _is_known(text, reading):
            return f"the code {text} may have lost its leading zeros"
        meanings = set(reading.speller.spellings(text))
        if isinstance(number, float):
            meanings.update(levels[level_numbers == number])
            if reading.sealed:
                meanings.update(
                    code for code in _exponent_forms(number) if _is_known(code, reading)
                )
        if others := meanings - {reading.speller(text)}:
            return f"the number {text} may have been the level {min(others)!r}"
    return None


def _has_odd_spellings(reading: Reading) -> bool:
    """A sealed level is longer than a digest only if it has a spelling of its own, such as 007."""
    plain_length = len(digest(""))
    return any(len(entry) > plain_length for entry in reading.sealed)


def _exponent_forms(number: float) -> Iterator[str]:
    """List codes such as `012e3` that read as this number, since sealed levels cannot be listed."""
    for exponent in range(16):
        mantissa, remainder = divmod(number, 10**exponent)
        if remainder:
            return
        digits = str(int(mantissa))
        for width in range(len(digits), max(len(digits), 8) + 1):
            for exponent_width in (1, 2, 3):
                yield f"{digits.zfill(width)}e{exponent:0{exponent_width}}"


def _ambiguous_date(numbers: list[Any], reading: Reading) -> str | None:
    """Only a whole number that starts with its year, such as 20240105, keeps all of its digits."""
    starts_with_year = (reading.date_format or "%Y").startswith("%Y")
    for number in numbers:
        if number % 1 or not starts_with_year:
            return f"a date arrived as the number {as_text(number)}, and may have lost a zero"
    return None


def _ambiguous_point(numbers: list[Any], profile: Profile | None) -> str | None:
    """In a column that was trained with decimal commas, 1.25 may have been 1.250 for 1250."""
    if profile and profile.limits and max(map(abs, profile.limits)) < 1000:
        return None
    floats = np.array([number for number in numbers if isinstance(number, float)])
    may_be_thousands = (abs(floats) >= 1) & (abs(floats) < 1000) & (floats == floats.round(3))
    shows_decimal_point = ~may_be_thousands & (floats != floats.round())
    if shows_decimal_point.any() or not may_be_thousands.any():
        return None
    number = floats[may_be_thousands][0]
    return (
        f"training had decimal commas, so {number:g} may have been {number:.3f}, "
        f"which is {1000 * number:.0f}"
    )
