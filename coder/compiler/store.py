"""Finds a function's machine code: in this process, in the disk cache, or by compiling it."""

import functools
import importlib.util
import os
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from mixcode.compiler import cache, loader
from mixcode.compiler.collector import collector_paused
from mixcode.compiler.fingerprint import digest, fingerprint
from mixcode.compiler.layout import Layout
from mixcode.compiler.machine_code import MachineCode
from mixcode.compiler.marks import Marked

_NO_EFFECT = ("NUMBA_CACHE_DIR", "NUMBA_DISABLE_JIT", "NUMBA_NUM_THREADS")

_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a half-finished compilation
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


def entry(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """`target`, compiled for arguments with these layouts."""
    with _LOCK, collector_paused():
        if layouts not in target.entries:  # or another thread was first
            code = _cached_or_built(target, layouts)
            if code.needs_numba:
                from mixcode.compiler.backend.library import contexts

                contexts()
            target.entries[layouts] = loader.load(code)
        return target.entries[layouts]


def _cached_or_built(target: Marked, layouts: tuple[Layout, ...]) -> MachineCode:
    key = digest(_toolchain(), fingerprint(target), layouts)
    if (content := cache.read(key)) and (code := MachineCode.from_bytes(content)):
        return code
    from mixcode.compiler.backend.entry import build

    code = build(target, layouts)
    if code.portable:
        cache.write(key, code.to_bytes())
    return code


@functools.cache
def _toolchain() -> str:
    """All that shapes machine code besides the source being compiled."""
    import llvmlite.binding as llvm

    numba = Path(cast(str, cast(Any, importlib.util.find_spec("numba")).origin))
    sources = [numba.with_name("_version.py"), *sorted(Path(__file__).parent.rglob("*.py"))]
    names = (name for name in os.environ if name.startswith("NUMBA_") and name not in _NO_EFFECT)
    return digest(
        [zlib.crc32(source.read_bytes()) for source in sources],
        (sys.version, np.__version__, llvm.llvm_version_info),
        (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features()),
        [(name, os.environ[name]) for name in sorted(names)],
    )
