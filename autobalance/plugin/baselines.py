"""Find each trial's baseline: a trial without resampling that is otherwise the same.

Only against such a trial is a gain the sampler's own, and not that of another parameter.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from optuna.trial import FrozenTrial

from autobalance.plugin.record import SCORES, sampler_of
from autobalance.spaces.space import NONE


def sampler_keys(trial: Any) -> list[str]:
    """Return the Optuna parameter that chose the trial's sampler, which may have a prefix."""
    name = sampler_of(trial)
    return [key for key, value in trial.params.items() if key.endswith("sampler") and value == name]


def other_parameters(trial: Any) -> dict[str, Any]:
    """Return the trial's parameters, without the sampler and its settings."""
    choices = sampler_keys(trial)
    settings = tuple(f"{key.removesuffix('sampler')}{sampler_of(trial)}." for key in choices)
    return {
        key: value
        for key, value in trial.params.items()
        if key not in choices and not key.startswith(settings)
    }


def signatures(trial: Any, rest: str | None) -> set[Hashable]:
    """Describe all of a trial but its sampler. Two trials are alike if they share a signature.

    One signature is the digest `rest` of the other steps. The other is the other parameters, where
    they can be told from the sampler's: if we drew the sampler, or if there is no digest.
    """
    found: set[Hashable] = set() if rest is None else {rest}
    if rest is None or sampler_keys(trial):
        found.add(frozenset(other_parameters(trial).items()))
    return found


def signatures_of(trials: Iterable[FrozenTrial]) -> set[Hashable]:
    """Return the signatures of these scored trials together."""
    return {
        signature
        for trial in trials
        for signature in signatures(trial, trial.user_attrs[SCORES].get("rest"))
    }


def alike(trials: Iterable[FrozenTrial], others: Iterable[FrozenTrial]) -> list[FrozenTrial]:
    """Return those of `trials` that differ from one of `others` in nothing but the sampler."""
    known = signatures_of(others)
    return [trial for trial in trials if signatures_of([trial]) & known]


def without_sampler(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the trials without resampling."""
    return [trial for trial in trials if sampler_of(trial) == NONE]


def with_a_sampler(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the trials with resampling."""
    return [trial for trial in trials if sampler_of(trial) != NONE]
