"""One adapter that gives every sampler, ours or not, the same k, N and r and valid categories."""

from collections.abc import Mapping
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

from autobalance.encoding.layout import kinds_of, named
from autobalance.samplers._base import Sampler
from autobalance.samplers._columns import is_polars
from autobalance.samplers.amounts import (
    BALANCE,
    as_the_class_reads,
    count_classes,
    grown_counts,
    shrunk_counts,
)
from autobalance.samplers.lineage import Lineage, trace

MAX_SYNTHETIC_ROWS = 200_000
MAX_SYNTHETIC_CELLS = 20_000_000
_NEIGHBOUR_ARGUMENTS = ("k_neighbors", "n_neighbors")


class NotApplicable(ValueError):
    """A sampler or classifier cannot run on these rows, or would change nothing."""


def _flag_groups(X: np.ndarray) -> list[slice]:
    """Runs of 0/1 columns with exactly one 1 in each row, and the other 0/1 columns singly."""
    is_flag = ((X == 0) | (X == 1)).all(axis=0)
    groups, start = [], 0
    while start < X.shape[1]:
        stop, total = start + 1, X[:, start]
        if is_flag[start]:
            while total.min() < 1 >= total.max() and stop < X.shape[1] and is_flag[stop]:
                stop, total = stop + 1, total + X[:, stop]
            stop = stop if (total == 1).all() else start + 1
            groups.append(slice(start, stop))
        start = stop
    return groups


def _restore_flags(X: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """Move interpolated flags and one-hot groups to the nearest valid level."""
    for group in _flag_groups(X):
        block = resampled[:, group]
        if block.shape[1] == 1:
            block[:] = block >= 0.5
        else:
            block[:] = np.arange(block.shape[1]) == block.argmax(axis=1)[:, None]
    return resampled


class Resampler(BaseEstimator):
    """Run `sampler_class` with the class counts and the k that fit the rows it is given.

    The sampler measures distances in the basic columns alone. A new row takes every derived
    column from its parent: a value between two class rates would mark it as one of the rare class.

    After `fit_resample`, `sampler_` is the fitted sampler, `rows_requested_` the number of new
    rows asked of it, and `notes_` says what was clamped. Raises `NotApplicable` if the sampler
    fails or changes nothing.
    """

    def __init__(self, sampler_class: type, arguments: dict[str, Any], random_state: Any) -> None:
        self.sampler_class = sampler_class
        self.arguments = arguments
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "Resampler":
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        rows, labels, _ = self.traced(X, y, always=False)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(np.asarray(rows), columns=X.columns), labels
        if is_polars(X):
            return type(X)(np.asarray(rows), schema=X.columns, orient="row"), labels
        return rows, labels

    def traced(self, X: Any, y: Any, always: bool) -> tuple[Any, np.ndarray, Lineage | None]:
        """The rows, their labels and, `always` or only if it was needed, where they came from."""
        kinds, labels, rows = kinds_of(X), np.asarray(y), self._numbers(X)
        is_derived, is_seen = kinds != "", (kinds == "") | (kinds == "rate")
        seen = rows if is_seen.all() else np.ascontiguousarray(rows[:, is_seen])
        new_rows, new_labels = self._run(seen, labels)
        if not always and not is_derived.any():
            return new_rows, new_labels, None
        copied = getattr(self.sampler_, "sample_indices_", None)
        lineage = trace(seen, labels, new_rows, new_labels, copied)
        if is_derived.any():
            whole = rows[lineage.parents]
            whole[:, ~is_derived] = new_rows[:, ~is_derived[is_seen]]
            new_rows = named(whole, list(X.columns))
        return new_rows, new_labels, lineage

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

    def _run(self, rows: Any, labels: np.ndarray) -> tuple[Any, np.ndarray]:
        self.notes_: list[str] = []
        self.rows_requested_ = 0
        is_sparse = sparse.issparse(rows)
        width = 2 * rows.nnz // len(labels) + 1 if is_sparse else rows.shape[1]
        try:
            self.sampler_ = self._configure(count_classes(labels), width)
            # The copy protects the fold, which later trials share, from a careless sampler.
            new_rows, new_labels = self.sampler_.fit_resample(rows.copy(), labels.copy())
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
        cls, arguments = self.sampler_class, dict(self.arguments)
        accepted = parameters_of(cls)
        if "random_state" in accepted:
            arguments.setdefault("random_state", self.random_state)
        N = as_the_class_reads(arguments.pop("N", None), cls)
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

    def _amount(self, counts: dict[Any, int], N: Any, width: int) -> dict[str, Any]:
        """Our own samplers get N as it is, unless a class would outgrow the largest or a limit."""
        added = {label: size - counts[label] for label, size in grown_counts(counts, N).items()}
        self.rows_requested_ = sum(added.values())
        limit = min(MAX_SYNTHETIC_ROWS, MAX_SYNTHETIC_CELLS // width)
        if self.rows_requested_ > limit:
            self.notes_.append(f"synthetic rows capped at {limit}")
            added = {label: n * limit // self.rows_requested_ for label, n in added.items()}
        elif issubclass(self.sampler_class, Sampler) and N not in (None, BALANCE):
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
    """Our own samplers accept a sparse matrix only by making it dense."""
    return _is_imblearn(sampler_class) and not issubclass(sampler_class, Sampler)


@cache
def parameters_of(function: Any) -> Mapping[str, Any]:
    return signature(function).parameters
