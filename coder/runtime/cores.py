"""How many threads a model may use within one call."""

import os
import sys
from contextvars import ContextVar

ALLOWED_THREADS: ContextVar[int | None] = ContextVar("allowed_threads", default=None)


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def own_threads() -> int:
    """The caller's `threads` for a block that is coded alone, and 1 for one among others."""
    return ALLOWED_THREADS.get() or core_count()
