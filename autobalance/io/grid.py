"""Gather the rows of data in a file into a frame of text."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autobalance.columns.cells import Source
from autobalance.columns.tables import Table
from autobalance.errors import InputError
from autobalance.io.header import Row, check_header, extent, header_position, unique_names

NO_ROWS = "there is a header but no rows; a table needs rows of data"
_HEAD_ROWS = 100
UNIT = re.compile(r"|-+|[%$€£¥]|[(\[]\D*[)\]]")
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
# What may separate the values of a row that was read as one cell, the likeliest first.
_SEPARATORS = {
    "tabs": "\t",
    "semicolons": ";",
    "bars": "|",
    "tildes": "~",
    "carets": "^",
    "spaces": " ",
    "commas": ",",
    "colons": ":",
}


@dataclass(frozen=True)
class Grid(Table):
    """A file's cells, not yet interpreted. `notes` say what was skipped or renamed."""

    notes: list[str]


class Body(NamedTuple):
    """The columns below the header, and where each row is in the file."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray


def build_grid(
    rows: Iterator[Row],
    wanted: Collection[str],
    no_header: bool = False,
    header: list[str] | None = None,
    unit: str = "line",
    point_is_usual: bool = True,
    shortcut: Callable[[int, int], Body | None] | None = None,
) -> Grid:
    """Gather the rows under the header, which is looked for unless the format declares one.

    `shortcut` takes the first line of data and the width, and reads the rest at once if it can.
    """
    skipped: dict[str, list[int]] = {}
    rows = _without_blanks(rows, skipped)
    body = None
    if header is None:
        below = list(islice(rows, _HEAD_ROWS))
        if not below:
            raise InputError("the file is empty; a table needs a header and rows of data")
        if no_header:
            header = [""] * median_high(len(cells) for _, cells in below)
        else:
            header, below = _split_head(below, wanted, unit, skipped)
        rows = chain(below, rows)
        if shortcut and below:
            first_line, _ = below[0]
            body = shortcut(first_line, len(header))
    if body is None or _has_rows_to_skip(body, header):
        body = _gather(_body(rows, header, unit, skipped))

    notes = [_describe_skipped(lines, why, unit) for why, lines in skipped.items() if lines]
    if no_header:
        header = [str(number) for number in range(1, len(header) + 1)]
    # A column with no name and no values is a margin.
    kept = [at for at, name in enumerate(header) if name or len(body.columns[at].drop_null())]
    names = unique_names([header[at] for at in kept], wanted, notes)
    cells = pa.table([body.columns[at] for at in kept], names)
    text = {pa.large_string(): pd.StringDtype("pyarrow")}
    frame = cells.to_pandas(types_mapper=text.get, use_threads=False)
    return Grid(frame, Source(point_is_usual=point_is_usual, lines=body.lines, unit=unit), notes)


def check_is_split(grid: Grid) -> None:
    """Refuse a table of one column whose cells look like whole rows, and name their separator."""
    cells = [str(cell).strip() for cell in grid.frame.iloc[:_HEAD_ROWS, 0].dropna()]
    for name, separator in _SEPARATORS.items():
        if 2 * sum(separator in cell for cell in cells) > len(cells):
            raise InputError(
                f"each row was read as one cell, and its values seem to be separated by {name}. "
                "Save the table as CSV, with commas between its columns"
            )


def _describe_skipped(lines: list[int], why: str, unit: str) -> str:
    plural = "s" if len(lines) > 1 else ""
    return f"Skipped {len(lines)} {unit}{plural} {why} (from {unit} {lines[0]})."


def _split_head(
    head: list[Row], wanted: Collection[str], unit: str, skipped: dict[str, list[int]]
) -> tuple[list[str], list[Row]]:
    """Return the header, and the rows of data below it."""
    start = header_position(head, wanted)
    line, cells = head[start]
    below = head[start + 1 :]
    header = cells[: extent(cells)]
    check_header(header, [cells for _, cells in below], wanted, f"{unit} {line}")
    skipped["above the header"] = [line for line, _ in head[:start]]
    if below and all(UNIT.fullmatch(cell.strip()) for cell in below[0][1]):
        skipped["of units"] = [below.pop(0)[0]]
    return header, below


def _has_rows_to_skip(body: Body, header: list[str]) -> bool:
    """Say whether any row may be blank, the header again, or the totals."""
    blank = pa.table(body.columns, [""] * len(header))
    for position in range(len(header)):
        if len(blank):
            is_blank = pc.utf8_is_space(blank.column(position)).fill_null(True)
            blank = blank.filter(is_blank)
    first = body.columns[0]
    repeats_header = pc.any(pc.equal(first.fill_null(""), header[0])).as_py()
    ends_in_totals = TOTAL.fullmatch((first[-1].as_py() or "").strip())
    return bool(len(blank) or repeats_header or ends_in_totals)


def _gather(rows: Iterator[Row]) -> Body:
    """Turn rows into columns, in which an empty cell is missing."""
    # Small batches keep few rows alive as Python objects, which spares the garbage collector.
    batches = []
    lines = []
    while batch := list(islice(rows, 500)):
        numbers, cells = zip(*batch, strict=True)
        lines.append(np.array(numbers))
        batches.append([pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)])
    if not batches:
        raise InputError(f"{NO_ROWS}. If its one row holds values, pass --no-header")
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    with_gaps = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    return Body(with_gaps, np.concatenate(lines))


def _without_blanks(rows: Iterator[Row], skipped: dict[str, list[int]]) -> Iterator[Row]:
    for line, cells in rows:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            skipped.setdefault("with no values", []).append(line)


def _body(
    rows: Iterator[Row], header: list[str], unit: str, skipped: dict[str, list[int]]
) -> Iterator[Row]:
    """Yield the rows of data, each as wide as the header, and note the others in `skipped`."""
    width = len(header)
    following = next(rows, None)
    while following:
        line, cells = following
        following = next(rows, None)
        if len(cells) > width and extent(cells) <= width:
            cells = cells[:width]
        if cells == header:
            skipped.setdefault("repeating the header", []).append(line)
        elif len(cells) == 1 < width and cells[0].startswith("#"):
            skipped.setdefault("of comment", []).append(line)
        elif not following and "" in cells[1:] and TOTAL.fullmatch(cells[0].strip()):
            skipped["of totals"] = [line]
        elif len(cells) == width:
            yield line, cells
        else:
            # Padding or cutting the row could put its values under the wrong names.
            raise InputError(
                f"{unit} {line} has {len(cells)} cells and the header has {width}: "
                f"{str(cells)[:200]}; give it one cell a column, quote any cell that holds "
                f"the separator, or delete the {unit}"
            )
