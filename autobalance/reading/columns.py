"""Decide what each column holds: numbers, flags, dates, categories or the labels."""

import unicodedata
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from autobalance.reading.cells import MISSING, NO_VALUE, Cells, as_text, matches
from autobalance.reading.dates import fits_format, is_date, parse_dates
from autobalance.reading.grid import Grid
from autobalance.reading.numbers import is_number, parse_numbers, usual_mark

TRUE, FALSE = r"true|t|yes|y|1(\.0)?", r"false|f|no|n|0(\.0)?"
SERIAL_DATE = r"(3[3-9]|4\d)\d{3}(\.\d+)?"  # a spreadsheet's day numbers for 1990 to 2036


class ColumnReader:
    """Turns the columns of one grid into typed series, and adds its notes to the grid's."""

    def __init__(self, grid: Grid, decimal: str | None, date_format: str | None) -> None:
        self.grid = grid
        self.date_format = date_format
        self.file_mark = cache(lambda: decimal or usual_mark(grid))

    def verbatim(self, name: str) -> pd.Series:
        texts = as_text(self.grid.columns[name]).to_pandas()
        return texts.mask(texts == "")

    def feature(self, name: str, kind: str | None, predicting: bool) -> pd.Series:
        column = self.grid.columns[name]
        if kind in (None, "number") and _stores_numbers(column):
            exact = column.type == pa.int64()
            return (column if exact else column.cast(pa.float64(), safe=False)).to_pandas()
        if kind in (None, "date") and pa.types.is_timestamp(column.type):
            return column.cast(pa.timestamp(column.type.unit)).to_pandas()

        advice = "" if predicting else f", or pass --categorical {name!r} or --drop {name!r}"
        cells = Cells.of(self.grid, name, advice)
        present = cells.without(NO_VALUE)
        kind = kind or self._infer(present)
        words = MISSING if kind == "category" else NO_VALUE
        _note_missing(cells, words)
        if kind == "category":
            cells = cells.without(words)
            return cells.spread(_composed(cells.texts))
        if kind == "number":
            return present.spread(parse_numbers(present, self.file_mark))
        if kind == "date":
            return present.spread(parse_dates(present, self.date_format))
        known = matches(present.texts, f"{TRUE}|{FALSE}")
        present.refuse(~known, "is neither true nor false; correct or empty the cell")
        return present.spread(matches(present.texts, TRUE), "boolean")

    def labels(self, name: str, as_text: bool) -> pd.Series:
        cells = Cells.of(self.grid, name, f", or pass --categorical {name!r}")
        present = cells.without(NO_VALUE)
        if as_text:
            return _merged(cells.without(""))
        # "None" and "NA" name real classes, except beside numbers or a yes and a no.
        answers = matches(present.texts, TRUE), matches(present.texts, FALSE)
        binary = all(map(np.any, answers)) and np.logical_or(*answers).all()
        numbers = is_number(present.texts) & ~matches(present.texts, r"0\d+")
        if not binary and not (len(numbers) > 1 and numbers.all()):
            if (kept := matches(cells.texts, "na|none")).any():
                cells.note(f"{cells.first(kept)} is a class; empty the cells if it means no label")
            if present.mostly(numbers) and not numbers.all():
                cells.note(
                    f"the labels are text, since {present.first(~numbers)} is no plain number"
                )
            words = MISSING.replace("|na|", "|")
            _note_missing(cells, words)
            return _merged(cells.without(words))

        _note_missing(cells, NO_VALUE)
        complete = (present.codes >= 0).all()
        if matches(present.texts, "true|false").all():
            return present.spread(answers[0], "bool" if complete else "boolean")
        if not numbers.all():
            return _merged(present)
        values = parse_numbers(present, self.file_mark)
        if np.all(np.abs(values) < 2**63) and np.all(values == values.round()):
            return present.spread(values, "int64" if complete else "Int64")
        return present.spread(values)

    def _infer(self, cells: Cells) -> str:
        if not len(cells.texts):
            return "number"
        if matches(cells.texts, "true|false").all():
            return "flag"
        if cells.name in self.grid.nominal:
            return "category"
        if cells.mostly(fits_format(cells.texts, self.date_format) | is_date(cells.texts)):
            return "date"
        numbers = is_number(cells.texts)
        if cells.mostly(numbers):
            if (padded := matches(cells.texts, r"0\d+")).any():
                cells.note(f"read {cells.first(padded)} as a number; --categorical keeps codes")
            if matches(cells.texts, SERIAL_DATE).all():
                cells.note("read as numbers; if they are spreadsheet dates, format them as dates")
            return "number"
        if numbers.any() or cells.mostly(matches(cells.texts, r"[^\pL\d]*\d[\d.,\pZ]*\D{0,8}")):
            cells.note(f"read as categories, since {cells.first(~numbers)} is not a number")
        return "category"


def _stores_numbers(column: pa.ChunkedArray) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(test(column.type) for test in tests)


def _composed(texts: pa.Array) -> pa.Array:
    """Make an accented letter one text whether it was saved as one character or as two."""
    if not matches(texts, r".*\pM.*").any():
        return texts
    return pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])


def _note_missing(cells: Cells, words: str) -> None:
    found = matches(cells.texts, words) & ~matches(cells.texts, "")
    if found.any():
        listing = ", ".join(map(repr, cells.texts.filter(found).to_pylist()))
        cells.note(f"read {listing} as missing in {cells.counts[found].sum()} of the rows")


def _merged(cells: Cells) -> pd.Series:
    """Give labels that differ only in case or spaces their commonest spelling."""
    texts = _composed(cells.texts).to_pylist()
    counts: Counter[str] = Counter()
    for text, count in zip(texts, cells.counts, strict=True):
        counts[text] += count
    commonest: dict[str, str] = {}
    spelling = {
        text: commonest.setdefault("".join(text.casefold().split()), text)
        for text, _ in counts.most_common()
    }
    if merges := [f"{text!r} into {usual!r}" for text, usual in spelling.items() if text != usual]:
        cells.note(f"merged {', '.join(merges[:10])}{' and more' * (len(merges) > 10)}")
    return cells.spread(pa.array([spelling[text] for text in texts], pa.string()))
