"""Find the row of a file that names its columns, and give each column a name of its own."""

from collections.abc import Collection
from itertools import zip_longest
from statistics import median_high

from autobalance.columns.cells import NO_VALUE, composed
from autobalance.columns.dates import is_date
from autobalance.columns.numerals import numeral
from autobalance.columns.tables import folded_name
from autobalance.errors import InputError

# A row's line number, and its cells.
Row = tuple[int, list[str]]
_NEAR = 3  # a number within this factor of the others in its column looks like one of them


def extent(cells: list[str]) -> int:
    """Return the width of a row without the empty cells at its end."""
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def header_position(head: list[Row], wanted: Collection[str]) -> int:
    """Return the header's position among the first rows.

    It is the first row that is more than half as wide as most, since titles are narrow. But if a
    row below has a `wanted` name and is wider or fuller, the first was a title after all.
    """
    extents = [extent(cells) for _, cells in head]
    usual = median_high(extents)
    start = next(at for at, width in enumerate(extents) if 2 * width > usual)
    names = set(map(folded_name, wanted))
    for at, (_, cells) in enumerate(head[start:] if names else (), start):
        if names.intersection(map(folded_name, cells)):
            # Under a full row as wide as itself, the name is more likely a value.
            is_wider = extents[at] > max(extents[:at], default=0)
            is_fuller = head[start][1].count("") - cells.count("") > 1
            return at if is_wider or is_fuller else start
    # A header narrower than its rows is to be refused, not skipped as a title.
    for at, (_, cells) in enumerate(head[:start]):
        if names.intersection(map(folded_name, cells)):
            return at
    return start


def check_header(
    header: list[str], below: list[list[str]], wanted: Collection[str], place: str
) -> None:
    """Refuse a header that looks like the rows below it. Years or 0, 1, 2 can still be names."""
    names = [name.strip() for name in header]
    counting = [str(number) for number in range(len(names) + 1)]
    is_counting = names in (counting[:-1], counting[1:])
    has_all_wanted = len(wanted) > 1 and set(wanted) <= set(names)
    if is_counting or has_all_wanted:
        return
    has_sizes = any(_size(name) is not None for name in names)
    rows = [cells for cells in below if has_sizes or cells[: len(header)] != header]
    alike = []  # for each column that can tell, whether its name looks like its values
    for name, cells in zip(names, zip_longest(*rows, fillvalue=""), strict=False):
        values = [cell.strip() for cell in cells if cell.strip().lower() not in NO_VALUE]
        if name.lower() in NO_VALUE or not values:
            continue
        sizes = [size for size in map(_size, values) if size is not None]
        if 2 * len(sizes) > len(values):
            if (size := _size(name)) is None:
                return  # a word above numbers or dates
            alike.append(name in values or min(sizes) / _NEAR <= size <= max(sizes) * _NEAR)
        elif name in wanted and name not in values:
            return
        elif name in values or 2 * len(set(values)) <= len(values):
            alike.append(name in values)
    if alike and 2 * sum(alike) >= len(alike):
        raise InputError(
            f"{place} looks like a row of values, not of names: {str(header)[:200]}; "
            "pass --no-header to call the columns 1, 2, ..., or add a row of names"
        )


def _size(text: str) -> float | None:
    """Return a number's magnitude, 1 for any date, and None for other text."""
    if found := numeral(text):
        return abs(found.value(found.marks[0]))
    return 1.0 if is_date(text) else None


def unique_names(header: list[str], wanted: Collection[str], notes: list[str]) -> list[str]:
    """Strip the names, spell them as wanted, and make up one for each empty or repeated one."""
    typed = [composed(cell.strip("\ufeff\u200b").strip()) for cell in header]
    for name in sorted(set(wanted) - set(typed)):
        alike = [at for at, cell in enumerate(typed) if folded_name(cell) == folded_name(name)]
        if len(alike) == 1 and typed[alike[0]] not in wanted:
            notes.append(f"Took the column {typed[alike[0]]!r} for {name!r}.")
            typed[alike[0]] = name
    taken = set(typed)
    names: dict[str, None] = {}  # a set that keeps its order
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
