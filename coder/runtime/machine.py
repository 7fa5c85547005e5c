"""The threads and the memory that this process may use."""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT

ALLOWED_THREADS: ContextVar[int | None] = ContextVar("allowed_threads", default=None)
_PIECE = 1 << 25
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


def let_go(data: Any) -> None:
    """The pages of a mapped array that were read count as the process's memory until this."""
    while not isinstance(data, mmap.mmap | None):
        data = getattr(data, "obj" if isinstance(data, memoryview) else "base", None)
    if data is not None and hasattr(data, "madvise") and memoryview(data).readonly:
        data.madvise(mmap.MADV_DONTNEED)


def in_turn(data: Any) -> Iterator[Any]:
    """The pieces of an array that may be mapped, and larger than the memory."""
    for start in range(0, len(data), _PIECE):
        yield data[start : start + _PIECE]
        if len(data) > _PIECE:
            let_go(data)
