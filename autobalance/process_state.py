"""Changes to the state of the user's process that last only as long as our work does."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import sklearn
from threadpoolctl import threadpool_limits


class Shared(ContextDecorator):
    """A context that the first thread to come enters, and the last to go leaves.

    If each thread saved and restored the state itself, the last could restore another's changes.
    """

    def __init__(self, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self._make, self._lock, self._stack, self._users = make, threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


@Shared
@contextmanager
def without_autolog() -> Iterator[None]:
    """Keep `mlflow.autolog()` from logging each inner fit as a run and a model.

    Worker processes start afresh, without autologging, and so need no guard.
    """
    # Looked up rather than imported: unless MLflow is loaded, autologging cannot be on.
    module: Any = sys.modules.get("mlflow.utils.autologging_utils")
    if module is None:
        yield
    else:
        with module.disable_autologging():
            yield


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
