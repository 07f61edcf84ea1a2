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


@dataclass(frozen=True)
class Grid(Table):
    """Cells that are not interpreted yet, and a sentence on all that was skipped or renamed."""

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
    rows, body = _filled(rows, skipped), None
    if header is None:
        below = list(islice(rows, _HEAD_ROWS))
        if not below:
            raise InputError("the file is empty; a table needs a header and rows of data")
        if no_header:
            header = [""] * median_high(len(cells) for _, cells in below)
        else:
            header, below = _split_head(below, wanted, unit, skipped)
        rows = chain(below, rows)
        body = shortcut(below[0][0], len(header)) if shortcut and below else None
    if body is None or _has_rows_to_skip(body, header):
        body = _gather(_body(rows, header, unit, skipped))

    notes = [
        f"Skipped {len(at)} {unit}{'s' * (len(at) > 1)} {why} (from {unit} {at[0]})."
        for why, at in skipped.items()
        if at
    ]
    if no_header:
        header = [str(number) for number in range(1, len(header) + 1)]
    # A column with no name and no values is a margin.
    kept = [at for at, name in enumerate(header) if name or len(body.columns[at].drop_null())]
    names = unique_names([header[at] for at in kept], wanted, notes)
    cells = pa.table([body.columns[at] for at in kept], names)
    text = {pa.large_string(): pd.StringDtype("pyarrow")}
    frame = cells.to_pandas(types_mapper=text.get, use_threads=False)
    return Grid(frame, Source(point_is_usual=point_is_usual, lines=body.lines, unit=unit), notes)


def _split_head(
    head: list[Row], wanted: Collection[str], unit: str, skipped: dict[str, list[int]]
) -> tuple[list[str], list[Row]]:
    """The header, and the rows of data below it."""
    start = header_position(head, wanted)
    (line, cells), below = head[start], head[start + 1 :]
    header = cells[: extent(cells)]
    check_header(header, [cells for _, cells in below], wanted, f"{unit} {line}")
    skipped["above the header"] = [line for line, _ in head[:start]]
    if below and all(UNIT.fullmatch(cell.strip()) for cell in below[0][1]):
        skipped["of units"] = [below.pop(0)[0]]
    return header, below


def _has_rows_to_skip(body: Body, header: list[str]) -> bool:
    """Whether a row may be blank, the header again or the totals."""
    blank = pa.table(body.columns, [""] * len(header))
    for position in range(len(header)):
        if len(blank):
            is_blank = pc.utf8_is_space(blank.column(position)).fill_null(True)
            blank = blank.filter(is_blank)
    first = body.columns[0]
    again = pc.any(pc.equal(first.fill_null(""), header[0])).as_py()
    return bool(len(blank) or again or TOTAL.fullmatch((first[-1].as_py() or "").strip()))


def _gather(rows: Iterator[Row]) -> Body:
    # Small batches keep few rows alive as Python objects, which spares the garbage collector.
    batches, lines = [], []
    while batch := list(islice(rows, 500)):
        numbers, cells = zip(*batch, strict=True)
        lines.append(np.array(numbers))
        batches.append([pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)])
    if not batches:
        raise InputError(f"{NO_ROWS}. If its one row holds values, pass --no-header")
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    return Body([pc.if_else(pc.equal(c, ""), None, c) for c in columns], np.concatenate(lines))


def _filled(rows: Iterator[Row], skipped: dict[str, list[int]]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            skipped.setdefault("with no values", []).append(row[0])


def _body(
    rows: Iterator[Row], header: list[str], unit: str, skipped: dict[str, list[int]]
) -> Iterator[Row]:
    """The rows of data, each as wide as the header."""
    width = len(header)
    following = next(rows, None)
    while following:
        (line, cells), following = following, next(rows, None)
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
