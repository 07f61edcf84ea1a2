"""A space for one table: what its classifiers are told about columns, checked and put by name."""

import ast
from collections.abc import Mapping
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
    """The space for the `Dataset` of the raw table `X`, which only a user's Pipeline needs.

    With `monotone`, a classifier that cannot honour it is refused if the user `named` the
    classifiers, and is otherwise left out.
    """
    for entry in space.samplers.values():
        for argument in _about_columns(entry):
            _refuse(entry, argument, "Leave it out: every sampler here keeps categories valid")
    sources = space.source["classifiers"]
    tables = {name: _by_name(e, sources[name], data, X) for name, e in space.classifiers.items()}
    if monotone is not None and (directions := _checked(monotone, data)):
        able = {name for name, entry in space.classifiers.items() if _can_be_monotone(entry)}
        unable = [name for name in tables if name not in able]
        if unable and (named or not able):
            raise InputError(
                f"monotone: {', '.join(unable)} cannot keep a column monotone. Use lightgbm, "
                "additive, xgboost, catboost or a forest, with no `features`"
            )
        tables = {name: _merged(name, tables[name], directions) for name in tables if name in able}
        space = replace(space, name=f"monotone {space.name}")
    return with_classifiers(space, tables)


def _checked(monotone: Any, data: Any) -> dict[str, int]:
    if not isinstance(monotone, Mapping):
        raise InputError(f"monotone must be a dict such as {{'debt': 1}}, got {monotone!r}")
    if monotone and (len(data.classes) > 2 or data.is_sparse):
        raise InputError("monotone needs a dense table and two classes. Leave it out")
    for name, direction in monotone.items():
        if direction not in (1, -1, 0):
            raise InputError(f"monotone: {name!r} needs 1 (up) or -1 (down), got {direction!r}")
    directions = {_column(c, data.schema, "monotone"): int(d) for c, d in monotone.items() if d}
    for name in directions:
        if data.schema.kinds.get(name) in ("category", "text"):
            raise InputError(f"monotone: {name!r} holds text, which has no order. Give numbers")
    return directions


def _column(given: Any, schema: Schema, where: str) -> str:
    """A column's name, from its name or position."""
    if str(given) in schema.names and (isinstance(given, str) or not schema.named):
        return str(given)
    if isinstance(given, int | np.integer) and 0 <= given < len(schema.names):
        return schema.names[given]
    raise InputError(f"{where}: there is no column {given!r} among {', '.join(schema.names)}")


def _can_be_monotone(entry: Entry) -> bool:
    bends = entry.search.keys() & {"features", "linear_tree"} or entry.fixed.get("linear_tree")
    is_reshaped = entry.fixed.get("features", "standard") != "standard"
    return monotone_argument(prototype(entry)) is not None and not bends and not is_reshaped


def _merged(name: str, table: Mapping[str, Any], directions: dict[str, int]) -> dict[str, Any]:
    own = table.get("monotone", {})
    if opposed := [column for column in own if directions.get(column, own[column]) != own[column]]:
        raise InputError(f"monotone: {name} has the other direction for {opposed[0]!r}. Keep one")
    return {**table, "monotone": {**own, **directions}}


def _told(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that say something about certain columns, those of inner estimators too."""
    return {
        key: value
        for key, value in arguments.items()
        if key.rpartition("__")[2] in _ABOUT_COLUMNS
        and value is not None
        and not (isinstance(value, str) and value in _FOR_ANY_COLUMNS)
    }


def _about_columns(entry: Entry) -> dict[str, Any]:
    given = entry.estimator.get_params() if hasattr(entry.estimator, "get_params") else {}
    return _told({**entry.fixed, **entry.search, **given})


def _picks_columns(pipeline: Pipeline) -> bool:
    """Only scikit-learn's own transformers are known to treat all columns alike."""
    transformers = (part for part in parts_of(pipeline) if hasattr(part, "transform"))
    return any(
        isinstance(part, ColumnTransformer)
        or type(part).__name__ in _ON_RAW_VALUES
        or library_of(part) not in ("sklearn", "imblearn")
        for part in transformers
    )


def _by_name(entry: Entry, table: Mapping[str, Any], data: Any, X: Any) -> dict[str, Any]:
    """The entry's plain data, in which no argument refers to a column by its position."""
    estimator, told, table = entry.estimator, _about_columns(entry), dict(table)
    if told and data.is_sparse:
        _refuse(entry, next(iter(told)), "Give a dense table")
    if isinstance(estimator, Pipeline):
        is_ready = data.is_sparse or own_encoder(entry) is not None
        if not is_ready and (told or _picks_columns(estimator)):
            table["estimator"] = with_own_encoder(estimator, data.schema, X)
        return table
    if any(isinstance(part, ColumnTransformer) for part in parts_of(estimator)):
        _refuse(entry, "ColumnTransformer", "Make it the first step of an outer Pipeline")
    for argument, value in told.items():
        if argument in entry.search or argument not in _MONOTONE | _INTERACTIONS | _CATEGORICAL:
            _refuse(entry, argument, _USE_A_PIPELINE)
        table |= _translated(entry, argument, value, data)
    if told and estimator is None:
        table["fixed"] = {key: v for key, v in table["fixed"].items() if key not in told}
    elif told:
        rest = {key: v for key, v in estimator.get_params(deep=False).items() if key not in told}
        table["estimator"] = type(estimator)(**rest)
    if "monotone" in table:
        if not _can_be_monotone(entry):
            _refuse(entry, "monotone constraints", "Use trees, with no `features`")
        table["monotone"] = _checked(table["monotone"], data)
    return table


def _translated(entry: Entry, argument: str, value: Any, data: Any) -> dict[str, Any]:
    schema, where = data.schema, f"{entry.name}: {argument}"
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            _refuse(entry, argument, "Give a list")
    if argument in _INTERACTIONS:
        return {"interactions": [[_column(c, schema, where) for c in group] for group in value]}
    is_mask = argument == "feature_types" or np.asarray(value).dtype == bool
    if is_mask or (argument in _MONOTONE and not isinstance(value, Mapping)):
        if len(value) != len(schema.names):
            raise InputError(f"{where} has {len(value)} values, for {len(schema.names)} columns")
        value = dict(zip(schema.names, value, strict=True))
    if argument in _MONOTONE:
        sign = -1 if data.positive == 0 else 1  # the library means the later of the two labels
        return {"monotone": {_column(c, schema, where): sign * int(d) for c, d in value.items()}}
    if is_mask:
        value = [name for name, mark in value.items() if mark in (True, "c")]
    for name in (_column(column, schema, where) for column in value):
        if schema.kinds.get(name) in ("number", "date"):
            raise InputError(f"{where}: {name!r} is read as numbers. Use .astype('category') on it")
    return {}  # the encoding treats them as categories


def _refuse(entry: Entry, argument: str, fix: str) -> NoReturn:
    raise InputError(f"{entry.name}: its {argument} would not reach the columns meant. {fix}")
