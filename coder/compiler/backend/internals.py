"""All that the backend imports from below `numba` and `numba.extending`, and what it patches."""
# ruff: noqa: F401

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

# isort: off
from numba.core import analysis, base, bytecode, callconv, cgutils, codegen, compiler, config, cpu
from numba.core import funcdesc, imputils, interpreter, ir, ir_utils, lowering, postproc, registry
from numba.core import rewrites, ssa, targetconfig, transforms, typeinfer, typing
from numba.core import typed_passes as typed
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typing.npydecl import Numpy_rules_ufunc
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.core.untyped_passes import RewriteDynamicRaises
from numba.cpython.builtins import do_minmax
from numba.np.numpy_support import as_dtype

# Numba inspects an operation's signature each time that it emits it.
base._has_loc = functools.lru_cache(1024)(base._has_loc)


def import_array_math() -> None:
    """To learn whether there is a BLAS, this module would load all of `scipy.linalg`. Numba loads
    that anyway for code that needs it."""
    linalg: Any = importlib.import_module("numba.np.linalg")
    load_blas = linalg.ensure_blas
    try:
        if "scipy" in sys.modules:  # Numba has imported it, if it is installed
            linalg.ensure_blas = lambda: None
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = load_blas


def as_pass(step: Callable[[Any], None]) -> Any:
    """A step that leaves the function's IR as it is, for one of Numba's pipelines."""

    @register_pass(mutates_CFG=False, analysis_only=True)
    class Pass(AnalysisPass):  # type: ignore[misc]
        _name = f"mixcode_{step.__name__}"

        def __init__(self) -> None:
            super().__init__()

        def run_pass(self, state: Any) -> bool:
            step(state)
            return False

    return Pass
