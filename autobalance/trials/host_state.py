"""Process-wide settings that a trial changes, shared safely by trials in several threads."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sklearn
from threadpoolctl import threadpool_limits

from autobalance.host import Shared

_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)
_DISTANCE_MEGABYTES = 64


@contextmanager
def _routing_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        shown = warnings.showwarning

        def route(message: Any, category: Any, *where: Any, **more: Any) -> None:
            notes = _NOTES.get()
            # These may come from the garbage collector, and are nobody's concern.
            if issubclass(category, ResourceWarning | DeprecationWarning):
                return
            if notes is None:
                shown(message, category, *where, **more)
            else:
                notes.append(str(message).strip().split("\n")[0][:200])

        warnings.simplefilter("always")
        warnings.showwarning = route
        yield


one_thread = Shared(lambda: threadpool_limits(1))
_routed = Shared(_routing_warnings)


@contextmanager
def collecting_warnings(notes: list[str]) -> Iterator[None]:
    """Keep this thread's warnings for the trial's record rather than print them."""
    token = _NOTES.set(notes)
    try:
        with (
            _routed,
            sklearn.config_context(assume_finite=True, working_memory=_DISTANCE_MEGABYTES),
        ):
            yield
    finally:
        _NOTES.reset(token)
