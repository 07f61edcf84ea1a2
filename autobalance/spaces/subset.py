"""The part of a space that `samplers=` and `classifiers=` name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from autobalance.errors import InputError
from autobalance.spaces.parse import estimator_entry
from autobalance.spaces.space import NONE, Entry, Space


def subset(
    space: Space, samplers: Any = None, classifiers: Any = None, *, baseline: bool = False
) -> Space:
    """None keeps a whole section. `baseline` adds no resampling, which a verdict needs."""
    if samplers is None and classifiers is None:
        return space
    entries = {"samplers": space.samplers, "classifiers": space.classifiers}
    source = dict(space.source)
    if samplers is not None:
        known = {NONE: Entry(NONE, None, {}, {}, None, None), **space.samplers}
        names = _listed(samplers, "samplers") + [NONE] * baseline
        entries["samplers"] = _named(known, names, "sampler")
        source["samplers"] = {n: source["samplers"].get(n, {}) for n in entries["samplers"]}
    if classifiers is not None:
        wanted = _listed(classifiers, "classifiers")
        names = [item for item in wanted if isinstance(item, str)]
        kept = _named(space.classifiers, names, "classifier")
        source["classifiers"] = {name: source["classifiers"][name] for name in kept}
        for estimator in (item for item in wanted if not isinstance(item, str)):
            name = _free_name(type(estimator).__name__, {*kept, *entries["samplers"]})
            kept[name] = estimator_entry(name, estimator, "classifiers")
            source["classifiers"][name] = {"estimator": estimator}
        entries["classifiers"] = kept
    return replace(space, name=f"part of {space.name}", source=source, **entries)


def _listed(given: Any, argument: str) -> list[Any]:
    is_one = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
    items = [given] if is_one else list(given)
    if not items:
        raise InputError(f"{argument} is empty. Name at least one, or leave it out to search all")
    return items


def _named(known: Mapping[str, Entry], names: list[Any], what: str) -> dict[str, Entry]:
    """In the space's own order, so that the order of the names changes nothing."""
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(f"the space has no {what} {name!r}; choose from {', '.join(known)}")
    return {name: entry for name, entry in known.items() if name in names}


def _free_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(free for free in (name, *numbered) if free not in taken)
