"""Stop a fit that runs past its time, in the thread that runs it."""

import ctypes
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
_LOOK_SECONDS, _REPEAT_SECONDS = 0.005, 0.1
_DELICATE = "lightgbm.basic", "xgboost.core", "threadpoolctl", "importlib", "logging"


class Overdue(BaseException):
    """Not an Exception, so that a library's `except Exception` lets it through."""


def _inside(worker: int, outer: FrameType) -> list[FrameType] | None:
    """The frames that `outer` has called, or None once it has returned."""
    frames, frame = [], sys._current_frames().get(worker)
    while frame is not None and frame is not outer:
        frames.append(frame)
        frame = frame.f_back
    return None if frame is None else frames


def _is_delicate(frame: FrameType) -> bool:
    """Whether this is code that manages C memory by hand, or a lock.

    LightGBM, stopped between freeing a handle and forgetting it, frees it twice and crashes.
    Its `update`, which grows one tree and is where it spends its time, is safe to leave.
    """
    name, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
    return name == "__del__" or (module.startswith(_DELICATE) and name != "update")


def run_within(seconds: float | None, work: Callable[[], T]) -> T:
    """The result of `work()`, or `Overdue` once `seconds` have passed.

    The exception arrives as Ctrl-C does, between two Python instructions: after a tree or an
    iteration, but not inside one long call to C. Unlike an alarm signal it works in any thread
    and on any system, and leaves the host's handlers alone.
    """
    if seconds is None:
        return work()
    worker, outer, finished = threading.get_ident(), sys._getframe(), threading.Event()
    arguments = ctypes.c_ulong(worker), ctypes.py_object(Overdue)
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc

    def watch(wait: float) -> None:
        while not finished.wait(wait) and (frames := _inside(worker, outer)) is not None:
            wait = _LOOK_SECONDS
            if frames and not any(map(_is_delicate, frames)):
                interrupt(*arguments)
                wait = _REPEAT_SECONDS  # a callback from C may swallow it

    threading.Thread(target=watch, args=(seconds,), daemon=True).start()
    try:
        return work()
    finally:
        finished.set()
