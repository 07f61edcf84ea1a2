"""The adapter through which a search, the plugin and `resample` run every sampler."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import ClusterCentroids
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from scipy import sparse
from sklearn.base import BaseEstimator

from autobalance.encoding.layout import kinds_of, layout_of, named, origins_of
from autobalance.samplers._base import OverSampler, Sampler
from autobalance.samplers._columns import flag_groups, is_polars
from autobalance.samplers._matrices import stored_width
from autobalance.samplers._smote import ClassicSMOTE, whole_hundreds
from autobalance.samplers._teacher_smote import RELEASED_DEFAULTS, TeacherSMOTE
from autobalance.samplers.amounts import count_classes
from autobalance.samplers.arguments import SamplerBuilder, is_from_imblearn
from autobalance.samplers.lineage import Lineage, nearby_of_class, trace
from autobalance.samplers.plausibility import rules_of

MAX_SYNTHETIC_ROWS = 200_000
MAX_SYNTHETIC_CELLS = 20_000_000


class NotApplicable(ValueError):
    """A sampler or classifier cannot run on these rows, or would change nothing."""


class Resampler(BaseEstimator):
    """Run a sampler's class with settings that fit the rows, and mend what it makes.

    Every new row is then one that could exist: see `autobalance.samplers.plausibility`.

    In a matrix that a search encoded, the sampler measures distances in the basic columns alone.
    A new row takes every derived column from its parent, because a value between two class rates
    would mark it as one of the rare class.

    Parameters
    ----------
    sampler : class or object
        A class is built from `arguments`. An object with `fit_resample` or `sample` is used as
        given: a copy of it runs with its own settings, and its rows are not mended.
    arguments : dict
        For the class. `k`, `N` and `r` mean the same for every class.
    random_state : int or None
        For a sampler that has no seed of its own.
    as_released : bool, default=False
        Make the rows that version 1.1.0 made. This is set when a pickle of that time is opened.

    Attributes
    ----------
    sampler_ : sampler
        The fitted sampler.
    rows_requested_ : int
        The number of new rows that was asked of it.
    notes_ : list of str
        The settings that had to be lowered.

    Raises
    ------
    NotApplicable
        From `fit_resample`, if the sampler fails or changes nothing.

    Examples
    --------
    >>> import numpy as np
    >>> from autobalance.samplers import SMOTE
    >>> from autobalance.samplers.resampler import Resampler
    >>> term = np.resize([12.0, 36.0, 60.0], 100)
    >>> X, y = np.column_stack([term, np.arange(100.0)]), np.arange(100) % 10 == 0
    >>> X_new, y_new = Resampler(SMOTE, {"N": 190}, 0).fit_resample(X, y)
    >>> len(y_new), np.unique(X_new[:, 0]).tolist()
    (119, [12.0, 36.0, 60.0])
    """

    def __init__(
        self, sampler: Any, arguments: dict[str, Any], random_state: Any, as_released: bool = False
    ) -> None:
        self.sampler = sampler
        self.arguments = arguments
        self.random_state = random_state
        self.as_released = as_released

    @property
    def sampler_class(self) -> type:
        return self.sampler if isinstance(self.sampler, type) else type(self.sampler)

    def __sklearn_clone__(self) -> "Resampler":
        """A copy, since `clone` may fail on a sampler that is no scikit-learn estimator."""
        return type(self)(**deepcopy(self.get_params(deep=False)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "sampler_class" in state:  # from a version whose trials rounded SMOTE's N as well
            state["sampler"] = state.pop("sampler_class")
            if issubclass(state["sampler"], ClassicSMOTE):
                N = whole_hundreds(state["arguments"].get("N"))
                state["arguments"] = {**state["arguments"], "N": N}
        if "as_released" not in state:
            state["as_released"] = True
            if state["sampler"] is TeacherSMOTE:
                state["arguments"] = {**RELEASED_DEFAULTS, **state["arguments"]}
        super().__setstate__(state)

    def fit(self, X: Any, y: Any) -> "Resampler":
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        rows, labels, _ = self.traced(X, y, always=False)
        if isinstance(X, pd.DataFrame):
            rows = pd.DataFrame(np.asarray(rows), columns=X.columns)
        elif is_polars(X):
            rows = type(X)(np.asarray(rows), schema=X.columns, orient="row")
        return named(rows, layout_of(X)), labels

    def traced(
        self, X: Any, y: Any, always: bool, weights: Any = None
    ) -> tuple[Any, np.ndarray, Lineage | None]:
        """The rows, their labels and, `always` or only if it was needed, where they came from."""
        rows = self._numbers(X)
        labels = np.asarray(y)
        kinds = kinds_of(X)
        is_derived = kinds != ""
        is_seen = ~is_derived | (kinds == "rate")
        seen = rows if is_seen.all() else np.ascontiguousarray(rows[:, is_seen])
        new_rows, new_labels = self._run(seen, labels, weights)
        if self.as_released and not sparse.issparse(rows):
            _restore_flags(seen, new_rows)

        lineage = None
        if always or is_derived.any():
            lineage = trace(seen, labels, new_rows, new_labels, self.sampler_)
        if lineage is None or not is_derived.any():
            new_rows = self._mended(rows, labels, new_rows, new_labels, lineage)
            return named(new_rows, layout_of(X)), new_labels, lineage

        whole = rows[lineage.parents]
        basic = new_rows[:, ~is_derived[is_seen]]
        if self.mends and "rate" in kinds:
            # A category of many levels is the parent's, and may fix the others, as a town fixes
            # its country. Its rates do not show which, so all categories are the parent's.
            is_level = np.array([origin.kind == "level" for origin in origins_of(X)])
            basic[:, is_level[~is_derived]] = whole[:, is_level]
        if basic.size:
            basic = self._mended(rows[:, ~is_derived], labels, basic, new_labels, lineage)
        whole[:, ~is_derived] = basic
        return named(whole, layout_of(X)), new_labels, lineage

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return np.array(numbered if input_features is None else input_features, dtype=object)

    def copy_of_given(self) -> Any:
        sampler = deepcopy(self.sampler)
        if isinstance(sampler, BaseEstimator) and getattr(sampler, "random_state", 0) is None:
            sampler.set_params(random_state=self.random_state)
        return sampler

    def _numbers(self, X: Any) -> Any:
        if not sparse.issparse(X):
            rows = np.asarray(X)
        elif takes_sparse(self.sampler_class):
            rows = X.tocsr()
        else:
            rows = X.toarray()
        self.n_features_in_ = rows.shape[1]
        # imbalanced-learn would truncate new rows to an integer input's type.
        return rows if rows.dtype.kind == "f" else rows.astype(float)

    def _run(self, rows: Any, labels: np.ndarray, weights: Any) -> tuple[Any, np.ndarray]:
        """The sampler's output, in the type of `rows` and in memory of its own."""
        counts = count_classes(labels)
        # A fold is shared by later trials, so a sampler that is not ours works on copies.
        is_ours = issubclass(self.sampler_class, Sampler)
        given = (rows, labels) if is_ours else (rows.copy(), labels.copy())
        try:
            self.sampler_ = self._build(counts, rows)
            run = getattr(self.sampler_, "fit_resample", None) or self.sampler_.sample
            weighted = {"sample_weight": weights} if isinstance(self.sampler_, TeacherSMOTE) else {}
            new_rows, new_labels = run(*given, **weighted)
        except (ValueError, RuntimeError) as error:
            raise NotApplicable(f"{self.sampler_class.__name__}: {error}") from error
        new_labels = np.asarray(new_labels)
        self._check(counts, count_classes(new_labels))
        if sparse.issparse(rows):
            return type(rows)(new_rows, dtype=rows.dtype), new_labels
        return np.require(new_rows, rows.dtype, ["WRITEABLE", "ENSUREARRAY"]), new_labels

    def _build(self, counts: dict[Any, int], rows: Any) -> Any:
        self.notes_: list[str] = []
        self.rows_requested_ = 0
        if not isinstance(self.sampler, type):
            return self.copy_of_given()
        # A new sparse row fills the columns of two real ones.
        width = stored_width(rows) * (2 if sparse.issparse(rows) else 1)
        max_rows = min(MAX_SYNTHETIC_ROWS, MAX_SYNTHETIC_CELLS // width)
        builder = SamplerBuilder(self.sampler, counts, max_rows, stop_at_largest=self.as_released)
        sampler = builder.build(self.arguments, self.random_state)
        self.notes_ = builder.notes
        self.rows_requested_ = builder.rows_requested
        return sampler

    def _check(self, before: dict[Any, int], after: dict[Any, int]) -> None:
        name = self.sampler_class.__name__
        if before == after:
            raise NotApplicable(f"{name} added and removed no rows")
        if len(after) < len(before):
            raise NotApplicable(f"{name} removed every row of a class")

    @property
    def mends(self) -> bool:
        """Whether the sampler's rows are mended."""
        is_built_here = isinstance(self.sampler, type)
        return is_built_here and not self.as_released and not _only_copies_rows(self.sampler)

    def _mended(
        self, X: Any, y: np.ndarray, rows: Any, labels: np.ndarray, lineage: Lineage | None
    ) -> Any:
        """`rows`, which the sampler made from X, with every row one that could exist."""
        if not self.mends:
            return rows
        try:
            rules = rules_of(X)
        except ValueError as error:
            raise NotApplicable(f"{self.sampler_class.__name__}: {error}") from error
        # Mending leaves a real row as it is, so skipping those that come first only saves time.
        real_rows_lead = isinstance(self.sampler_, OverSampler | TeacherSMOTE)
        start = len(y) if real_rows_lead and not sparse.issparse(rows) else 0
        parents = getattr(self.sampler_, "parents_", None) if lineage is None else lineage.parents

        def donors_of(positions: np.ndarray) -> np.ndarray:
            positions = start + positions
            if parents is not None:
                return parents[positions]
            return nearby_of_class(X, y, rows[positions], labels[positions])

        if sparse.issparse(rows):
            return rules.mend(rows, donors_of)
        rules.mend(rows[start:], donors_of)
        return rows


def _only_copies_rows(cls: type) -> bool:
    selects = issubclass(cls, RandomOverSampler | BaseUnderSampler | BaseCleaningSampler)
    return selects and not issubclass(cls, ClusterCentroids)


def _restore_flags(X: np.ndarray, resampled: np.ndarray) -> None:
    """All the mending that version 1.1.0 did: flags and one-hot groups get the nearest level."""
    for group in flag_groups(X):
        block = resampled[:, group]
        if block.shape[1] == 1:
            block[:] = block >= 0.5
        else:
            block[:] = np.arange(block.shape[1]) == block.argmax(axis=1)[:, None]


def takes_sparse(sampler_class: type) -> bool:
    """Whether it works on a sparse matrix without making it dense."""
    if issubclass(sampler_class, Sampler):
        return sampler_class._keeps_sparse
    return is_from_imblearn(sampler_class)
