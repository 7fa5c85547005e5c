"""From linked IR to an object file."""

from typing import Any

import llvmlite.binding as llvm

from mixcode.compiler.backend import exceptions
from mixcode.compiler.backend.library import Library
from mixcode.compiler.machine_code import ENTRY_NAME, MachineCode, exception_named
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
