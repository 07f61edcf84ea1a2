"""The checked arguments of a search."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
import optuna

from autobalance.decision.goal import Goal
from autobalance.errors import InputError
from autobalance.search.budget import Limits
from autobalance.spaces.space import Candidate, Space
from autobalance.store.destination import Destination
from autobalance.workers.pool import Workers

DEFAULT_TRIALS = 40
DEFAULT_ENSEMBLE_SIZE = 12
# Optuna imports these only after a sampler's first, random trials.
_OPTIMIZER_NEEDS = {optuna.samplers.GPSampler: "torch", optuna.samplers.CmaEsSampler: "cmaes"}


Part = TypeVar("Part", "Task", Limits, Workers, Destination)


@dataclass(frozen=True)
class Task:
    """What is searched. `seed` is None when any will do: a resumed study's own, or a new one.

    `starts` are Optuna's parameters of trials to run first. A refit gives the `members` of its
    model, each with its weight.
    """

    space: Space
    goal: Goal
    cv: Any = None
    ensemble_size: int = DEFAULT_ENSEMBLE_SIZE
    optimizer: Any = None
    seed: int | None = 0
    compact: bool = False
    starts: Sequence[Mapping[str, Any]] = ()
    members: Sequence[tuple[Candidate, float]] = ()

    @property
    def picks(self) -> int:
        """The most members that the model may have. A metric at 0.5 judges one pipeline."""
        return 1 if self.goal.is_plain else self.ensemble_size


@dataclass(frozen=True)
class Settings:
    """All of a search's arguments: what to search, for how long, where, and where it all goes."""

    task: Task
    limits: Limits
    workers: Workers
    destination: Destination


def check_settings(space: Space, goal: Goal, **given: Any) -> Settings:
    """Check arguments that are named as the estimator names them, and group them."""
    given = {name: value for name, value in given.items() if value is not None}
    _check_numbers(given)
    _check_parameter_names(space)
    if "optimizer" in given:
        _check_optimizer(given["optimizer"])
    if not isinstance(given.get("compact", False), bool | np.bool_):
        raise InputError(f"compact must be True or False, got {given['compact']!r}")

    if not given.keys() & {"n_trials", "time_budget"}:
        given["n_trials"] = DEFAULT_TRIALS
    if "output_dir" in given:
        given["output_dir"] = Path(given["output_dir"]).expanduser().resolve()
    given.setdefault("tracking_uri", os.environ.get("MLFLOW_TRACKING_URI") or None)
    given["n_jobs"] = _workers(given.get("n_jobs", 1))
    given |= {"space": space, "goal": goal, "seed": _seed(given.get("random_state"))}

    entries = *space.samplers.values(), *space.classifiers.values()
    in_script = [
        entry.path
        for entry in entries
        if str(entry.path).startswith("__main__") and entry.estimator is None
    ]
    # Only a worker can be ended in the middle of a fit.
    given["isolated"] = "trial_timeout" in given and not in_script
    workers = _part(Workers, given)
    if in_script and not workers.is_serial:
        raise InputError(f"workers cannot import {in_script[0]}. Move the class to a module")
    return Settings(_part(Task, given), _part(Limits, given), workers, _part(Destination, given))


def _check_numbers(given: dict[str, Any]) -> None:
    for name in given.keys() & {"n_trials", "ensemble_size"}:
        if not isinstance(given[name], Integral) or given[name] < 1:
            raise InputError(f"{name} must be a whole number of at least 1, got {given[name]!r}")
        given[name] = int(given[name])
    for name in given.keys() & {"time_budget", "trial_timeout"}:
        if not isinstance(given[name], Real) or not 0 < given[name] < math.inf:
            raise InputError(f"{name} must be a number of seconds above 0, got {given[name]!r}")


def _check_parameter_names(space: Space) -> None:
    """A sampler's arguments become columns of the results, beside a member's number and weight."""
    for entry in space.samplers.values():
        for name in {"number", "weight"} & {*entry.search, *entry.fixed}:
            raise InputError(
                f"samplers.{entry.name}: the results have a column {name!r} of their own. "
                "Give the sampler's argument another name"
            )


def _check_optimizer(optimizer: Any) -> None:
    if not isinstance(optimizer, optuna.samplers.BaseSampler):
        raise InputError(f"optimizer must be an Optuna sampler, got {optimizer!r}")
    if isinstance(optimizer, optuna.samplers.GridSampler | optuna.samplers.BruteForceSampler):
        raise InputError(
            f"optimizer={type(optimizer).__name__}() must choose every trial, and a search "
            "chooses its first and last ones itself. To try a grid, give each parameter of the "
            "space as a `choice`: no trial is repeated, and the search ends when all have run"
        )
    for kind, library in _OPTIMIZER_NEEDS.items():
        if isinstance(optimizer, kind) and find_spec(library) is None:
            raise InputError(f"optimizer={kind.__name__}() needs {library}: pip install {library}")


def _part(part: type[Part], given: dict[str, Any]) -> Part:
    return part(**{field.name: given[field.name] for field in fields(part) if field.name in given})


def _workers(n_jobs: Any) -> int:
    if not isinstance(n_jobs, Integral) or int(n_jobs) == 0:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all cores, got {n_jobs!r}")
    count = int(n_jobs)
    return count if count > 0 else max(joblib.cpu_count() + 1 + count, 1)


def _seed(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None:
        return None
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise InputError(
            f"the seed must be a whole number from 0 to 2**32 - 1, got {random_state!r}"
        )
    return int(random_state)
