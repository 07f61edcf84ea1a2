"""From the caller's table to a float matrix, and back with the new rows."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from scipy import sparse
from sklearn.utils import check_array

from ._matrices import column_ranges, dense

# Rarer levels share one indicator, so that a column of identifiers cannot exhaust memory. They
# still come out as themselves, because levels are copied from real rows and never decoded.
_MAX_INDICATORS = 32


def is_polars(table: Any) -> bool:
    return type(table).__module__.startswith("polars")


def to_matrix(X: Any, keep_sparse: bool, allow_nan: bool) -> Any:
    """Floats. A frame's numeric columns come first, then indicators of its categories."""
    if is_polars(X):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        X = _encode(X.infer_objects(), allow_nan)
    matrix = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite="allow-nan" if allow_nan else True,
        input_name="X",
    )
    if not (keep_sparse and sparse.issparse(matrix)):
        return np.ascontiguousarray(dense(matrix))
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def two_valued(X: Any) -> np.ndarray:
    """Mask of the columns with at most two distinct values."""
    if not sparse.issparse(X):
        mask = _at_most_two(X[:64])  # settles nearly every continuous column
        mask[mask] = _at_most_two(X[:, mask])
        return mask
    low, high = column_ranges(X)
    is_between = (low[X.indices] < X.data) & (X.data < high[X.indices])
    has_zero = np.bincount(X.indices, minlength=len(low)) < X.shape[0]
    mask = ~(has_zero & (low < 0) & (high > 0))
    mask[X.indices[is_between]] = False
    return mask


def _at_most_two(X: np.ndarray) -> np.ndarray:
    return ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)


def flag_groups(X: np.ndarray) -> list[slice]:
    """Runs of 0/1 columns with exactly one 1 in each row, and the other 0/1 columns singly."""
    is_flag = ((X == 0) | (X == 1)).all(axis=0)
    groups = []
    start = 0
    while start < X.shape[1]:
        stop = start + 1
        if is_flag[start]:
            total = X[:, start]
            # Take further flags while some row has none on, and no row has two.
            while total.min() < 1 and total.max() <= 1 and stop < X.shape[1] and is_flag[stop]:
                total = total + X[:, stop]
                stop += 1
            if not (total == 1).all():
                stop = start + 1
            groups.append(slice(start, stop))
        start = stop
    return groups


def restore_rows(X: Any, matrix: np.ndarray, sources: np.ndarray, frozen: np.ndarray) -> Any:
    """`matrix` in the container of `X`; `sources` are the rows of `X` that give the categories."""
    if is_polars(X):
        return type(X)(_decode(X.to_pandas(), matrix, sources, frozen))
    if isinstance(X, pd.DataFrame):
        return _decode(X, matrix, sources, frozen)
    if sparse.issparse(X):
        return type(X)(matrix)
    return matrix.tolist() if isinstance(X, list) else matrix


def restore_labels(y: Any, sources: np.ndarray) -> Any:
    """The labels of the rows `sources`, in the container and coding of `y`."""
    if isinstance(y, pd.Series | pd.DataFrame):
        return y.iloc[sources].reset_index(drop=True)
    if is_polars(y):
        return y[sources]
    labels = np.asarray(y)[sources]
    if labels.shape[1:] == (1,):
        labels = labels.ravel()
    return labels.tolist() if isinstance(y, list) else labels


def _numeric_positions(frame: pd.DataFrame) -> list[int]:
    return [i for i, t in enumerate(frame.dtypes) if is_numeric_dtype(t) and not is_bool_dtype(t)]


def _encode(frame: pd.DataFrame, allow_nan: bool) -> np.ndarray:
    numeric = _numeric_positions(frame)
    numbers = frame.iloc[:, numeric]
    dtype = np.float32 if all(t == np.float32 for t in numbers.dtypes) else np.float64
    values = numbers.to_numpy(dtype=dtype, na_value=np.nan)
    faulty = numbers.columns[~np.isfinite(values).all(axis=0)].tolist()
    if faulty and not allow_nan:
        raise ValueError(
            f"The columns {faulty} hold NaN or infinity, and distances need finite numbers. "
            "Impute them before sampling."
        )
    others = [i for i in range(frame.shape[1]) if i not in numeric]
    return np.hstack([values, *(_indicators(frame.iloc[:, i]) for i in others)])


def _indicators(column: pd.Series) -> np.ndarray:
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    by_frequency = np.argsort(-np.bincount(codes), kind="stable")
    if len(by_frequency) <= 2:
        return (codes == 1)[:, None]
    slots = np.minimum(np.argsort(by_frequency), _MAX_INDICATORS - 1)
    return slots[codes, None] == np.arange(slots.max() + 1)


def _decode(
    frame: pd.DataFrame, matrix: np.ndarray, sources: np.ndarray, frozen: np.ndarray
) -> pd.DataFrame:
    result = frame.iloc[sources].reset_index(drop=True)
    for slot, position in enumerate(_numeric_positions(frame.infer_objects())):
        if not frozen[slot]:
            dtype = frame.dtypes.iloc[position]
            # An integer column becomes float: casting back would truncate the new values.
            values = pd.Series(matrix[:, slot]).astype(dtype if dtype.kind == "f" else np.float64)
            result.isetitem(position, values)
    return result
