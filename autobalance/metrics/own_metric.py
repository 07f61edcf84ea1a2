"""A metric that the user wrote, `f(y_true, y_pred)`, under any weighting of the rows.

Such a function takes no weights. It depends only on how often each pair of a true and a
predicted label occurs, so it is given rows that have those pairs in the weighted numbers.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np

from autobalance.data.truth import Truth
from autobalance.errors import InputError

Function = Callable[[np.ndarray, np.ndarray], float]

# A larger table is scaled down for speed, though never to fewer rare rows than this.
_MAX_ROWS, _MIN_RARE_ROWS = 20_000, 300


class OwnMetric(str):
    """The metric's name, which carries the function, so that it can stand among other names."""

    function: Function

    def __new__(cls, name: str, function: Function) -> Self:
        metric = super().__new__(cls, name)
        metric.function = function
        return metric

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.function)

    def of_matrix(self, matrix: np.ndarray, labels: Sequence[Any]) -> float:
        """The metric of a confusion matrix of shape (true class, predicted class)."""
        sizes = matrix.sum(axis=1)
        scale = min(max(_MAX_ROWS / sizes.sum(), _MIN_RARE_ROWS / sizes[sizes > 0].min()), 1)
        cells = np.repeat(np.arange(matrix.size), (scale * matrix).round().astype(int).ravel())
        names = np.array(labels or range(len(matrix)))
        try:
            value = float(self.function(names[cells // len(matrix)], names[cells % len(matrix)]))
        except ZeroDivisionError:
            value = math.nan
        except Exception as error:
            raise InputError(
                f"the metric {self} must take (y_true, y_pred), with the labels {names.tolist()}, "
                f"and return one number. It raised {type(error).__name__}: {error}"
            ) from error
        return value

    def of_decisions(self, decisions: np.ndarray, truth: Truth, weight: np.ndarray) -> np.ndarray:
        """The metric for each weighting in `weight`, of shape (..., rows).

        Where it is undefined, as precision is when nothing is flagged, it counts as all wrong.
        """
        size = truth.n_classes
        cells = truth.y * size + decisions
        matrices = [
            np.bincount(cells, each, size * size).reshape(size, size)
            for each in weight.reshape(-1, len(cells))
        ]
        values = np.array([self.of_matrix(matrix, truth.labels) for matrix in matrices])
        if not np.isfinite(values).all():
            values[~np.isfinite(values)] = self.extremes(truth)[0]
        return values.reshape(weight.shape[:-1])

    def extremes(self, truth: Truth) -> tuple[float, float]:
        """The metric when every decision is wrong, and when every one is right."""
        right = np.diag(np.bincount(truth.y, truth.weight, truth.n_classes))
        worst, best = (self.of_matrix(m, truth.labels) for m in (np.roll(right, 1, 1), right))
        return worst if math.isfinite(worst) else 0.0, best if math.isfinite(best) else 1.0

    def probe(self, labels: Sequence[Any]) -> str:
        """The value on fixed rows. It finds faults early, and tells two lambdas apart."""
        size = len(labels)
        matrix = np.arange(3, 3 + 2 * size * size, 2).reshape(size, size) + 14 * np.eye(size)
        return f"{self.of_matrix(matrix, labels):.9g}"


def name_of(function: Function, taken: Collection[str]) -> str:
    """A name that is safe as a column, a JSON key and an MLflow metric, and is not `taken`."""
    inner = getattr(function, "func", function)  # a functools.partial has no name of its own
    written = getattr(inner, "__name__", type(inner).__name__)
    name = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:60]
    if name in ("", "lambda"):
        return "own_metric"
    return f"own_{name}" if name in taken else name
