"""Workers of a Dask cluster. They get the payload over the network and touch no file."""

import threading
import time
import uuid
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from autobalance.credentials import connecting, hidden, revealed
from autobalance.errors import InputError
from autobalance.workers.contract import POLL_SECONDS, Lost, Work

try:
    import distributed
except ImportError:
    raise InputError('a scheduler needs the dask extra: pip install ".[dask]"') from None

_CONNECT_SECONDS = 5
_WORKER_WAIT_SECONDS = 60


class _Payload(distributed.WorkerPlugin):
    """A plugin, unlike scattered data, also reaches workers that join or restart later."""

    def __init__(self, work: Work, payload: Any) -> None:
        self.work, self.payload = work, payload


def _run(name: str, key: str, job: Any) -> Any:
    """A job may have waited behind other work, so it says when its own time begins."""
    worker = distributed.get_worker()
    worker.log_event(name, {"key": key, "address": worker.address})
    plugin: Any = worker.plugins[name]
    with threadpool_limits(1):
        return plugin.work(plugin.payload, job)


@dataclass
class _Submitted:
    ticket: Any
    seconds: float | None


class DaskPool:
    def __init__(self, work: Work, payload: Any, address: str) -> None:
        down = f"no Dask scheduler answers at {hidden(address)}"
        fix = "Start one with `dask scheduler`"
        with connecting(address, lambda cause: f"{down} ({cause}). {fix}"):
            self._client = distributed.Client(
                revealed(address), timeout=_CONNECT_SECONDS, set_as_default=False
            )
        self._name = f"autobalance-{uuid.uuid4().hex}"
        self._tasks: dict[distributed.Future, _Submitted] = {}
        # For each job that has begun: its worker's address, and when.
        self._starts: dict[Any, tuple[str, float]] = {}
        self._client.subscribe_topic(self._name, self._note_start)
        self._finished, self._staffed = threading.Event(), time.monotonic()
        try:
            with warnings.catch_warnings(action="ignore"):
                self._client.register_plugin(_Payload(work, payload), name=self._name)
        except ImportError as error:
            self.close()
            raise InputError(f"install autobalance on every Dask worker: {error}") from None

    def has_room(self) -> bool:
        return len(self._tasks) < max(self._threads(), 1)

    def _threads(self) -> int:
        threads = sum(self._client.nthreads().values())
        if threads:
            self._staffed = time.monotonic()
        elif time.monotonic() - self._staffed > _WORKER_WAIT_SECONDS:
            raise ConnectionError(
                f"the Dask cluster has had no worker for {_WORKER_WAIT_SECONDS} s. Start one "
                "with `dask worker ADDRESS`"
            )
        return threads

    def submit(self, ticket: Any, job: Any, seconds: float | None) -> None:
        key = uuid.uuid4().hex
        future = self._client.submit(partial(_run, self._name, key), job, key=key)
        future.add_done_callback(lambda _: self._finished.set())
        self._tasks[future] = _Submitted(ticket, seconds)

    def collect(self) -> list[tuple[Any, Any]]:
        self._finished.wait(POLL_SECONDS)
        self._finished.clear()
        if self._client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler was lost")
        results = [(future, self._result(future)) for future in self._tasks]
        return [(self._tasks.pop(f).ticket, result) for f, result in results if result is not None]

    def _result(self, future: distributed.Future) -> Any:
        if future.done():
            try:
                return future.result()
            except distributed.KilledWorker:  # raised only after Dask has tried other workers
                return Lost("it crashed each Dask worker that ran it, or exhausted its memory")
        seconds = self._tasks[future].seconds
        worker, since = self._starts.get(future.key, (None, 0.0))
        if seconds is None or worker is None or time.monotonic() - since <= seconds:
            return None
        del self._starts[future.key]
        if future.key not in self._client.processing().get(worker, ()):
            return None  # that worker was lost, and the job waits for another
        # A thread cannot be killed, so its worker is restarted; Dask reruns the other tasks.
        future.cancel()
        with suppress(ValueError):  # a worker without a nanny cannot be restarted
            self._client.restart_workers([worker], raise_for_error=False)
        return Lost(f"it hung, and its worker was restarted after {seconds:.0f} s")

    def _note_start(self, event: tuple[float, dict[str, str]]) -> None:
        _, message = event
        self._starts[message["key"]] = message["address"], time.monotonic()

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()
