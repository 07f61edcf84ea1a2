"""Narrow a space to the entries that the user named, and to the ranges that suit the table."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from autobalance.errors import InputError
from autobalance.spaces.parse import parse_space
from autobalance.spaces.presets import preset_tables
from autobalance.spaces.space import NONE, Space


def subset(
    space: Space, samplers: Any = None, classifiers: Any = None, *, baseline: bool = False
) -> Space:
    """Return a space of the named entries, from this space or any preset, and the given objects.

    None keeps a whole section. `baseline` adds no resampling, which a verdict needs.
    """
    if samplers is None and classifiers is None:
        return space
    source = dict(space.source)
    if samplers is not None:
        wanted = _listed(samplers, "samplers")
        if baseline:
            wanted.append(NONE)
        source["samplers"] = _tables(space, "samplers", wanted, space.classifiers)
    if classifiers is not None:
        wanted = _listed(classifiers, "classifiers")
        source["classifiers"] = _tables(space, "classifiers", wanted, source["samplers"])
    return parse_space(source, f"part of {space.name}")


def with_classifiers(space: Space, tables: Mapping[str, Any]) -> Space:
    """Return the space with these classifiers, given as plain data, in the place of its own."""
    return parse_space({**space.source, "classifiers": tables}, space.name)


def with_stopping_ranges(space: Space) -> Space:
    """Return the space for a table so large that boosters stop early, and may have more trees."""
    tables = dict(space.source["classifiers"])
    for name, table in tables.items():
        if "stopping" in table:
            tables[name] = {**table, "search": {**table["search"], **table["stopping"]}}
    return with_classifiers(space, tables)


def _listed(given: Any, argument: str) -> list[Any]:
    """Return one name or object, or several, as a new list."""
    is_one = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
    items = [given] if is_one else list(given)
    if not items:
        raise InputError(f"{argument} is empty. Name at least one, or leave it out to search all")
    return items


def _tables(
    space: Space, section: str, wanted: list[Any], taken: Collection[str]
) -> dict[str, Any]:
    """Return the plain data of the wanted entries. An object gets a name that is not `taken`.

    Named entries keep the space's own order, so that the order of the names changes nothing.
    """
    own = space.source[section]
    known: dict[str, Any] = {NONE: {}} if section == "samplers" else {}
    known |= own
    for name, table in preset_tables(section).items():
        known.setdefault(name, table)

    names = [item for item in wanted if isinstance(item, str)]
    if unknown := [name for name in names if name not in known]:
        role = section.removesuffix("s")
        raise InputError(f"there is no {role} {unknown[0]!r}; choose from {', '.join(known)}")
    # To name a classifier is to accept it in the final model.
    tables = {
        name: {key: value for key, value in table.items() if key != "compare_only"}
        for name, table in known.items()
        if name in names
    }
    for item in wanted:
        if not isinstance(item, str):
            name = _free_name(type(item).__name__, {*tables, *taken})
            tables[name] = {"estimator": item}
    return tables


def _free_name(name: str, taken: set[str]) -> str:
    """Return `name` or, if that is taken, `name_2`, `name_3` and so on."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(free for free in (name, *numbered) if free not in taken)
