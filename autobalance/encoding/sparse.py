"""A SciPy sparse matrix as a table of one column, whose cells are its packed rows.

Rows can then be split, taken and batched as those of any table are, and are never made dense.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from autobalance.columns.schema import Schema
from autobalance.encoding.rows import Rows
from autobalance.errors import InputError

SPARSE = "sparse"
PACKED = np.dtype([("column", "<i4"), ("value", "<f4")])


@dataclass(frozen=True)
class SparseSchema(Schema):
    @classmethod
    def of(cls, X: Any) -> "SparseSchema":
        return cls(tuple(f"x{position}" for position in range(X.shape[1])), {SPARSE: SPARSE}, False)

    def read(self, X: Any, check: bool = True) -> list[Any]:
        from scipy import sparse

        if np.ndim(X) != 2 or np.shape(X)[1] != len(self.names):
            raise InputError(
                f"X has {np.shape(X)[-1]} features, but AutoBalanceClassifier is expecting "
                f"{len(self.names)} features as input"
            )
        matrix = sparse.csr_array(X if sparse.issparse(X) else np.asarray(X), dtype="f4", copy=True)
        if not np.isfinite(matrix.data).all():
            raise InputError("a sparse matrix may hold neither NaN nor infinity. Replace them")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        cells = np.empty(matrix.nnz, dtype=PACKED)
        cells["column"], cells["value"] = matrix.indices, matrix.data
        packed = [cells[start:stop].tobytes() for start, stop in pairwise(matrix.indptr)]
        return [pd.Series(packed, dtype=object)]

    def describe(self) -> dict[str, str]:
        return {SPARSE: f"a sparse matrix of {len(self.names):,} columns"}


@dataclass(frozen=True)
class SparseEncoding:
    """Each column is divided by its largest size in training, which keeps its zeros."""

    scales: np.ndarray

    @classmethod
    def learn(cls, rows: Rows, width: int) -> "SparseEncoding":
        cells = np.frombuffer(b"".join(rows.values(SPARSE)), dtype=PACKED)
        largest = np.zeros(width, dtype=np.float32)
        np.maximum.at(largest, cells["column"], np.abs(cells["value"]))
        return cls(np.where(largest > 0, largest, 1))

    @property
    def names(self) -> list[str]:
        return [f"x{position}" for position in range(len(self.scales))]

    def encode(self, columns: Any) -> Any:
        from scipy import sparse

        packed = list(columns[SPARSE])
        cells = np.frombuffer(b"".join(packed), dtype=PACKED)
        ends = np.cumsum([0, *map(len, packed)]) // PACKED.itemsize
        values = cells["value"] / self.scales[cells["column"]]
        parts = values, cells["column"].copy(), ends.astype(np.int32)
        return sparse.csr_matrix(parts, shape=(len(packed), len(self.scales)))
