"""The terms of a search: all that must stay the same for its stored trials to be used again.

They are a dict by name, such as "data", "seed" and "space", and are kept in `identity.json`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from autobalance.decision.goal import Goal
from autobalance.spaces.labels import label_arguments
from autobalance.spaces.space import Space
from autobalance.store.fingerprint import fingerprint
from autobalance.store.folder import FolderTaken

Terms = Mapping[str, Any]

# Version 1.1.0 and earlier did not record these.
_OWN_METRIC = "own metric"
_LABEL_ARGUMENTS = "arguments on labels"
_LONGEST_CHANGE = 120


def terms_of(goal: Goal, space: Space) -> dict[str, Any]:
    """Return the terms that follow from a goal and a space, the user's own objects included."""
    on_labels = [name for name, entry in space.classifiers.items() if label_arguments(entry)]
    return {
        **asdict(goal),
        _OWN_METRIC: getattr(goal, "function", None),
        "space": space.source,
        _LABEL_ARGUMENTS: on_labels or None,
    }


def as_stored(terms: Terms) -> dict[str, Any]:
    """Return the terms as plain data, in which each object stands as its fingerprint."""
    return json.loads(json.dumps(terms, default=_plain_object))


def _plain_object(value: Any) -> Any:
    if isinstance(value, np.generic):
        return str(value)
    return {"type": type(value).__name__, "fingerprint": fingerprint(value)}


def differences(stored: Terms, wanted: Terms) -> dict[str, str]:
    """Return each term that differs, with a description. One that `stored` lacks counts as None."""
    found = {}
    for name, value in as_stored(wanted).items():
        earlier = stored.get(name)
        if json.dumps(earlier) != json.dumps(value):
            change = f"was {earlier}, now {value}"
            is_readable = "{" not in change and len(change) <= _LONGEST_CHANGE
            found[name] = f"{name} ({change})" if is_readable else name
    return found


def unconfirmed(stored: Terms, wanted: Terms) -> set[str]:
    """Return the terms that may be unchanged, but that an earlier version did not record in full.

    It recorded an object only by its `repr`. Scores stored under such terms cannot be trusted.
    """
    found = set()
    for name in differences(stored, wanted):
        if name in stored:
            if _as_text(stored[name]) == _as_text(wanted[name]):
                found.add(name)
        elif name in (_OWN_METRIC, _LABEL_ARGUMENTS):
            found.add(name)
    return found


def _as_text(term: Any) -> str:
    """Write a term as version 1.1.0 did, without functions' addresses and the layout they cause."""
    return re.sub(r" at 0x[0-9a-fA-F]+|\\n| ", "", json.dumps(term, default=str))


def check_same(stored: Terms, wanted: Terms, folder: Path) -> None:
    """Refuse to mix work that was done under other terms, and name those that differ."""
    changed = differences(stored, wanted)
    if not changed:
        return
    if changed.keys() == unconfirmed(stored, wanted):
        raise FolderTaken(
            f"{folder} was written by an earlier version, which recorded too little to show that "
            f"these are unchanged: {', '.join(changed)}. Use another folder"
        )
    raise FolderTaken(
        f"{folder} holds a search that differs in: {', '.join(changed.values())}. Give the "
        "earlier values to continue it, or use another folder"
    )
