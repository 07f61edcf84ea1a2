"""Copy, seed, quieten and inspect any classifier, also a Pipeline or one that holds others."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from autobalance.samplers.arguments import parameters_of
from autobalance.spaces.space import Entry

# Classes that store training rows. They are listed by name, since their subclasses count too
# and some of their modules are slow to import.
_KEEPING_ROWS = {
    "BaseOverSampler",
    "GaussianProcessClassifier",
    "Isomap",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsTransformer",
    "KernelPCA",
    "LabelPropagation",
    "LabelSpreading",
    "LocallyLinearEmbedding",
    "NuSVC",
    "Nystroem",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsTransformer",
    "SVC",
    "SelfTrainingClassifier",
}

# For each argument that autobalance sets, the other names that a library takes it by.
_ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    "lightgbm": {
        "random_state": ("seed", "random_seed"),
        "verbose": ("verbosity",),
        "n_jobs": ("num_threads", "num_thread", "nthread", "nthreads"),
        "force_col_wise": ("force_row_wise",),
        "force_row_wise": ("force_col_wise",),
        "histogram_pool_size": ("hist_pool_size",),
    },
    "xgboost": {"random_state": ("seed",), "n_jobs": ("nthread",)},
    "catboost": {
        "random_state": ("random_seed",),
        "verbose": ("silent", "logging_level", "verbose_eval"),
        "allow_writing_files": ("train_dir", "save_snapshot"),
    },
}

QUIET: dict[str, dict[str, Any]] = {
    "lightgbm": {"verbose": -1},
    "xgboost": {"verbosity": 0},
    "catboost": {"verbose": False, "allow_writing_files": False},
}


def prototype(entry: Entry) -> Any:
    """Return the object that the user gave, or else the class that the entry names."""
    if entry.estimator is not None:
        return entry.estimator
    return pkgutil.resolve_name(str(entry.path))


def library_of(estimator: Any) -> str:
    """Return the name of the package that an estimator, or a class, comes from."""
    cls = estimator if isinstance(estimator, type) else type(estimator)
    return cls.__module__.partition(".")[0]


def takes(estimator: Any, argument: str) -> bool:
    """Say whether an estimator, or a class of them, has this argument."""
    if isinstance(estimator, type):
        return argument in parameters_of(estimator)
    return argument in estimator.get_params(deep=False)


def parts_of(estimator: Any, *, frozen: bool = True) -> Iterator[Any]:
    """Yield the estimator, and every estimator or splitter among its arguments, however deep.

    With `frozen=False`, a `FrozenEstimator` and all that it holds are left out. A clone shares
    these with the original, so they must not be changed.
    """
    if isinstance(estimator, FrozenEstimator) and not frozen:
        return
    yield estimator
    if hasattr(estimator, "get_params") and not isinstance(estimator, type):
        for part in _parts_among(estimator.get_params(deep=False)):
            yield from parts_of(part, frozen=frozen)


def _parts_among(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts_among(item)
    elif not isinstance(value, type) and (hasattr(value, "fit") or hasattr(value, "get_n_splits")):
        yield value


def unfitted(estimator: Any) -> Any:
    """Return an unfitted copy, as `sklearn.clone` does, also of an estimator with a CatBoost."""
    return clone(clonable(estimator))


def clonable(value: Any) -> Any:
    """Return a stand-in for an estimator from which `sklearn.clone` can make a true copy.

    scikit-learn refuses to clone a CatBoost that has a list or a dict among its arguments. In the
    stand-in, each CatBoost is replaced by an object that clones itself into one.
    """
    if type(value) in (list, tuple):
        return type(value)(map(clonable, value))
    if isinstance(value, type | FrozenEstimator) or not hasattr(value, "get_params"):
        return value
    if _is_catboost(value):
        return _CatBoostCopier(value)
    if not isinstance(value, BaseEstimator) or not any(map(_is_catboost, parts_of(value))):
        return value
    stand_in = object.__new__(type(value))
    vars(stand_in).update(vars(value))
    for name, argument in value.get_params(deep=False).items():
        setattr(stand_in, name, clonable(argument))
    return stand_in


def _is_catboost(estimator: Any) -> bool:
    return any(library_of(parent) == "catboost" for parent in type(estimator).__mro__)


class _CatBoostCopier:
    def __init__(self, model: Any) -> None:
        self.model = model

    def __sklearn_clone__(self) -> Any:
        return type(self.model)(**self.model.get_params())


def prepared(estimator: Any, seed: int | None) -> Any:
    """Return an unfitted copy in which every step is seeded and every booster is quiet.

    Whatever the user has set stays as it is, and the original is not changed.
    """
    copy = unfitted(estimator)
    seed_steps(copy, seed)
    quieten(copy)
    return copy


def seed_steps(estimator: Any, seed: int | None) -> None:
    """Give `seed` to every step and inner splitter that has no seed. This changes the estimator."""
    if seed is None:
        return
    for part in parts_of(estimator, frozen=False):
        if hasattr(part, "get_params"):
            # A CatBoost lists only the arguments that it was given.
            if takes(part, "random_state") or library_of(part) == "catboost":
                set_defaults(part, {"random_state": seed})
        elif getattr(part, "shuffle", True) and getattr(part, "random_state", seed) is None:
            part.random_state = seed


def quieten(estimator: Any) -> None:
    """Stop every booster in the estimator from printing and from writing files, unless asked to."""
    for part in parts_of(estimator, frozen=False):
        if library_of(part) in QUIET and hasattr(part, "get_params"):
            set_defaults(part, QUIET[library_of(part)])


def set_defaults(estimator: Any, defaults: Mapping[str, Any]) -> None:
    """Set each of these arguments, unless the estimator has it already, under any of its names."""
    arguments = estimator.get_params(deep=False)
    given = {name for name, value in arguments.items() if value is not None}
    aliases = _ALIASES.get(library_of(estimator), {})
    missing = {
        name: value
        for name, value in defaults.items()
        if value is not None and given.isdisjoint([name, *aliases.get(name, ())])
    }
    if missing:
        estimator.set_params(**missing)


def keeps_rows(classifier: Any) -> bool:
    """Say whether an entry's classifier, or an estimator, stores training rows when fitted."""
    estimator = prototype(classifier) if isinstance(classifier, Entry) else classifier
    classes = [part if isinstance(part, type) else type(part) for part in parts_of(estimator)]
    return any(parent.__name__ in _KEEPING_ROWS for cls in classes for parent in cls.mro())


def requests_weights(estimator: Any) -> bool:
    """Say whether any step has asked for row weights through scikit-learn's metadata routing."""
    return any(_weight_request(part) is True for part in parts_of(estimator, frozen=False))


def _weight_request(estimator: Any) -> bool | str | None:
    """Return what `set_fit_request(sample_weight=...)` was given for this very estimator."""
    if isinstance(estimator, type) or not has_fit_parameter(estimator, "sample_weight"):
        return None
    try:
        routing = get_routing_for_object(estimator)
    except NotImplementedError:  # as in AdaBoost
        return None
    if isinstance(routing, MetadataRequest):
        return routing.fit.requests.get("sample_weight")
    return None


def weight_argument(estimator: Any) -> str | None:
    """Return the argument of `fit` that takes row weights, or None if there is none."""
    is_pipeline = isinstance(estimator, Pipeline)
    if is_pipeline and any(hasattr(step, "fit_resample") for _, step in estimator.steps):
        return None  # its sampler changes the rows, and not their weights
    if requests_weights(estimator):
        return "sample_weight"
    if is_pipeline:
        name, last = estimator.steps[-1]
        argument = weight_argument(last)
        return argument and f"{name}__{argument}"
    if has_fit_parameter(estimator, "sample_weight") and _weight_request(estimator) is not False:
        return "sample_weight"
    return None


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Any, method: str = "fit") -> Any:
    """Fit an estimator with row weights, if there are any and if it takes them.

    Where steps have requested weights through metadata routing, those steps get them. Otherwise
    the last step does. This does not depend on scikit-learn's global setting, which a worker
    process would not inherit. `method` may also be "fit_transform", whose result is returned.
    """
    fit = getattr(estimator, method)
    argument = None if weights is None else weight_argument(estimator)
    if argument is None:
        return fit(X, y)
    with config_context(enable_metadata_routing=requests_weights(estimator)):
        return fit(X, y, **{argument: weights})
