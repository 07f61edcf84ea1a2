"""One adapter that gives every sampler, ours or not, the same k, N and r and valid categories."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import CondensedNearestNeighbour, NearMiss, OneSidedSelection
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from autobalance.encoding.layout import kinds_of, layout_of, named
from autobalance.samplers._base import Sampler
from autobalance.samplers._columns import flag_groups, is_polars
from autobalance.samplers._matrices import stored_width
from autobalance.samplers._smote import ClassicSMOTE
from autobalance.samplers._teacher_smote import TeacherSMOTE
from autobalance.samplers.amounts import BALANCE, count_classes, grown_counts, shrunk_counts
from autobalance.samplers.lineage import Lineage, trace

MAX_SYNTHETIC_ROWS = 200_000
MAX_SYNTHETIC_CELLS = 20_000_000
_NEIGHBOUR_ARGUMENTS = ("k_neighbors", "n_neighbors")


class NotApplicable(ValueError):
    """A sampler or classifier cannot run on these rows, or would change nothing."""


def _restore_flags(X: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """Move interpolated flags and one-hot groups to the nearest valid level."""
    for group in flag_groups(X):
        block = resampled[:, group]
        if block.shape[1] == 1:
            block[:] = block >= 0.5
        else:
            block[:] = np.arange(block.shape[1]) == block.argmax(axis=1)[:, None]
    return resampled


class Resampler(BaseEstimator):
    """Run a sampler's class with the class counts and the k that fit the rows it is given.

    `sampler` may also be an object with `fit_resample` or `sample`. A copy of it runs with its own
    settings, and with this `random_state` if it has none.

    The sampler measures distances in the basic columns alone. A new row takes every derived
    column from its parent: a value between two class rates would mark it as one of the rare class.

    After `fit_resample`, `sampler_` is the fitted sampler, `rows_requested_` the number of new
    rows asked of it, and `notes_` says what was clamped. Raises `NotApplicable` if the sampler
    fails or changes nothing.
    """

    def __init__(self, sampler: Any, arguments: dict[str, Any], random_state: Any) -> None:
        self.sampler = sampler
        self.arguments = arguments
        self.random_state = random_state

    @property
    def sampler_class(self) -> type:
        return self.sampler if isinstance(self.sampler, type) else type(self.sampler)

    def __sklearn_clone__(self) -> "Resampler":
        """A copy, since `clone` may fail on a sampler that is no scikit-learn estimator."""
        return type(self)(**deepcopy(self.get_params(deep=False)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "sampler_class" in state:  # a release that rounded SMOTE's N down to whole hundreds
            state["sampler"], N = state.pop("sampler_class"), state["arguments"].get("N")
            if issubclass(state["sampler"], ClassicSMOTE) and N not in (None, BALANCE) and N > 100:
                state["arguments"] = {**state["arguments"], "N": N // 100 * 100}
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
        kinds, labels, rows = kinds_of(X), np.asarray(y), self._numbers(X)
        is_derived, is_seen = kinds != "", (kinds == "") | (kinds == "rate")
        seen = rows if is_seen.all() else np.ascontiguousarray(rows[:, is_seen])
        new_rows, new_labels = self._run(seen, labels, weights)
        if not always and not is_derived.any():
            return named(new_rows, layout_of(X)), new_labels, None
        lineage = trace(seen, labels, new_rows, new_labels, self.sampler_)
        if is_derived.any():
            whole = rows[lineage.parents]
            whole[:, ~is_derived] = new_rows[:, ~is_derived[is_seen]]
            new_rows = whole
        return named(new_rows, layout_of(X)), new_labels, lineage

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return np.array(numbered if input_features is None else input_features, dtype=object)

    def _numbers(self, X: Any) -> Any:
        if not sparse.issparse(X):
            rows = np.asarray(X)
        else:
            rows = X.tocsr() if takes_sparse(self.sampler_class) else X.toarray()
        self.n_features_in_ = rows.shape[1]
        # imbalanced-learn would truncate new rows to an integer input's type.
        return rows if rows.dtype.kind == "f" else rows.astype(float)

    def _run(self, rows: Any, labels: np.ndarray, weights: Any) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        self.rows_requested_ = 0
        is_sparse = sparse.issparse(rows)
        width = stored_width(rows) * (2 if is_sparse else 1)  # a new row fills two rows' columns
        try:
            self.sampler_ = self._configure(count_classes(labels), width)
            run = getattr(self.sampler_, "fit_resample", None) or self.sampler_.sample
            weighted = {"sample_weight": weights} if isinstance(self.sampler_, TeacherSMOTE) else {}
            # The copy protects the fold, which later trials share, from a careless sampler.
            new_rows, new_labels = run(rows.copy(), labels.copy(), **weighted)
        except (ValueError, RuntimeError) as error:
            raise NotApplicable(f"{self.sampler_class.__name__}: {error}") from error
        new_labels = np.asarray(new_labels)
        self._check(labels, new_labels)
        if is_sparse:
            return type(rows)(new_rows, dtype=rows.dtype), new_labels
        return _restore_flags(rows, np.array(new_rows, dtype=rows.dtype)), new_labels

    def _check(self, y: np.ndarray, new_y: np.ndarray) -> None:
        name, before, after = self.sampler_class.__name__, count_classes(y), count_classes(new_y)
        if before == after:
            raise NotApplicable(f"{name} added and removed no rows")
        if len(after) < len(before):
            raise NotApplicable(f"{name} removed every row of a class")

    def _configure(self, counts: dict[Any, int], width: int) -> Any:
        if not isinstance(self.sampler, type):
            return self.copy_of_given()
        cls, arguments = self.sampler, dict(self.arguments)
        accepted = parameters_of(cls)
        if "random_state" in accepted:
            arguments.setdefault("random_state", self.random_state)
        N = arguments.pop("N", None)
        if issubclass(cls, TeacherSMOTE):  # its N and k count the rows of all classes
            sampler, size = cls(**arguments, N=N), sum(counts.values())
            allowed = self._rows_allowed(sampler.rows_wanted(size), width)
            return sampler.set_params(N=100 * allowed / size) if self.notes_ else sampler
        if issubclass(cls, BaseUnderSampler):
            arguments.setdefault("sampling_strategy", shrunk_counts(counts, N))
        elif "sampling_strategy" in accepted and not issubclass(cls, BaseCleaningSampler):
            if "sampling_strategy" not in arguments:
                arguments |= self._amount(counts, N, width)
        elif N is not None:
            arguments["N"] = N
        if "k" not in accepted:
            self._adopt_own_k(arguments, accepted)
        if "k" in arguments and arguments["k"] >= min(counts.values()) > 1:
            arguments["k"] = min(counts.values()) - 1
            self.notes_.append(f"k lowered to {arguments['k']} to fit the rarest class")
        if "k" not in accepted and arguments.keys() & {"k", "r"}:
            self._translate_neighbours(arguments, accepted)
        return cls(**arguments)

    def copy_of_given(self) -> Any:
        sampler = deepcopy(self.sampler)
        if isinstance(sampler, BaseEstimator) and getattr(sampler, "random_state", 0) is None:
            sampler.set_params(random_state=self.random_state)
        return sampler

    def _rows_allowed(self, requested: int, width: int) -> int:
        self.rows_requested_ = requested
        limit = min(MAX_SYNTHETIC_ROWS, MAX_SYNTHETIC_CELLS // width)
        if requested > limit:
            self.notes_.append(f"synthetic rows capped at {limit}")
        return min(requested, limit)

    def _amount(self, counts: dict[Any, int], N: Any, width: int) -> dict[str, Any]:
        """N as class sizes, which no sampler rounds. Below 100, SMOTE's N also limits its pairs."""
        added = {label: size - counts[label] for label, size in grown_counts(counts, N).items()}
        requested = sum(added.values())
        if (allowed := self._rows_allowed(requested, width)) < requested:
            added = {label: n * allowed // requested for label, n in added.items()}
        elif issubclass(self.sampler, ClassicSMOTE) and N not in (None, BALANCE) and N < 100:
            smaller = sorted(counts, key=counts.__getitem__)[:-1]
            if all(added[label] == int(counts[label] * N / 100 + 1e-9) for label in smaller):
                return {"N": N}
        return {"sampling_strategy": {label: counts[label] + n for label, n in added.items() if n}}

    def _adopt_own_k(self, arguments: dict[str, Any], accepted: Mapping[str, Any]) -> None:
        """A count under the class's own name for it becomes k, so that r and clamping apply."""
        name = _neighbour_argument(accepted)
        if name is None or "k" in arguments:
            return
        own = arguments.get(name, accepted[name].default)
        if isinstance(own, int) and (name == "k_neighbors" or "r" in arguments):
            arguments["k"] = own

    def _translate_neighbours(self, arguments: dict[str, Any], accepted: Mapping[str, Any]) -> None:
        cls, name = self.sampler_class, _neighbour_argument(accepted)
        takes_classifier = issubclass(cls, CondensedNearestNeighbour | OneSidedSelection)
        k, r = arguments.pop("k", 1 if takes_classifier else 5), arguments.pop("r", 2)
        # Most of imbalanced-learn counts the row itself among a neighbours object's neighbours.
        search = NearestNeighbors(n_neighbors=k + (not issubclass(cls, NearMiss)), p=r)
        if issubclass(cls, SMOTEENN | SMOTETomek):
            shared = {key: arguments[key] for key in ("sampling_strategy", "random_state")}
            arguments["smote"] = SMOTE(k_neighbors=search, **shared)
        elif name is None:
            raise ValueError("it has no neighbour argument for k and r to set")
        elif takes_classifier:
            arguments[name] = KNeighborsClassifier(n_neighbors=k, p=r)
        else:
            arguments[name] = search if _is_imblearn(cls) else k


def _neighbour_argument(accepted: Mapping[str, Any]) -> str | None:
    return next((name for name in _NEIGHBOUR_ARGUMENTS if name in accepted), None)


def _is_imblearn(cls: type) -> bool:
    return any(parent.__module__.startswith("imblearn") for parent in cls.mro())


def takes_sparse(sampler_class: type) -> bool:
    """Whether it works on a sparse matrix without making it dense."""
    if issubclass(sampler_class, Sampler):
        return sampler_class._keeps_sparse
    return _is_imblearn(sampler_class)


@cache
def parameters_of(function: Any) -> Mapping[str, Any]:
    return signature(function).parameters
