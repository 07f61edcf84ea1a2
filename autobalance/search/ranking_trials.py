"""The trials that rank the samplers: as many for each, all with one base classifier.

The optimizer gives promising samplers more trials, and moves their parameters together, so its
trials can neither rank samplers nor say which parameter had an effect. These follow a Sobol
sequence, in which the parameters vary independently.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.stats import qmc

from autobalance.search.problem import Problem
from autobalance.search.trial import (
    COMPARISON,
    COMPLETE,
    NOTHING_NEW,
    OPTIMIZER,
    PRUNED,
    RUNNING,
    Trial,
    best_first,
    not_cut_short,
)
from autobalance.spaces.space import NONE, Candidate, Choice, Entry, Range
from autobalance.spaces.suggest import choose

# The most settings that a sampler is tried at. With one classifier, the sampler is what the search
# is for. On a large table each trial is slow, and its score is precise.
_SETTINGS_WITH_ONE_CLASSIFIER = 32
_SETTINGS_ON_A_LARGE_TABLE = 3
_SETTINGS = 12
# A sampler that has not worked in this many trials gets no more.
_CHANCES = 2
# How far in the objective the base classifier may trail the best trial, if it is cheaper. The best
# trial's lead is partly luck.
_CLOSE = 0.03
# The least correlated of this many scrambles is used.
_SCRAMBLES = 24
# The sequence is stretched by this much, so that the ends of a range are tried too.
_STRETCH = 1.15


def choose_base(trials: Sequence[Trial], seconds: float = math.inf) -> Trial:
    """The trial whose classifier ranks the samplers: the winner, or a cheaper setting of it.

    It is one that took at most `seconds` or, if there is none, the quickest.
    """
    ranked = best_first(trials)
    winner = ranked[0].candidate.classifier.name
    settings = [trial for trial in ranked if trial.candidate.classifier.name == winner]
    seconds = max(seconds, min(trial.seconds for trial in settings))
    affordable = [trial for trial in settings if trial.seconds <= seconds]
    close = [trial for trial in affordable if trial.objective >= affordable[0].objective - _CLOSE]
    return min(close, key=lambda trial: (_trees(trial), trial.number))  # the starts are cheap


def _trees(trial: Trial) -> float:
    """The number of a trial's trees. Unlike its time, this is the same in every run."""
    grown = trial.candidate.classifier.arguments.get("n_estimators") or 0
    return trial.outcome.metrics.get("rounds", grown)


def latest_base(trials: Sequence[Trial]) -> Candidate:
    """A candidate with the base classifier of the latest ranking, or that one would choose."""
    for trial in reversed(trials):
        if trial.origin == COMPARISON:
            return trial.candidate
    return choose_base(trials).candidate


class RankingTrials:
    """Each sampler's planned candidates with the classifier of `base`, and which of them have run.

    A trial of any origin counts if it is a planned one, so that none has to run twice.
    """

    def __init__(self, problem: Problem, base: Candidate) -> None:
        self.base = base
        self._planned = {
            name: [
                Candidate(setting, base.classifier, base.feature_groups)
                for setting in _settings(entry, base, _most_settings(problem), problem.balance)
            ]
            for name, entry in problem.space.samplers.items()
        }

    def by_sampler(self, trials: Sequence[Trial]) -> dict[str, list[Trial]]:
        """Each sampler's trials so far, in the planned order."""
        ran: dict[object, Trial] = {}
        for trial in not_cut_short(trials):
            was_pruned = trial.origin == OPTIMIZER and trial.outcome.state == PRUNED
            if not was_pruned and trial.outcome.reason != NOTHING_NEW:
                ran.setdefault(_key(trial.candidate), trial)
        return {
            name: [ran[_key(candidate)] for candidate in planned if _key(candidate) in ran]
            for name, planned in self._planned.items()
        }

    def missing(self, trials: Sequence[Trial]) -> list[Candidate]:
        """The candidates that are still to run, in turns among the samplers."""
        turns = []
        for name, own in self.by_sampler(trials).items():
            for turn, candidate in enumerate(self._untried(name, own), start=len(own)):
                turns.append((turn, name != NONE, candidate))
        turns.sort(key=lambda entry: entry[:2])
        return [candidate for *_, candidate in turns]

    def equal_trials(self, trials: Sequence[Trial]) -> list[Trial]:
        """The completed trials, without those of a turn that only some samplers have had."""
        found = self.by_sampler(trials)
        unfinished = [len(own) for name, own in found.items() if self._untried(name, own)]
        turns = max(min(unfinished), 1) if unfinished else None
        equal = [trial for own in found.values() for trial in own[:turns]]
        return [trial for trial in equal if trial.outcome.state == COMPLETE]

    def _untried(self, name: str, own: Sequence[Trial]) -> list[Candidate]:
        has_worked = any(trial.outcome.state in (COMPLETE, RUNNING) for trial in own)
        if len(own) >= _CHANCES and not has_worked:
            return []
        tried = {_key(trial.candidate) for trial in own}
        return [candidate for candidate in self._planned[name] if _key(candidate) not in tried]


def _key(candidate: Candidate) -> tuple[object, ...]:
    """A candidate's identity, without the classifier's parameters that only some samplers have."""
    return *candidate.sampler.keyed("sampler").items(), candidate.base_classifier


def _most_settings(problem: Problem) -> int:
    if len(problem.space.classifiers) == 1:
        return _SETTINGS_WITH_ONE_CLASSIFIER
    return _SETTINGS_ON_A_LARGE_TABLE if problem.folds.is_large else _SETTINGS


def central_setting(entry: Entry, classifier: str, balance: int) -> Choice:
    """The sampler with each parameter in the middle of its range, as in its first ranking trial."""
    names = {"sampler": entry.name, "classifier": classifier}
    return choose(entry, lambda _, span: span.at(0.5, balance), balance, names)


def _settings(entry: Entry, base: Candidate, count: int, balance: int) -> list[Choice]:
    """Up to `count` different settings of a sampler."""
    names = {"sampler": entry.name, "classifier": base.classifier.name}
    # N comes first, so that all samplers are tried at the same amounts.
    parameters = sorted(entry.search, key=lambda name: name != "N")
    settings: list[Choice] = []
    for point in _points(max(len(parameters), 4)):

        def pick(name: str, span: Range, point: np.ndarray = point) -> object:
            return span.at(float(point[parameters.index(name)]), balance)

        setting = choose(entry, pick, balance, names)
        if all(setting.values != earlier.values for earlier in settings):
            settings.append(setting)
        if len(settings) == count:
            break
    return settings


@cache
def _points(dimensions: int) -> np.ndarray:
    """The centre, and then the scrambled sequence whose early points are the least correlated."""

    def sequence(seed: int) -> np.ndarray:
        points = qmc.Sobol(dimensions, seed=seed).random(_SETTINGS_WITH_ONE_CLASSIFIER)
        points[0] = 0.5
        return (0.5 + _STRETCH * (points - 0.5)).clip(0, 1)

    def correlation(points: np.ndarray) -> float:
        early = (np.corrcoef(points[:count].T) for count in range(4, 16))
        return sum(np.abs(np.triu(matrix, 1)).max() for matrix in early)

    return min(map(sequence, range(_SCRAMBLES)), key=correlation)
