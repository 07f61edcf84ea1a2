"""Fit a space to one table, so that arguments about columns reach the columns that are meant.

A classifier gets the encoded matrix, whose columns are not the user's. So constraints that the
user gave by position are rewritten by name, a Pipeline that picks columns gets the raw table, and
any other argument about columns is refused.
"""

import ast
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from autobalance.columns.schema import Schema
from autobalance.errors import InputError
from autobalance.spaces.constraints import monotone_argument
from autobalance.spaces.estimators import library_of, parts_of, prototype
from autobalance.spaces.own_pipeline import own_encoder, with_own_encoder
from autobalance.spaces.space import Entry, Space
from autobalance.spaces.subset import with_classifiers

_MONOTONE = {"monotone_constraints", "monotone_constraint", "mc", "monotonic_cst"}
_INTERACTIONS = {"interaction_constraints", "interaction_cst"}
_CATEGORICAL = {
    *("categorical_feature", "categorical_features", "categorical_column"),
    *("cat_feature", "cat_features", "cat_column", "feature_types"),
}
_ABOUT_COLUMNS = {
    *(_MONOTONE | _INTERACTIONS | _CATEGORICAL),
    *("feature_weights", "feature_contri", "feature_contrib", "feature_penalty"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "max_bin_by_feature"),
    *("forcedsplits_filename", "forcedbins_filename", "ignored_features", "per_feature_ctr"),
    *("text_features", "embedding_features", "per_float_feature_quantization"),
    *("first_feature_use_penalties", "per_object_feature_penalties"),
}
_FOR_ANY_COLUMNS = ("from_dtype", "auto", "pairwise", "no_interactions")
# scikit-learn's transformers that need the user's own values, not scaled ones.
_ON_RAW_VALUES = {"FunctionTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_USE_A_PIPELINE = "Give a Pipeline that starts with a ColumnTransformer, or leave it out"


def for_table(
    space: Space, data: Any, X: Any = None, monotone: Any = None, named: bool = True
) -> Space:
    """Return the space for a `Dataset`. Only a user's Pipeline needs `X`, the raw table.

    With `monotone`, a classifier that cannot honour it is refused if the user `named` the
    classifiers, and is otherwise left out.
    """
    for entry in space.samplers.values():
        for argument in _about_columns(entry):
            _refuse(entry, argument, "Leave it out: every sampler here keeps categories valid")
    sources = space.source["classifiers"]
    tables = {
        name: _by_name(entry, sources[name], data, X) for name, entry in space.classifiers.items()
    }
    directions = {} if monotone is None else _checked(monotone, data)
    if not directions:
        return with_classifiers(space, tables)

    able = [name for name, entry in space.classifiers.items() if _can_be_monotone(entry)]
    unable = [name for name in tables if name not in able]
    if unable and (named or not able):
        raise InputError(
            f"monotone: {', '.join(unable)} cannot keep a column monotone. Use lightgbm, "
            "additive, xgboost, catboost or a forest, with no `features`"
        )
    tables = {name: _merged(name, tables[name], directions) for name in able}
    return with_classifiers(replace(space, name=f"monotone {space.name}"), tables)


def _checked(monotone: Any, data: Any) -> dict[str, int]:
    """Check the user's `monotone`, and return the direction of each column by name."""
    if not isinstance(monotone, Mapping):
        raise InputError(f"monotone must be a dict such as {{'debt': 1}}, got {monotone!r}")
    if monotone and (len(data.classes) > 2 or data.is_sparse):
        raise InputError("monotone needs a dense table and two classes. Leave it out")
    for name, direction in monotone.items():
        if direction not in (1, -1, 0):
            raise InputError(f"monotone: {name!r} needs 1 (up) or -1 (down), got {direction!r}")
    directions = {
        _column(column, data.schema, "monotone"): int(direction)
        for column, direction in monotone.items()
        if direction
    }
    for name in directions:
        if data.schema.kinds.get(name) in ("category", "text"):
            raise InputError(f"monotone: {name!r} holds text, which has no order. Give numbers")
    return directions


def _column(given: Any, schema: Schema, where: str) -> str:
    """Return a column's name, from its name or position."""
    if str(given) in schema.names and (isinstance(given, str) or not schema.named):
        return str(given)
    if isinstance(given, int | np.integer) and 0 <= given < len(schema.names):
        return schema.names[given]
    raise InputError(f"{where}: there is no column {given!r} among {', '.join(schema.names)}")


def _can_be_monotone(entry: Entry) -> bool:
    """Say whether the classifier takes monotone constraints, and nothing in it may break them."""
    features = entry.fixed.get("features", "standard")
    is_reshaped = "features" in entry.search or features != "standard"
    has_linear_leaves = "linear_tree" in entry.search or entry.fixed.get("linear_tree")
    if is_reshaped or has_linear_leaves:
        return False
    return monotone_argument(prototype(entry)) is not None


def _merged(name: str, table: Mapping[str, Any], directions: dict[str, int]) -> dict[str, Any]:
    """Add the search's directions to those that an entry's plain data has of its own."""
    own = table.get("monotone", {})
    for column, direction in own.items():
        if directions.get(column, direction) != direction:
            raise InputError(f"monotone: {name} has the other direction for {column!r}. Keep one")
    return {**table, "monotone": {**own, **directions}}


def _about_columns(entry: Entry) -> dict[str, Any]:
    """Return the arguments that speak of certain columns, those of inner estimators too."""
    given = entry.estimator.get_params() if hasattr(entry.estimator, "get_params") else {}
    found = {}
    for name, value in {**entry.fixed, **entry.search, **given}.items():
        is_for_any_columns = value is None or (isinstance(value, str) and value in _FOR_ANY_COLUMNS)
        if name.rpartition("__")[2] in _ABOUT_COLUMNS and not is_for_any_columns:
            found[name] = value
    return found


def _picks_columns(pipeline: Pipeline) -> bool:
    """Say whether a Pipeline may need the raw table.

    Only scikit-learn's own transformers are known to treat all columns alike.
    """
    transformers = (part for part in parts_of(pipeline) if hasattr(part, "transform"))
    return any(
        isinstance(part, ColumnTransformer)
        or type(part).__name__ in _ON_RAW_VALUES
        or library_of(part) not in ("sklearn", "imblearn")
        for part in transformers
    )


def _by_name(entry: Entry, source: Mapping[str, Any], data: Any, X: Any) -> dict[str, Any]:
    """Return the entry's plain data, in which no argument refers to a column by its position."""
    table = dict(source)
    estimator = entry.estimator
    arguments = _about_columns(entry)
    if arguments and data.is_sparse:
        _refuse(entry, next(iter(arguments)), "Give a dense table")
    if isinstance(estimator, Pipeline):
        is_ready = data.is_sparse or own_encoder(entry) is not None
        if not is_ready and (arguments or _picks_columns(estimator)):
            table["estimator"] = with_own_encoder(estimator, data.schema, X)
        return table
    if any(isinstance(part, ColumnTransformer) for part in parts_of(estimator)):
        _refuse(entry, "ColumnTransformer", "Make it the first step of an outer Pipeline")

    for argument, value in arguments.items():
        if argument in entry.search or argument not in _MONOTONE | _INTERACTIONS | _CATEGORICAL:
            _refuse(entry, argument, _USE_A_PIPELINE)
        table |= _translated(entry, argument, value, data)
    if arguments and estimator is None:
        table["fixed"] = _without(table["fixed"], arguments)
    elif arguments:
        rest = _without(estimator.get_params(deep=False), arguments)
        table["estimator"] = type(estimator)(**rest)

    if "monotone" in table:
        if not _can_be_monotone(entry):
            _refuse(entry, "monotone constraints", "Use trees, with no `features`")
        table["monotone"] = _checked(table["monotone"], data)
    return table


def _without(arguments: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


def _translated(entry: Entry, argument: str, value: Any, data: Any) -> dict[str, Any]:
    """Turn a library's argument about columns into keys of an entry's plain data."""
    schema = data.schema
    where = f"{entry.name}: {argument}"
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            _refuse(entry, argument, "Give a list")

    if argument in _INTERACTIONS:
        groups = [[_column(column, schema, where) for column in group] for group in value]
        return {"interactions": groups}

    if argument in _MONOTONE:
        if not isinstance(value, Mapping):
            value = _one_a_column(value, schema, where)
        sign = -1 if data.positive == 0 else 1  # the library means the later of the two labels
        directions = {
            _column(column, schema, where): sign * int(direction)
            for column, direction in value.items()
        }
        return {"monotone": directions}

    if argument == "feature_types" or np.asarray(value).dtype == bool:
        marks = _one_a_column(value, schema, where)
        value = [name for name, mark in marks.items() if mark in (True, "c")]
    for column in value:
        name = _column(column, schema, where)
        if schema.kinds.get(name) in ("number", "date"):
            raise InputError(f"{where}: {name!r} is read as numbers. Use .astype('category') on it")
    return {}  # the encoding already treats these columns as categories


def _one_a_column(values: Any, schema: Schema, where: str) -> dict[str, Any]:
    """Pair a list that has one value for each column with the columns' names."""
    if len(values) != len(schema.names):
        raise InputError(f"{where} has {len(values)} values, for {len(schema.names)} columns")
    return dict(zip(schema.names, values, strict=True))


def _refuse(entry: Entry, argument: str, fix: str) -> NoReturn:
    raise InputError(f"{entry.name}: its {argument} would not reach the columns meant. {fix}")
