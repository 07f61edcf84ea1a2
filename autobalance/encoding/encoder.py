"""The encoding of a table as a step of a scikit-learn pipeline."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from autobalance.columns.schema import Schema
from autobalance.encoding.encoding import Encoding
from autobalance.encoding.layout import named
from autobalance.encoding.levels import Constant, lookup_of_texts
from autobalance.encoding.numbers import DATE_ASPECTS, Number, Scale
from autobalance.encoding.rows import Part, Rows, TrainingRows
from autobalance.encoding.table import Blocks, current_name


class Encoder(TransformerMixin, BaseEstimator):
    """Impute, scale and encode a table, learning from the rows given to `fit` alone.

    `feature_groups` names the derived columns that follow the basic ones. Whatever depends on
    labels is computed out of fold by `fit_transform`, so that no row sees its own label.
    """

    def __init__(self, schema: Schema, feature_groups: Sequence[str] = ()) -> None:
        self.schema = schema
        self.feature_groups = feature_groups

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups=groups, times=times)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, times: Any = None, **_: Any
    ) -> np.ndarray:
        groups, times = (None if given is None else np.asarray(given) for given in (groups, times))
        training = TrainingRows(Rows(self.schema.conform(X)), np.asarray(y), None, groups, times)
        self.encoding_, matrix = Blocks(training, self.schema).encoded(self.feature_groups)
        names = list(getattr(X, "columns", ()))
        self.n_features_in_ = len(names or self.schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return matrix

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.encode(self.schema.conform(X))

    def encode(self, columns: Any) -> np.ndarray:
        """`transform` for rows that the schema has already conformed."""
        return self.encoding_.encode(columns)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.encoding_.names, dtype=object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        state.setdefault("feature_groups", [*map(current_name, state.pop("switches", ()))])
        if "scales_" in state:
            learned = [state.pop(name) for name in ("scales_", "levels_", "rates_")]
            state["encoding_"] = _from_format_1(state["schema"].kinds, *learned)
        super().__setstate__(state)


def _with_layout(method: Callable[..., Any]) -> Any:
    @wraps(method)
    def wrapped(self: Encoder, *args: Any, **kwargs: Any) -> Any:
        return named(method(self, *args, **kwargs), self.encoding_.names)

    return wrapped


# `set_output` makes a frame of what a method returns. Later steps need the layout on that too.
Encoder.fit_transform = _with_layout(Encoder.fit_transform)  # type: ignore[method-assign]


def _from_format_1(
    kinds: dict[str, str],
    scales: list[Scale],
    levels: dict[str, list[str]],
    rates: dict[str, np.ndarray],
) -> Encoding:
    """Parts that give the same matrix as the one class of the first release did."""
    numbers = [
        (name, aspect)
        for name, kind in kinds.items()
        if name not in levels
        for aspect in (DATE_ASPECTS if kind == "date" else ("",))
    ]
    parts: list[Part] = [Number(*n, scale) for n, scale in zip(numbers, scales, strict=True)]
    for column, texts in levels.items():
        if column in rates:
            table = rates[column]
            names = [f"rate__{column}"] * len(table)
        else:
            first = 0 if len(texts) > 2 else 1
            table = np.eye(len(texts), len(texts) + 1)[first:]
            names = [f"{column}_{text or 'missing'}" for text in texts[first:]]
        parts.append(lookup_of_texts(column, names, texts, table, column not in rates))
    has_outputs = any(part.names for part in parts)
    return Encoding(parts if has_outputs else [Constant(next(iter(kinds)))])
