"""Stop a fit that runs past its time, in the thread that runs it."""

import ctypes
import sys
import threading
from collections.abc import Callable
from itertools import compress, starmap
from operator import call, is_, methodcaller
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
_LOOK_SECONDS, _REPEAT_SECONDS = 0.005, 0.1
_DELICATE = "lightgbm.basic", "xgboost.core", "threadpoolctl", "importlib", "logging", "threading"


class Overdue(BaseException):
    """Not an Exception, so that a library's `except Exception` lets it through."""


def _inside(worker: int, outer: FrameType) -> list[FrameType]:
    """The frames that `outer` has called, innermost first. Empty if the trail breaks off."""
    frames, frame = [], sys._current_frames().get(worker)
    while frame is not None and frame is not outer:
        frames.append(frame)
        frame = frame.f_back
    return [] if frame is None else frames


def _is_delicate(frame: FrameType) -> bool:
    """Whether this is code that manages C memory by hand, or a lock.

    LightGBM, stopped between freeing a handle and forgetting it, frees it twice and crashes.
    Its `update`, which grows one tree and is where it spends its time, is safe to leave.
    """
    name, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
    return name == "__del__" or (module.startswith(_DELICATE) and name != "update")


def _interrupt_if_in(worker: int, frame: FrameType) -> bool:
    """Raise `Overdue` in the worker, unless it has left `frame` since that was found safe.

    Threads switch only between Python instructions. These lazy iterators all run inside the one
    call to `any`, so the worker cannot move between the look and the interrupt.
    """
    stacks = map(call, [sys._current_frames])
    innermost = map(methodcaller("get", worker), stacks)
    is_still_there = map(is_, innermost, [frame])
    arguments = compress([(ctypes.c_ulong(worker), ctypes.py_object(Overdue))], is_still_there)
    return any(starmap(ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments))


def run_within(seconds: float | None, work: Callable[[], T]) -> T:
    """The result of `work()`, or `Overdue` once `seconds` have passed.

    The exception arrives as Ctrl-C does, between two Python instructions: after a tree or an
    iteration, but not inside one long call to C. Unlike an alarm signal it works in any thread
    and on any system, and leaves the host's handlers alone.
    """
    if seconds is None:
        return work()
    worker, outer, running = threading.get_ident(), sys._getframe(), threading.Lock()
    first_wait = min(max(seconds, 0), threading.TIMEOUT_MAX)

    def watch(wait: float) -> None:
        while not running.acquire(timeout=wait):
            frames = _inside(worker, outer)
            is_safe = bool(frames) and not any(map(_is_delicate, frames))
            is_sent = is_safe and _interrupt_if_in(worker, frames[0])
            wait = _REPEAT_SECONDS if is_sent else _LOOK_SECONDS  # C may swallow an interrupt

    with running:  # a lock, as its release runs no Python code that could be interrupted
        threading.Thread(target=watch, args=(first_wait,), daemon=True).start()
        return work()
