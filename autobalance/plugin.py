"""autobalance inside someone else's Optuna study."""

import os
from collections.abc import Mapping
from typing import Any

import optuna
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from autobalance.data.dataset import check_dataset
from autobalance.data.folds import make_folds
from autobalance.data.portions import plan_portions
from autobalance.host import without_autolog
from autobalance.selection.goal import check_goal
from autobalance.selection.record import COMPLETE
from autobalance.spaces.build import build_pipeline, build_sampler
from autobalance.spaces.parse import load_space
from autobalance.spaces.resampler import NotApplicable, count_classes
from autobalance.spaces.space import CLASS_WEIGHT
from autobalance.spaces.suggest import balancing_percent, suggest_candidate, suggest_choice
from autobalance.trials.evaluate import Job, evaluate

SpaceLike = str | os.PathLike[str] | Mapping[str, Any]


def suggest_sampler(
    trial: optuna.trial.BaseTrial, y: Any, *, space: SpaceLike = "fast", random_state: int = 0
) -> Any:
    """A sampler with its parameters, for an imbalanced-learn Pipeline over numeric rows.

    It may be one that changes nothing. Class weights are no sampler, and are left out. The
    samplers of `fast` run on any imbalanced table; some in other spaces raise `ValueError` on
    some tables, so give those `study.optimize(..., catch=ValueError)`. Pass `study.best_trial`
    to get the winner back.
    """
    samplers = load_space(space).samplers
    name = trial.suggest_categorical("sampler", [name for name in samplers if name != CLASS_WEIGHT])
    balance = balancing_percent(count_classes(y).values())
    choice = suggest_choice(trial, samplers[name], balance, {"sampler": name})
    return build_sampler(choice, random_state) or FunctionSampler(validate=False)


def suggest_pipeline(
    trial: optuna.trial.BaseTrial,
    X: Any,
    y: Any,
    *,
    space: SpaceLike = "fast",
    random_state: int = 0,
) -> Pipeline:
    """An unfitted encoder, sampler and classifier for the raw table `X`.

    Class weights with a classifier that takes none raise `optuna.TrialPruned`.
    """
    data = check_dataset(X, y)
    candidate = suggest_candidate(trial, load_space(space), balancing_percent(data.counts.values()))
    try:
        return build_pipeline(candidate, data.schema, data.counts, random_state)
    except NotApplicable as error:
        raise optuna.TrialPruned(str(error)) from None


class Objective:
    """autobalance's own evaluation of a trial, for `study.optimize`.

    A call returns the metric, to be maximised (`cost` minimised), and stores the other metrics
    and the diagnostics as user attributes. A trial that cannot run is pruned, with the attribute
    `reason`. The parameters are those of `AutoBalanceClassifier` and its `fit`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        space: SpaceLike = "default",
        metric: str = "f1",
        min_precision: float | None = None,
        min_recall: float | None = None,
        costs: tuple[float, float] | None = None,
        pos_label: Any = None,
        cv: Any = None,
        groups: Any = None,
        times: Any = None,
        random_state: int = 0,
    ) -> None:
        data = check_dataset(X, y, groups=groups, times=times, pos_label=pos_label)
        portions = plan_portions(data, random_state)
        self._space, self._seed = load_space(space), random_state
        self._schema, self._counts = data.schema, data.counts
        self._goal = check_goal(len(data.classes), metric, min_precision, min_recall, costs)
        self._folds = make_folds(data, portions, cv, random_state)
        self._balance = portions.balance

    @without_autolog()
    def __call__(self, trial: optuna.Trial) -> float:
        candidate = suggest_candidate(trial, self._space, self._balance)
        with threadpool_limits(1):
            outcome = evaluate(self._folds, Job(candidate, self._goal, self._seed))
        for name, value in outcome.metrics.items():
            trial.set_user_attr(name, value)
        if outcome.notes:
            trial.set_user_attr("notes", "; ".join(outcome.notes))
        if outcome.state != COMPLETE:
            trial.set_user_attr("reason", outcome.reason)
            raise optuna.TrialPruned(outcome.reason)
        return outcome.metrics[self._goal.metric]

    def pipeline(self, trial: optuna.trial.FrozenTrial) -> Pipeline:
        """A finished trial, such as `study.best_trial`, as an unfitted Pipeline."""
        candidate = suggest_candidate(trial, self._space, self._balance)
        return build_pipeline(candidate, self._schema, self._counts, self._seed)
