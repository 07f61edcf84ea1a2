"""Open each file format."""

import lzma
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.io.common import get_handle
from python_calamine import CalamineError, CalamineWorkbook

from autobalance.columns.cells import Source
from autobalance.errors import InputError
from autobalance.io.grid import NO_ROWS, Grid, build_grid, unique_names
from autobalance.io.text import read_text
from autobalance.memory import check_memory

_PARQUET = {".parquet", ".pq"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DAMAGED = (EOFError, BadZipFile, lzma.LZMAError, zlib.error, CalamineError, pa.ArrowException)
_CLUTTER = r"/$|(^|/)(__MACOSX/|\.[^./])"  # folders and hidden files in an archive
_BLOCK = 2**26
_COPIES = 4  # the file's bytes, its cells, their values and room to work


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
) -> Grid:
    """Read a CSV, Parquet, Excel, ARFF or KEEL file; raise `InputError` if it cannot be used.

    The `wanted` column names help to find the header. Only Parquet gives anything but text.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', got {decimal!r}")
    try:
        table = _open(Path(path), wanted, encoding, sheet)
    except MemoryError:  # Arrow's is also one of its other errors
        raise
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
        problem = (
            f"cannot be read ({error}); check that the file is whole, "
            "and that its extension and any --encoding are right"
        )
    else:
        source = replace(table.source, decimal=decimal, date_format=date_format)
        return replace(table, source=source)
    raise InputError(f"{path}: {problem}")


def _open(path: Path, wanted: Collection[str], encoding: str | None, sheet: str | None) -> Grid:
    if path.is_dir() or path.suffix.lower() in _PARQUET:
        return _parquet(path, wanted)
    check_memory(_COPIES * path.stat().st_size, "reading it")
    if path.suffix.lower() in _WORKBOOKS:
        return _workbook(path, wanted, sheet)
    with ExitStack() as stack:
        source: Any = path.absolute()  # so that pandas never takes the name for a URL
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(ZipFile(path))
            names = [name for name in archive.namelist() if not re.search(_CLUTTER, name)]
            if len(names) != 1:
                raise InputError(f"the archive must hold one table, and holds {names}")
            source = stack.enter_context(archive.open(names[0]))
        opened = stack.enter_context(get_handle(source, "rb", compression="infer", is_text=False))
        blocks = []
        while block := opened.handle.read(_BLOCK):
            blocks.append(block)
            check_memory((_COPIES - 1) * sum(map(len, blocks)), "reading it")
    data = b"".join(blocks)
    blocks.clear()
    data = data.decode(encoding).encode() if encoding else data
    return read_text(data.removeprefix(BOM_UTF8), wanted)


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
        table = build_grid(enumerate(([*map(_cell, row)] for row in rows), 1), wanted, unit="row")
    except InputError as error:
        raise InputError(". ".join([str(error), *notes])) from None
    return replace(table, notes=[*table.notes, *notes])


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    # A fourth decimal keeps a stored 1.234 from being taken for thousands.
    return re.sub(r"^-?\d{1,3}\.\d{3}$", r"\g<0>0", repr(value).removesuffix(".0"))


def _parquet(path: Path, wanted: Collection[str]) -> Grid:
    table = _parts(path) if path.is_dir() else _part(path)
    if not table.num_rows:
        raise InputError(NO_ROWS)
    notes: list[str] = []
    names = unique_names(table.column_names, wanted, notes)
    # pandas stores an unnamed index under such names; it is not a column of the user's.
    columns = {
        name: _series(column)
        for name, column in zip(names, table.columns, strict=True)
        if not re.fullmatch(r"__(index_level_\d+|null_dask_index)__", name)
    }
    source = Source(lines=np.arange(1, table.num_rows + 1))
    return Grid(pd.DataFrame(columns, copy=False), source, notes)


def _part(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        check_memory(24 * file.metadata.num_rows * file.metadata.num_columns, "reading it")
        return file.read(use_threads=False)


def _parts(folder: Path) -> pa.Table:
    """The files of a folder in the order of their numbers. A subfolder `year=2024` is a column."""
    found = [path.relative_to(folder) for path in folder.rglob("*") if path.suffix in _PARQUET]
    paths = [
        p for p in found if (folder / p).is_file() and not re.search(r"(^|/)[._]", p.as_posix())
    ]
    if not paths:
        raise InputError("this folder holds no Parquet files; give the path of a table file")
    parts: list[pa.Table] = []
    for path in sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p))):
        part = _part(folder / path)
        for name, value in re.findall(r"([^/=]+)=([^/]*)/", path.as_posix()):
            if name not in part.column_names:
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                part = part.append_column(name, pa.repeat(pa.scalar(cell, pa.string()), len(part)))
        if parts and set(part.column_names) != set(parts[0].column_names):
            raise InputError(f"{path} has other columns than the files before it; move it away")
        parts.append(part)
    return pa.concat_tables(parts, promote_options="permissive")


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type):
        return pd.Series([None if cell is None else str(cell) for cell in column.to_pylist()])
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    # As floats, long identifiers beside a gap would lose their last digits.
    exact = {pa.int64(): pd.Int64Dtype()} if column.null_count else {}
    return column.to_pandas(date_as_object=False, types_mapper=exact.get)
