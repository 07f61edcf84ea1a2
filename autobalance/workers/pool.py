"""Choose the pool that runs the work."""

from dataclasses import dataclass
from typing import Any

from autobalance.workers.contract import Pool, Work


class SerialPool:
    """Runs each job in the caller's thread, when it is collected."""

    def __init__(self, work: Work, payload: Any) -> None:
        self._work, self._payload = work, payload
        self._waiting: list[tuple[Any, Any]] = []

    def has_room(self) -> bool:
        return not self._waiting

    def submit(self, ticket: Any, job: Any, seconds: float | None) -> None:
        self._waiting.append((ticket, job))

    def collect(self) -> list[tuple[Any, Any]]:
        ticket, job = self._waiting.pop()
        return [(ticket, self._work(self._payload, job))]

    def close(self) -> None:
        self._waiting.clear()


@dataclass(frozen=True)
class Workers:
    """Where work runs: in `n_jobs` processes, or on the workers of a Dask `scheduler`.

    With `isolated`, a single job at a time also gets a process, which can be ended if it hangs.
    """

    n_jobs: int = 1
    scheduler: str | None = None
    isolated: bool = False

    @property
    def is_serial(self) -> bool:
        return self.n_jobs == 1 and self.scheduler is None and not self.isolated

    def open(self, work: Work, payload: Any) -> Pool:
        if self.scheduler is not None:
            from autobalance.workers.cluster import DaskPool

            return DaskPool(work, payload, self.scheduler)
        if not self.is_serial:
            from autobalance.workers.processes import ProcessPool

            return ProcessPool(work, payload, self.n_jobs)
        return SerialPool(work, payload)
