"""From a Python function to LLVM IR."""

import functools
from typing import Any, cast

from numba import NumbaError

from mixcode.compiler.backend.internals import codegen, compiler, cpu, import_array_math, registry
from mixcode.compiler.backend.lowering import Version
from mixcode.compiler.backend.pipeline import compile_function
from mixcode.compiler.fingerprint import fingerprint
from mixcode.compiler.marks import Kernel


@functools.cache
def contexts() -> tuple[Any, Any]:
    """Numba's typing and target contexts, with its runtime loaded."""
    import_array_math()
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    typing.refresh()
    target.refresh()
    return typing, target


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's IR. Numba would link, optimise and assemble every nested function on its
    own, which takes most of its time."""

    _final_module: Any

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        module.link_in(self._final_module)  # nearly always empty, so this way copies less
        self._final_module = module

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """With all that it calls. A definition is kept only once something refers to it, so
        callers are linked before callees."""
        module = self._own_module().clone()
        for library in reversed(_callees_first(self, {})[:-1]):
            own = isinstance(library, Library)
            callee = library._own_module() if own else library._get_module_for_linking()
            module.link_in(callee, preserve=True)
        return module

    def _own_module(self) -> Any:
        self._ensure_finalized()
        return self._final_module


def _callees_first(library: Any, done: dict[Any, None]) -> list[Any]:
    for callee in library._linking_libraries if isinstance(library, Library) else ():
        if callee not in done:
            _callees_first(callee, done)
    done[library] = None
    return list(done)


_VERSIONS: dict[tuple[Any, ...], Any] = {}


def version(kernel: Kernel, argument_types: tuple[Any, ...]) -> Version:
    """A kernel, compiled for these types."""
    key = kernel, fingerprint(kernel), argument_types
    if key not in _VERSIONS:
        try:
            _VERSIONS[key] = _compile(kernel, argument_types)
        except NumbaError as error:  # typing retries, which nesting would make exponential
            _VERSIONS[key] = error
    if isinstance(_VERSIONS[key], NumbaError):
        raise _VERSIONS[key]
    return cast(Version, _VERSIONS[key])


def _compile(kernel: Kernel, argument_types: tuple[Any, ...]) -> Version:
    target = contexts()[1]
    flags = compiler.Flags()
    flags.nrt = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    flags.fastmath = cpu.FastMathOptions(False)
    flags.forceinline = kernel.inline  # `inline="always"` can lose array stores
    flags.boundscheck = kernel.boundscheck
    library = Library(target.codegen(), kernel.function.__qualname__)
    return compile_function(target, kernel.function, argument_types, flags, library)
