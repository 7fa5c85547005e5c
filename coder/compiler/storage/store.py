"""Finds a function's machine code: in this process, in the wheel, or else on demand."""

import contextlib
import gc
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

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


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Looking for cycles among the compiler's millions of objects takes a tenth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def fallback(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """The build of a wheel puts its own in this place."""
    from mixcode.compiler.storage.on_demand import cached_or_built  # slow to import

    return cached_or_built(target, layouts)
