"""What is logged to a run, under names and within limits that MLflow accepts."""

import math
import posixpath
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

STUDY_TAG = "autobalance.study"
CHILD_TAG = "autobalance.trial"
DESCRIPTION_TAG = "mlflow.note.content"
NAME_LENGTH = 240
_VALUE_LENGTH = 5000


def milliseconds(moment: datetime | None = None) -> int:
    """A moment as MLflow counts it; by default, now."""
    return int((moment.timestamp() if moment else time.time()) * 1000)


@dataclass(frozen=True)
class RunEntry:
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)

    def accepted(self) -> "RunEntry":
        """The entry as MLflow takes it. One name that it refuses would reject the whole batch."""
        finite = {name: value for name, value in self.metrics.items() if math.isfinite(value)}
        tags = dict(self.tags)
        if undefined := self.metrics.keys() - finite.keys():
            tags["undefined_metrics"] = ", ".join(sorted(undefined))
        return RunEntry(
            {name: str(value)[:_VALUE_LENGTH] for name, value in _renamed(self.params).items()},
            {name: float(value) for name, value in _renamed(finite).items()},
            {name: str(value)[:_VALUE_LENGTH] for name, value in _renamed(tags).items()},
        )


@dataclass(frozen=True)
class Child:
    """A finished child run. `key` tells it from its siblings."""

    key: str
    name: str
    status: str
    entry: RunEntry
    began: int = field(default_factory=milliseconds)
    ended: int = field(default_factory=milliseconds)


def safe_name(name: str) -> str:
    """A name that MLflow accepts: few kinds of character, and no odd path."""
    name = re.sub(r"[^\w\-. /]|^\.+", "_", name)[:NAME_LENGTH] or "_"
    is_tidy_path = posixpath.normpath(name) == name and not name.startswith("/")
    return name if is_tidy_path else name.replace("/", "_")


def _renamed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values under safe names. One that would clash with another gets a number."""
    found = {name: value for name, value in values.items() if safe_name(name) == name}
    for name in sorted(values.keys() - found.keys()):
        candidates = (safe_name(name) + (str(n) if n > 1 else "") for n in count(1))
        found[next(free for free in candidates if free not in found)] = values[name]
    return found
