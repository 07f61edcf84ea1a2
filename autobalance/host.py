"""Changes to the state of the user's process that last only as long as our work does."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ContextDecorator, ExitStack, contextmanager
from typing import Any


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
    if module is None or getattr(module, "_AUTOLOGGING_GLOBALLY_DISABLED", False):
        yield
    else:
        with module.disable_autologging():
            yield
