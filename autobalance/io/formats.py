"""Open a table file of any format, and say in plain words why one cannot be read."""

import bz2
import gzip
import lzma
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from autobalance.errors import InputError, is_out_of_memory
from autobalance.io.grid import Grid, build_grid
from autobalance.io.parquet import PARQUET, read_parquet
from autobalance.io.text import read_text

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_COMPRESSED: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_DAMAGED = (EOFError, BadZipFile, lzma.LZMAError, zlib.error, CalamineError, pa.ArrowException)
_CLUTTER = r"/$|(^|/)(__MACOSX/|\.[^./])"  # folders and hidden files in an archive


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
    no_header: bool = False,
) -> Grid:
    """Read a CSV, Parquet, Excel, ARFF or KEEL file; raise `InputError` if it cannot be used.

    The `wanted` column names help to find the header. Only Parquet gives anything but text.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', got {decimal!r}")
    try:
        if path.is_dir() or path.suffix.lower() in PARQUET:
            table = read_parquet(path, wanted)
        elif path.suffix.lower() in _WORKBOOKS:
            table = _workbook(path, wanted, sheet, no_header)
        else:
            table = read_text(_text_bytes(path, encoding), wanted, no_header)
    except InputError as error:
        problem = str(error)
    except FileNotFoundError:
        problem = "there is no such file; check the path"
    except UnicodeError:
        problem = (
            f"this is not {encoding or 'UTF-8'} text; name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8"
        )
    except (OSError, ValueError, LookupError, *_DAMAGED) as error:
        if is_out_of_memory(error):
            raise MemoryError(f"while reading {path}") from error
        problem = (
            f"cannot be read ({error}); check that the file is whole, "
            "and that its extension and any --encoding are right"
        )
    else:
        source = replace(table.source, decimal=decimal, date_format=date_format)
        return replace(table, source=source)
    raise InputError(f"{path}: {problem}")


def _text_bytes(path: Path, encoding: str | None) -> bytes:
    """Return the text in a plain or compressed file, as UTF-8."""
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search(_CLUTTER, name)]
            if len(names) != 1:
                raise InputError(f"the archive must hold one table, and holds {names}")
            data = archive.read(names[0])
    else:
        decompress = _COMPRESSED.get(path.suffix.lower(), bytes)
        data = decompress(path.read_bytes())
    return data.decode(encoding or "utf-8").encode().removeprefix(BOM_UTF8)


def _workbook(path: Path, wanted: Collection[str], sheet: str | None, no_header: bool) -> Grid:
    """Read the named sheet, or else the first visible one that has cells."""
    with CalamineWorkbook.from_path(str(path)) as book:
        names = book.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"there is no sheet {sheet!r}; give --sheet one of {names}")
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = map(book.get_sheet_by_name, [sheet] if sheet else visible)
        chosen = next((candidate for candidate in sheets if candidate.height), None)
        rows = chosen.to_python(skip_empty_area=False) if chosen else []
    notes = []
    if chosen and sheet is None and len(names) > 1:
        notes.append(f"Read the sheet {chosen.name!r}; --sheet chooses among {names}.")
    numbered = enumerate(([*map(_cell, row)] for row in rows), 1)
    try:
        table = build_grid(numbered, wanted, no_header, unit="row")
    except InputError as error:
        raise InputError(". ".join([str(error), *notes])) from None
    return replace(table, notes=[*table.notes, *notes])


def _cell(value: object) -> str:
    """Write a spreadsheet's value as text, so that it is read like a cell of a CSV file."""
    if not isinstance(value, float):
        return str(value)
    # A fourth decimal keeps a stored 1.234 from being taken for thousands.
    return re.sub(r"^-?\d{1,3}\.\d{3}$", r"\g<0>0", repr(value).removesuffix(".0"))
