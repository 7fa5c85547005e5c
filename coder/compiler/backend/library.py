"""From a Python function to LLVM IR, and from linked IR to an object file."""

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, cpu, registry
from numba.core.errors import NumbaError

from mixcode.compiler.backend import exceptions
from mixcode.compiler.backend.refusals import Pipeline
from mixcode.compiler.fingerprint import fingerprint
from mixcode.compiler.machine_code import ENTRY_NAME, MachineCode, exception_named
from mixcode.compiler.marks import Kernel
from mixcode.errors import ModelError

# Numba keeps these out of line. Inlined, they vanish for arrays that Python owns.
_COUNT_REFERENCES = """
declare void @NRT_MemInfo_call_dtor(ptr)
define void @NRT_incref(ptr %owner) alwaysinline {
  %none = icmp eq ptr %owner, null
  br i1 %none, label %done, label %count
count:
  %old = atomicrmw add ptr %owner, i64 1 monotonic
  br label %done
done:
  ret void
}
define void @NRT_decref(ptr %owner) alwaysinline {
  %none = icmp eq ptr %owner, null
  br i1 %none, label %done, label %count
count:
  %old = atomicrmw sub ptr %owner, i64 1 acq_rel
  %last = icmp eq i64 %old, 1
  br i1 %last, label %free, label %done
free:
  call void @NRT_MemInfo_call_dtor(ptr %owner)
  br label %done
done:
  ret void
}
"""
_COUNT_NOTHING = """
define void @NRT_incref(ptr %owner) alwaysinline { ret void }
define void @NRT_decref(ptr %owner) alwaysinline { ret void }
"""
# What any Python process can resolve by itself.
_EVERYWHERE = ("llvm.", "Py", "_Py", "mem", "bcmp")


@functools.cache
def contexts() -> tuple[Any, Any]:
    """Numba's typing and target contexts, with its runtime loaded."""
    typing, target = registry.cpu_target.typing_context, registry.cpu_target.target_context
    typing.refresh()
    target.refresh()
    return typing, target


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's IR. Numba would link, optimise and assemble every nested function on its
    own, which takes most of its time."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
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
        return super()._get_module_for_linking()


def _callees_first(library: Any, done: dict[Any, None]) -> list[Any]:
    for callee in library._linking_libraries if isinstance(library, Library) else ():
        if callee not in done:
            _callees_first(callee, done)
    done[library] = None
    return list(done)


_VERSIONS: dict[tuple[Any, ...], Any] = {}


def version(kernel: Kernel, argument_types: tuple[Any, ...]) -> Any:
    """Numba's result of compiling a kernel for these types."""
    key = kernel, fingerprint(kernel), argument_types
    if key not in _VERSIONS:
        try:
            _VERSIONS[key] = _compile(kernel, argument_types)
        except NumbaError as error:  # typing retries, which nesting would make exponential
            _VERSIONS[key] = error
    if isinstance(_VERSIONS[key], NumbaError):
        raise _VERSIONS[key]
    return _VERSIONS[key]


def _compile(kernel: Kernel, argument_types: tuple[Any, ...]) -> Any:
    typing, target = contexts()
    flags = compiler.Flags()
    flags.nrt = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    flags.fastmath = cpu.FastMathOptions(False)
    flags.forceinline = kernel.inline  # `inline="always"` can lose array stores
    flags.boundscheck = kernel.boundscheck
    library = Library(target.codegen(), kernel.function.__qualname__)
    return compiler.compile_extra(
        typing, target, kernel.function, argument_types, None, flags, {}, library, Pipeline
    )


def assemble(library: Library, result: Any) -> MachineCode:
    module, generator = library._get_module_for_linking(), library.codegen
    module.get_function(ENTRY_NAME).linkage = "external"
    portable = not any(each.name.startswith("numba.dynamic") for each in module.global_variables)
    allocates = any(name.startswith("NRT_") and "dtor" not in name for name in _imports(module))
    counting = llvm.parse_assembly(_COUNT_REFERENCES if allocates else _COUNT_NOTHING)
    counting.data_layout, counting.triple = module.data_layout, module.triple
    module.link_in(counting)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith((ENTRY_NAME, "llvm.")):
            symbol.linkage = "internal"
    passes = generator._pass_builder()
    passes.getModulePassManager().run(module, passes)
    if "numba_gil_ensure" in _imports(module):  # it would fail while holding the GIL, and hang
        raise ModelError(
            "compiled code cannot print or call into Python; remove @mixcode.native to debug"
        )
    pickles = exceptions.pickles_in(module)
    object_file, raised = exceptions.numbered(generator._tm.emit_object(module), pickles)
    portable &= all(exception_named(cls.__module__, cls.__qualname__) is cls for cls, _ in raised)
    return MachineCode(
        object_file,
        result,
        raised,
        needs_numba=not all(name.startswith(_EVERYWHERE) for name in _imports(module)),
        portable=portable,
    )


def _imports(module: Any) -> list[str]:
    symbols = (*module.functions, *module.global_variables)
    return [symbol.name for symbol in symbols if symbol.is_declaration]
