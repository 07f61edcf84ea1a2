"""The user's own parameters of a search, from `param_distributions`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from autobalance.errors import InputError
from autobalance.plugin.steps import sampler_names
from autobalance.spaces.estimators import library_of, unfitted

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution
_STORABLE = (bool, int, float, str, type(None))


@dataclass(frozen=True)
class Parameter:
    """One parameter, under its name for `set_params`.

    Optuna stores only numbers and text. So a list's `values`, which may be any objects, stand
    beside the choices of the `distribution`, in the same order.
    """

    name: str
    distribution: Distribution
    values: tuple[Any, ...] = ()

    @property
    def choices(self) -> tuple[Any, ...]:
        """What Optuna chooses from. It is empty for a range of numbers."""
        return tuple(getattr(self.distribution, "choices", ()))

    def suggest(self, trial: optuna.trial.BaseTrial) -> Any:
        """Draw a value."""
        span = self.distribution
        if isinstance(span, CategoricalDistribution):
            choice = trial.suggest_categorical(self.name, span.choices)
            return self.values[int(span.to_internal_repr(choice))]
        if isinstance(span, IntDistribution):
            return trial.suggest_int(self.name, span.low, span.high, step=span.step, log=span.log)
        return trial.suggest_float(self.name, span.low, span.high, step=span.step, log=span.log)

    def first_value(self, own: Any) -> Any:
        """Return the estimator's `own` value if the search allows it, and else a middle one."""
        span = self.distribution
        if isinstance(span, CategoricalDistribution):
            texts = [repr(value) for value in self.values]
            position = texts.index(repr(own)) if repr(own) in texts else len(texts) // 2
            return span.choices[position]
        if isinstance(own, bool) or not isinstance(own, int | float):
            own = math.nan
        if not span.low <= own <= span.high:
            own = math.sqrt(span.low * span.high) if span.log else (span.low + span.high) / 2
        if span.step is None:
            return float(own)
        return span.low + span.step * round((own - span.low) / span.step)


def check_parameters(param_distributions: Any, estimator: Any) -> list[Parameter]:
    """Check `param_distributions` against the estimator, before any trial runs."""
    if param_distributions is None:
        return []
    if not isinstance(param_distributions, Mapping):
        raise InputError(
            "param_distributions must be one dict of Optuna distributions or lists, such as "
            f"{{'C': [0.1, 1, 10]}}, got {param_distributions!r}"
        )
    replaced = ["sampler", *sampler_names(getattr(estimator, "steps", ()))]
    for name in param_distributions:
        if name == "sampler" or str(name).partition("__")[0] in replaced[1:]:
            raise InputError(
                f"param_distributions: {name!r} belongs to the sampler, which the search chooses "
                "and tunes itself. Leave it out, and name the candidates in samplers"
            )

    parameters = [_parameter(name, given) for name, given in param_distributions.items()]
    _check_names(parameters, estimator)
    return parameters


def _check_names(parameters: list[Parameter], estimator: Any) -> None:
    """Set each parameter once, so that a misspelt name fails now and not in every trial."""
    first = {each.name: each.first_value(None) for each in parameters}
    trial = optuna.trial.FixedTrial(first)
    values = {each.name: each.suggest(trial) for each in parameters}
    try:
        with_parameters(estimator, values)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"param_distributions: {error}") from None


def with_parameters(estimator: Any, values: Mapping[str, Any]) -> Any:
    """Return an unfitted copy of the estimator with these values, which may be estimators too."""
    copies = {
        name: unfitted(value) if _is_estimator(value) else value for name, value in values.items()
    }
    copy = unfitted(estimator)
    if copies:
        copy.set_params(**copies)
    return copy


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _parameter(name: str, given: Any) -> Parameter:
    if isinstance(given, CategoricalDistribution):
        given = given.choices
    if isinstance(given, FloatDistribution | IntDistribution):
        return Parameter(name, given)
    if not isinstance(given, list | tuple | range | np.ndarray) or not len(given):
        found = "a SciPy distribution" if library_of(given) == "scipy" else repr(given)
        raise InputError(
            f"param_distributions: {name!r} needs a list of values, or an Optuna distribution such "
            f"as FloatDistribution(0.01, 100, log=True), got {found}"
        )
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    return Parameter(name, CategoricalDistribution(_choices(values)), tuple(values))


def _choices(values: list[Any]) -> list[Any]:
    """Return the values as Optuna can store them, and tell them apart: it takes 1.0 for 1."""
    choices: list[Any] = []
    for position, value in enumerate(values):
        choice = value if isinstance(value, _STORABLE) else " ".join(repr(value).split())
        choices.append(f"{choice} #{position}" if choice in choices else choice)
    return choices
