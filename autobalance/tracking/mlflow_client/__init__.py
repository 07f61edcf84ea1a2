"""MLflow, through its client alone: the host's tracking URI and active run are only read."""

import warnings
from importlib import import_module

from autobalance.tracking.settings import private_mlflow, without_collection

with private_mlflow, without_collection, warnings.catch_warnings(action="ignore"):
    import_module("mlflow.pyfunc")
    import_module("mlflow.store.tracking.dbmodels.models")
