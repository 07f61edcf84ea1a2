"""A saved model in the form that MLflow serves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autobalance.model.csv_requests import refuse_ambiguous_cells
from autobalance.model.loading import load
from autobalance.model.predictor import Predictor


@dataclass(frozen=True)
class Served:
    """A predictor with the methods that MLflow calls on a model."""

    predictor: Predictor

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        """Answer a request with the columns of `autobalance predict`."""
        if isinstance(rows, pd.DataFrame):
            refuse_ambiguous_cells(rows, self.predictor.schema)
        return pd.DataFrame(self.predictor.answer(_unwrapped(rows)))

    def get_raw_model(self) -> Predictor:
        """Give the model that `autobalance.load` would."""
        return self.predictor


def _load_pyfunc(path: str) -> Served:
    """Load a logged model. MLflow sets this function's name, and logged models import it."""
    return Served(load(path))


def _unwrapped(rows: Any) -> Any:
    """Undo the array that MLflow's server puts around each cell of `inputs` and `instances`."""
    if isinstance(rows, np.ndarray) and rows.ndim == 0:
        return rows.item()
    if isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype == object:
        return _unwrapped(rows.tolist())
    if isinstance(rows, Mapping):
        return {name: _unwrapped(cells) for name, cells in rows.items()}
    if isinstance(rows, list):
        return [_unwrapped(row) for row in rows]
    return rows
