"""Read a Parquet file, or a folder of them, as one table."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from autobalance.columns.cells import Source
from autobalance.columns.tables import from_arrow
from autobalance.errors import InputError
from autobalance.io.grid import NO_ROWS, Grid
from autobalance.io.header import unique_names

PARQUET = (".parquet", ".pq")
# In nanoseconds, Spark's and Hive's timestamps would wrap around past the year 2262.
_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
_UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")


def read_parquet(path: Path, wanted: Collection[str]) -> Grid:
    """Read the columns with their stored types. An index without a name is left out."""
    dataset = _folder(path) if path.is_dir() else ds.dataset(path, format=_FORMAT)
    table = _with_range_index(dataset.to_table(use_threads=False), dataset)
    if not table.num_rows:
        raise InputError(NO_ROWS)
    notes: list[str] = []
    names = unique_names(table.column_names, wanted, notes)
    columns = {
        name: from_arrow(column)
        for name, column in zip(names, table.columns, strict=True)
        if not _UNNAMED_INDEX.fullmatch(name)
    }
    source = Source(lines=np.arange(1, table.num_rows + 1))
    return Grid(pd.DataFrame(columns, copy=False), source, notes)


def _folder(path: Path) -> ds.Dataset:
    """Join the files in the order of their numbers. A subfolder `shop=007` is a column of text."""
    files = [f for f in ds.dataset(path, pa.schema([]), _FORMAT).files if f.endswith(PARQUET)]
    if not files:
        raise InputError("this folder holds no Parquet files; give the path of a table file")
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
    schemas = [part.physical_schema for part in ds.dataset(files, format=_FORMAT).get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):
            raise InputError(f"{file} has other columns than the files before it; move it away")
    keys = re.findall(r"([^/=]+)=[^/]*/", files[0].removeprefix(path.as_posix()))
    folders = pa.schema([(key, pa.string()) for key in keys if key not in schemas[0].names])
    schema = pa.unify_schemas([*schemas, folders], promote_options="permissive")
    hive = ds.partitioning(folders, flavor="hive")
    return ds.dataset(files, schema, _FORMAT, partitioning=hive, partition_base_dir=str(path))


def _with_range_index(table: pa.Table, dataset: ds.Dataset) -> pa.Table:
    """Add a named index of evenly spaced numbers, which pandas keeps only in the metadata."""
    name = None
    numbers: list[int] = []
    for part in dataset.get_fragments():
        for index in (part.physical_schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(index, dict) and (name := index["name"]):
                numbers += range(index["start"], index["stop"], index["step"])
    if name and len(numbers) == len(table):
        return table.add_column(0, str(name), [numbers])
    return table
