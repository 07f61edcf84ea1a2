"""MLflow, through its client alone: the user's tracking URI and active run are only read."""

import warnings
from importlib import import_module

from autobalance.tracking.settings import no_telemetry

with no_telemetry, warnings.catch_warnings(action="ignore"):
    import_module("mlflow.pyfunc")
