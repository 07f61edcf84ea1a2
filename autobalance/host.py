"""Changes to the state of the user's process that last only as long as our work does."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


def shared(change: Callable[[], Iterator[None]]) -> Callable[[], Any]:
    """Like `contextmanager`, for blocks that overlap on several threads.

    The first block to start makes the change, and the last one to end undoes it.
    """
    make: Callable[[], AbstractContextManager[None]] = contextmanager(change)
    lock, undo, blocks = threading.Lock(), ExitStack(), 0

    @contextmanager
    def block() -> Iterator[None]:
        nonlocal blocks
        with lock:
            if not blocks:
                undo.enter_context(make())
            blocks += 1
        try:
            yield
        finally:
            with lock:
                blocks -= 1
                if not blocks:
                    undo.close()

    return block


@shared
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
