"""Send results to a server or database without making a trial wait for it, or fail with it."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from autobalance.credentials import cause_of

_PAUSE_SECONDS = 3
_RETRY_SECONDS = 30
_ATTEMPTS = 3
_RUN_AGAIN = "with an output folder, the same command fills it in"


class BackgroundSender:
    """Run deliveries on one thread, with a pause after each, so that quick trials go together.

    Each delivery must bring its destination fully up to date, as it replaces any that still waits.
    """

    def __init__(self, name: str, address: str | None = None, fix: str = _RUN_AGAIN) -> None:
        self._name = name
        self._address = address
        self._fix = fix
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Callable[[], None]] = deque(maxlen=1)
        self._closing = threading.Event()
        self._failure: str | None = None

    def post(self, deliver: Callable[[], None]) -> None:
        """Have `deliver` called soon, and again if it fails."""
        self._waiting.append(deliver)
        self._thread.submit(self._send)

    def _send(self) -> None:
        if not self._waiting:
            return
        deliver = self._waiting.pop()
        for _ in range(_ATTEMPTS):
            try:
                deliver()
                self._failure = None
            except Exception as error:
                self._failure = cause_of(error, self._address)
            self._closing.wait(_PAUSE_SECONDS if self._failure is None else _RETRY_SECONDS)
            if self._waiting or self._failure is None:
                return

    def close(self) -> list[str]:
        """Wait for what was posted, and give a warning if the last delivery failed."""
        self._closing.set()
        self._thread.shutdown()
        if self._failure is None:
            return []
        return [f"{self._name} is incomplete ({self._failure}). No result is lost; {self._fix}"]
