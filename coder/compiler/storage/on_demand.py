"""Machine code for this CPU: from the disk cache, or compiled now and kept there."""

import functools
import importlib.util
import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numpy as np

from mixcode.compiler.fingerprint import class_with, content_hash, digest, is_name
from mixcode.compiler.marks import Marked
from mixcode.compiler.objects.layout import Layout, tokens_in
from mixcode.compiler.storage import cache, loader
from mixcode.compiler.storage.machine_code import MachineCode

_NO_EFFECT = ("NUMBA_CACHE_DIR", "NUMBA_DISABLE_JIT", "NUMBA_NUM_THREADS")


def cached_or_built(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    classes = [content_hash(class_with(token)) for token in tokens_in(layouts) if is_name(token)]
    key = digest(_toolchain(), content_hash(target), classes, layouts)
    if not ((content := cache.read(key)) and (code := MachineCode.from_bytes(content))):
        from mixcode.compiler.backend.entry import build

        (code,) = build(target, layouts)
        if code.portable:
            cache.write(key, code.to_bytes())
    if code.needs_numba:
        from mixcode.compiler.backend.library import contexts

        contexts()
    return loader.load(code)


@functools.cache
def _toolchain() -> str:
    """All that shapes machine code besides the source being compiled."""
    numba = Path(cast(str, cast(Any, importlib.util.find_spec("numba")).origin))
    sources = [numba.with_name("_version.py"), *sorted(Path(__file__).parents[1].rglob("*.py"))]
    names = (name for name in os.environ if name.startswith("NUMBA_") and name not in _NO_EFFECT)
    host = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    generic = os.environ.get("NUMBA_CPU_NAME") == "generic"  # so one cache serves every CPU
    return digest(
        [zlib.crc32(source.read_bytes()) for source in sources],
        (sys.version, np.__version__, llvm.llvm_version_info),
        (llvm.get_process_triple(), None if generic else host),
        [(name, os.environ[name]) for name in sorted(names)],
    )
