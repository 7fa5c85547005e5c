"""The default floating-point environment, for as long as mixcode computes. Another library may
leave a thread flushing subnormals to zero, or rounding in another direction. Either would change
probabilities, in compiled code, NumPy and Python alike."""

import ctypes
import functools
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, TypeVar, cast

from mixcode.errors import MixcodeError

Function = TypeVar("Function", bound=Callable[..., Any])

# Not literals: this module itself may be compiled in any environment.
PROBES = (
    float(1),
    float.fromhex("0x1p-60"),
    memoryview((1).to_bytes(8, sys.byteorder)).cast("d")[0],
)
_FENV_BYTES = 64  # twice the largest `fenv_t`


def is_default(
    one: float = PROBES[0], tiny: float = PROBES[1], subnormal: float = PROBES[2]
) -> bool:
    """Whether this thread rounds to nearest, and keeps subnormals. Compiled code must pass the
    probes, or the compiler would work the answer out."""
    return one + tiny == one - tiny and subnormal * one > 0.0


def default_fenv(function: Function) -> Function:
    """Make a function compute in the default environment, and leave the caller's as it was."""

    @functools.wraps(function)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        if is_default():
            return function(*arguments, **keywords)
        library, default = _c_library()
        saved = ctypes.create_string_buffer(_FENV_BYTES)
        library.fegetenv(saved)
        try:
            library.fesetenv(default)
            if not is_default():
                raise MixcodeError("flush-to-zero or a rounding mode is set, and cannot be undone")
            return function(*arguments, **keywords)
        finally:
            library.fesetenv(saved)

    return cast(Function, guarded)


@functools.cache
def _c_library() -> tuple[Any, Any]:
    """The library that has <fenv.h>, and its `FE_DFL_ENV`."""
    if sys.platform == "win32":
        return ctypes.CDLL("ucrtbase"), (ctypes.c_ulong * 2)(0x3F00003F, 0)
    library = ctypes.CDLL(None)
    return library, library._FE_DFL_ENV if sys.platform == "darwin" else ctypes.c_void_p(-1)


class _Loader(SourceFileLoader):
    @default_fenv
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)


class _Finder:
    """A module's constants are rounded when it is imported, and its bytecode keeps them."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("mixcode.") or is_default():
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder)
