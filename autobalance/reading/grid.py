"""Find the header and the rows of data among the rows of a file."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from statistics import median_high

import numpy as np
import psutil
import pyarrow as pa

from autobalance.errors import InputError

Row = tuple[int, list[str]]
UNIT = re.compile(r"|-+|%|[(\[]\D*[)\]]")
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass
class Grid:
    """Named columns whose cells have not been interpreted yet."""

    columns: dict[str, pa.ChunkedArray]
    lines: np.ndarray  # where each row is in the file
    unit: str  # what `lines` counts: "line" or "row"
    notes: list[str]
    nominal: Collection[str] = field(default_factory=set)  # declared categories
    point_is_usual: bool = True  # false where the format suggests decimal commas


def check_memory(size: int) -> None:
    """Refuse cells of `size` bytes if there is no room for them, their values and a copy."""
    free = psutil.virtual_memory().available
    if 3 * size > free:
        raise InputError(
            f"reading needs at least {3 * size / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB "
            "is free; use fewer rows or columns, or a larger machine"
        )


def unique_names(header: list[str], wanted: Collection[str], notes: list[str]) -> list[str]:
    """Strip the names, spell them as wanted, and make up one for each empty or repeated one."""
    typed = [_name(cell) for cell in header]
    for name in sorted(set(wanted) - set(typed)):
        alike = [at for at, cell in enumerate(typed) if _folded(cell) == _folded(name)]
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
) -> Grid:
    """Gather the rows under the header, which is looked for unless the format declares one."""
    skipped: dict[str, list[int]] = {}
    rows = _filled(rows, skipped)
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

    # Small batches keep few rows alive as Python objects, which spares the garbage collector.
    body = _body(rows, header, unit, skipped)
    batches, lines, size = [], [], 0
    while batch := list(islice(body, 500)):
        numbers, cells = zip(*batch, strict=True)
        lines.append(np.array(numbers))
        batches.append([pa.array(column, pa.string()) for column in zip(*cells, strict=True)])
        size += sum(array.nbytes for array in batches[-1])
        check_memory(size // 2)  # the cells read so far no longer count as free memory
    if not batches:
        raise InputError("there is a header but no rows; a table needs rows of data")

    notes = [
        f"Skipped {len(at)} {unit}{'s' * (len(at) > 1)} {why} (from {unit} {at[0]})."
        for why, at in skipped.items()
        if at
    ]
    arrays = [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]
    # A column with no name and no values is a margin.
    kept = [at for at, name in enumerate(header) if name or arrays[at].unique().to_pylist() != [""]]
    names = unique_names([header[at] for at in kept], wanted, notes)
    columns = {name: arrays[at] for name, at in zip(names, kept, strict=True)}
    return Grid(columns, np.concatenate(lines), unit, notes)


def _name(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip("\ufeff\u200b").strip())


def _folded(cell: str) -> str:
    return " ".join(_name(cell).casefold().split())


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
    names = set(map(_folded, wanted))
    for at, (_, cells) in enumerate(head[start:], start):
        if names.intersection(map(_folded, cells)):
            # Under a full row as wide as itself, the name is more likely a value.
            gaps = head[start][1].count("") - cells.count("")
            return at if extents[at] > max(extents[:at], default=0) or gaps > 1 else start
    # A header narrower than its rows is to be refused, not skipped as a title.
    return next((at for at in range(start) if names & set(map(_folded, head[at][1]))), start)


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
