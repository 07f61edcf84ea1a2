"""One sampler's own search on one outer fold of one table: a comparison's unit of work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from autobalance.data.dataset import Dataset
from autobalance.data.folds import make_folds
from autobalance.data.portions import plan_portions
from autobalance.data.splits import Split, digest_of, make_splits
from autobalance.errors import InputError
from autobalance.model.predictor import Predictor, calibrated
from autobalance.planning.budget import Budget, Limits
from autobalance.search.conclude import completed
from autobalance.search.loop import Loop, open_study
from autobalance.search.refit import Allowance, RefitError, refit
from autobalance.search.settings import Task
from autobalance.selection.threshold import choose_rule
from autobalance.spaces.build import takes_class_weight
from autobalance.spaces.space import CLASS_WEIGHT, Space
from autobalance.store.study import quiet_optuna
from autobalance.trials.host_state import one_thread
from autobalance.workers.pool import Workers

_INNER_FOLDS = 3


@dataclass(frozen=True)
class Arena:
    """A table with the outer folds that all samplers share."""

    data: Dataset
    splits: list[Split]

    def fingerprint(self) -> str:
        """Stored contests are reused only for the same rows in the same folds."""
        folds = digest_of(self.splits)
        return f"{self.data.fingerprint()}-{self.data.positive}-{folds}"


@dataclass(frozen=True)
class Contest:
    table: str
    sampler: str
    fold: int


def _inner_folds(data: Dataset) -> int:
    return int(np.clip(np.bincount(data.y).min(), 2, _INNER_FOLDS))


def make_arena(data: Dataset, cv: int, seed: int) -> Arena:
    splits, _ = make_splits(data, np.arange(len(data.y)), cv, seed)
    for train, _ in splits:  # refuse now what would otherwise fail for every sampler
        make_splits(data, train, _inner_folds(data.take(train)), seed)
    return Arena(data, splits)


def _alone(space: Space, sampler: str) -> Space:
    classifiers = space.classifiers
    if sampler == CLASS_WEIGHT:
        classifiers = {n: e for n, e in classifiers.items() if takes_class_weight(e)} or classifiers
    return replace(space, samplers={sampler: space.samplers[sampler]}, classifiers=classifiers)


def run_contest(
    shared: tuple[Mapping[str, Arena], Task, Limits], contest: Contest
) -> dict[str, np.ndarray]:
    """The winner's `risk` and `decisions` on the outer rows and its `classifier`, or a `reason`."""
    arenas, task, limits = shared
    arena = arenas[contest.table]
    train, test = arena.splits[contest.fold]
    data, seed = arena.data.take(train), task.seed or 0
    task = replace(task, space=_alone(task.space, contest.sampler))
    portions = plan_portions(data, seed)
    folds = make_folds(data, portions, _inner_folds(data), seed)
    with one_thread, quiet_optuna:
        study = open_study(task, folds, portions.balance)
        Loop(task, folds, study, Budget(limits, 0.0), Workers()).run()
        try:
            best = completed(study.trials)[0]
            members = refit([(best, 1.0)], data, portions, seed, Allowance()).members
        except (InputError, RefitError) as error:
            return {"reason": np.array(str(error))}
        held = calibrated(best.scored.scores, best.scored.calibration)
        rule, _ = choose_rule(held, folds.truth, task.goal)
        predictor = Predictor(data.schema, data.classes, data.positive, members, rule)
        risk = predictor.risk(arena.data.frame.iloc[test])
    classifier = np.array(best.candidate.classifier.name)
    return {"risk": risk, "decisions": rule.decide(risk), "classifier": classifier}
