"""Split delimited text and ARFF into rows of cells."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from autobalance.errors import InputError
from autobalance.io.grid import Body, Grid, build_grid
from autobalance.io.header import Row

_DELIMITERS = [",", ";", "\t", "|"]
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.+?)'|"(.+?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)
# A quoted cell, or else a comment. The sign that ends a cell such as 12% starts no comment.
_ARFF_COMMENT = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|(?:^|\s)%.*|%(?!\s*(,|$)).*""")
_LEVELS = re.compile(r"\{(?!\s*(true\W+false|false\W+true)\s*\})", re.IGNORECASE)
_DATE = re.compile(r"""date\s+(["']?)(?P<pattern>.+)\1""", re.IGNORECASE)
_JAVA_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*")
_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"E": "%a", "EEEE": "%A", "z": "%Z", "Z": "%z", "X": "%z"},
}


def read_text(data: bytes, wanted: Collection[str], no_header: bool) -> Grid:
    """Read delimited text or ARFF, given as UTF-8."""
    if (nul := data.find(b"\0")) >= 0:
        raise InputError(
            f"line {len(data[: nul + 1].splitlines())} holds a NUL character; remove it, or pass "
            "--encoding utf-16, or give the file its right extension if it is not text"
        )
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    head = list(islice(lines, 2000))  # an ARFF file may open with pages of comments
    numbered = enumerate(chain(head, lines), start=1)
    if any(re.match(r"\s*@attribute\s", line, re.IGNORECASE) for line in head if "@" in line):
        return _arff(numbered, wanted)
    sample = "".join(head[:100])[:30_000]
    if declared := re.match(r'"?sep=(.)', sample, re.IGNORECASE):
        delimiter = declared[1]
        next(numbered)
    else:
        delimiter = _delimiter(sample)
    return build_grid(
        _rows(numbered, delimiter=delimiter),
        wanted,
        no_header,
        point_is_usual=delimiter != ";",
        shortcut=lambda line, width: _plain_body(data, delimiter, line, width),
    )


def _delimiter(sample: str) -> str:
    """Return the character that separates the cells, and a comma for a single column."""
    present = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    if len(present) == 1 and present[0] in sample.splitlines()[0]:
        return present[0]
    import clevercsv  # slow to import, and most files leave it nothing to choose from

    dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _plain_body(data: bytes, delimiter: str, first_line: int, width: int) -> Body | None:
    """Read the rows quickly with Arrow, if each line from `first_line` on has `width` cells."""
    has_quotes = b'"' in data
    if has_quotes and f'{delimiter} "'.encode() in data:
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            read_options=pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=first_line - 1, column_names=names
            ),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
    except ValueError:
        return None
    if has_quotes:
        n_lines = data.count(b"\n") + (not data.endswith(b"\n"))
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
        is_left_open = last_line.count(b'"') % 2
        if is_left_open or n_lines != first_line - 1 + table.num_rows:
            return None
    return Body(table.columns, first_line + np.arange(table.num_rows))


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
    """Read ARFF or its KEEL dialect.

    SciPy's reader will not do, as it rejects strings, non-ASCII text and KEEL's `@inputs`.
    """
    lines = _arff_lines(numbered)
    names = []
    types = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(found[1] or found[2] or found[3])
            types.append(found[4])
    head = list(islice(lines, 2000))
    if any(line.startswith("{") for _, line in head):
        raise InputError("sparse ARFF rows are not supported; save the table as dense ARFF or CSV")
    quote = '"' if any(re.search(r'(^|,)\s*"', line) for _, line in head) else "'"
    rows = _rows(chain(head, lines), quotechar=quote, escapechar="\\")
    table = build_grid(rows, wanted, header=names)
    formats = {}
    for name, type_ in zip(table.frame.columns, types, strict=True):
        if _LEVELS.match(type_):
            table.frame[name] = table.frame[name].astype("category")
        elif date := _DATE.fullmatch(type_):
            formats[name] = _JAVA_FIELD.sub(_directive, date["pattern"])
    return replace(table, source=replace(table.source, declared_formats=formats))


def _arff_lines(numbered: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines without their comments, and skip those that are then blank."""
    for number, line in numbered:
        if "%" in line:
            line = _ARFF_COMMENT.sub(r"\1", line)
        if line.strip():
            yield number, line.strip()


def _directive(field: re.Match[str]) -> str:
    """Translate a field of a Java date pattern for `strptime`. Quoted letters stay as they are."""
    return _DIRECTIVES.get(field[0]) or _DIRECTIVES.get(field[0][0]) or field[0].strip("'")
