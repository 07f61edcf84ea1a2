"""Resampling of raw tables: encode them, resample the numbers, and decode the new rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTEN, SMOTENC
from imblearn.utils import check_target_type
from pandas.api.types import is_integer_dtype, is_timedelta64_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from autobalance.columns.reading import SECONDS, Reading, stored_numbers
from autobalance.columns.schema import Schema
from autobalance.encoding.levels import Lookup
from autobalance.encoding.numbers import Number
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.table import BASIC, Blocks
from autobalance.samplers._columns import is_polars, restore_labels
from autobalance.samplers.lineage import Lineage
from autobalance.samplers.resampler import Resampler

_DIGITS = 7  # an encoded value holds no more


class TableResampler(BaseEstimator):
    """A pipeline step that lets `resampler` take a raw table, and gives back the same columns.

    Text, categories, booleans, dates and gaps all count in distances, and every column keeps its
    type: a new row has real levels, whole numbers stay whole, and dates and gaps are those of a
    nearby real row of its class. Sparse matrices, and arrays and frames of finite floats, reach
    the sampler as they are, as does an array of integers.

    After `fit_resample`, `resampler_` is the fitted copy of `resampler`.
    """

    _sampling_type = "bypass"  # imbalanced-learn's ensembles must not set a sampling strategy

    def __init__(self, resampler: Resampler) -> None:
        self.resampler = resampler

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        if np.ndim(y) == 2:  # one-hot labels, or a single column
            return self._with_labels_as_rows(X, y)
        self.resampler_ = clone(self.resampler)
        if isinstance(X, pd.DataFrame) and (packed := _sparse_types(X)):
            unpacked = X.astype({name: dtype.subtype for name, dtype in packed.items()})
            table, labels = self.fit_resample(unpacked, y)
            return table.astype(packed), labels
        if _is_numeric(X):
            rows, labels = self.resampler_.fit_resample(X, y)
            if isinstance(X, pd.DataFrame) and X.dtypes.nunique() > 1:
                rows = rows.astype(X.dtypes)
            return rows, restore_labels(y, _first_of_each(y, labels))
        if isinstance(self.resampler.sampler, SMOTENC | SMOTEN):  # they read the columns themselves
            return self.resampler_.copy_of_given().fit_resample(X, y)
        given = X.to_pandas() if is_polars(X) else pd.DataFrame(X)
        conformed, schema = _read_by_type(given)
        places = {name: int(name) for name in schema.kinds}
        table, lineage = resample_table(
            self.resampler_, given, np.asarray(y), conformed, schema, places
        )
        labels = restore_labels(y, lineage.parents)
        if is_polars(X):
            return type(X)(table).cast(X.schema), labels
        return table if isinstance(X, pd.DataFrame) else table.to_numpy(), labels

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.resampler_.get_feature_names_out(input_features)

    def _with_labels_as_rows(self, X: Any, y: Any) -> tuple[Any, Any]:
        labels = check_target_type(y)
        rows, new_labels = self.fit_resample(X, labels)
        return rows, restore_labels(y, _first_of_each(labels, new_labels))


def _sparse_types(frame: pd.DataFrame) -> dict[Any, pd.SparseDtype]:
    return {name: each for name, each in frame.dtypes.items() if isinstance(each, pd.SparseDtype)}


def _first_of_each(y: Any, labels: np.ndarray) -> np.ndarray:
    """For each of the `labels`, the position where it first occurs in `y`."""
    classes, first = np.unique(np.asarray(y), return_index=True)
    return first[np.searchsorted(classes, labels)]


def _is_numeric(X: Any) -> bool:
    if sparse.issparse(X):
        return True
    if is_polars(X) or isinstance(X, pd.DataFrame):
        types = X.to_pandas().dtypes if is_polars(X) else X.dtypes
        if not all(isinstance(each, np.dtype) and each.kind == "f" for each in types):
            return False
    values = np.asarray(X)
    return values.dtype.kind in "fiub" and bool(np.isfinite(values).all())


def _read_by_type(given: pd.DataFrame) -> tuple[pd.DataFrame, Schema]:
    """Columns named by position. Text is never parsed, since it has to go back as text."""
    columns: dict[str, Any] = {}
    kinds = {}
    for position, (_, column) in enumerate(given.infer_objects().items()):
        name = str(position)
        if column.dtype.kind == "M":
            kinds[name], columns[name] = "date", pd.DatetimeIndex(column).tz_localize(None)
        elif column.dtype.kind in "fium":
            kinds[name], columns[name] = "number", stored_numbers(column)
        else:
            kinds[name], columns[name] = "category", pd.Categorical(column.astype("string"))
    return pd.DataFrame(columns), Schema(tuple(kinds), kinds, named=False)


def resample_table(
    resampler: Resampler,
    given: pd.DataFrame,
    y: np.ndarray,
    conformed: pd.DataFrame,
    schema: Schema,
    places: Mapping[str, int],
) -> tuple[pd.DataFrame, Lineage]:
    """The resampled rows in the columns of `given`, and where they came from.

    `conformed` is `given` as `schema` reads it, and `places` has each of its columns' position in
    `given`. What cannot be decoded, a new row keeps from its parent.
    """
    encoding, matrix = Blocks(TrainingRows(Rows(conformed), y), schema).block(BASIC)
    resampled, _, lineage = resampler.traced(matrix, y, always=True)
    assert lineage is not None
    table, start = given.iloc[lineage.parents].reset_index(drop=True), 0
    for part in encoding.parts:
        outputs = slice(start, start := start + len(part.names))
        real, made = np.asarray(matrix[:, outputs]), np.asarray(resampled[:, outputs])
        if isinstance(part, Lookup) and part.is_one_hot:
            place = places[part.columns[0]]
            table.isetitem(place, _levels(given.iloc[:, place], real, made, lineage))
        elif isinstance(part, Number) and not part.aspect and part.scale.spread > 0:
            place, values = places[part.column], conformed[part.column].to_numpy()[lineage.parents]
            if np.isin(real[:, -1], (0, 1)).all():
                table.isetitem(place, _levels(given.iloc[:, place], real, made, lineage))
            else:
                # A value that did not move stays exact.
                moved = lineage.is_new & (made[:, -1] != real[lineage.parents, -1])
                decoded = made[:, -1].astype(float) * part.scale.spread + part.scale.centre
                reading = (schema.readings or {}).get(part.column, Reading("number"))
                numbers = _numbers(table.iloc[:, place], values, decoded, moved, reading)
                table.isetitem(place, numbers)
    return table, lineage


def _levels(given: pd.Series, real: np.ndarray, made: np.ndarray, lineage: Lineage) -> Any:
    """For a new row, the cell of a real row that is encoded alike: its parent, or the first."""
    powers = 2.0 ** np.arange(real.shape[1])
    real, made = real @ powers, made @ powers
    patterns, first = np.unique(real, return_index=True)
    found = pd.Index(patterns).get_indexer(made)
    has_changed = lineage.is_new & (found >= 0) & (made != real[lineage.parents])
    return given.iloc[np.where(has_changed, first[found], lineage.parents)].reset_index(drop=True)


def _numbers(
    cells: pd.Series, values: np.ndarray, decoded: np.ndarray, moved: np.ndarray, reading: Reading
) -> Any:
    """The parents' `cells`, whose numbers are `values`, with `decoded` where a row has moved."""
    is_known = np.isfinite(values)
    moved, known = moved & is_known, values[is_known]  # a gap stays a gap
    if (known % 1 == 0).all():
        decoded = decoded.round()
    if is_integer_dtype(cells):
        new = decoded[moved].clip(known.min(), known.max())
    elif is_timedelta64_dtype(cells):
        new = pd.to_timedelta(decoded[moved], unit="s")
    elif cells.infer_objects().dtype.kind in "fiu":
        new = decoded[moved]
    else:
        new = [_written(number, reading) for number in decoded[moved]]
    cells = cells.copy()
    cells[moved] = pd.Series(new).astype(cells.dtype).array
    return cells


def _written(number: float, reading: Reading) -> str:
    """A number as text, with the decimal mark and the unit of the other cells in its column."""
    shown = 100 * number if reading.unit == "%" else number
    digits = np.format_float_positional(shown, _DIGITS, fractional=False, trim="-")
    unit = "" if reading.unit == SECONDS else reading.unit
    return f"{digits.replace('.', reading.decimal or '.')} {unit}".strip()
