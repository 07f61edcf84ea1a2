"""What every sampler shares: validation, row counts, valid categories and the output table."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from imblearn.base import BaseSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from ._columns import restore_labels, restore_rows, to_matrix, two_valued
from ._matrices import copy_columns, stacked
from ._task import Batches, ClassTask
from .amounts import count_classes, percent_of, rows_to_add


@dataclass(kw_only=True, eq=False, repr=False)
class Sampler(BaseSampler):
    """Base of the samplers. A subclass writes `_draw`, which makes the new rows of one class.

    A subclass with arguments of its own is a dataclass too, and lists only those. The docstring
    of `autobalance.samplers` has the steps for adding one.

    This class replaces imbalanced-learn's `fit_resample`, which rejects categories and casts new
    rows back to the input's integer types.
    """

    k: int = 5
    N: float | None = None
    r: float = 2
    sampling_strategy: Any = "auto"
    random_state: Any = None

    _sampling_type = "over-sampling"
    _keeps_sparse = False  # the others make a sparse matrix dense for the work
    _grows_without_limit = False  # up to version 1.1.0, N could make a middling class the largest
    _parameter_constraints: ClassVar[dict] = {
        **BaseOverSampler._parameter_constraints,
        "k": [Interval(Integral, 1, None, closed="left")],
        "N": [Interval(Real, 0, None, closed="neither"), None],
        "r": [Interval(Real, 1, np.inf, closed="both")],
    }

    def __getstate__(self) -> dict[str, Any]:
        return {"_grows_without_limit": False, **super().__getstate__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_grows_without_limit" not in state:
            state = self._from_released_state(state)
        super().__setstate__(state)

    def _from_released_state(self, state: dict[str, Any]) -> dict[str, Any]:
        """The state that makes the rows that a pickle of version 1.1.0 or earlier made."""
        return {**state, "_grows_without_limit": True}

    def fit(self, X: Any, y: Any) -> Self:
        """Set the fitted attributes, as `fit_resample` does, and discard the rows.

        Parameters
        ----------
        X, y
            As for `fit_resample`.

        Returns
        -------
        self

        Examples
        --------
        >>> from autobalance.samplers import SMOTE
        >>> X, y = [[0], [1], [2], [7], [8], [9], [10], [11]], [1, 1, 1, 0, 0, 0, 0, 0]
        >>> SMOTE().fit(X, y).sampling_strategy_
        {1: 2}
        """
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the given rows, followed by the new ones.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_rows, n_columns)
            Finite numbers, scaled so that distances make sense. A DataFrame may also hold
            categories, strings and booleans.
        y : array-like of shape (n_rows,)
            The classes.

        Returns
        -------
        X_resampled, y_resampled
            In the containers of `X` and `y`. Integer columns become float, and a pandas index
            is renumbered.

        Examples
        --------
        >>> from autobalance.samplers import SMOTE
        >>> X, y = [[0], [1], [2], [7], [8], [9], [10], [11]], [1, 1, 1, 0, 0, 0, 0, 0]
        >>> X_new, y_new = SMOTE(random_state=0).fit_resample(X, y)
        >>> y_new
        [1, 1, 1, 0, 0, 0, 0, 0, 1, 1]
        """
        matrix, labels = self._check_input(X, y)
        self.sampling_strategy_ = self._rows_to_add(labels)
        frozen = two_valued(matrix)
        matrix, sources = self._fit_resample(matrix, labels, frozen)
        return restore_rows(X, matrix, sources, frozen), restore_labels(y, sources)

    def _check_input(self, X: Any, y: Any, allow_nan: bool = False) -> tuple[Any, np.ndarray]:
        self._validate_params()
        check_classification_targets(y)
        labels = check_target_type(y)
        validate_data(self, X, skip_check_array=True)
        matrix = to_matrix(X, self._keeps_sparse, allow_nan)
        check_consistent_length(matrix, labels)
        check_sampling_strategy("auto", labels, self._sampling_type)  # refuses a single class
        return matrix, labels

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))

    def _fit_resample(self, X: Any, y: np.ndarray, frozen: np.ndarray) -> tuple[Any, np.ndarray]:
        """All rows, and for each the row of X that gives it its class and categories."""
        self._start_fit()
        rng = self._generator()
        sources = [np.arange(len(y))]
        wanted = {label: n for label, n in self.sampling_strategy_.items() if n}

        def batches() -> Iterator[Any]:
            for label, n in wanted.items():
                task = ClassTask(X, np.flatnonzero(y == label), frozen, label, n, rng)
                for rows, donors in self._draw(task):
                    sources.append(task.positions[donors])
                    yield copy_columns(rows, task.minority[donors], frozen)

        result = stacked(X, batches(), sum(wanted.values()))
        return self._filter(result, np.concatenate(sources), y, rng)

    def _draw(self, task: ClassTask) -> Batches:
        """Make exactly `task.n` new rows, as batches of rows with their donors."""
        raise NotImplementedError

    def _start_fit(self) -> None:
        """Reset the fitted attributes that `_draw` fills class by class."""
        self.k_: dict[Any, int] = {}

    def _filter(
        self, rows: np.ndarray, sources: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows to keep, real or new, and their sources. Most samplers keep all."""
        return rows, sources

    def _rows_to_add(self, y: np.ndarray) -> dict[Any, int]:
        if self.N is None:
            wanted = check_sampling_strategy(self.sampling_strategy, y, self._sampling_type)
            asked = f"sampling_strategy={self.sampling_strategy!r}"
        else:
            wanted = rows_to_add(count_classes(y), self.N)
            asked = f"N={self.N}"
            if self._grows_without_limit:
                wanted = {label: percent_of(np.sum(y == label), self.N) for label in wanted}
        if not any(wanted.values()):
            message = f"{type(self).__name__} adds no rows: {asked} asks for none on these classes."
            warnings.warn(message, stacklevel=3)
        return {c.item() if isinstance(c, np.generic) else c: int(n) for c, n in wanted.items()}

    def _clamp_k(self, task: ClassTask, n_rows: int) -> int:
        """Record and return the k that a set of `n_rows` rows allows."""
        self.k_[task.label] = int(min(self.k, n_rows - 1))
        return self.k_[task.label]

    def _require(self, label: Any, found: int, needed: int, what: str = "rows") -> None:
        if found < needed:
            raise ValueError(
                f"{type(self).__name__} cannot oversample class {label!r}: found {found} "
                f"{what}, needs at least {needed}. Try BDASMOTE, which has no such limit."
            )


class OverSampler(Sampler, BaseOverSampler):
    """A sampler that only adds rows, and exactly as many as asked."""
