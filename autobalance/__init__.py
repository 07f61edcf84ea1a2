"""AutoML for imbalanced tables: search the sampler together with the classifier.

The names in `__all__`, here and in `autobalance.samplers`, are the public API. They load on first
use, so that the command line starts quickly and a saved model needs neither Optuna nor MLflow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autobalance.version import __version__ as __version__

if TYPE_CHECKING:
    from autobalance import samplers
    from autobalance.classifier import AutoBalanceClassifier
    from autobalance.comparison import Comparison, compare
    from autobalance.errors import InputError
    from autobalance.logger import MLflowLogger
    from autobalance.model.loading import load
    from autobalance.plugin import Objective, suggest_pipeline, suggest_sampler
    from autobalance.trials.diagnostics import diagnose

__all__ = [
    "AutoBalanceClassifier",
    "Comparison",
    "InputError",
    "MLflowLogger",
    "Objective",
    "compare",
    "diagnose",
    "load",
    "samplers",
    "suggest_pipeline",
    "suggest_sampler",
]

_HOMES = {
    "AutoBalanceClassifier": "classifier",
    "Comparison": "comparison",
    "InputError": "errors",
    "MLflowLogger": "logger",
    "Objective": "plugin",
    "compare": "comparison",
    "diagnose": "trials.diagnostics",
    "load": "model.loading",
    "suggest_pipeline": "plugin",
    "suggest_sampler": "plugin",
}


def __getattr__(name: str) -> Any:
    if name == "samplers":
        return import_module("autobalance.samplers")
    if name in _HOMES:
        return getattr(import_module(f"autobalance.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'autobalance' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
