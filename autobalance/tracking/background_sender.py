"""Send results to a server or database without making a trial wait for it, or fail with it."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from autobalance.store.tracking_location import without_credentials

_PAUSE_SECONDS, _RETRY_SECONDS = 3, 30
_LAST_ATTEMPTS = 2
_RUN_AGAIN = "with an output folder, the same command fills it in"


class BackgroundSender:
    """Runs deliveries on one thread, with a pause after each, so that quick trials go together.

    Each delivery must bring its destination fully up to date, as it replaces any that still waits.
    """

    def __init__(self, destination: str, fix: str = _RUN_AGAIN) -> None:
        self._destination, self._fix = destination, fix
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Callable[[], None]] = deque(maxlen=1)
        self._closing = threading.Event()
        self._error: Exception | None = None

    def post(self, deliver: Callable[[], None]) -> None:
        self._waiting.append(deliver)
        self._thread.submit(self._send)

    def _send(self) -> None:
        if not self._waiting:
            return
        deliver = self._waiting.pop()
        for _ in range(_LAST_ATTEMPTS):
            self._try(deliver)
            self._closing.wait(_RETRY_SECONDS if self._error else _PAUSE_SECONDS)
            if self._waiting or not self._error:
                return

    def _try(self, deliver: Callable[[], None]) -> None:
        try:
            deliver()
            self._error = None
        except Exception as error:
            self._error = error

    def close(self) -> list[str]:
        """Wait for what was posted, and give a warning if the last delivery failed."""
        self._closing.set()
        self._thread.shutdown()
        if self._error is None:
            return []
        cause = without_credentials(" ".join(str(self._error).split()))[:400]
        return [f"{self._destination} is incomplete ({cause}). No result is lost; {self._fix}"]
