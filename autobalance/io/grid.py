"""Find the header and the rows of data among the rows of a file."""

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

from autobalance.columns.cells import Source, composed
from autobalance.columns.tables import Table, folded_name
from autobalance.errors import InputError

Row = tuple[int, list[str]]
NO_ROWS = "there is a header but no rows; a table needs rows of data"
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


def unique_names(header: list[str], wanted: Collection[str], notes: list[str]) -> list[str]:
    """Strip the names, spell them as wanted, and make up one for each empty or repeated one."""
    typed = [composed(cell.strip("\ufeff\u200b").strip()) for cell in header]
    for name in sorted(set(wanted) - set(typed)):
        alike = [at for at, cell in enumerate(typed) if folded_name(cell) == folded_name(name)]
        if len(alike) == 1 and typed[alike[0]] not in wanted:
            notes.append(f"Took the column {typed[alike[0]]!r} for {name!r}.")
            typed[alike[0]] = name
    taken, names = set(typed), dict[str, None]()
    for position, name in enumerate(typed, start=1):
        if not name or name in names:
            new = f"{name or 'column'}_{position}"
            while new in taken:
                new += "_"
            found = f"repeats the name {name!r}" if name else "has no name"
            notes.append(f"Column {position} {found} and is called {new!r}.")
            name = new
        names[name] = None
    return list(names)


def build_grid(
    rows: Iterator[Row],
    wanted: Collection[str],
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
        head = list(islice(rows, 100))
        if not head:
            raise InputError("the file is empty; a table needs a header and rows of data")
        start = _header_position(head, wanted)
        skipped["above the header"] = [line for line, _ in head[:start]]
        header = head[start][1][: _extent(head[start][1])]
        below = head[start + 1 :]
        if below and all(UNIT.fullmatch(cell.strip()) for cell in below[0][1]):
            skipped["of units"] = [below.pop(0)[0]]
        rows = chain(below, rows)
        body = shortcut(below[0][0], len(header)) if shortcut and below else None
    if body is None or _has_rows_to_skip(body, header):
        body = _gather(_body(rows, header, unit, skipped))

    notes = [
        f"Skipped {len(at)} {unit}{'s' * (len(at) > 1)} {why} (from {unit} {at[0]})."
        for why, at in skipped.items()
        if at
    ]
    # A column with no name and no values is a margin.
    kept = [at for at, name in enumerate(header) if name or len(body.columns[at].drop_null())]
    names = unique_names([header[at] for at in kept], wanted, notes)
    cells = pa.table([body.columns[at] for at in kept], names)
    text = {pa.large_string(): pd.StringDtype("pyarrow")}
    frame = cells.to_pandas(types_mapper=text.get, use_threads=False)
    return Grid(frame, Source(None, None, point_is_usual, body.lines, unit), notes)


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
        raise InputError(NO_ROWS)
    columns = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    return Body([pc.if_else(pc.equal(c, ""), None, c) for c in columns], np.concatenate(lines))


def _extent(cells: list[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _filled(rows: Iterator[Row], skipped: dict[str, list[int]]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            skipped.setdefault("with no values", []).append(row[0])


def _header_position(head: list[Row], wanted: Collection[str]) -> int:
    """The first row about as wide as the table, unless a wider one below has a wanted name."""
    extents = [_extent(cells) for _, cells in head]
    usual = median_high(extents)
    start = next(at for at, extent in enumerate(extents) if 2 * extent > usual)
    names = set(map(folded_name, wanted))
    for at, (_, cells) in enumerate(head[start:] if names else (), start):
        if names.intersection(map(folded_name, cells)):
            # Under a full row as wide as itself, the name is more likely a value.
            gaps = head[start][1].count("") - cells.count("")
            return at if extents[at] > max(extents[:at], default=0) or gaps > 1 else start
    # A header narrower than its rows is to be refused, not skipped as a title.
    return next((at for at in range(start) if names & set(map(folded_name, head[at][1]))), start)


def _body(
    rows: Iterator[Row], header: list[str], unit: str, skipped: dict[str, list[int]]
) -> Iterator[Row]:
    """The rows of data, each as wide as the header."""
    width = len(header)
    following = next(rows, None)
    while following:
        (line, cells), following = following, next(rows, None)
        if len(cells) > width and _extent(cells) <= width:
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
