"""AutoML for imbalanced tables: search the sampler together with the classifier.

For your own pipeline
    AutoBalanceSearchCV     GridSearchCV for imbalanced data: tunes the sampler and your parameters
    AutoBalanceSampler      A step to put where SMOTE() was, which tunes itself

For your own Optuna study
    suggest_sampler         Draw a sampler and its settings
    score_trial             Cross-validate a pipeline, and record its metrics and diagnostics
    summarize               Rank the samplers, and say whether resampling helped
    MLflowLogger            Log the study to MLflow
    suggest_pipeline        Draw an encoder, a sampler and a classifier
    Objective               The search space and the scores of AutoBalanceClassifier

For a raw table
    AutoBalanceClassifier   Search samplers and classifiers, and give a calibrated model
    load                    Open a model that a search saved

For research on samplers
    compare, Comparison     Compare samplers across tables
    samplers                SMOTE, BDASMOTE, TeacherSMOTE and others, for imbalanced-learn
    diagnose                Describe the rows that a sampler made

Errors
    InputError              The input must change, and the message says how

These names, and those in `autobalance.samplers.__all__`, are the public API. They load on first
use, so that the command line starts quickly and a saved model needs neither Optuna nor MLflow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autobalance import old_paths
from autobalance.version import __version__ as __version__

if TYPE_CHECKING:
    from autobalance import samplers
    from autobalance.classifier import AutoBalanceClassifier
    from autobalance.comparison.compare import compare
    from autobalance.comparison.tables import Comparison
    from autobalance.errors import InputError
    from autobalance.plugin.objective import Objective
    from autobalance.plugin.sampler import AutoBalanceSampler
    from autobalance.plugin.scoring import score_trial
    from autobalance.plugin.search_cv import AutoBalanceSearchCV
    from autobalance.plugin.suggest import suggest_pipeline, suggest_sampler
    from autobalance.plugin.summary import summarize
    from autobalance.samplers.diagnostics import diagnose
    from autobalance.saved import load
    from autobalance.tracking.logger import MLflowLogger

__all__ = [
    "AutoBalanceClassifier",
    "AutoBalanceSampler",
    "AutoBalanceSearchCV",
    "Comparison",
    "InputError",
    "MLflowLogger",
    "Objective",
    "compare",
    "diagnose",
    "load",
    "samplers",
    "score_trial",
    "suggest_pipeline",
    "suggest_sampler",
    "summarize",
]

_HOMES = {
    "AutoBalanceClassifier": "classifier",
    "AutoBalanceSampler": "plugin.sampler",
    "AutoBalanceSearchCV": "plugin.search_cv",
    "Comparison": "comparison.tables",
    "InputError": "errors",
    "MLflowLogger": "tracking.logger",
    "Objective": "plugin.objective",
    "compare": "comparison.compare",
    "diagnose": "samplers.diagnostics",
    "load": "saved",
    "score_trial": "plugin.scoring",
    "suggest_pipeline": "plugin.suggest",
    "suggest_sampler": "plugin.suggest",
    "summarize": "plugin.summary",
}

old_paths.install()


def __getattr__(name: str) -> Any:
    if name == "samplers":
        return import_module("autobalance.samplers")
    if name in _HOMES:
        return getattr(import_module(f"autobalance.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'autobalance' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
