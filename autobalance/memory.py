"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from autobalance.errors import InputError

# A little under what the libraries alone take, in use and in address space.
_TO_SEARCH, _TO_PREDICT = (350_000_000, 1_000_000_000), (150_000_000, 500_000_000)
_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For each version of control groups: the limit, the use, and the part of it that is only cache.
_CGROUP_2 = "memory.max", "memory.current", ("inactive_file", "active_file")
_CGROUP_1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_inactive_file", "total_active_file"),
)


def free_memory() -> int:
    """In bytes: the least that the machine, the container and `ulimit` leave."""
    return max(0, min([psutil.virtual_memory().available, *_under_ulimit(), *_in_container()]))


def check_memory(needed: int, purpose: str) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {needed / 1e9:.2f} GB of memory and {free / 1e9:.2f} GB are "
            "free. Use fewer rows or columns, a higher memory limit or a larger machine"
        )


def check_room_to_start(searching: bool) -> None:
    """Refuse before the libraries load, since they crash or hang when memory runs out."""
    in_use, mapped = _TO_SEARCH if searching else _TO_PREDICT
    check_memory(in_use, "this command")
    if any(room < mapped for room in _under_ulimit(address_space_only=True)):
        raise InputError(
            f"this command needs over {mapped / 1e9:.1f} GB of virtual memory, and `ulimit -v` "
            "allows less. Raise the limit"
        )


def has_ulimit() -> bool:
    return bool(list(_under_ulimit()))


def is_near_ulimit() -> bool:
    return any(room < _TO_SEARCH[0] for room in _under_ulimit())


def _under_ulimit(address_space_only: bool = False) -> Iterator[int]:
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    limits = [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]
    for resource, taken in limits[:1] if address_space_only else limits:
        if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken


def _in_container() -> Iterator[int]:
    """The room in this process's control group, and in each group above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_file, use_file, caches = _CGROUP_1 if controllers else _CGROUP_2
        own = Path(group.lstrip("/"))
        for folder in (_CGROUPS / controllers / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError):  # a group that is not mounted, or a limit of "max"
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - used + sum(int(stats.get(name, 0)) for name in caches)
