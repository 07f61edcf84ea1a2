"""What every pool offers: it takes a payload once, and calls `work(payload, job)` for each job."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

Work = Callable[[Any, Any], Any]
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Lost:
    """The result of a job whose worker crashed, hung or ran out of memory."""

    reason: str


class Pool(Protocol):
    def has_room(self) -> bool: ...

    def submit(self, ticket: Any, job: Any, seconds: float | None) -> None:
        """Start a job. A worker that is still at it after `seconds` is given up."""

    def collect(self) -> list[tuple[Any, Any]]:
        """Tickets with their results; empty if none finished within a short wait."""

    def close(self) -> None: ...
