"""Send results to a server or database without making a trial wait for it, or fail with it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_RETRY_SECONDS = 30


class Outbox:
    """Runs deliveries in order on one thread. Each must bring its destination fully up to date."""

    def __init__(self, destination: str) -> None:
        self._destination = destination
        self._thread = ThreadPoolExecutor(1)
        self._error: Exception | None = None
        self._retry_at = 0.0

    def post(self, deliver: Callable[[], None], *, last: bool = False) -> None:
        self._thread.submit(self._try, deliver, last)

    def _try(self, deliver: Callable[[], None], last: bool) -> None:
        if last or time.monotonic() >= self._retry_at:
            try:
                deliver()
                self._error = None
            except Exception as error:
                self._error, self._retry_at = error, time.monotonic() + _RETRY_SECONDS

    def close(self) -> list[str]:
        """Wait for what was posted, and give a warning if the last delivery failed."""
        self._thread.shutdown()
        if self._error is None:
            return []
        cause = " ".join(str(self._error).split())[:200]
        return [
            f"{self._destination} is incomplete ({cause}). No result is lost; with an output "
            "folder, the same command fills it in"
        ]
