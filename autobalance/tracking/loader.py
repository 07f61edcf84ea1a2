"""The module that MLflow imports to load a logged model.

Each logged model holds a copy of this file, which runs before autobalance is known to be
installed. So nothing here imports autobalance at the top.
"""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

PACKAGE_ARCHIVE = "autobalance.zip"


class RefusedRows(MlflowException, ValueError):
    """Rows that the model cannot read. MLflow's server shows no other error's message."""


class LoggedModel:
    """A served model whose refusals reach the client."""

    def __init__(self, served: Any) -> None:
        self._served = served

    def predict(self, rows: Any, params: Any = None) -> Any:
        """Answer a request with the columns of `autobalance predict`."""
        from autobalance.errors import InputError

        try:
            return self._served.predict(rows)
        except InputError as error:
            raise RefusedRows.invalid_parameter_value(str(error)) from None

    def get_raw_model(self) -> Any:
        """Give the model that `autobalance.load` would."""
        return self._served.get_raw_model()


def _load_pyfunc(path: str) -> LoggedModel:
    """Load the model with the installed autobalance, or else with the copy that it carries."""
    if find_spec("autobalance") is None:
        sys.path.append(str(Path(__file__).with_name(PACKAGE_ARCHIVE)))
    from autobalance.model import serving

    return LoggedModel(serving._load_pyfunc(path))
