"""`Objective`: a search's own space and evaluation, for the user's `study.optimize`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import optuna
from imblearn.pipeline import Pipeline

from autobalance.data.dataset import Dataset, check_dataset
from autobalance.decision.goal import Goal, goal_for
from autobalance.decision.scoring import score_out_of_fold
from autobalance.errors import InputError
from autobalance.metrics.own_metric import Function, OwnMetric
from autobalance.plugin.record import record_sampler, record_scores
from autobalance.plugin.suggest import SpaceLike
from autobalance.process_state import one_thread, without_autolog
from autobalance.search.evaluate import Evaluation, Job, evaluate
from autobalance.search.portfolio import usual_groups
from autobalance.search.problem import prepare
from autobalance.spaces.build import build_pipeline
from autobalance.spaces.for_table import for_table
from autobalance.spaces.parse import load_space
from autobalance.spaces.space import Candidate
from autobalance.spaces.subset import subset
from autobalance.spaces.suggest import suggest_candidate, usable_groups

Metric = str | Function


class Objective:
    """autobalance's own evaluation of a trial, for `study.optimize`.

    A call returns the metric, or a tuple for a list of metrics, and stores the other metrics and
    the diagnostics as user attributes. Create the study with `directions=objective.directions`.
    The first metric sets the threshold; recall or precision without a floor leaves that to F1.

    A trial that misses a floor gets a value beyond the metric's worst. One that cannot run is
    pruned, with the attribute `reason`. With one metric, its value after each fold is reported,
    so the study's pruner works. The other parameters are those of `AutoBalanceClassifier` and
    its `fit`.
    """

    @without_autolog
    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        space: SpaceLike = "default",
        samplers: Sequence[Any] | None = None,
        classifiers: Sequence[Any] | None = None,
        metric: Metric | Sequence[Metric] = "f1",
        min_precision: float | None = None,
        min_recall: float | None = None,
        costs: tuple[float | str, float | str] | None = None,
        pos_label: Any = None,
        cv: Any = None,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
        random_state: int = 0,
    ) -> None:
        roles = {"groups": groups, "times": times, "sample_weight": sample_weight}
        data = check_dataset(X, y, pos_label=pos_label, cv=cv, **roles)
        searched = for_table(subset(load_space(space), samplers, classifiers), data, X)
        self._returns_tuple = isinstance(metric, list | tuple)
        metrics = list(metric) if isinstance(metric, list | tuple) else [metric]
        if not metrics:
            raise InputError("metric is an empty list. Name at least one")
        point = {"min_precision": min_precision, "min_recall": min_recall, "costs": costs}
        checked = [_goal(data, each, point, len(metrics) > 1) for each in metrics]
        data, self._deciding = checked[0]
        self._goals = [
            replace(goal, metric=each) if isinstance(each, str) else goal
            for each, (_, goal) in zip(metrics, checked, strict=True)
        ]
        self._problem = prepare(data, searched, self._deciding, cv, random_state or 0)
        self._folds = self._problem.folds
        is_basic = not self._folds.is_large
        self._feature_groups = usual_groups(self._problem.feature_groups, is_basic)

    @property
    def directions(self) -> list[str]:
        """For `optuna.create_study`: "maximize" for each metric but `cost`."""
        return ["maximize" if goal.sign > 0 else "minimize" for goal in self._goals]

    @without_autolog
    def __call__(self, trial: optuna.Trial) -> Any:
        may_prune = self._fits_its_study(trial) and len(self._goals) == 1
        referee = partial(self._report, trial) if may_prune else None
        job = Job(self._candidate(trial), self._deciding, self._problem.seed)
        record_sampler(trial, job.candidate.sampler)
        with one_thread:
            outcome = evaluate(self._folds, job, referee)
        attributes: dict[str, Any] = dict(outcome.metrics)
        if outcome.notes:
            attributes["notes"] = "; ".join(outcome.notes)
        if outcome.scored is None:
            attributes["reason"] = outcome.reason
        else:
            truth = self._folds.truth
            record_scores(trial, outcome.scored, truth, self._deciding, self._folds.fingerprint)
            for goal in self._goals:
                if goal.metric not in attributes:
                    attributes[goal.metric] = float(
                        outcome.scored.metric(truth, truth.weight, goal)
                    )
        for name, value in attributes.items():
            trial.set_user_attr(name, value)
        if outcome.scored is None:
            raise optuna.TrialPruned(outcome.reason)
        values = tuple(self._value(goal, attributes) for goal in self._goals)
        return values if self._returns_tuple else values[0]

    def pipeline(self, trial: optuna.trial.FrozenTrial) -> Pipeline:
        """A finished trial, such as `study.best_trial`, as an unfitted Pipeline."""
        rounds = trial.user_attrs.get("rounds")
        data, seed = self._problem.data, self._problem.seed
        return build_pipeline(self._candidate(trial), data.schema, data.counts, seed, rounds)

    def _candidate(self, trial: Any) -> Candidate:
        candidate = suggest_candidate(trial, self._problem.space, self._problem.balance)
        usable = usable_groups(list(self._feature_groups), candidate.classifier.entry)
        return replace(
            candidate, feature_groups={name: self._feature_groups[name] for name in usable}
        )

    def _fits_its_study(self, trial: optuna.Trial) -> bool:
        """Only a warning, as the caller may turn the values round or add others."""
        if not hasattr(trial, "study"):
            return False
        found = [direction.name.lower() for direction in trial.study.directions]
        if len(found) == len(self._goals) and found != self.directions:
            names = ", ".join(goal.metric for goal in self._goals)
            warnings.warn(
                f"the study's direction is to {', '.join(found)} {names}, so it looks for the "
                f"worst trial. Create it with directions={self.directions}",
                stacklevel=3,
            )
        return found == self.directions

    def _report(self, trial: optuna.Trial, evaluation: Evaluation) -> bool:
        metrics = score_out_of_fold(*evaluation.so_far(), self._deciding)[1]
        trial.report(self._value(self._goals[0], metrics), len(evaluation.results) - 1)
        return trial.should_prune()

    def _value(self, goal: Goal, metrics: Mapping[str, Any]) -> float:
        shortfall = metrics.get("floor_shortfall")
        if not shortfall:
            return float(metrics[goal.metric])
        truth, worst = self._folds.truth, -1.0
        if goal.metric == "cost":
            worst = max(float(np.max(cost)) for cost in goal.costs_of(truth) or ())
        elif isinstance(own := goal.measured, OwnMetric):
            poor, perfect = own.extremes(truth)
            worst = poor - (perfect - poor)
        return float(worst - goal.sign * shortfall * max(abs(worst), 1))


def _goal(
    data: Dataset, metric: Any, point: dict[str, Any], has_others: bool
) -> tuple[Dataset, Goal]:
    """Among several objectives, recall and precision hold each other in check without a floor."""
    floor = {"recall": "min_precision", "precision": "min_recall"}.get(str(metric))
    is_free = has_others and floor is not None and point[floor] is None
    return goal_for(data, "f1" if is_free else metric, **point)
