"""The memory that this process may use."""

import os
import sys
from contextlib import suppress

from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
