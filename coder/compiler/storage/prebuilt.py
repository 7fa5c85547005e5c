"""The machine code in a precompiled wheel: a shared library for each level of CPU, and an index.
The index is lines of text: the digest of the sources that it was compiled from, the labels, and
then each function's symbol and `MachineCode` header. Nothing in it depends on the host."""

import ctypes
import functools
import json
import os
import platform
import zlib
from collections.abc import Callable
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from mixcode.compiler.fingerprint import digest, fingerprint
from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import Marked
from mixcode.compiler.objects.layout import Layout
from mixcode.compiler.storage import loader
from mixcode.compiler.storage.machine_code import MachineCode

PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
FOLDER = os.path.join(PACKAGE, "compiler", "machine")
INDEX = "index.txt"

# LLVM's names for each architecture's levels, the baseline first, and for their features.
_V2 = ("cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
LEVELS: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {"x86-64": (), "x86-64-v3": _V3, "x86-64-v4": _V4},
    "aarch64": {"generic": ()},
}


def find(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any] | None:
    if not (headers := _headers()):
        return None
    name = symbol(target, layouts)
    if name not in headers or not (code := MachineCode.from_bytes(headers[name].encode())):
        return None
    return loader.function_at(ctypes.cast(_library()[name], ctypes.c_void_p).value, code)


def symbol(target: Marked, layouts: tuple[Layout, ...]) -> str:
    return f"mixcode_{digest(fingerprint(target), layouts)}"


def level() -> str:
    """The best that this CPU runs; the baseline if Numba is told not to suit the host."""
    levels = LEVELS[platform.machine()]
    usable = [name for name, features in levels.items() if not features or _runs(name, features)]
    return usable[0 if os.environ.get("NUMBA_CPU_NAME") else -1]


def _runs(level: str, features: tuple[str, ...]) -> bool:
    if (known := __cpu_features__.get(level.replace("x86-64-v", "X86_V"))) is not None:
        return bool(known)
    from llvmlite import binding  # slow to import, but NumPy before 2.4 names no whole level

    return all(map(binding.get_host_cpu_features().get, features))


def sources_digest() -> str:
    checksums = {}
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = (name for name in subfolders if name != "__pycache__")
        for path in (f"{folder}/{name}" for name in names if name.endswith(".py")):
            with open(path, "rb", buffering=0) as source:
                checksums[path.removeprefix(PACKAGE)] = zlib.crc32(source.read())
    return digest(sorted(checksums.items()))


@functools.cache
def _headers() -> dict[str, str]:
    """Empty without a wheel's code, if its sources were edited, or if indices must be checked."""
    path = os.path.join(FOLDER, INDEX)
    if not os.path.exists(path) or os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0"):
        return {}
    with open(path, encoding="ascii") as index:
        sources, labels, *lines = index.read().splitlines()
    if sources != sources_digest():
        return {}
    for label in json.loads(labels):
        label_number(label)
    return dict(line.split(" ", 1) for line in lines)


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(os.path.join(FOLDER, f"{level()}.so"))
