"""Questions about a scikit-learn classifier, which may be a Pipeline or hold other estimators."""

import pkgutil
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from autobalance.samplers.resampler import parameters_of
from autobalance.spaces.space import Entry

# By name, as a class's subclasses count too and some of these libraries are slow to import.
_KEEPING_ROWS = {
    *("SVC", "NuSVC", "KNeighborsClassifier", "RadiusNeighborsClassifier"),
    *("GaussianProcessClassifier", "LabelPropagation", "LabelSpreading", "SelfTrainingClassifier"),
    *("Nystroem", "KernelPCA", "KNNImputer", "KNeighborsTransformer", "Isomap"),
    *("RadiusNeighborsTransformer", "LocallyLinearEmbedding", "BaseOverSampler"),
}


def prototype(entry: Entry) -> Any:
    """The object that the user gave, or else the entry's class."""
    return pkgutil.resolve_name(str(entry.path)) if entry.estimator is None else entry.estimator


def library_of(estimator: Any) -> str:
    """The package of an estimator or of a class."""
    cls = estimator if isinstance(estimator, type) else type(estimator)
    return cls.__module__.partition(".")[0]


def takes(estimator: Any, argument: str) -> bool:
    """Whether an estimator, or a class of them, has this argument."""
    if isinstance(estimator, type):
        return argument in parameters_of(estimator)
    return argument in estimator.get_params(deep=False)


def unfitted(estimator: Any) -> Any:
    """A clone. scikit-learn refuses to clone a CatBoost that has a list among its arguments."""
    if library_of(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator, and every estimator among its arguments however deep."""
    yield estimator
    inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    yield from (part for part in inner if hasattr(part, "fit") and not isinstance(part, type))


def keeps_rows(classifier: Any) -> bool:
    """Whether an entry's classifier, or an estimator, stores training rows when it is fitted."""
    estimator = prototype(classifier) if isinstance(classifier, Entry) else classifier
    parts = [estimator] if isinstance(estimator, type) else map(type, parts_of(estimator))
    return any(parent.__name__ in _KEEPING_ROWS for cls in parts for parent in cls.mro())


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that takes row weights, if there is one."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
    argument = None if resamples else weight_argument(last)
    return argument and f"{name}__{argument}"
