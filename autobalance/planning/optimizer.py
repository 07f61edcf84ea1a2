"""The Optuna sampler that picks the values which a plan leaves open."""

import copy
from collections.abc import Set
from contextlib import suppress
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

_GUIDED_ATTEMPTS = 3


class _TPEByEntry(BaseSampler):
    """Multivariate TPE over the two names, and then over each chosen entry's own parameters.

    TPE's `group=True` gives the same model, but fits it for every entry of the space in every
    trial, which takes longer than a trial on a small table. A `banned` name is drawn again.
    """

    def __init__(self, rng: np.random.Generator, banned: Set[str]) -> None:
        self._rng, self._banned = rng, banned
        seed = int(rng.integers(2**31))
        self._tpe = TPESampler(seed=seed, multivariate=True, constant_liar=True)
        self._drawn: dict[str, dict[str, Any]] = {}

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        return {}

    def sample_relative(self, study: Any, trial: Any, search_space: Any) -> dict[str, Any]:
        return {}

    def sample_independent(self, study: Any, trial: Any, name: str, distribution: Any) -> Any:
        value = self._propose(study, trial, name, distribution)
        if "." in name or value not in self._banned:
            return value
        allowed = [choice for choice in distribution.choices if choice not in self._banned]
        return allowed[self._rng.integers(len(allowed))] if allowed else value

    def _propose(self, study: Any, trial: Any, name: str, distribution: Any) -> Any:
        entry = name.rpartition(".")[0]
        if entry not in self._drawn:
            past = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
            latest: dict[str, Any] = next(
                (t.distributions for t in reversed(past) if name in t.distributions), {}
            )
            own = {
                k: d for k, d in latest.items() if k.rpartition(".")[0] == entry and not d.single()
            }
            self._drawn[entry] = self._tpe.sample_relative(study, trial, own)
        if name in self._drawn[entry]:
            return self._drawn[entry].pop(name)
        return self._tpe.sample_independent(study, trial, name, distribution)


class Optimizer:
    """By default TPE, seeded afresh for each trial, so that a resumed search proposes the same."""

    def __init__(self, custom: BaseSampler | None, resumed: bool) -> None:
        self._custom = custom
        with suppress(TypeError):  # one that holds a lock cannot be copied, and is used as it is
            self._custom = copy.deepcopy(custom)
        if self._custom is not None and resumed:
            self._custom.reseed_rng()  # or it would repeat its first trials

    def for_trial(self, rng: np.random.Generator, banned: Set[str], attempt: int) -> BaseSampler:
        """When TPE keeps proposing what has been tried, chance finds what has not."""
        if self._custom is not None:
            return self._custom
        if attempt < _GUIDED_ATTEMPTS:
            return _TPEByEntry(rng, banned)
        return RandomSampler(int(rng.integers(2**31)))
