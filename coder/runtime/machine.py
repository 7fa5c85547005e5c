"""The threads and the memory that this process may use."""

import os
import sys
from contextlib import suppress
from contextvars import ContextVar

from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT

ALLOWED_THREADS: ContextVar[int | None] = ContextVar("allowed_threads", default=None)
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def own_threads() -> int:
    """The caller's `threads` for a block that is coded alone, and 1 for one among others."""
    return ALLOWED_THREADS.get() or core_count()


def memory_budget() -> int:
    """What the blocks in flight may take together: half of what this process may have."""
    if sys.platform == "win32":
        return DEFAULT_MEMORY_LIMIT
    import resource

    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    sizes += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError), open(path, "rb") as limit:  # absent, or "max"
            sizes.append(int(limit.read()))
    return min(size for size in sizes if size > 0) // 2
