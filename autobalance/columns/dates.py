"""Dates and durations typed as text, without guessing between day-first and month-first."""

import re
from contextlib import suppress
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
_CLOCK = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_BARE_CLOCK = re.compile(rf"-?{_CLOCK}")
# As pandas, Python and ISO 8601 write a duration.
_DURATION = re.compile(rf"-?\d+ days?(,? \+?{_CLOCK})?|-?P(\d+D)?T([\d.]+[HMS])+")


def is_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))


def is_duration(text: str, or_clock: bool = False) -> bool:
    return bool(_DURATION.fullmatch(text) or (or_clock and _BARE_CLOCK.fullmatch(text)))


def naive(dates: Any) -> np.ndarray:
    """Stored dates without their zone, which becomes UTC."""
    if not isinstance(dates.dtype, np.dtype):
        dates = pd.DatetimeIndex(dates)
        dates = dates.tz_convert(None) if dates.tz else dates
    return np.asarray(dates).astype(NO_DATE.dtype, copy=False)


def in_format(texts: list[str], date_format: str) -> np.ndarray:
    """A date for each text that fits the format."""
    try:
        return naive(pd.to_datetime(texts, format=date_format, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format needs a form such as %d/%m/%Y: {error}") from None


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

    `day_first` counts only where the column itself shows no order.
    """
    texts = cells.texts
    if not date_format and all(map(_YEAR_FIRST.fullmatch, texts)):
        return _parse(texts), None
    dates = in_format(texts, date_format) if date_format else np.full(len(texts), NO_DATE)
    year_leads = bool(date_format and date_format.startswith("%y"))
    parts = [
        None if year_leads and not np.isnat(date) else _YEAR_LAST.fullmatch(text)
        for text, date in zip(texts, dates, strict=True)
    ]
    order = _day_comes_first(cells, parts, day_first)
    rest = {
        at: _year_first(found, bool(order)) if found else texts[at]
        for at, (found, unread) in enumerate(zip(parts, np.isnat(dates), strict=True))
        if found or (unread and is_date(texts[at]))
    }
    dates = dates.copy()
    dates[list(rest)] = _parse(list(rest.values()))
    return dates, order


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
    dates = np.array([NO_DATE]) if len(texts) == 1 else in_format(texts, "mixed").copy()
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
