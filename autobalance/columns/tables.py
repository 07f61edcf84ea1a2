"""Names and columns of the tables that users pass: pandas, Polars, Arrow, NumPy, lists, dicts."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from autobalance.columns.cells import FEW_ROWS, FRAME, Source, as_text
from autobalance.errors import InputError


@dataclass(frozen=True)
class Table:
    """The cells of a file. It goes wherever a frame does, and its `source` goes with it."""

    frame: pd.DataFrame
    source: Source


class View(NamedTuple):
    """Any table's columns. `column` gives the cells at a position: a Series, array or list."""

    labels: list[str]
    column: Callable[[int], Any]
    named: bool = False
    is_array: bool = False  # its labels are positions, while a frame's 0, 1, 2 move with the column
    source: Source = FRAME


def view(X: Any, numeric: bool = False) -> View:
    """Reach the columns without converting them. `numeric` says that only numbers are wanted."""
    if type(X).__module__.startswith("scipy.sparse"):
        raise InputError("this needs a dense table, not a sparse matrix: pass X.toarray()")
    if isinstance(X, Table):
        return view(X.frame)._replace(source=X.source)
    if isinstance(X, Mapping):
        return _labelled(X, _columns_of_mapping(X).__getitem__)
    if isinstance(X, pd.DataFrame):
        if len(X) > FEW_ROWS:
            return _labelled(X.columns.tolist(), lambda at: X.iloc[:, at])
        # Taking a Series from a frame costs more than reading all its few cells.
        cells = X.to_numpy(dtype=None if numeric else object)
        return _labelled(X.columns.tolist(), cells.T.__getitem__)
    if hasattr(X, "column_names"):  # Arrow
        return _labelled(X.column_names, lambda at: from_arrow(X.column(at)))
    if hasattr(X, "to_series") and hasattr(X, "columns"):  # Polars
        return _labelled(X.columns, lambda at: from_arrow(X.to_series(at).to_arrow()))
    if hasattr(X, "to_pandas") and hasattr(X, "columns"):
        return view(X.to_pandas(), numeric)
    if isinstance(X, np.ndarray) and (fields := X.dtype.names):
        return _labelled(fields, lambda at: X[fields[at]].ravel())
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        return view({key: [row.get(key) for row in X] for key in keys})
    array = _as_array(X)
    return View([str(at) for at in range(array.shape[1])], array.T.__getitem__, is_array=True)


def as_frame(X: Any) -> pd.DataFrame:
    """Any table as a DataFrame with distinct text names. Unnamed columns are x0, x1 and so on."""
    table = view(X)
    if isinstance(X, pd.DataFrame | Table):
        frame = (X.frame if isinstance(X, Table) else X).copy(deep=False)
    elif not table.is_array:
        columns = (pd.Series(table.column(at)) for at in range(len(table.labels)))
        frame = pd.DataFrame({at: c.reset_index(drop=True) for at, c in enumerate(columns)})
    else:
        frame = pd.DataFrame(_as_array(X), copy=False)
    frame.columns = table.labels if table.named else [f"x{label}" for label in table.labels]
    frame.index = pd.RangeIndex(len(frame))
    return frame


def from_arrow(column: Any) -> pd.Series:
    """An Arrow column for pandas. Whole numbers may be codes, and never become floats."""
    type_name = str(column.type)
    if column.type.num_fields:  # lists and records
        return pd.Series([None if cell is None else str(cell) for cell in column.to_pylist()])
    if type_name.startswith("decimal"):
        floats = column.cast("float64").to_pandas()
        if (floats % 1 > 0).any():
            return floats
        return column.to_pandas().map("{:.0f}".format, na_action="ignore").astype("string")
    if re.fullmatch(r"u?int\d+", type_name) and column.null_count:
        return column.to_pandas(types_mapper=pd.ArrowDtype).convert_dtypes()
    return column.to_pandas(date_as_object=False)


def folded_name(name: str) -> str:
    """What is left of a name once case, spaces and the spelling of accents are set aside."""
    if blank := re.fullmatch(r"Unnamed: (\d+)", name):  # pandas' name for an empty header cell
        return f"column_{int(blank[1]) + 1}"
    return " ".join(unicodedata.normalize("NFC", name.strip("\ufeff\u200b")).casefold().split())


def _labelled(labels: Any, column: Callable[[int], Any]) -> View:
    names: dict[str, None] = {}
    named = False
    for position, label in enumerate(labels):
        name = label if type(label) is str else as_text(label)
        named = named or isinstance(label, str) or name != str(position)
        while name in names:
            name += "_"
        names[name] = None
    return View(list(names), column, named)


def _columns_of_mapping(X: Mapping[Any, Any]) -> list[Any]:
    """A dict holds one row, or a sequence for each column."""
    columns = [
        cells if isinstance(cells, list | tuple) or getattr(cells, "ndim", False) else [cells]
        for cells in X.values()
    ]
    if len(lengths := set(map(len, columns))) > 1:
        raise InputError(f"the columns must be equally long, got lengths {sorted(lengths)}")
    return columns


def _as_array(X: Any) -> np.ndarray:
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, got {array.ndim} dimension(s). "
            "Reshape your data with X.reshape(-1, 1) for one column or (1, -1) for one row"
        )
    return array
