"""Draw a trial's candidate from an Optuna sampler, without repeating an earlier one.

Optuna calls the optimizer a sampler. Here "sampler" always means a way to resample the rows.
"""

import copy
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, PartialFixedSampler, RandomSampler, TPESampler

from autobalance.search.problem import Problem
from autobalance.search.proposals import Proposal
from autobalance.search.trial import OPTIMIZER
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import CLASS_WEIGHT, ENCODING, Candidate
from autobalance.spaces.suggest import suggest_candidate

# TPE draws at random until it has seen this many trials.
_RANDOM_TRIALS = 10
# After a repeat the optimizer is asked again this often, and then chance is.
_OPTIMIZER_ATTEMPTS = 8
_RANDOM_ATTEMPTS = 500


class Optimizer:
    """Asks a study for trials, and draws their parameters with TPE or with the user's `own`.

    TPE is seeded anew for each trial, so that a resumed search draws what an unbroken one would.
    """

    def __init__(
        self, problem: Problem, own: BaseSampler | None = None, random_trials: int = _RANDOM_TRIALS
    ) -> None:
        self._problem = problem
        self._random_trials = random_trials
        self._own = own
        with suppress(TypeError):  # one that holds a lock cannot be copied
            self._own = copy.deepcopy(own)

    def reseed(self) -> None:
        """Keep the user's optimizer from repeating its first trials in a resumed search."""
        if self._own is not None:
            self._own.reseed_rng()

    def ask(
        self, study: optuna.Study, proposal: Proposal, tried: Container[Any] = ()
    ) -> tuple[optuna.Trial, Candidate]:
        """Start a trial with the proposal's parameters, and draw the others.

        The candidate's identity is not among those `tried`, unless no other could be found.
        """
        number = len(study.get_trials(deepcopy=False))
        seed = int(np.random.SeedSequence([self._problem.seed, number]).generate_state(1)[0])
        study.sampler = optimizer = self._own or self._tpe(seed)
        asked = study.ask()

        drafts = self._drafts(study, proposal.params, seed)
        candidates = map(self._suggest, drafts)
        if proposal.origin == OPTIMIZER:
            candidate = _first_worth_a_trial(candidates, proposal.paused_samplers, tried)
        else:
            candidate = next(candidates)

        study.sampler = PartialFixedSampler(candidate.keyed, RandomSampler(seed))
        self._suggest(asked)  # this records the chosen parameters on the trial
        study.sampler = optimizer
        return asked, candidate

    def _tpe(self, seed: int) -> TPESampler:
        return TPESampler(
            seed=seed, multivariate=True, group=True, n_startup_trials=self._random_trials
        )

    def _suggest(self, trial: Any) -> Candidate:
        problem = self._problem
        return suggest_candidate(trial, problem.space, problem.balance, problem.feature_groups)

    def _drafts(
        self, study: optuna.Study, fixed: Mapping[str, Any], seed: int
    ) -> Iterator["_Draft"]:
        """Attempts at the trial, each with more left to chance than the ones before."""
        by_entry = self._own is None
        yield _Draft(study.sampler, study, fixed, by_entry)

        # An optimizer that likes a sampler without settings would choose it again and again.
        names = list(self._problem.space.samplers)
        shuffled = np.random.default_rng(seed).permutation(names).tolist()
        for attempt in range(_OPTIMIZER_ATTEMPTS):
            other_sampler = {"sampler": shuffled[attempt % len(shuffled)]}
            yield _Draft(study.sampler, study, {**other_sampler, **fixed}, by_entry)

        chance = RandomSampler(seed)
        for _ in range(_RANDOM_ATTEMPTS):
            yield _Draft(chance, study, fixed, by_entry=False)


def _first_worth_a_trial(
    candidates: Iterator[Candidate], paused_samplers: Collection[str], tried: Container[Any]
) -> Candidate:
    """Pick the first new candidate that can run. A paused sampler will do if no other is new."""
    paused = None
    for candidate in candidates:
        if candidate.identity in tried or not _can_run(candidate):
            continue
        if candidate.sampler.name not in paused_samplers:
            return candidate
        paused = paused or candidate
    return paused or candidate


def _can_run(candidate: Candidate) -> bool:
    return candidate.sampler.name != CLASS_WEIGHT or takes_class_weight(candidate.classifier.entry)


class _Draft:
    """Suggests parameters for the study's newest trial, as `optuna.Trial` does, but records none.

    With `by_entry`, a sampler's or classifier's parameters are drawn only once it is chosen. TPE
    models each entry apart, and would otherwise spend most of its time on the entries not chosen.
    """

    def __init__(
        self, optimizer: BaseSampler, study: optuna.Study, fixed: Mapping[str, Any], by_entry: bool
    ) -> None:
        self._optimizer = optimizer
        self._study = study
        self._trial = study.get_trials(deepcopy=False)[-1]
        self._by_entry = by_entry
        self._values = dict(fixed)
        self._joint_space: dict[str, BaseDistribution] | None = None

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self._suggest(name, CategoricalDistribution(choices))

    def suggest_int(self, name: str, low: int, high: int, *, log: bool) -> int:
        return int(self._suggest(name, IntDistribution(low, high, log=log)))

    def suggest_float(self, name: str, low: float, high: float, *, log: bool) -> float:
        return float(self._suggest(name, FloatDistribution(low, high, log=log)))

    def _suggest(self, name: str, distribution: Any) -> Any:
        if name in self._values:
            return self._values[name]
        if distribution.single():
            is_choice = isinstance(distribution, CategoricalDistribution)
            return distribution.choices[0] if is_choice else distribution.low
        self._draw_jointly(name)
        if name in self._values:
            return self._values[name]
        return self._optimizer.sample_independent(self._study, self._trial, name, distribution)

    def _draw_jointly(self, name: str) -> None:
        """Draw `name` with the parameters that the optimizer models together with it, if any."""
        if self._joint_space is None:
            inferred = self._optimizer.infer_relative_search_space(self._study, self._trial)
            self._joint_space = dict(inferred)
        if name not in self._joint_space:
            return
        names = list(self._joint_space)
        if self._by_entry:
            names = [other for other in names if _entry_of(other) == _entry_of(name)]
        together = {other: self._joint_space.pop(other) for other in names}
        drawn = self._optimizer.sample_relative(self._study, self._trial, together)
        self._values = drawn | self._values


def _entry_of(parameter: str) -> str:
    """`smote` for `smote.k`, and nothing for a parameter that every trial has."""
    if parameter.startswith(ENCODING):
        return ""
    return parameter.rpartition(".")[0]
