"""One sampler's own search on one outer fold of one table: a comparison's unit of work."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autobalance.comparison.ranking import setting_columns
from autobalance.data.dataset import Dataset
from autobalance.data.splits import Split, digest_of, make_splits
from autobalance.decision.threshold import choose_rule
from autobalance.ensemble.members import completed
from autobalance.ensemble.refit import Allowance, RefitError, refit
from autobalance.errors import InputError
from autobalance.metrics.calibration import calibrated
from autobalance.model.predictor import Predictor
from autobalance.process_state import one_thread
from autobalance.search.budget import Budget, Limits
from autobalance.search.loop import run_trials
from autobalance.search.optimizer import Optimizer
from autobalance.search.problem import prepare
from autobalance.search.schedule import Schedule
from autobalance.search.settings import Task
from autobalance.search.study import open_study, quiet_optuna
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import CLASS_WEIGHT, TUNED, Space

_INNER_FOLDS = 3

Played = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Arena:
    """A table with the outer folds that all samplers share in one repeat, and its space."""

    data: Dataset
    space: Space
    splits: list[Split]
    repeat: int

    def fingerprint(self) -> str:
        """Stored contests are reused only for the same rows in the same folds."""
        key = f"{self.data.fingerprint()}-{self.data.positive}-{digest_of(self.splits)}"
        return f"{key}.{self.repeat}" if self.repeat else key


# Each table's arenas, one a repeat.
Arenas = Mapping[str, Sequence[Arena]]


@dataclass(frozen=True)
class Contest:
    table: str
    sampler: str
    repeat: int
    fold: int


def contests_of(table: str, sampler: str, arenas: Sequence[Arena]) -> list[Contest]:
    return [
        Contest(table, sampler, a.repeat, fold) for a in arenas for fold in range(len(a.splits))
    ]


def _inner_folds(data: Dataset) -> int:
    return int(np.clip(np.bincount(data.y).min(), 2, _INNER_FOLDS))


def _seed_of(repeat: int, seed: int | None) -> int:
    return ((seed or 0) + repeat) % 2**32


def make_arena(data: Dataset, space: Space, task: Task, repeat: int) -> Arena:
    seed = _seed_of(repeat, task.seed)
    splits, _ = make_splits(data, np.arange(len(data.y)), task.cv, seed)
    for train, _ in splits:  # refuse now what would otherwise fail for every sampler
        make_splits(data, train, _inner_folds(data.take(train)), seed)
    return Arena(data, space, splits, repeat)


def _alone(space: Space, sampler: str) -> Space:
    classifiers = space.classifiers
    if sampler == CLASS_WEIGHT:
        classifiers = {n: e for n, e in classifiers.items() if takes_class_weight(e)} or classifiers
    return replace(space, samplers={sampler: space.samplers[sampler]}, classifiers=classifiers)


def run_contest(shared: tuple[Arenas, Task, Limits], contest: Contest) -> Played:
    """The winner's `proba` and `decisions` on the outer rows and what it was, or a `reason`."""
    arenas, task, limits = shared
    arena = arenas[contest.table][contest.repeat]
    train, test = arena.splits[contest.fold]
    data, seed = arena.data.take(train), _seed_of(contest.repeat, task.seed)
    task = replace(task, space=_alone(arena.space, contest.sampler), seed=seed)
    problem = prepare(data, task.space, task.goal, _inner_folds(data), seed)
    portions, folds = problem.portions, problem.folds
    with one_thread, quiet_optuna:
        study, budget = open_study(problem), Budget(limits, 0.0)
        optimizer = Optimizer(problem, task.optimizer)
        run_trials(problem, study, Schedule(problem, budget), budget, optimizer=optimizer)
        try:
            best = completed(study.trials)[0]
            members = refit([(best, 1.0)], data, portions, seed, Allowance()).members
        except (InputError, RefitError) as error:
            return {"reason": np.array(str(error))}
        held = calibrated(best.scored.scores, best.scored.calibration)
        rule, _ = choose_rule(held, folds.truth, task.goal)
        predictor = Predictor(data.schema, data.classes, data.positive, members, rule)
        proba = predictor.proba(arena.data.frame.iloc[test])
    sampler = best.candidate.sampler
    tuning = {"trials": len(study.trials), **setting_columns(sampler.values, sampler.entry.fixed)}
    return {
        "risk": proba,
        "decisions": rule.decide(proba),
        "classifier": np.array(best.candidate.classifier.name),
        "tuning": np.array(json.dumps(tuning, default=str)),
    }


def winner_of(played: Played, n_trials: int) -> dict[str, Any]:
    """A contest's classifier, trials and tuned values. Format 1 did not store the last two."""
    unknown = {"classifier": str(played["classifier"]), "trials": n_trials, **dict.fromkeys(TUNED)}
    winner = unknown | json.loads(str(played.get("tuning", "{}")))
    return {"settings": {name: winner[name] for name in TUNED if winner[name] is not None}} | winner
