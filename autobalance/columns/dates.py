"""Dates and durations typed as text, without guessing between day-first and month-first."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from autobalance.columns.cells import Cells, head_of
from autobalance.errors import InputError

NO_DATE = np.datetime64("NaT", "us")
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|(nov|dec)(ember)?)\.?"
)
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"(,?[T\s]+\d\d?:\d\d.*)?"
# With points, a short day, month and year together are more likely a version, such as 1.2.10.
_YEAR_LAST = re.compile(
    r"(?!(?:\d\.\d\d?|\d\d\.\d)\.\d\d(?!\d))"
    rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})"
)
_YEAR_FIRST = re.compile(rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?([T ]\d\d|{_TIME})")
_NAMED_MONTH = re.compile(
    rf"([a-z]+,? )?({_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH} {_DAY},? )(\d\d)?\d\d{_TIME}",
    re.IGNORECASE,
)
_FULL_YEAR = re.compile(r"[^:]*\d{4}")  # before the time, whose offset may have four digits
_FUTURE_WEIGHT = 4  # a year ahead is as unlikely as this many years back
_CLOCK = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_BARE_CLOCK = re.compile(rf"-?{_CLOCK}")
# As pandas, Python and ISO 8601 write a duration.
_DURATION = re.compile(rf"-?\d+ days?(,? \+?{_CLOCK})?|-?P(\d+D)?T([\d.]+[HMS])+")


def is_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))


def is_duration(text: str, or_clock: bool = False) -> bool:
    return bool(_DURATION.fullmatch(text) or (or_clock and _BARE_CLOCK.fullmatch(text)))


def in_format(texts: list[str], date_format: str) -> np.ndarray:
    """A date for each text that fits the format."""
    try:
        dates = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format needs a form such as %d/%m/%Y: {error}") from None
    return np.array(dates.tz_convert(None), NO_DATE.dtype)


def plain_dates(column: pd.Series) -> np.ndarray | None:
    """A shortcut for a long column of text that holds only ISO 8601 dates without a zone."""
    head = head_of(column)
    if getattr(column.dtype, "storage", None) != "pyarrow" or not any(map(_YEAR_FIRST.match, head)):
        return None
    try:
        dates = column.astype("timestamp[us][pyarrow]")
    except ValueError:
        return None
    return dates.to_numpy(dtype=NO_DATE.dtype, na_value=NO_DATE)


def read_dates(
    cells: Cells, date_format: str | None, day_first: bool | None
) -> tuple[np.ndarray, bool | None]:
    """A date or NaT for each text, and whether the day comes first, if any text depends on that.

    `day_first` counts only where the column itself shows no order. Times with a zone are in UTC,
    and two-digit years have some century: see `in_century`.
    """
    texts = cells.texts
    if not date_format and all(map(_YEAR_FIRST.fullmatch, texts)):
        return _parse(texts), None
    dates = in_format(texts, date_format) if date_format else np.full(len(texts), NO_DATE)
    year_leads = bool(date_format and date_format.startswith("%y"))
    parts = [
        None if year_leads and not unread else _YEAR_LAST.fullmatch(text)
        for text, unread in zip(texts, np.isnat(dates), strict=True)
    ]
    order = _day_comes_first(cells, parts, day_first)
    rest = {
        at: _year_first(found, bool(order)) if found else texts[at]
        for at, (found, unread) in enumerate(zip(parts, np.isnat(dates), strict=True))
        if found or (unread and is_date(texts[at]))
    }
    dates[list(rest)] = _parse(list(rest.values()))
    return dates, order


def has_short_year(texts: list[str], date_format: str | None) -> np.ndarray:
    """Whether each date has a year of two digits."""
    is_short = np.array([not _FULL_YEAR.match(text) for text in texts], dtype=bool)
    if date_format:
        is_short[~np.isnat(in_format(texts, date_format))] = "%y" in date_format
    return is_short


def learn_last_year(dates: np.ndarray, is_short: np.ndarray) -> int:
    """The end of the hundred years in which two-digit years lie, with the dates in their middle.

    Two-digit years are put close together and close to today, and rather in the past than in the
    future: 40 to 99 are 1940 to 1999, while 20 to 35 are 2020 to 2035.
    """
    today, known = date.today().year, ~np.isnat(dates)

    def oddness(years: np.ndarray) -> int:
        ahead = years.max() - today
        return int(2 * np.ptp(years) + max(-ahead, _FUTURE_WEIGHT * ahead))

    if len(short := np.unique(_years(dates[known & is_short]))):
        readings = (end - (end - short) % 100 for end in range(today - 99, today + 100))
        years = min(readings, key=oddness)
    else:
        years = _years(dates[known])
        years = years[(today - 125 < years) & (years < today + 100)]  # not the 9999 of "no end"
    if not len(years):
        return today
    return int(max(years.max(), (years.min() + years.max()) // 2 + 50))


def in_century(dates: np.ndarray, is_short: np.ndarray, last_year: int) -> np.ndarray:
    """Move the dates with two-digit years into the hundred years that end with `last_year`."""
    if not is_short.any():
        return dates
    months = dates.astype("datetime64[M]")
    centuries = np.where(is_short & ~np.isnat(dates), (last_year - _years(dates)) // 100, 0)
    return months + 1200 * centuries + (dates - months)


def _years(dates: np.ndarray) -> np.ndarray:
    return dates.astype("datetime64[Y]").view("i8") + 1970


def order_in(date_format: str | None) -> bool | None:
    """Whether a format that ends in the year has the day before the month."""
    found = re.match(r"%-?([dm])\W*%-?[dm]", date_format or "")
    return found[1] == "d" if found else None


def _day_comes_first(cells: Cells, parts: list[Any], usual: bool | None) -> bool | None:
    pairs = [(int(found["first"]), int(found["second"])) if found else (0, 0) for found in parts]
    needs_day = [second <= 12 < first <= 31 for first, second in pairs]
    needs_month = [first <= 12 < second <= 31 for first, second in pairs]
    order = order_in(cells.source.date_format)
    if order is None and (any(needs_day) or any(needs_month)):
        order = sum(needs_day) >= sum(needs_month)
    if order is None and usual is None:
        fix = "pass --date-format, such as %d/%m/%Y or %m/%d/%Y"
        if not cells.source.is_file:
            fix = "convert it with pandas.to_datetime and a format"
        two_ways = [first != second for first, second in pairs]
        cells.refuse(two_ways, f"may have the day or the month first; {fix}")
    if order is None:
        return usual if any(parts) else None
    cells.refuse(
        needs_month if order else needs_day,
        f"does not have the {'day' if order else 'month'} first, as the column does; "
        "use one order throughout",
    )
    return order if any(parts) else None


def _year_first(found: re.Match[str], day_first: bool) -> str:
    """Rewrite 31/01/24 as 2024-01-31."""
    day, month = found.group("first", "second")[:: 1 if day_first else -1]
    year = found["year"]
    if len(year) == 2:  # as strptime's %y
        year = ("19" if year >= "69" else "20") + year
    return f"{year}-{month:0>2}-{day:0>2}{found['time']}" if int(month) <= 12 else ""


def _parse(texts: list[str]) -> np.ndarray:
    """`Timestamp` is a hundred times quicker for one text, and reads 9999-12-31 in pandas 2."""
    dates = np.array([NO_DATE]) if len(texts) == 1 else in_format(texts, "mixed")
    for at in np.flatnonzero(np.isnat(dates)):
        with suppress(ValueError):
            dates[at] = pd.Timestamp(texts[at]).to_datetime64()
    return dates


def read_durations(texts: list[str]) -> np.ndarray:
    """Seconds for each text, NaN if it is no duration. 1:30 is an hour and a half."""
    whole = [
        text + ":00" * (text.count(":") == 1) if is_duration(text, or_clock=True) else None
        for text in texts
    ]
    return seconds(pd.to_timedelta(whole, errors="coerce"))


def seconds(durations: Any) -> np.ndarray:
    if not isinstance(durations.dtype, np.dtype):
        durations = pd.TimedeltaIndex(durations)
    return np.asarray(durations) / np.timedelta64(1, "s")
