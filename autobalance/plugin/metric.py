"""Work out how a trial is scored, from `metric` or from scikit-learn's `scoring`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.preprocessing import label_binarize
from sklearn.utils.metadata_routing import get_routing_for_object

from autobalance.decision.goal import METRICS, PLAIN_METRICS, Goal
from autobalance.errors import InputError
from autobalance.metrics.metrics import RANKING_METRICS
from autobalance.metrics.own_metric import OwnMetric, name_of

Scorer = Callable[..., float]
_SCORES = ("decision_function", "predict_proba")
# Our metrics that mean nothing without a floor or costs, which only the estimator takes.
_ADVICE = {
    "recall": "is best at an extreme threshold. Use recall_at_half or f2",
    "precision": "is best at an extreme threshold. Use f1, or get_scorer('precision')",
    "cost": "needs costs. Write them into a scorer",
}


@dataclass(frozen=True)
class Metric:
    """How a trial is scored.

    With a `scorer`, the value is its mean over the folds. Without one, the value is our metric
    `own_name` of all the out-of-fold predictions together. A scorer may have an `own_name` too, if
    one of our metrics computes the same. That is quicker to bootstrap.

    For a function of the user's, `sign` is -1 if it is a loss, and `takes_proba` says what it is
    given. `other_scorers` are computed as well, but decide nothing.
    """

    name: str
    scorer: Scorer | None = None
    own_name: str | None = None
    sign: int = 1
    takes_proba: bool = False
    other_scorers: Mapping[str, Scorer] = field(default_factory=dict)

    @property
    def tunes_threshold(self) -> bool:
        """Whether decisions are made at a tuned threshold, and not by the pipeline's `predict`."""
        return self.scorer is None and self.own_name not in PLAIN_METRICS

    @property
    def goal(self) -> Goal:
        """The goal for which a threshold is tuned."""
        return Goal(self.name)

    @property
    def judges_decisions(self) -> bool:
        """Whether the metric is of the classes that `predict` gives, as far as that is known."""
        if self.scorer is None:
            return not self.tunes_threshold
        return not self.takes_proba and not any(method in repr(self.scorer) for method in _SCORES)


def metric_for(metric: Any, labels: Sequence[Any]) -> Metric:
    """Interpret the `metric` of `score_trial` and `AutoBalanceSampler`. Our names go first."""
    if isinstance(metric, str):
        if metric in _ADVICE:
            raise InputError(f"metric={metric!r} {_ADVICE[metric]}")
        if metric in RANKING_METRICS:
            return _ranking_metric(metric, labels)
        if metric in METRICS:
            return Metric(metric, own_name=metric)
        if metric in metrics.get_scorer_names():
            return _of_scorer(metric, labels)
    elif callable(metric):
        return _of_function(metric, labels) if _takes_two(metric) else _of_scorer(metric, labels)
    ours = ", ".join(name for name in METRICS if name not in _ADVICE)
    raise InputError(
        f"metric must be one of {ours}, a scikit-learn scorer or its name, or a function of "
        f"(y_true, y_pred), got {metric!r}"
    )


def metric_for_scoring(scoring: Any, refit: Any, labels: Sequence[Any]) -> Metric:
    """Interpret scikit-learn's `scoring`. Of several scorers, `refit` names the one to optimise."""
    if scoring is None:
        if len(labels) == 2:
            scorer = metrics.make_scorer(metrics.f1_score, pos_label=labels[1], zero_division=0)
        else:
            scorer = metrics.make_scorer(
                metrics.f1_score, average="macro", pos_label=None, zero_division=0
            )
        return Metric("f1", scorer, "f1_at_half")
    if not is_multimetric(scoring):
        return _of_scorer(scoring, labels)

    named = scoring
    if not isinstance(scoring, Mapping):
        named = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    if not named or refit is True or (isinstance(refit, str) and refit not in named):
        raise InputError(
            f"with several scorers, refit must name the one to optimise, among {list(named)}, "
            f"got {refit!r}"
        )
    found = {name: _of_scorer(each, labels) for name, each in named.items()}
    main = refit if isinstance(refit, str) else next(iter(found))
    others = {name: each.scorer for name, each in found.items() if name != main and each.scorer}
    return replace(found[main], name=main, other_scorers=others)


def is_multimetric(scoring: Any) -> bool:
    """Say whether `scoring` holds several scorers."""
    return isinstance(scoring, Mapping | list | tuple | set)


def needs_only_predictions(scorer: Scorer) -> bool:
    """Say whether `make_scorer` made it, so that it asks the estimator for predictions alone."""
    return type(scorer) is type(metrics.get_scorer("accuracy"))


def takes_weights(scorer: Scorer) -> bool:
    """Say whether a scorer takes `sample_weight`, and has not declined it through routing."""
    if needs_only_predictions(scorer):
        requests = get_routing_for_object(scorer).score.requests
        return requests.get("sample_weight", False) is not False
    return "sample_weight" in inspect.signature(scorer).parameters


def _of_scorer(scoring: Any, labels: Sequence[Any]) -> Metric:
    if isinstance(scoring, str) and scoring in metrics.get_scorer_names():
        return Metric(scoring, metrics.get_scorer(scoring), _own_name(scoring, labels))
    if not callable(scoring) or _takes_two(scoring):
        raise InputError(
            "scoring must be a name from sklearn.metrics.get_scorer_names(), or a scorer such as "
            f"make_scorer(f1_score), got {scoring!r}"
        )
    return Metric(name_of(scoring, METRICS), scoring)


def _own_name(name: str, labels: Sequence[Any]) -> str | None:
    """Return our name for what a scikit-learn scorer computes on these classes, if we have one."""
    if len(labels) > 2:
        same = {"f1_macro": "f1_at_half", "recall_macro": "recall_at_half"}
        same |= {"roc_auc_ovr": "roc_auc", "average_precision": "average_precision"}
        return same.get(name)
    same = {"roc_auc": "roc_auc"}
    if labels[1] == 1:  # scikit-learn's positive class is the rare one
        same |= {"f1": "f1_at_half", "recall": "recall_at_half"}
        same |= {"average_precision": "average_precision"}
    return same.get(name)


def _ranking_metric(name: str, labels: Sequence[Any]) -> Metric:
    """Return scikit-learn's scorer, or its nearest relative for classes that it does not take."""
    if name == "roc_auc" and len(labels) > 2:
        scorer = metrics.make_scorer(_macro_auc, response_method=_SCORES[::-1], classes=labels)
    elif name == "average_precision" and len(labels) == 2 and 1 not in labels:
        function = metrics.average_precision_score
        scorer = metrics.make_scorer(function, response_method=_SCORES, pos_label=labels[1])
    else:
        return _of_scorer(name, labels)
    return Metric(name, scorer, name)


def _macro_auc(y_true: Any, scores: np.ndarray, classes: Sequence[Any]) -> float:
    """Compute `roc_auc_ovr`, also from scores that are no probabilities."""
    return metrics.roc_auc_score(label_binarize(y_true, classes=classes), scores)


def _takes_two(function: Callable[..., Any]) -> bool:
    """Say whether it is a function of `(y_true, y_pred)`. A scorer takes `(estimator, X, y)`."""
    parameters = inspect.signature(function).parameters.values()
    positional = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
    required = [each for each in positional if each.default is each.empty]
    return len(required) <= 2 <= len(positional) and positional[1].name != "X"


def _of_function(function: Callable[..., float], labels: Sequence[Any]) -> Metric:
    """Make a scorer of a function. A try shows what it takes, and whether it is a loss."""
    name = name_of(function, METRICS)
    usage = OwnMetric(name, function).usage(labels)

    def scorer(estimator: Any, X: Any, y: Any) -> float:
        if usage.takes_proba:
            columns = [list(estimator.classes_).index(label) for label in labels]
            answers = np.asarray(estimator.predict_proba(X))[:, columns]
        else:
            answers = codes_of(estimator.predict(X), labels)
        return usage.value(codes_of(y, labels), answers)

    return Metric(name, scorer, sign=usage.sign, takes_proba=usage.takes_proba)


def codes_of(values: Any, labels: Sequence[Any]) -> np.ndarray:
    """Return each label's position in `labels`."""
    values = np.asarray(values).reshape(-1, 1)
    return (values == np.array(labels)).argmax(axis=1)
