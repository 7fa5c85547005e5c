"""Files that are never closed keep their data, whether they are collected or Python exits. After
a fork, only one process goes on with each."""

import atexit
import importlib
import io
import mmap
import os
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from typing import Any

from mixcode.container.buffers import write_all
from mixcode.errors import ArgumentError

# Code that may hold a lock or a block which closing a file would wait for.
_BUSY = ("mixcode.", "concurrent.futures.", "numba.", "llvmlite.")

_watches: dict["Watch", None] = {}  # oldest first


class Watch:
    """Follows an open `file`, which has a method `before_exit` and writes into `target`.

    The collector closes the members of a cycle in any order. Held from here, `target` is no
    member, and so is still open when `file` is closed.
    """

    def __init__(self, file: Any, target: Any) -> None:
        # Imported during the exit, it would miss its own exit handler, and print errors.
        importlib.import_module("llvmlite.binding")
        # From Python 3.15, only a reference with a callback is cleared before finalizers run.
        self.file: Any = weakref.ref(file, lambda _: None)
        self._target, self._process = target, os.getpid()
        self.idle = False  # nothing was written since a fork; the file clears it
        # How often the target was added to, in memory that forks share. A BytesIO is copied.
        self._turn = bytes(8)
        self._shared = bytearray(8) if isinstance(target, io.BytesIO) else mmap.mmap(-1, 8)
        _watches[self] = None

    def is_inherited(self) -> bool:
        """Whether it is for another process to flush and finish the file."""
        shared = self.idle and isinstance(self._shared, mmap.mmap)
        return shared and (self._process != os.getpid() or self._shared[:] != self._turn)

    def put(self, data: bytes) -> None:
        """Add to the target, unless another process has since the fork."""
        if self._shared[:] != self._turn:
            raise ArgumentError("since a fork, another process has written to this file")
        self._shared[:] = self._turn = (int.from_bytes(self._turn) + 1).to_bytes(8)
        self._process = os.getpid()
        write_all(self._target, data)
        if isinstance(self._target, io.BufferedWriter | io.BufferedRandom):
            self._target.flush()  # or a fork would copy the buffer

    def flush(self) -> None:
        if hasattr(self._target, "flush"):
            self._target.flush()

    def end(self) -> None:
        _watches.pop(self, None)

    def finalize(self, close: Callable[[], None]) -> None:
        """Close the file as it is destroyed: on another thread if this one is busy coding."""
        collected = self.file() is None  # only the collector clears weak references beforehand
        if collected and self in _watches and not sys.is_finalizing() and _is_busy():
            threading.Thread(target=close, daemon=False).start()
        else:
            close()

    def before_exit(self) -> None:
        if (file := self.file()) is not None and not self.is_inherited():
            file.before_exit()


def _is_busy() -> bool:
    """Whether the code that the collector interrupted is of the busy kind."""
    frames = islice(traceback.walk_stack(sys._getframe()), 3, None)  # past `__del__`
    return any(str(frame.f_globals.get("__name__")).startswith(_BUSY) for frame, _ in frames)


def _before_fork() -> None:
    for watch in list(_watches):
        watch.idle = True


def _after_fork() -> None:
    for watch in list(_watches):
        if hasattr(file := watch.file(), "after_fork"):
            file.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


@atexit.register
def _before_exit() -> None:
    """The newest file comes first, since it may write into an older one."""
    with ExitStack() as stack:  # one file's failure must not cost the others
        for watch in list(_watches):
            stack.callback(watch.before_exit)
