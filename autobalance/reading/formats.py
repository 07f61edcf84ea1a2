"""Open each file format and hand its rows to the grid."""

import csv
import lzma
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.io.common import get_handle
from python_calamine import CalamineError, CalamineWorkbook

from autobalance.errors import InputError
from autobalance.reading.grid import Grid, Row, build_grid, check_memory, unique_names

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
DAMAGED = (EOFError, BadZipFile, lzma.LZMAError, zlib.error, CalamineError, pa.ArrowException)
ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_grid(path: Path, wanted: Collection[str], encoding: str | None, sheet: str | None) -> Grid:
    """Read the cells of a file. The `wanted` column names help to find its header."""
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise InputError("this is a folder; give the path of a table file")
        check_memory(path.stat().st_size)
        if suffix in (".parquet", ".pq"):
            return _parquet(path, wanted)
        if suffix in WORKBOOKS:
            return _workbook(path, wanted, sheet)
        # An absolute path, so that pandas never takes the name for a URL.
        with get_handle(
            path.absolute(), "r", encoding=encoding or "utf-8-sig", compression="infer"
        ) as opened:
            return _text(opened.handle, wanted)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("there is no such file; check the path") from None
    except UnicodeError:
        raise InputError(
            f"this is not {encoding or 'UTF-8'} text; name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8"
        ) from None
    except (OSError, ValueError, LookupError, *DAMAGED) as error:
        raise InputError(
            f"cannot be read ({error}); check that the file is whole, "
            "and that its extension and any --encoding are right"
        ) from None


def _text(lines: Iterable[str], wanted: Collection[str]) -> Grid:
    lines = iter(lines)
    head = list(islice(lines, 2000))  # an ARFF file may open with pages of comments
    for number, line in enumerate(head, start=1):
        if "\0" in line:
            raise InputError(
                f"line {number} holds a NUL character; remove it, or pass --encoding utf-16, "
                "or give the file its right extension if it is not text"
            )
    numbered = enumerate(chain(head, lines), start=1)
    if any(re.match(r"\s*@attribute\s", line, re.IGNORECASE) for line in head):
        return _arff(numbered, wanted)
    sample = "".join(head[:100])[:30_000]
    if declared := re.match(r'"?sep=(.)', sample, re.IGNORECASE):
        delimiter = declared[1]
        next(numbered)
    else:
        dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
        delimiter = (dialect and dialect.delimiter) or ","
    grid = build_grid(_rows(numbered, delimiter=delimiter), wanted)
    grid.point_is_usual = delimiter != ";"
    return grid


def _rows(numbered: Iterable[tuple[int, str]], **dialect: Any) -> Iterator[Row]:
    """Split lines into cells. A row bears the number of the line on which it starts."""
    taken: list[int] = []

    def lines() -> Iterator[str]:
        for number, line in numbered:
            taken.append(number)
            yield line

    try:
        for cells in csv.reader(lines(), strict=True, skipinitialspace=True, **dialect):
            yield taken[0], cells
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"line {taken[0]} cannot be split into cells ({error}); "
            "close each quoted cell, and double any quote inside one"
        ) from None


def _arff(numbered: Iterator[tuple[int, str]], wanted: Collection[str]) -> Grid:
    """ARFF and its KEEL dialect. SciPy's reader rejects strings, non-ASCII text and `@inputs`."""
    lines = ((n, line.strip()) for n, line in numbered if not line.lstrip().startswith("%"))
    names, types = [], []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := ATTRIBUTE.match(line):
            names.append(found[1] or found[2] or found[3])
            types.append(found[4])
    lines = ((n, line) for n, line in lines if line)
    head = list(islice(lines, 2000))
    if any(line.startswith("{") for _, line in head):
        raise InputError("sparse ARFF rows are not supported; save the table as dense ARFF or CSV")
    quote = '"' if any(re.search(r'(^|,)\s*"', line) for _, line in head) else "'"
    rows = _rows(chain(head, lines), quotechar=quote, escapechar="\\")
    grid = build_grid(rows, wanted, header=names)
    grid.nominal = {n for n, type_ in zip(grid.columns, types, strict=True) if type_[:1] == "{"}
    return grid


def _workbook(path: Path, wanted: Collection[str], sheet: str | None) -> Grid:
    with CalamineWorkbook.from_path(str(path)) as book:
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"there is no sheet {sheet!r}; give --sheet one of {names}")
        sheets = map(book.get_sheet_by_name, [sheet] if sheet else names)
        chosen = next((candidate for candidate in sheets if candidate.height), None)
        rows = chosen.to_python(skip_empty_area=False) if chosen else []
    notes = []
    if chosen and sheet is None and len(names) > 1:
        notes.append(f"Read the sheet {chosen.name!r}; --sheet chooses among {names}.")
    try:
        grid = build_grid(enumerate(([*map(_cell, row)] for row in rows), 1), wanted, unit="row")
    except InputError as error:
        raise InputError(". ".join([str(error), *notes])) from None
    grid.notes += notes
    return grid


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    # A fourth decimal keeps a stored 1.234 from being taken for thousands.
    return re.sub(r"^-?\d{1,3}\.\d{3}$", r"\g<0>0", repr(value).removesuffix(".0"))


def _parquet(path: Path, wanted: Collection[str]) -> Grid:
    with pq.ParquetFile(path) as file:
        check_memory(8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    if not table.num_rows:
        raise InputError("there is a header but no rows; a table needs rows of data")
    notes: list[str] = []
    names = unique_names(table.column_names, wanted, notes)
    # pandas stores an unnamed index under such names; it is not a column of the user's.
    columns = {
        name: column
        for name, column in zip(names, table.columns, strict=True)
        if not name.startswith("__index_level_")
    }
    nominal = {name for name, column in columns.items() if pa.types.is_dictionary(column.type)}
    return Grid(columns, np.arange(1, table.num_rows + 1), "row", notes, nominal)
