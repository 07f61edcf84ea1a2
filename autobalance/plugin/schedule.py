"""Decide what each trial of a search tries, and when the search ends.

A search runs its starts, then the optimizer's trials. If the user's parameters are tuned too, its
last trials are controls: they repeat the best trials with only the sampler changed.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import optuna
from optuna.trial import FrozenTrial
from scipy import stats

from autobalance.metrics.bootstrap import LEVEL
from autobalance.plugin.baselines import (
    alike,
    other_parameters,
    with_a_sampler,
    without_sampler,
)
from autobalance.plugin.budget import DEFAULT_TRIALS, Budget
from autobalance.plugin.candidates import Candidates
from autobalance.plugin.metric import Metric
from autobalance.plugin.record import merit_of, recorded_scores, sampler_of, scored_trials
from autobalance.plugin.starts import USUAL_BEST, starts_for
from autobalance.spaces.space import NONE

# The Optuna parameters that are fixed for a trial. The optimizer draws the others.
Proposal = dict[str, Any]

# The optimizer draws at random until it has seen this many trials.
RANDOM_TRIALS = 10
# The share of a search's trials that may go to controls.
_CONTROL_SHARE = 0.2
_CLEAR_GAP = float(stats.norm.isf((1 - LEVEL) / 2))


def proposals(
    study: optuna.Study, candidates: Candidates, metric: Metric, budget: Budget
) -> Iterator[Proposal]:
    """Yield a proposal for each trial in turn. Each may depend on the trials before it."""
    # If only time ends the search, it would see just one corner of a large grid.
    largest_grid = budget.n_trials if math.isfinite(budget.n_trials) else DEFAULT_TRIALS
    if (grid := candidates.grid(largest_grid)) is not None:
        yield from grid
        return
    starts = starts_for(candidates, metric)
    if candidates.parameters:
        yield from _joint_search(study, candidates, starts, budget)
    else:
        yield from _sampler_search(study, starts, budget)


def _sampler_search(
    study: optuna.Study, starts: list[Proposal], budget: Budget
) -> Iterator[Proposal]:
    yield {"sampler": NONE}
    yield from starts
    while not budget.may_end_early or _is_worth_more_trials(with_a_sampler(scored_trials(study))):
        yield {}


def _is_worth_more_trials(trials: Sequence[FrozenTrial]) -> bool:
    """Say whether the folds show that other settings than the usual best suit this table.

    That takes a best trial that is clearly ahead of the first start, and of the next best trial.
    Otherwise the folds could not tell finer settings apart either, and more trials add only luck.
    """
    if len(trials) < 2:
        return False
    *_, second, best = sorted(trials, key=merit_of)
    return _is_clearly_ahead(best, trials[0]) and _is_clearly_ahead(best, second)


def trial_to_apply(study: optuna.Study, budget: Budget) -> FrozenTrial:
    """Return the trial whose sampler `AutoBalanceSampler` applies.

    That is the best trial. But a small lead is mostly luck. So a search that chose its own length
    keeps the first start, if that beat no resampling and no other trial is clearly ahead of it.
    """
    trials = scored_trials(study)
    best = max(trials, key=merit_of)
    usual = next((trial for trial in trials if sampler_of(trial) == USUAL_BEST), None)
    if usual is None or not budget.may_end_early or _is_clearly_ahead(best, usual):
        return best
    has_helped = all(merit_of(usual) > merit_of(plain) for plain in without_sampler(trials))
    return usual if has_helped else best


def _is_clearly_ahead(trial: FrozenTrial, other: FrozenTrial) -> bool:
    own, others = recorded_scores(trial).metric, recorded_scores(other).metric
    noise = (own.inside - others.inside).std()
    return bool(merit_of(trial) - merit_of(other) > max(_CLEAR_GAP * noise, own.resolution))


def _joint_search(
    study: optuna.Study, candidates: Candidates, starts: list[Proposal], budget: Budget
) -> Iterator[Proposal]:
    # The first two trials are a fair pair, so that even a short search has a verdict.
    yield {"sampler": NONE} | candidates.first_values
    if starts:
        yield starts[0] | candidates.first_values

    n_controls = int(min(len(candidates.samplers), max(_CONTROL_SHARE * budget.n_trials, 1)))
    warm_up = iter(_warm_up(starts))
    while budget.has_room_for(n_controls + 1):
        yield next(warm_up, {})

    # A control that cannot run is not proposed again. Trials left over tune only the sampler.
    proposed: list[Proposal] = []
    while trials := scored_trials(study):
        missing = [each for each in _controls(trials) if each not in proposed]
        proposed += missing[:1]
        yield missing[0] if missing else other_parameters(max(trials, key=merit_of))


def _warm_up(starts: list[Proposal]) -> list[Proposal]:
    """Return good samplers for the trials in which the optimizer still draws at random.

    Every second trial has the most promising start, and no start is left out.
    """
    others = [*starts[1:], {"sampler": NONE}]
    in_turn = cycle([start for other in others for start in (*starts[:1], other)])
    warm_up = list(islice(in_turn, RANDOM_TRIALS - 2))
    return warm_up + [start for start in others if start not in warm_up]


def _controls(trials: Sequence[FrozenTrial]) -> Iterator[Proposal]:
    """Yield the trials that a fair comparison still lacks, the most needed first."""
    best_first = sorted(trials, key=merit_of, reverse=True)
    plain, resampled = without_sampler(best_first), with_a_sampler(best_first)
    if not resampled:
        return
    leaders = {sampler_of(trial): trial for trial in reversed(resampled)}
    first, *others = sorted(leaders.values(), key=merit_of, reverse=True)

    without_its_sampler = []
    if not alike([first], plain):
        without_its_sampler = [{"sampler": NONE} | other_parameters(first)]
    if first is best_first[0]:
        yield from without_its_sampler
    for leader in (first, *others):
        own = [trial for trial in resampled if sampler_of(trial) == sampler_of(leader)]
        if plain and not alike(own, plain[:1]):
            yield _sampler_parameters(leader) | other_parameters(plain[0])
    yield from without_its_sampler


def _sampler_parameters(trial: FrozenTrial) -> Proposal:
    others = other_parameters(trial)
    return {key: value for key, value in trial.params.items() if key not in others}
