"""From linked IR to an object file."""

import copy
from typing import Any

import llvmlite.binding as llvm

from mixcode.compiler.backend import exceptions
from mixcode.compiler.backend.library import Library
from mixcode.compiler.objects.layout import Layout
from mixcode.compiler.storage.machine_code import ENTRY_NAME, MachineCode, exception_named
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
_EVERYWHERE = ("llvm.", "Py", "_Py", "mem", "bcmp", "sqrt")


def assemble(library: Library, result: Layout, symbol: str, cpus: list[str]) -> list[MachineCode]:
    """For a shared library, once for each of the `cpus`, with the same numbers for exceptions in
    all. Without any, for the CPU that Numba compiles for."""
    linked = _linked(library, symbol)
    generators = [_generator(library, cpu) for cpu in cpus] or [library.codegen]
    portable = not any(each.name.startswith("numba.dynamic") for each in linked.global_variables)
    modules = [linked, *(linked.clone() for _ in generators[1:])]
    for module, generator in zip(modules, generators, strict=True):
        passes = generator._pass_builder()
        passes.getModulePassManager().run(module, passes)
    imports = {name for module in modules for name in _imports(module)}
    if "numba_gil_ensure" in imports:  # it would fail while holding the GIL, and hang
        raise ModelError(
            "compiled code cannot print or call into Python; remove @mixcode.native to debug"
        )
    needs_numba = not all(name.startswith(_EVERYWHERE) for name in imports)
    pickles = sorted({each for module in modules for each in exceptions.pickles_in(module)})
    codes = []
    for module, generator in zip(modules, generators, strict=True):
        object_file, raised = exceptions.numbered(generator._tm.emit_object(module), pickles)
        named = all(exception_named(cls.__module__, cls.__qualname__) is cls for cls, _ in raised)
        codes.append(MachineCode(object_file, result, raised, needs_numba, portable and named))
    return codes


def _generator(library: Library, cpu: str) -> Any:
    generator = copy.copy(library.codegen)
    target = llvm.Target.from_triple(llvm.get_process_triple())
    generator._tm = target.create_target_machine(cpu, opt=3, reloc="pic", codemodel="small")
    return generator


def _linked(library: Library, symbol: str) -> Any:
    """One module, of which only the entry is seen from outside, as `symbol`."""
    module = library._get_module_for_linking()
    entry = module.get_function(ENTRY_NAME)
    entry.linkage, entry.name = "external", symbol
    allocates = any(name.startswith("NRT_") and "dtor" not in name for name in _imports(module))
    counting = llvm.parse_assembly(_COUNT_REFERENCES if allocates else _COUNT_NOTHING)
    counting.data_layout, counting.triple = module.data_layout, module.triple
    module.link_in(counting)
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and not each.name.startswith((symbol, "llvm.")):
            each.linkage = "internal"
    return module


def _imports(module: Any) -> list[str]:
    symbols = (*module.functions, *module.global_variables)
    return [symbol.name for symbol in symbols if symbol.is_declaration]
