"""Finds a function's machine code: in this process, in the wheel, or else on demand."""

import os
import threading
from collections.abc import Callable
from typing import Any

from mixcode.compiler.collector import collector_paused
from mixcode.compiler.marks import Marked
from mixcode.compiler.objects.layout import Layout
from mixcode.compiler.storage import prebuilt

_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a half-finished compilation
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


def entry(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """`target`, compiled for arguments with these layouts."""
    with _LOCK, collector_paused():
        if layouts not in target.entries:  # or another thread was first
            target.entries[layouts] = prebuilt.find(target, layouts) or fallback(target, layouts)
        return target.entries[layouts]


def fallback(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """The build of a wheel puts its own in this place."""
    from mixcode.compiler.storage.on_demand import cached_or_built  # slow to import

    return cached_or_built(target, layouts)
