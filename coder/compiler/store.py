"""The disk cache of machine code, and loading it as Python functions.

One file holds one function, under a hash of all that went into it. Files appear by rename and
carry a checksum, so processes need no lock and a damaged file is only compiled again.
"""

import contextlib
import ctypes
import functools
import importlib.util
import os
import pickle
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from mixcode.compiler import packing
from mixcode.compiler.fingerprint import digest, fingerprint
from mixcode.compiler.layout import Layout
from mixcode.compiler.marks import Marked

ENTRY_NAME = "mixcode_entry"
_METH_FASTCALL = 0x80

_LOCK = threading.RLock()
_LOADED: list[Any] = []  # machine code is never unloaded
if hasattr(os, "register_at_fork"):  # a child must not inherit a half-finished compilation
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


class MachineCode(NamedTuple):
    object_file: bytes
    result: Layout
    needs_numba: bool  # it calls Numba's runtime, to allocate for instance
    portable: bool  # it holds no address from the process that compiled it


def entry(target: Marked, layouts: tuple[Layout, ...]) -> Callable[..., Any]:
    """`target`, compiled for arguments with these layouts."""
    with _LOCK:
        if layouts in target.entries:  # another thread was first
            return target.entries[layouts]
        name = f"{digest(_toolchain(), fingerprint(target), layouts)}.mixcode"
        code = _read(name)
        if code is None:
            from mixcode.compiler.backend.entry import build

            code = build(target, layouts)
            if code.portable:
                _write(name, code)
        target.entries[layouts] = _load(code)
        return target.entries[layouts]


@functools.cache
def _toolchain() -> str:
    """All that shapes machine code besides the source being compiled."""
    import llvmlite.binding as llvm

    numba = Path(cast(str, cast(Any, importlib.util.find_spec("numba")).origin))
    sources = [numba.with_name("_version.py"), *sorted(Path(__file__).parent.rglob("*.py"))]
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    settings.pop("NUMBA_CACHE_DIR", None)
    return digest(
        [zlib.crc32(source.read_bytes()) for source in sources],
        (sys.version, np.__version__, llvm.llvm_version_info),
        (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features()),
        sorted(settings.items()),
    )


def _folders() -> list[Path]:
    """Where Numba would cache: as told, else beside the source, else in the user's cache."""
    if told := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(told, "mixcode")]
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [Path(__file__).with_name("__pycache__"), Path(user, "mixcode")]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def _read(name: str) -> MachineCode | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            content = (folder / name).read_bytes()
            if len(content) > 4 and content[:4] == _checksum(content[4:]):
                return cast(MachineCode, pickle.loads(content[4:]))
    return None


def _write(name: str, code: MachineCode) -> None:
    body = pickle.dumps(code)
    for folder in _folders():
        temporary = folder / f"{name}.{os.urandom(8).hex()}"
        with contextlib.suppress(OSError):  # with nowhere to write, every run compiles
            try:
                folder.mkdir(parents=True, exist_ok=True)
                temporary.write_bytes(_checksum(body) + body)
                temporary.replace(folder / name)
                return
            finally:
                temporary.unlink(missing_ok=True)


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@functools.cache
def _prepare_llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _load(code: MachineCode) -> Callable[..., Any]:
    llvm = _prepare_llvm()
    if code.needs_numba:
        from mixcode.compiler.backend.library import contexts

        contexts()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    definition = _MethodDef(b"kernel", engine.get_function_address(ENTRY_NAME), _METH_FASTCALL)
    _LOADED.append((engine, definition))
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    new_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    hooks = functools.partial(packing.unpack, code.result), _raise, "_address"
    return cast(Callable[..., Any], new_function(ctypes.addressof(definition), hooks, None))


def _raise(address: int, size: int) -> None:
    """Raise an exception from the pickle that Numba leaves in machine code."""
    if not address:
        raise RuntimeError("compiled code failed without saying why")
    cls, arguments, place = pickle.loads(ctypes.string_at(address, size))
    # Arguments that are computed at run time are only placeholders here.
    known = [value for value in arguments or () if isinstance(value, str | int | float)]
    if arguments and not known:
        known = [f"raised by compiled code, with a message that cannot be shown, in {place}"]
    raise cls(*known)
