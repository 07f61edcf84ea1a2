"""Which trials a comparison runs on one outer fold.

The classifier is tuned first, without resampling. Each sampler is then tuned with the classifiers
that this search tried, and with no others. So a sampler never wins by having been lucky with a
classifier that no resampling did not get, and its few trials go to its own settings.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autobalance.search.portfolio import portfolio
from autobalance.search.problem import Problem
from autobalance.search.proposals import Proposal
from autobalance.search.trial import NOTHING_NEW, OPTIMIZER, Trial, best_first
from autobalance.spaces.space import Choice, Range
from autobalance.spaces.suggest import candidate_count, choose

Params = Mapping[str, Any]

# The origins of the trials that the optimizer does not draw.
START = "start"
OTHER_CLASSIFIER = "other classifier"
# TPE's usual ten random trials would be the whole of a default search. Three are enough for it to
# find a planted setting sooner than chance does.
STARTS = 3
# One in this many of a sampler's trials tries its best setting with another classifier.
_TRIALS_PER_OTHER_CLASSIFIER = 5


class ClassifierProposals:
    """Tunes the classifier: the portfolio's starts, and then the optimizer."""

    random_trials = STARTS

    def __init__(self, problem: Problem) -> None:
        self._starts = portfolio(problem)
        self._size = candidate_count(problem.space, problem.balance, problem.feature_groups)

    def next(self, trials: Sequence[Trial]) -> Proposal | None:
        if len(trials) < len(self._starts):
            return Proposal(START, self._starts[len(trials)])
        if _is_used_up(trials, self._size):
            return None
        return Proposal(OPTIMIZER)


class SamplerProposals:
    """Tunes the one sampler of a problem, with `classifiers` as `ranked_classifiers` gives them.

    The first classifier is used for a few spread-out starts, and then for the optimizer, which
    gets at least half of the trials. The last trials give the best setting the next classifiers.
    A sampler without settings spends all of its trials on those.
    """

    def __init__(self, problem: Problem, classifiers: Sequence[Params], n_trials: int) -> None:
        self._first, *self._others = classifiers
        (entry,) = problem.space.samplers.values()
        self._size = math.prod(span.size(problem.balance) for span in entry.search.values())

        not_drawn = n_trials // 2
        n_starts = int(np.clip(not_drawn, 1, STARTS))
        n_others = min(
            len(self._others),
            n_trials // _TRIALS_PER_OTHER_CLASSIFIER,
            max(not_drawn - n_starts, 0),
        )
        self._starts = _spread_settings(problem, self._first["classifier"], n_starts)
        self._trials_with_first = n_trials - n_others
        self.random_trials = len(self._starts)

    def next(self, trials: Sequence[Trial]) -> Proposal | None:
        if len(trials) < len(self._starts):
            return Proposal(START, {**self._first, **self._starts[len(trials)]})
        if len(trials) < self._trials_with_first and not _is_used_up(trials, self._size):
            return Proposal(OPTIMIZER, self._first)

        others_tried = sum(trial.origin == OTHER_CLASSIFIER for trial in trials)
        if others_tried == len(self._others):
            return None
        best = (best_first(trials) or trials)[0]
        setting = best.candidate.sampler.keyed("sampler")
        return Proposal(OTHER_CLASSIFIER, {**self._others[others_tried], **setting})


def ranked_classifiers(trials: Sequence[Trial]) -> list[Params]:
    """List the classifiers of a search without resampling, in the order that samplers try them.

    The winner comes first. The others follow by their average precision: a classifier that orders
    the rows well, but flags too few of them, is the kind that a sampler helps most.
    """
    ranked = best_first(trials)
    others = sorted(ranked[1:], key=lambda trial: -trial.outcome.metrics["average_precision"])
    found: list[Params] = []
    for trial in [*ranked[:1], *others]:
        of_the_sampler = trial.candidate.sampler.keyed("sampler")
        params = trial.candidate.keyed
        found.append({name: params[name] for name in params if name not in of_the_sampler})
    return found


def _is_used_up(trials: Sequence[Trial], size: float) -> bool:
    """Say whether the trials have left nothing new among at most `size` candidates."""
    return len(trials) >= size or any(trial.outcome.reason == NOTHING_NEW for trial in trials)


def _spread_settings(problem: Problem, classifier: str, count: int) -> list[Params]:
    """Lay out up to `count` distinct settings of the sampler as a Latin hypercube.

    With three, each parameter is tried low, in the middle and high. The order follows from the
    parameter's name, so samplers that share k and N start from the same pairs of them.
    """
    (entry,) = problem.space.samplers.values()
    names = {"sampler": entry.name, "classifier": classifier}

    def setting(number: int) -> Choice:
        def pick(name: str, span: Range) -> Any:
            rng = np.random.default_rng([problem.seed, zlib.crc32(name.encode())])
            part = rng.permutation(count)[number]
            return span.at((int(part) + 0.5) / count, problem.balance)

        return choose(entry, pick, problem.balance, names)

    settings: list[Params] = []
    for number in range(count):
        params = setting(number).keyed("sampler")
        if params not in settings:
            settings.append(params)
    return settings
