"""A metric that the user wrote: `f(y_true, y_pred)`, or a scikit-learn scorer.

Trying it on good and on bad answers shows what it takes and which direction it rewards. It takes
no weights, so it is given each row as many times as the row's weight says.
"""

import inspect
import math
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from autobalance.data.validation_labels import ValidationLabels
from autobalance.errors import InputError

Function = Callable[..., float]

# A larger table is scaled down for speed, though never to fewer rare rows than this.
_MAX_ROWS = 20_000
_MIN_RARE_ROWS = 300
_TRIAL_ROWS = 400


class _Replay:
    """What a scorer takes for a fitted classifier. The rows that it is given are its answers."""

    def __init__(self, labels: np.ndarray, takes_proba: bool) -> None:
        self.classes_, order = np.unique(labels, return_index=True)

        def predict(answers: np.ndarray) -> np.ndarray:
            return labels[answers]

        def predict_proba(answers: np.ndarray) -> np.ndarray:
            return answers[:, order]

        method = predict_proba if takes_proba else predict
        setattr(self, method.__name__, method)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("classifier", TargetTags(required=True))


@dataclass(frozen=True)
class Usage:
    """One way to call the function. `sign` is 1 if it rewards good answers with a higher value."""

    function: Function
    labels: np.ndarray
    takes_proba: bool
    is_scorer: bool
    sign: int = 1

    def value(self, y: np.ndarray, answers: np.ndarray) -> float:
        """`answers` are class codes, or probabilities of shape (rows, classes)."""
        observed = self.labels[y]
        if self.is_scorer:
            return float(self.function(_Replay(self.labels, self.takes_proba), answers, observed))
        if not self.takes_proba:
            return float(self.function(observed, self.labels[answers]))
        return float(self.function(observed, answers[:, 1] if len(self.labels) == 2 else answers))


class OwnMetric(str):
    """The metric's name, which carries the function, so that it can stand among other names."""

    function: Function
    _usages: dict[tuple[Any, ...], Usage]

    def __new__(cls, name: str, function: Function) -> Self:
        metric = super().__new__(cls, name)
        metric.function, metric._usages = function, {}
        return metric

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.function), vars(self)

    def usage(self, labels: Sequence[Any]) -> Usage:
        """How the function is called for a table with these labels."""
        if (key := tuple(labels)) not in self._usages:
            with warnings.catch_warnings(action="ignore"):
                self._usages[key] = _find_usage(self, np.array(labels))
        return self._usages[key]

    def _value(self, y: np.ndarray, answers: np.ndarray, weight: np.ndarray, labels: Any) -> float:
        sizes = np.bincount(y, weight)
        scale = min(max(_MAX_ROWS / sizes.sum(), _MIN_RARE_ROWS / sizes[sizes > 0].min()), 1)
        order = np.argsort(y, kind="stable")  # so that rounding keeps each class's size
        ends = (scale * weight[order].cumsum(dtype=float)).round().astype(int)
        rows = np.repeat(order, np.diff(ends, prepend=0))
        usage = self.usage(labels)
        try:
            return usage.value(y[rows], answers[rows])
        except ZeroDivisionError:
            return math.nan
        except Exception as error:
            if np.count_nonzero(sizes) < len(labels):  # as a subgroup may be
                return math.nan
            raise InputError(f"the metric {self} raised {type(error).__name__}: {error}") from error

    def of_matrix(self, matrix: np.ndarray, labels: Sequence[Any]) -> float:
        """The metric of a confusion matrix of shape (true class, predicted class)."""
        y, decisions = np.divmod(np.arange(matrix.size), len(matrix))
        return self._value(y, decisions, matrix.ravel(), labels)

    def of_rows(
        self,
        proba: np.ndarray,
        decisions: np.ndarray,
        observed: ValidationLabels,
        weight: np.ndarray,
    ) -> np.ndarray:
        """The metric for each weighting in `weight`, of shape (..., rows).

        Where it is undefined, as precision is when nothing is flagged, it counts as poor.
        """
        labels, size = observed.labels, observed.n_classes
        weightings = weight.reshape(-1, len(observed.y))
        if self.usage(labels).takes_proba:
            answers = every_class(proba).T.astype(float)
            answers /= answers.sum(axis=1, keepdims=True)
            values = np.array(
                [self._value(observed.y, answers, each, labels) for each in weightings]
            )
        else:
            cells = (
                np.bincount(observed.y * size + decisions, each, size**2) for each in weightings
            )
            values = np.array([self.of_matrix(each.reshape(size, size), labels) for each in cells])
        if not np.isfinite(values).all():
            values[~np.isfinite(values)] = self.extremes(observed)[0]
        return values.reshape(weight.shape[:-1])

    def extremes(self, observed: ValidationLabels) -> tuple[float, float]:
        """The metric of poor answers (all wrong, or the classes' shares), and of perfect ones."""
        usage, y = self.usage(observed.labels), np.arange(observed.n_classes)
        sizes = np.bincount(observed.y, observed.weight, observed.n_classes)
        answers: tuple[np.ndarray, np.ndarray] = np.roll(y, -1), y
        if usage.takes_proba:
            answers = np.tile(sizes / sizes.sum(), (len(y), 1)), np.eye(len(y))
        poor, perfect = (self._value(y, each, sizes, observed.labels) for each in answers)
        poor = poor if math.isfinite(poor) else float(usage.sign < 0)
        return poor, perfect if math.isfinite(perfect) else poor + usage.sign

    def probe(self, labels: Sequence[Any]) -> str:
        """The value on fixed rows, which tells two lambdas apart."""
        size = len(labels)
        if self.usage(labels).takes_proba:
            return f"{self.usage(labels).value(*_trial_rows(size)):.9g}"
        matrix = np.arange(3, 3 + 2 * size * size, 2).reshape(size, size) + 14 * np.eye(size)
        return f"{self.of_matrix(matrix, labels):.9g}"


def every_class(proba: np.ndarray) -> np.ndarray:
    """Probabilities with a row for each class, also where only the positive class has one."""
    return np.vstack([1 - proba, proba]) if len(proba) == 1 else proba


def _trial_rows(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Made-up classes, and the true probabilities that they were drawn from."""
    rng = np.random.default_rng(0)
    proba = rng.dirichlet(np.full(n_classes, 0.7), _TRIAL_ROWS)
    return rng.multinomial(1, proba).argmax(axis=1), proba


def _find_usage(metric: OwnMetric, labels: np.ndarray) -> Usage:
    """Decisions come as the user's labels, and probabilities beside class codes, if those work."""
    y, proba = _trial_rows(len(labels))
    codes, errors = np.arange(len(labels)), []
    parameters = inspect.signature(metric.function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    working: dict[bool, Usage] = {}
    for takes_proba, names in ((False, labels), (False, codes), (True, codes), (True, labels)):
        usage = Usage(metric.function, names, takes_proba, is_scorer=len(required) == 3)
        answers = [p if takes_proba else p.argmax(axis=1) for p in (proba, np.roll(proba, 1, 1))]
        try:
            good, bad = (usage.value(y, each) for each in answers)
        except Exception as error:
            errors.append(f"It raised {type(error).__name__}: {error}")
            continue
        if good > bad or good < bad:
            working.setdefault(takes_proba, replace(usage, sign=1 if good > bad else -1))
    if not working:
        raise InputError(
            f"the metric {metric} must take (y_true, y_pred), with the labels {labels.tolist()}, "
            "and return one number that differs between right and wrong answers. "
            + (errors[0] if errors else "It gave the same for both")
        )
    if len(working) == 1:
        return working.popitem()[1]
    is_named_so = bool(re.search("prob|score", "".join(required[1:])))
    return working[is_named_so or _rewards_probabilities(working[True], y, proba)]


def _rewards_probabilities(usage: Usage, y: np.ndarray, proba: np.ndarray) -> bool:
    """Whether true probabilities beat any decisions, as they do by log loss or a ranking metric."""
    one_hot = np.eye(len(usage.labels))
    wrong = np.roll(one_hot[y], 1, 1)
    exact, near = usage.value(y, wrong), usage.value(y, np.nextafter(wrong, 0.5))
    if math.isfinite(exact) and not math.isclose(exact, near, rel_tol=0.2):
        return False  # it compares with == 0 or == 1
    leanings = np.linspace(-1, 1, 11)[:, None, None] * one_hot[0]
    decided = [usage.value(y, one_hot[each]) for each in (proba + leanings).argmax(axis=2)]
    return not (usage.sign * (np.array(decided) - usage.value(y, proba)) >= 0).any()


def name_of(function: Function, taken: Collection[str]) -> str:
    """A name that is safe as a column, a JSON key and an MLflow metric, and is not `taken`."""
    inner = getattr(function, "func", function)  # a functools.partial has no name of its own
    written = getattr(inner, "__name__", type(inner).__name__)
    if scorer := re.match(r"make_scorer\(<?(\w+)", repr(function)):
        written = "neg_" * ("greater_is_better=False" in repr(function)) + scorer[1]
    name = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:60]
    if name in ("", "lambda"):
        return "own_metric"
    return f"own_{name}" if name in taken else name
