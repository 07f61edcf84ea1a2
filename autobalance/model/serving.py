"""The loader that MLflow calls to serve a logged model.

A logged model holds a copy of this file, which runs before the package is known to be installed.
So nothing here imports autobalance at the top.
"""

import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

CARRIED = "autobalance.zip"
# The type in which the server reads a CSV request's cells, by which such a request is known.
_CSV_CELLS = pd.CategoricalDtype(ordered=True)


@dataclass(frozen=True)
class Served:
    predictor: Any

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame):
            used = rows.loc[:, rows.columns.isin(self.predictor.schema.kinds)]
            if not used.empty and all(getattr(kind, "ordered", False) for kind in used.dtypes):
                self._check_gaps(used)
        return pd.DataFrame(self.predictor.answer(rows))

    def _check_gaps(self, from_csv: pd.DataFrame) -> None:
        """The server reads `None` in a CSV request as a gap, though it may be a category."""
        for name, reading in (self.predictor.schema.readings or {}).items():
            has_none = reading.speller("None") in reading.speller
            if has_none and name in from_csv and from_csv[name].isna().any():
                raise ValueError(
                    f"{name!r} has the category None, which MLflow's server cannot tell from a "
                    "gap in CSV. Send these rows as JSON"
                )

    def get_raw_model(self) -> Any:
        return self.predictor


def _load_pyfunc(path: str) -> Served:
    if find_spec("autobalance") is None:
        sys.path.append(str(Path(__file__).with_name(CARRIED)))
    # MLflow hands a loader nothing but the path, so the description is read from its caller.
    if description := sys._getframe(1).f_locals.get("model_meta"):
        _adapt(description)
    from autobalance.model.loading import load

    return Served(load(path))


def _adapt(description: Any) -> None:
    """Change MLflow's description of this one loaded model, in memory, in two ways.

    The signature's types are there to inform. Enforced, `double` would refuse whole numbers and
    `?`, and `string` a pandas category. So `predict` passes rows on as they are, and the server
    leaves cells as they were sent; the model reads and checks them, as on every other way in.

    And `mlflow.models.evaluate` asks `get_raw_model` for labels and probabilities only if the
    model has scikit-learn's loader.
    """
    declared = description.get_input_schema()
    as_sent = type(declared)([type(column)("string", column.name) for column in declared.inputs])
    as_sent.pandas_types = lambda: [_CSV_CELLS] * len(declared.inputs)

    def input_schema() -> Any:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        if "scoring_server" in asker:
            return as_sent
        return None if asker == "mlflow.pyfunc" else declared

    description.get_input_schema = input_schema
    description.flavors["python_function"]["loader_module"] = "mlflow.sklearn"
