"""Dates typed as text, without guessing between day-first and month-first."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autobalance.errors import InputError
from autobalance.reading.cells import Cells, matches, substitute

MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|(nov|dec)(ember)?)\.?"
)
DAY = r"\d\d?(st|nd|rd|th|\.)?"
TIME = r"(,?[T\pZ]+\d\d?:\d\d.*)?"
YEAR_LAST = rf"(\d\d?[-/]\d\d?[-/](\d\d)?|\d\d?\.\d\d?\.\d\d|\d\d\.\d\d\.)\d\d{TIME}"
DATE = (
    rf"{YEAR_LAST}|\d{{4}}[-/.]\d\d?[-/.]\d\d?{TIME}|"
    rf"([a-z]+,? )?({DAY}[- /]?{MONTH},?[- /]?|{MONTH} {DAY},? )(\d\d)?\d\d{TIME}"
)


def is_date(texts: pa.Array) -> np.ndarray:
    return matches(texts, DATE)


def fits_format(texts: pa.Array, date_format: str | None) -> np.ndarray:
    if date_format is None:
        return np.zeros(len(texts), dtype=bool)
    return _convert(texts, date_format).notna().to_numpy()


def parse_dates(cells: Cells, date_format: str | None) -> pd.Series:
    """One naive timestamp for each text, in UTC where the text has a zone."""
    if date_format and cells.mostly(fits_format(cells.texts, date_format)):
        dates = _convert(cells.texts, date_format)
    else:
        cells.refuse(~is_date(cells.texts), "is not a date; correct it or pass --date-format")
        dates = _convert(_year_first(cells, date_format), "mixed")
    cells.refuse(dates.isna().to_numpy(), "is not a valid date; correct or empty the cell")
    return dates


def _year_first(cells: Cells, date_format: str | None) -> pa.Array:
    """Rewrite 31/01/24 as 2024-01-31, with one order of day and month for the whole column."""
    year_last = matches(cells.texts, YEAR_LAST)
    if not year_last.any():
        return cells.texts
    texts = cells.texts
    for years, century in ((r"69|[7-9]\d", "19"), (r"\d\d", "20")):  # as strptime's %y
        texts = substitute(texts, rf"^(\d\d?[-/.]\d\d?[-/.])({years})(\D|$)", rf"\1{century}\2\3")
    parts = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
    day_first, month_first = (substitute(texts, parts, to) for to in (r"\3-\2-\1", r"\3-\1-\2"))

    over_twelve = r"(1[3-9]|[23]\d)"
    needs_day_first = year_last & matches(texts, rf"{over_twelve}\D.*")
    needs_month_first = year_last & matches(texts, rf"\d\d?\D{over_twelve}\D.*")
    if date_format and "%d" in date_format and "%m" in date_format:
        is_day_first = date_format.index("%d") < date_format.index("%m")
    elif needs_day_first.any() or needs_month_first.any():
        is_day_first = needs_day_first.sum() >= needs_month_first.sum()
    else:
        is_day_first = True
        cells.refuse(
            pc.not_equal(day_first, month_first).to_numpy(zero_copy_only=False),
            "may have the day or the month first; pass --date-format, such as %d/%m/%Y or %m/%d/%Y",
        )
    order = "day" if is_day_first else "month"
    cells.refuse(
        needs_month_first if is_day_first else needs_day_first,
        f"does not have the {order} first, as the column does; use one order throughout",
    )
    cells.note(f"read dates such as {cells.first(year_last)} with the {order} first")
    return day_first if is_day_first else month_first


def _convert(texts: pa.Array, date_format: str) -> pd.Series:
    try:
        dates = pd.to_datetime(texts.to_pandas(), format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format needs a form such as %d/%m/%Y: {error}") from None
    return dates.dt.tz_localize(None)
