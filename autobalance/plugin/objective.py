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
    """An Optuna objective with the search space and the scores of `AutoBalanceClassifier`.

    Give it to `study.optimize` if you want to run the study yourself, for example with several
    objectives. Each call draws a sampler and a classifier, cross-validates them on the raw table,
    and returns the metric. The other metrics and the diagnostics become the trial's user
    attributes. Create the study with `directions=objective.directions`.

    A trial that cannot run is pruned, and has the user attribute `reason`. With one metric, the
    value after each fold is reported, so the study's pruner works.

    Parameters
    ----------
    X : DataFrame, array-like or sparse matrix of shape (n_rows, n_columns)
        Raw columns: numbers, text, booleans and dates, with or without missing values.
    y : array-like of shape (n_rows,)
        The labels.
    space : str, path or dict, default="default"
        What to search: the name of a preset, a TOML file, or the content of such a file.
    samplers : list of str or samplers, optional
        Search only these: names from any preset, or objects to use as given. Include "none" to
        try no resampling too.
    classifiers : list of str or estimators, optional
        Search only these: names from any preset, or estimators and pipelines to use as given.
    metric : str, callable or list of those, default="f1"
        As for `AutoBalanceClassifier`. With a list, a call returns a tuple, and the first metric
        sets the threshold. If that is recall or precision without a floor, F1 sets it.
    min_precision, min_recall : float, optional
        Floors for the precision and the recall. A trial that misses one gets a value beyond the
        metric's worst.
    costs : (float or str, float or str), optional
        The costs of a false positive and of a false negative. Either may name a column.
    pos_label : label, optional
        The class to flag, if there are two. By default the rarer.
    cv : int, splitter or list of splits, optional
        The folds, which all trials share. By default they suit the table's size, its groups and
        its times.
    groups : array-like of shape (n_rows,), optional
        Rows of one group never train and validate in the same fold.
    times : array-like of shape (n_rows,), optional
        Dates or numbers. Each fold then trains on the past and validates on what follows.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Only the ratios matter.
    random_state : int, default=0
        Seeds the folds, the samplers and the classifiers.

    Attributes
    ----------
    directions : list of str
        "maximize" or "minimize" for each metric, as `optuna.create_study` takes them.

    See Also
    --------
    score_trial : Scores a pipeline of your own in a study.

    Examples
    --------
    >>> import optuna
    >>> from sklearn.datasets import make_classification
    >>> from autobalance import Objective
    >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
    >>> objective = Objective(
    ...     X, y, samplers=["none", "smote"], classifiers=["logistic"], metric=["f1", "roc_auc"]
    ... )
    >>> study = optuna.create_study(directions=objective.directions)
    >>> study.optimize(objective, n_trials=2)
    >>> len(study.trials[0].values)
    2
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
        """For `optuna.create_study`: "minimize" for a cost or a loss, and else "maximize"."""
        return ["maximize" if goal.sign > 0 else "minimize" for goal in self._goals]

    @without_autolog
    def __call__(self, trial: optuna.Trial) -> Any:
        may_prune = self._fits_its_study(trial) and len(self._goals) == 1
        should_prune = partial(self._report, trial) if may_prune else None
        job = Job(self._candidate(trial), self._deciding, self._problem.seed)
        record_sampler(trial, job.candidate.sampler)
        with one_thread:
            outcome = evaluate(self._folds, job, should_prune)
        attributes: dict[str, Any] = dict(outcome.metrics)
        if outcome.notes:
            attributes["notes"] = "; ".join(outcome.notes)
        if outcome.scored is None:
            attributes["reason"] = outcome.reason
        else:
            observed = self._folds.observed
            record_scores(trial, outcome.scored, observed, self._deciding, self._folds.fingerprint)
            for goal in self._goals:
                if goal.metric not in attributes:
                    attributes[goal.metric] = float(
                        outcome.scored.metric(observed, observed.weight, goal)
                    )
        for name, value in attributes.items():
            trial.set_user_attr(name, value)
        if outcome.scored is None:
            raise optuna.TrialPruned(outcome.reason)
        values = tuple(self._value(goal, attributes) for goal in self._goals)
        return values if self._returns_tuple else values[0]

    def pipeline(self, trial: optuna.trial.FrozenTrial) -> Pipeline:
        """Build the pipeline that a finished trial scored.

        Parameters
        ----------
        trial : optuna.trial.FrozenTrial
            A trial of a study with this objective, such as `study.best_trial`.

        Returns
        -------
        imblearn.pipeline.Pipeline
            The encoder for the raw table, the sampler and the classifier, all unfitted. It has
            neither the calibration nor the tuned threshold.

        Examples
        --------
        >>> import optuna
        >>> from sklearn.datasets import make_classification
        >>> from autobalance import Objective
        >>> X, y = make_classification(300, 5, weights=[0.85], random_state=0)
        >>> objective = Objective(X, y, samplers=["smote"], classifiers=["logistic"])
        >>> study = optuna.create_study(directions=objective.directions)
        >>> study.optimize(objective, n_trials=1)
        >>> objective.pipeline(study.best_trial).fit(X, y).predict(X[:3]).shape
        (3,)
        """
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
        """Say whether the study runs in our directions. Only warn, as the caller may negate."""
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
        observed, worst = self._folds.observed, -1.0
        if goal.metric == "cost":
            worst = max(float(np.max(cost)) for cost in goal.costs_of(observed) or ())
        elif isinstance(own := goal.measured, OwnMetric):
            poor, perfect = own.extremes(observed)
            worst = poor - (perfect - poor)
        return float(worst - goal.sign * shortfall * max(abs(worst), 1))


def _goal(
    data: Dataset, metric: Any, point: dict[str, Any], has_others: bool
) -> tuple[Dataset, Goal]:
    """Check one metric's goal. Among several objectives, recall and precision need no floor."""
    floor = {"recall": "min_precision", "precision": "min_recall"}.get(str(metric))
    is_free = has_others and floor is not None and point[floor] is None
    return goal_for(data, "f1" if is_free else metric, **point)
