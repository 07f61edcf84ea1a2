"""What is logged to a run, under names and within limits that MLflow accepts."""

import math
import posixpath
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

STUDY_TAG, CHILD_TAG, PARENT_TAG = "autobalance.study", "autobalance.trial", "mlflow.parentRunId"
_NAME_LENGTH, _PARAM_LENGTH, _TAG_LENGTH = 250, 6000, 8000


def now() -> int:
    """MLflow counts time in milliseconds."""
    return int(time.time() * 1000)


@dataclass(frozen=True)
class RunEntry:
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)

    def accepted(self) -> "RunEntry":
        """One name or value that MLflow refuses would reject its whole batch."""
        finite = {name: value for name, value in self.metrics.items() if math.isfinite(value)}
        tags = dict(self.tags)
        if undefined := self.metrics.keys() - finite.keys():
            tags["undefined_metrics"] = ", ".join(sorted(undefined))
        return RunEntry(
            {name: str(value)[:_PARAM_LENGTH] for name, value in _renamed(self.params).items()},
            {name: float(value) for name, value in _renamed(finite).items()},
            {name: str(value)[:_TAG_LENGTH] for name, value in _renamed(tags).items()},
        )


@dataclass(frozen=True)
class Child:
    """A finished child run. `key` tells it from its siblings."""

    key: str
    name: str
    status: str
    entry: RunEntry
    began: int = field(default_factory=now)
    ended: int = field(default_factory=now)


def trial_child(number: int, name: str, state: str, entry: RunEntry, times: Iterable[Any]) -> Child:
    """MLflow has no status for a trial that was pruned or skipped, and KILLED is the nearest."""
    status = {"COMPLETE": "FINISHED", "FAIL": "FAILED"}.get(state, "KILLED")
    if state != "COMPLETE":
        name += f" ({'failed' if state == 'FAIL' else state.lower()})"
    began, ended = (int(moment.timestamp() * 1000) if moment else now() for moment in times)
    return Child(str(number), name[:_NAME_LENGTH], status, entry, min(began, ended), ended)


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """A name that MLflow accepts for each of `names`. Those that would clash get a number."""
    plain = {name: _plain(name) for name in names}
    found = {name: name for name in plain if plain[name] == name}
    taken = set(found)
    for name in (name for name in plain if name not in found):
        free, count = plain[name], 1
        while free in taken:
            count += 1
            free = f"{plain[name][: _NAME_LENGTH - 10]}{count}"
        found[name] = free
        taken.add(free)
    return found


def _plain(name: str) -> str:
    name = re.sub(r"[^\w\-. /]|^\.+", "_", name)[:_NAME_LENGTH] or "_"
    is_tidy_path = posixpath.normpath(name) == name and not name.startswith("/")
    return name if is_tidy_path else name.replace("/", "_")


def _renamed(values: Mapping[str, Any]) -> dict[str, Any]:
    names = safe_names(values)
    return {names[name]: value for name, value in values.items()}
