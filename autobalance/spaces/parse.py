"""Read a space, and refuse a faulty one, naming the key at fault.

`where` is always the start of such a message: the file, then the keys that lead to the value.
"""

import math
import os
import pkgutil
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, NoReturn

from autobalance.encoding.features import KINDS
from autobalance.errors import InputError
from autobalance.samplers.amounts import BALANCE
from autobalance.spaces.estimators import unfitted
from autobalance.spaces.presets import preset_names, preset_text
from autobalance.spaces.space import CLASS_WEIGHT, NONE, Entry, Range, Space

FORMAT = 1
_SECTIONS = ("samplers", "classifiers")
_RANGE_KINDS = ("int", "float", "choice")
_LIMITS = ("max_rows", "max_columns")
# Keys of a classifier's table that become fields of its `Entry` as they are.
_CLASSIFIER_OPTIONS = ("compare_only", "monotone", "interactions")
_EXTRAS = ("xgboost", "catboost")
# Parameters that autobalance applies itself, so that any class may have them.
_SHARED = {"samplers": ("k", "N", "r"), "classifiers": ("features",)}


def load_space(space: str | os.PathLike[str] | Mapping[str, Any]) -> Space:
    """Load a space from a preset's name, the path of a TOML file, or the same content as a dict."""
    loaded = parse_space(*_read(space))
    for section in _SECTIONS:
        for entry in getattr(loaded, section).values():
            _check_conditions(entry, section, loaded)
    return loaded


def _read(space: Any) -> tuple[Mapping[str, Any], str]:
    """Return the space as plain data, and its name."""
    if isinstance(space, Mapping):
        return space, "space"
    if not isinstance(space, str | os.PathLike):
        raise InputError(f"space must be a preset's name, a path or a dict, got {space!r}")
    if space in preset_names():
        return tomllib.loads(preset_text(str(space))), str(space)
    path = Path(space)
    if not path.is_file():
        presets = ", ".join(preset_names())
        raise InputError(f"space {str(space)!r} is neither a file nor a preset ({presets})")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}") from None


def parse_space(source: Mapping[str, Any], name: str) -> Space:
    """Check a space's plain data, with any preset that it extends, and return it as records."""
    version = source.get("version", FORMAT)
    if version != FORMAT:
        _refuse(
            f"{name}: version",
            f"this release reads space format {FORMAT}, and the file has format {version!r}. "
            "Upgrade autobalance or correct the number",
        )
    _only(source, ("version", "extends", *_SECTIONS), name)
    base = tomllib.loads(preset_text(source["extends"])) if "extends" in source else {}
    if "extends" in base:
        base = dict(parse_space(base, name).source)

    merged: dict[str, Any] = {"version": FORMAT}
    entries = {}
    for section in _SECTIONS:
        tables = {**base.get(section, {}), **_table(source, section, f"{name}: ")}
        merged[section] = tables
        if not tables:
            _refuse(name, f"needs at least one [{section}.NAME] table, or `extends`")
        entries[section] = {
            key: _entry(key, _table(tables, key, f"{name}: {section}."), section, name)
            for key in tables
        }
    space = Space(name, entries["samplers"], entries["classifiers"], merged)
    for shared in space.samplers.keys() & space.classifiers.keys():
        _refuse(name, f"{shared!r} names both a sampler and a classifier; rename one")
    return space


def _refuse(where: str, problem: str) -> NoReturn:
    raise InputError(f"{where}: {problem}")


def _table(parent: Mapping[str, Any], key: str, prefix: str) -> Mapping[str, Any]:
    """Return the table under `key`, or an empty one if there is none."""
    value = parent.get(key, {})
    if not isinstance(value, Mapping):
        _refuse(prefix + key, f"must be a table, got {value!r}")
    return value


def _only(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    """Refuse any key that is not `known`."""
    for key in table:
        if key not in known:
            _refuse(where, f"unknown key {key!r}; expected one of: {', '.join(known) or 'none'}")


def _value(value: Any) -> Any:
    """Read `{ none = true }` as None, for which TOML has no word."""
    return None if value == {"none": True} else value


def _entry(name: str, table: Mapping[str, Any], section: str, file: str) -> Entry:
    """Read the table of one sampler or classifier."""
    where = f"{file}: {section}.{name}"
    if not re.fullmatch(r"[\w-]+", name):
        _refuse(where, "a name may hold letters, digits, _ and - only")
    options = {key: table[key] for key in _CLASSIFIER_OPTIONS if key in table}
    if "estimator" in table:
        _only(table, ("estimator", *options), where)
        return replace(_object_entry(name, table["estimator"], section, where), **options)

    own_keys = ("stopping", *_CLASSIFIER_OPTIONS) if section == "classifiers" else ()
    _only(table, ("class", "fixed", "search", *_LIMITS, *own_keys), where)
    fixed = {key: _value(value) for key, value in _table(table, "fixed", f"{where}.").items()}
    search = _ranges(table, "search", where)
    _only(_ranges(table, "stopping", where), search, f"{where}.stopping")
    limits = {key: table[key] for key in _LIMITS if key in table}
    entry = Entry(name, table.get("class"), fixed, search, **limits, **options)
    _check_arguments(entry, section, where)
    for key, limit in limits.items():
        if type(limit) is not int or limit < 1:
            _refuse(f"{where}.{key}", f"must be a whole number above 0, got {limit!r}")
    return entry


def _check_arguments(entry: Entry, section: str, where: str) -> None:
    """Refuse arguments that the class does not take, or that contradict each other."""
    accepted = _arguments(entry.name, entry.path, section, where)
    if accepted is not None:
        _only(entry.fixed, accepted, f"{where}.fixed")
        _only(entry.search, accepted, f"{where}.search")
    for key in entry.fixed.keys() & entry.search.keys():
        _refuse(where, f"{key!r} is both fixed and searched; keep one")
    if {"N", "sampling_strategy"} <= {*entry.fixed, *entry.search}:
        _refuse(where, "N and sampling_strategy both set the amount; keep one")
    for key in _SHARED[section]:
        if key in entry.fixed:
            _check_shared(key, entry.fixed[key], where)
        if key in entry.search:
            for value in entry.search[key].values:
                _check_shared(key, value, where)


def _object_entry(name: str, given: Any, section: str, where: str) -> Entry:
    """Make an entry of a sampler or classifier that is used as given, with nothing to search."""
    methods, example = {
        "samplers": (("fit_resample", "sample"), "SMOTE()"),
        "classifiers": (("predict_proba", "decision_function"), "SVC()"),
    }[section]
    has_method = any(hasattr(given, method) for method in methods)
    can_be_copied = section == "samplers" or hasattr(given, "get_params")
    if isinstance(given, type) or not has_method or not can_be_copied:
        needed = f"a name, or an object with {' or '.join(methods)}, such as {example}"
        _refuse(where, f"needs {needed}; got {given!r}")
    if section == "samplers":
        path = f"{type(given).__module__}.{type(given).__qualname__}"
        return Entry(name, path, estimator=given)
    return Entry(name, None, estimator=unfitted(given))


def _ranges(table: Mapping[str, Any], key: str, where: str) -> dict[str, Range]:
    """Read the ranges under `key`, which is "search" or "stopping"."""
    ranges = _table(table, key, f"{where}.")
    prefix = f"{where}.{key}."
    return {name: _range(_table(ranges, name, prefix), prefix + name) for name in ranges}


def _arguments(name: str, path: Any, section: str, where: str) -> list[str] | None:
    """Return the argument names that an entry may set, or None if its class takes any."""
    if section == "samplers" and name in (NONE, CLASS_WEIGHT):
        if path is not None:
            _refuse(where, "is built in and takes no `class`; give your sampler another name")
        return ["N"] if name == CLASS_WEIGHT else []
    parameters = signature(_imported_class(path, section, where)).parameters
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return list(dict.fromkeys([*_SHARED[section], *parameters]))


def _imported_class(path: Any, section: str, where: str) -> type:
    if not isinstance(path, str):
        _refuse(where, 'needs class = "package.module.Class"')
    try:
        cls = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        library = path.partition(".")[0]
        if isinstance(error, ModuleNotFoundError) and library in _EXTRAS:
            _refuse(where, f"needs {library}. Install it: pip install 'autobalance[{library}]'")
        _refuse(f"{where}.class", f"cannot import {path!r} ({error}); correct it or install it")
    needed = ["fit_resample"] if section == "samplers" else ["predict_proba", "decision_function"]
    if not isinstance(cls, type) or not set(needed) & set(dir(cls)):
        _refuse(f"{where}.class", f"{path!r} must be a class with {' or '.join(needed)}")
    return cls


def _check_shared(key: str, value: Any, where: str) -> None:
    """Refuse a value that k, N, r or features cannot have."""
    number = type(value) in (int, float)
    needed, met = {
        "k": ("a whole number of at least 1", type(value) is int and value >= 1),
        "N": ('a percentage above 0 or "balance"', value == BALANCE or (number and value > 0)),
        "r": ("at least 1", number and value >= 1),
        "features": (f"one of {', '.join(KINDS)}", value in KINDS),
    }[key]
    if not met:
        _refuse(where, f"{key} must be {needed}, got {value!r}")


def _range(table: Mapping[str, Any], where: str) -> Range:
    _only(table, (*_RANGE_KINDS, "log", "when"), where)
    kinds = [kind for kind in _RANGE_KINDS if kind in table]
    if len(kinds) != 1 or not isinstance(table[kinds[0]], list | tuple) or not table[kinds[0]]:
        _refuse(where, "needs exactly one of int = [low, high], float = [low, high], choice = [..]")
    kind = kinds[0]
    log = table.get("log", False)
    values = tuple(map(_value, table[kind]))
    if not isinstance(log, bool) or (log and kind == "choice"):
        _refuse(where, "log must be true or false, on an int or float range")
    if kind != "choice":
        _check_bounds(values, kind, log, where)
    elif not all(value is None or isinstance(value, str | int | float) for value in values):
        _refuse(where, "a choice must be text, a number, a boolean or { none = true }")
    when = {}
    for key, allowed in _table(table, "when", f"{where}.").items():
        if not isinstance(allowed, list | tuple):
            allowed = [allowed]
        when[key] = tuple(map(_value, allowed))
    return Range(kind, values, log, when)


def _check_bounds(values: tuple[Any, ...], kind: str, log: bool, where: str) -> None:
    to_balance = values[-1] == BALANCE and where.endswith(".N")
    numbers = values[:-1] if to_balance else values
    types = (int,) if kind == "int" else (int, float)
    if len(values) != 2 or not all(type(n) in types and math.isfinite(n) for n in numbers):
        what = "whole numbers" if kind == "int" else "numbers"
        _refuse(where, f"{kind} needs two {what}, [low, high], got {list(values)}")
    if numbers[0] > numbers[-1]:
        _refuse(where, f"low must not exceed high, got {list(values)}")
    if log and values[0] <= 0:
        _refuse(where, f"a log range needs low > 0, got {values[0]}")


def _check_conditions(entry: Entry, section: str, space: Space) -> None:
    """Refuse a `when` that can never be met.

    A condition may name the sampler, the classifier, or an earlier choice of its own entry.
    """
    known: dict[str, Collection[Any]] = {"sampler": space.samplers, "classifier": space.classifiers}
    for key, values in entry.search.items():
        where = f"{space.name}: {section}.{entry.name}.search.{key}.when"
        _only(values.when, known, where)
        for other, allowed in values.when.items():
            if unknown := [value for value in allowed if value not in known[other]]:
                _refuse(where, f"{other} is never {unknown[0]!r}; it is in {list(known[other])}")
        if values.kind == "choice":
            known[key] = values.values
