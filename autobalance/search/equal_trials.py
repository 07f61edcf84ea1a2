"""The trials that rank the samplers: as many for each, all with one base classifier.

The optimizer gives promising samplers more trials, and moves their parameters together, so its
trials can neither rank samplers nor say which parameter had an effect. These follow a Sobol
sequence, in which the parameters vary independently.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy.stats import qmc

from autobalance.search.trial import COMPARISON, COMPLETE, Trial, best_first, had_their_chance
from autobalance.spaces.space import NONE, Candidate, Choice, Entry, Range, Space
from autobalance.spaces.suggest import choose

_MOST_TRIALS_EACH = 32
_SCRAMBLES = 24
# The sequence is stretched by this much, so that the ends of a range are tried too.
_STRETCH = 1.15
# How far in the objective the base classifier may trail the best, if it has fewer trees.
_CLOSE = 0.01
# A sampler that has not worked in this many trials gets no more.
_CHANCES = 2


def base_of(trials: Sequence[Trial]) -> Candidate | None:
    """A candidate with the base classifier, once the ranking has begun."""
    return next((t.candidate for t in reversed(trials) if t.origin == COMPARISON), None)


def choose_base(trials: Sequence[Trial], seconds: float) -> Candidate | None:
    """The best trial that took at most `seconds`, or else the quickest."""
    ranked = best_first(trials)
    if not ranked:
        return None
    seconds = max(seconds, min(trial.seconds for trial in ranked))
    affordable = [trial for trial in ranked if trial.seconds <= seconds]
    close = [trial for trial in affordable if trial.objective >= affordable[0].objective - _CLOSE]
    return min(close, key=_trees).candidate


def _trees(trial: Trial) -> float:
    """Trees make a ranking slow and noisy. Their count, unlike a time, is the same in every run."""
    grown = trial.candidate.classifier.arguments.get("n_estimators") or 0
    return trial.outcome.metrics.get("rounds", grown)


def with_base(trials: Sequence[Trial], base: Candidate) -> list[Trial]:
    """The first runs that differ from `base` only in the sampler, whatever their origin."""
    return [
        t
        for t in had_their_chance(trials)
        if t.candidate.base_classifier == base.base_classifier and not t.repeat
    ]


def by_sampler(space: Space, trials: Sequence[Trial], base: Candidate) -> dict[str, list[Trial]]:
    """Each sampler's trials for the ranking, in their order."""
    found: dict[str, list[Trial]] = {name: [] for name in space.samplers}
    for trial in with_base(trials, base):
        sampler = trial.candidate.sampler
        if trial.origin == COMPARISON or not sampler.values:
            found[sampler.name].append(trial)
    return found


def next_setting(space: Space, trials: Sequence[Trial], base: Candidate) -> Choice | None:
    """A new setting for the sampler that has had the fewest trials."""
    tried = by_sampler(space, trials, base)
    for name in sorted(tried, key=lambda name: (len(tried[name]), name != NONE)):
        if setting := _untried(space.samplers[name], tried[name], base):
            return setting
    return None


def equal_trials(space: Space, trials: Sequence[Trial], base: Candidate) -> list[Trial]:
    """The completed trials for the ranking, without those that only some samplers have had."""
    tried = by_sampler(space, trials, base)
    unfinished = [
        len(own) for name, own in tried.items() if _untried(space.samplers[name], own, base)
    ]
    count = max(min(unfinished, default=_MOST_TRIALS_EACH), 1)
    return [t for own in tried.values() for t in own[:count] if t.outcome.state == COMPLETE]


def _untried(entry: Entry, own: Sequence[Trial], base: Candidate) -> Choice | None:
    has_ended = [trial for trial in own if trial.outcome.reason]
    if len(has_ended) == len(own) >= _CHANCES:
        return None
    taken = [trial.candidate.sampler.values for trial in own]
    return next((s for s in _settings(entry, base, len(own)) if s.values not in taken), None)


def _settings(entry: Entry, base: Candidate, start: int) -> Iterator[Choice]:
    names = {"sampler": entry.name, "classifier": base.classifier.name}
    # N comes first, so that all samplers are tried at the same amounts.
    parameters = sorted(entry.search, key=lambda name: name != "N")
    balance = base.sampler.balance
    for point in _points(max(len(parameters), 4))[start:]:

        def pick(name: str, span: Range, point: np.ndarray = point) -> object:
            return span.at(float(point[parameters.index(name)]), balance)

        yield choose(entry, pick, balance, names)


@cache
def _points(dimensions: int) -> np.ndarray:
    """The centre, and then the scrambled sequence whose early points are the least correlated."""

    def sequence(seed: int) -> np.ndarray:
        points = qmc.Sobol(dimensions, seed=seed).random(_MOST_TRIALS_EACH)
        points[0] = 0.5
        return (0.5 + _STRETCH * (points - 0.5)).clip(0, 1)

    def correlation(points: np.ndarray) -> float:
        early = (np.corrcoef(points[:count].T) for count in range(4, 16))
        return sum(np.abs(np.triu(matrix, 1)).max() for matrix in early)

    return min(map(sequence, range(_SCRAMBLES)), key=correlation)
