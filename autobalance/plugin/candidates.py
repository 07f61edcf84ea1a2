"""The pipelines among which a search chooses: a sampler, its settings and the user's parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import optuna
from imblearn.over_sampling import SMOTEN, SMOTENC
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator

from autobalance.errors import InputError
from autobalance.plugin.parameters import Parameter, with_parameters
from autobalance.plugin.resampling import is_numeric
from autobalance.plugin.steps import is_sampler, is_skipped, with_sampler
from autobalance.plugin.suggest import draw_sampler, pipeline_step
from autobalance.spaces.estimators import prepared
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import CLASS_WEIGHT, NONE, Choice, Entry
from autobalance.spaces.subset import subset
from autobalance.spaces.suggest import balancing_percent


@dataclass(frozen=True)
class Candidate:
    """One unfitted pipeline. `params` has the sampler's name and settings, and the user's own."""

    pipeline: Pipeline
    sampler: Any
    params: dict[str, Any]


def sampler_entries(samplers: Any) -> dict[str, Entry]:
    """Return the samplers to search, by name. No resampling is always the first of them."""
    space = subset(load_space("default"), samplers, baseline=True)
    if samplers is not None and CLASS_WEIGHT in space.samplers:
        raise InputError(
            "samplers: class weights are no sampler. Set class_weight on the estimator, or tune it"
        )
    entries = {name: entry for name, entry in space.samplers.items() if name != CLASS_WEIGHT}
    return {NONE: entries[NONE], **entries}


@dataclass(frozen=True)
class Candidates:
    """All that a search may try on the table `X`, whose classes have the sizes `counts`."""

    estimator: Any
    samplers: Mapping[str, Entry]
    parameters: Sequence[Parameter]
    X: Any
    counts: Mapping[Any, int]
    seed: int

    def suggest(self, trial: optuna.trial.BaseTrial) -> Candidate:
        """Draw a candidate. A finished trial gives its own back."""
        choice = draw_sampler(trial, self.samplers, self.counts)
        values = {parameter.name: parameter.suggest(trial) for parameter in self.parameters}
        estimator = prepared(with_parameters(self.estimator, values), self.seed)
        sampler = self._sampler(choice)
        # The estimator may have a parameter that is called k or r too.
        settings = {
            f"sampler.{name}" if name in values else name: value
            for name, value in choice.values.items()
        }
        params = {"sampler": choice.name, **settings, **values}
        return Candidate(with_sampler(estimator, sampler)[0], sampler, params)

    @cached_property
    def balance(self) -> int:
        """The N that evens the classes."""
        return balancing_percent(self.counts.values())

    @cached_property
    def first_values(self) -> dict[str, Any]:
        """The user's parameters as the estimator has them, as far as the search allows that."""
        own = self.estimator.get_params()
        return {each.name: each.first_value(own.get(each.name)) for each in self.parameters}

    @cached_property
    def n_shared_steps(self) -> int | None:
        """The number of steps before the sampler, or None if a tuned parameter changes one."""
        if not self._steps_before_sampler:
            return 0
        pipeline, position = with_sampler(self.estimator, None)
        later = {name for name, _ in pipeline.steps[position:]}
        tuned = {parameter.name.partition("__")[0] for parameter in self.parameters}
        return position if tuned <= later else None

    def grid(self, limit: float) -> list[dict[str, Any]] | None:
        """Return every candidate's Optuna parameters, if all are lists and fit into `limit`."""
        lists = {"sampler": tuple(self.samplers)}
        lists |= {parameter.name: parameter.choices for parameter in self.parameters}
        if any(entry.search for entry in self.samplers.values()) or not all(lists.values()):
            return None
        if math.prod(map(len, lists.values())) > limit:
            return None
        names = list(reversed(lists))  # so that each baseline comes beside its samplers
        combinations = product(*(lists[name] for name in names))
        return [dict(zip(names, values, strict=True)) for values in combinations]

    @cached_property
    def _steps_before_sampler(self) -> list[Any]:
        pipeline, position = with_sampler(self.estimator, None)
        return [step for _, step in pipeline.steps[:position]]

    @cached_property
    def _gets_raw_table(self) -> bool:
        return all(map(is_skipped, self._steps_before_sampler)) and not is_numeric(self.X)

    def _sampler(self, choice: Choice) -> Any:
        """Build the step. The user's own object runs as given, unless the rows need encoding."""
        given = choice.entry.estimator
        is_step = isinstance(given, BaseEstimator) and is_sampler(given)
        if is_step and (isinstance(given, SMOTENC | SMOTEN) or not self._gets_raw_table):
            return prepared(given, self.seed)
        return pipeline_step(choice, self.counts, self.seed)
