"""Real, resampled and held-out tables as numbers that the diagnostics can compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from autobalance.columns.reading import stored_numbers
from autobalance.samplers._columns import is_polars

# Only the commonest levels of a category count in distances.
_MAX_INDICATORS = 32


@dataclass(frozen=True)
class Comparable:
    """Several tables with the same columns, of which the first holds the real rows.

    `values` has each table with one number for each cell, which for the columns `coded` is the
    code of a level. `points` has each table in the form in which distances are measured.
    """

    values: list[Any]
    points: list[Any]
    names: list[str]
    coded: list[int]


def comparable(tables: Sequence[Any]) -> Comparable:
    """Finite numbers stay as they are. Any other table is scaled, filled and one-hot encoded."""
    tables = [table.to_pandas() if is_polars(table) else table for table in tables]
    numbered = [f"x{position}" for position in range(np.shape(tables[0])[1])]
    names = list(map(str, tables[0].columns)) if isinstance(tables[0], pd.DataFrame) else numbered
    if any(map(sparse.issparse, tables)):
        matrices = [sparse.csr_array(table) for table in tables]
        kind = np.result_type(np.float32, *(matrix.dtype for matrix in matrices))
        matrices = [matrix.astype(kind, copy=False) for matrix in matrices]
        return Comparable(matrices, matrices, names, [])

    arrays = list(map(_finite_numbers, tables))
    if all(array is not None for array in arrays):
        return Comparable(arrays, arrays, names, [])

    frames = [pd.DataFrame(table).infer_objects() for table in tables]
    values = []
    points = []
    coded = []
    for position in range(len(names)):
        cells = pd.concat([frame.iloc[:, position] for frame in frames], ignore_index=True)
        is_number = frames[0].dtypes.iloc[position].kind in "fiumM"
        column, distances = (_number if is_number else _category)(cells, len(frames[0]))
        values.append(column)
        points.append(distances)
        if not is_number:
            coded.append(position)
    ends = np.cumsum([len(frame) for frame in frames[:-1]])
    by_table = [np.split(np.column_stack(columns), ends) for columns in (values, points)]
    return Comparable(by_table[0], by_table[1], names, coded)


def _finite_numbers(table: Any) -> np.ndarray | None:
    if isinstance(table, pd.DataFrame):
        if not all(dtype.kind in "fiub" for dtype in table.dtypes):
            return None
        table = table.to_numpy(float, na_value=np.nan)
    array = np.asarray(table)
    if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
        return None
    return array if array.dtype.kind == "f" else array.astype(float)


def _number(cells: pd.Series, n_real: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers with a real one in place of those missing, and the same in standard units."""
    if cells.dtype.kind == "M":
        cells = cells - cells.min()
    numbers = np.asarray(stored_numbers(cells.infer_objects()), dtype=float)
    is_known = np.isfinite(numbers)
    known_real = numbers[:n_real][is_known[:n_real]]
    if not len(known_real):
        return np.zeros(len(numbers)), np.zeros(len(numbers))
    filled = np.where(is_known, numbers, np.quantile(known_real, 0.5, method="lower"))
    return filled, filled / (known_real.std() or 1)


def _category(cells: pd.Series, n_real: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes of the levels, NaN for one that no real row has, and their indicators."""
    codes, _ = pd.factorize(cells, use_na_sentinel=False)
    counts = np.bincount(codes[:n_real])
    commonest = np.argsort(-counts, kind="stable")[:_MAX_INDICATORS]
    return np.where(codes < len(counts), codes, np.nan), codes[:, None] == commonest
