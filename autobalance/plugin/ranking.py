"""Rank the samplers of a study, and find the effects of their settings, on fair comparisons."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from autobalance.comparison import effects
from autobalance.comparison.ranking import rank_samplers, setting_columns
from autobalance.comparison.scores import TrialScores
from autobalance.plugin.baselines import alike, other_parameters, with_a_sampler, without_sampler
from autobalance.plugin.record import SCORES, merit_of, recorded_scores, sampler_of, settings_of
from autobalance.spaces.space import NONE
from autobalance.store.summary import Rows

NO_BASELINE = "no baseline"
EFFECT_COLUMNS = (*effects.COLUMNS, "against")


def rank(trials: Sequence[FrozenTrial]) -> Rows:
    """Return a row for each sampler, best first.

    Only a sampler's trials that have a baseline count, and they are set against the best of all
    trials without resampling. So a sampler is better only if it wins at the same other parameters,
    and if tuning those alone does not do as well. Samplers that cannot be compared come last.
    """
    counted = _counted_trials(trials)
    scores = [recorded_scores(trial) for own in counted.values() for trial in own]
    rows = rank_samplers(scores, trials[0].user_attrs[SCORES]["sign"])

    n_trials = Counter(map(sampler_of, trials))
    for row in rows:
        own = counted[row["sampler"]]
        leader = max(own, key=merit_of)
        row |= setting_columns(settings_of(leader))
        row |= {"trial": leader.number, "trials": n_trials[row["sampler"]]}
        if row["sampler"] != NONE and not _is_fair(row, own, counted.get(NONE, [])):
            row |= {name: None for name in row if "difference" in name}
            row["outcome"] = NO_BASELINE

    rows.sort(key=lambda row: row["outcome"] == NO_BASELINE)
    places = [(row["outcome"] == NO_BASELINE, row["score"]) for row in rows]
    return [
        row | {"rank": places.index(place) + 1} for row, place in zip(rows, places, strict=True)
    ]


def _counted_trials(trials: Sequence[FrozenTrial]) -> dict[str, list[FrozenTrial]]:
    """Return each sampler's trials that have a baseline, or all of them if none has one."""
    by_sampler: dict[str, list[FrozenTrial]] = {}
    for trial in trials:
        by_sampler.setdefault(sampler_of(trial), []).append(trial)
    plain = without_sampler(trials)
    return {name: alike(own, plain) or own for name, own in by_sampler.items()}


def _is_fair(row: dict[str, Any], own: list[FrozenTrial], plain: list[FrozenTrial]) -> bool:
    """Say whether the row's difference from no resampling can be put down to its sampler."""
    if not alike(own, plain):
        return False
    best_plain = max(plain, key=merit_of)
    is_behind = max(map(merit_of, own)) < merit_of(best_plain)
    # A sampler that is behind may only have missed the other parameters of the best baseline.
    return not is_behind or bool(alike(own, [best_plain]))


def setting_effects(trials: Sequence[FrozenTrial], ranking: Rows) -> tuple[Rows, Rows]:
    """Return the effect of each setting of each sampler, and its good range.

    The effects allow for the study's other parameters. They are measured from no resampling or,
    for a sampler without a baseline, from its own best trial.
    """
    sign = trials[0].user_attrs[SCORES]["sign"]
    scores = {trial.number: _with_places(trial) for trial in trials}
    baseline = next((scores[row["trial"]] for row in ranking if row["sampler"] == NONE), None)
    curves: Rows = []
    ranges: Rows = []
    for row in ranking:
        own = [scores[t.number] for t in with_a_sampler(trials) if sampler_of(t) == row["sampler"]]
        leader = scores[row["trial"]]
        if not leader.settings:
            continue
        is_compared = row["outcome"] != NO_BASELINE
        reference = baseline if is_compared else leader
        curve, good = effects.effects(own, reference, leader.settings, leader.places, sign)
        against = "no resampling" if is_compared else "its best trial"
        curves += [point | {"against": against} for point in curve]
        ranges += good
    return curves, ranges


def _with_places(trial: FrozenTrial) -> TrialScores:
    """Add where each parameter lies in its range. The sampler's go by their own short names."""
    others = other_parameters(trial)
    places = {}
    for key, value in trial.params.items():
        name = f"other {key}" if key in others else key.rpartition(".")[2]
        if key in others or name in settings_of(trial):
            places[name] = _place(value, trial.distributions[key])
    return replace(recorded_scores(trial), places=places)


def _place(value: Any, distribution: Any) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_internal_repr(value) / max(len(distribution.choices) - 1, 1)
    scale = math.log if distribution.log else float
    low, high = scale(distribution.low), scale(distribution.high)
    return (scale(value) - low) / (high - low) if high > low else 1.0
