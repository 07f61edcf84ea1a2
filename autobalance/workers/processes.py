"""Worker processes on this machine. Each has its own executor, so one's death costs one job."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

import cloudpickle
import loky
import psutil

from autobalance.workers.contract import POLL_SECONDS, Lost, Work

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
# loky would restart a worker that grows, and the next job would pay for the start.
_NO_RESTART = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_MIN_MEMORY = 1e9
_STATE: dict[str, Any] = {}


def _start_worker(pickled: bytes, coordinator: int, memory: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator handles Ctrl-C
    threading.Thread(target=_watch, args=(coordinator, memory), daemon=True).start()
    _STATE["work"], _STATE["payload"] = pickle.loads(pickled)


def _watch(coordinator: int, memory: float) -> None:
    """Leave when orphaned, or before the system's out-of-memory killer picks a victim."""
    me = psutil.Process()
    try:
        parent = psutil.Process(coordinator)
        while parent.status() != psutil.STATUS_ZOMBIE and me.memory_info().rss < memory:
            time.sleep(0.2)
    finally:
        os._exit(1)


def _run(job: Any) -> Any:
    return _STATE["work"](_STATE["payload"], job)


@dataclass
class _Worker:
    executor: Any
    ready: Future
    future: Future | None = None
    ticket: Any = None
    seconds: float | None = None
    since: float = 0.0


class ProcessPool:
    def __init__(self, work: Work, payload: Any, size: int) -> None:
        # As bytes, so that starting a worker does not wait for its imports.
        pickled = cloudpickle.dumps((work, payload))
        memory = max(0.9 * psutil.virtual_memory().available / size, _MIN_MEMORY)
        self._arguments = pickled, os.getpid(), memory
        self._workers = [self._spawn() for _ in range(size)]

    def _spawn(self) -> _Worker:
        executor = loky.ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=self._arguments, env=_ONE_THREAD | _NO_RESTART
        )
        # A daemon, such as a worker of `multiprocessing.Pool`, may have no children, lest they be
        # left behind. Ours leave by themselves.
        me = multiprocessing.current_process()
        was_daemon, me.daemon = me.daemon, False
        try:
            return _Worker(executor, executor.submit(os.getpid))
        finally:
            me.daemon = was_daemon

    def _replace(self, index: int) -> None:
        self._workers[index].executor.shutdown(kill_workers=True)
        self._workers[index] = self._spawn()

    def has_room(self) -> bool:
        return any(worker.future is None for worker in self._workers)

    def submit(self, ticket: Any, job: Any, seconds: float | None) -> None:
        index = next(i for i, worker in enumerate(self._workers) if worker.future is None)
        try:
            future = self._workers[index].executor.submit(_run, job)
        except loky.BrokenProcessPool:  # it died while idle
            self._replace(index)
            future = self._workers[index].executor.submit(_run, job)
        worker = self._workers[index]
        worker.future, worker.ticket = future, ticket
        worker.seconds, worker.since = seconds, time.monotonic()

    def collect(self) -> list[tuple[Any, Any]]:
        wait([w.future for w in self._workers if w.future], POLL_SECONDS, FIRST_COMPLETED)
        results = []
        for index, worker in enumerate(self._workers):
            if (result := self._result(worker)) is not None:
                results.append((worker.ticket, result))
                worker.future = None
                if isinstance(result, Lost):
                    self._replace(index)
        return results

    def _result(self, worker: _Worker) -> Any:
        if worker.future is None:
            return None
        if worker.future.done():
            if isinstance(worker.future.exception(), loky.BrokenProcessPool | SystemExit):
                return Lost("its worker process crashed or ran out of memory")
            return worker.future.result()
        if not worker.ready.done():  # start-up is not the job's time
            worker.since = time.monotonic()
        if worker.seconds is not None and time.monotonic() - worker.since > worker.seconds:
            return Lost(f"it hung, and its worker was stopped after {worker.seconds:.0f} s")
        return None

    def close(self) -> None:
        for worker in self._workers:
            worker.executor.shutdown(kill_workers=True)
