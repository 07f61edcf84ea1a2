"""Resampling of raw tables: encode them, resample the numbers, and decode the new rows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTEN, SMOTENC
from imblearn.utils import check_target_type
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from autobalance.columns.reading import stored_numbers
from autobalance.columns.schema import Schema
from autobalance.encoding.rows import Rows, TrainingRows
from autobalance.encoding.table import BASIC, Blocks
from autobalance.samplers._columns import is_polars, restore_labels
from autobalance.samplers._decoding import Decoder
from autobalance.samplers.lineage import Lineage
from autobalance.samplers.resampler import Resampler


class TableResampler(BaseEstimator):
    """A pipeline step that lets `resampler` take a raw table, and gives back the same columns.

    Text, categories, booleans, dates and missing values all count in distances, and every column
    keeps its type. A new row has real levels, and whole numbers stay whole. Its dates and missing
    values are those of a nearby real row of its class. Sparse matrices, arrays of integers, and
    arrays and frames of finite floats reach the sampler as they are.

    Parameters
    ----------
    resampler : Resampler

    Attributes
    ----------
    resampler_ : Resampler
        Its fitted copy.

    Examples
    --------
    >>> import pandas as pd
    >>> from autobalance.samplers import SMOTE
    >>> from autobalance.samplers.resampler import Resampler
    >>> from autobalance.samplers.tables import TableResampler
    >>> X = pd.DataFrame({"plan": ["basic", "plus"] * 15, "calls": range(30)})
    >>> y = [0] * 24 + [1] * 6
    >>> X_new, y_new = TableResampler(Resampler(SMOTE, {"N": 100}, 0)).fit_resample(X, y)
    >>> len(X_new), X_new.dtypes.equals(X.dtypes)
    (36, True)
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
            kinds[name] = "date"
            columns[name] = pd.DatetimeIndex(column).tz_localize(None)
        elif column.dtype.kind in "fium":
            kinds[name] = "number"
            columns[name] = stored_numbers(column)
        else:
            kinds[name] = "category"
            columns[name] = pd.Categorical(column.astype("string"))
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
    decoder = Decoder(given, conformed, schema, places, lineage)
    table = decoder.table(encoding, np.asarray(matrix), np.asarray(resampled))
    if resampler.mends:
        decoder.keep_linked_cells_together(table)
    return table, lineage
