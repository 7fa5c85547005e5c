"""Machine code as a Python function."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, cast

from mixcode.compiler.objects import packing
from mixcode.compiler.storage.machine_code import ENTRY_NAME, MachineCode, Raised

_METH_FASTCALL = 0x80
# Never freed, even at exit: the last collection still reads each function's definition.
_LOADED: list[Any] = []
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_LOADED))


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def load(code: MachineCode, symbol: str = ENTRY_NAME) -> Callable[..., Any]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    _LOADED.append(engine)
    return function_at(engine.get_function_address(symbol), code)


def function_at(address: int | None, code: MachineCode) -> Callable[..., Any]:
    """For code that is in memory already."""
    definition = _MethodDef(b"kernel", address, _METH_FASTCALL)
    _LOADED.append(definition)
    pointer, any_object = ctypes.c_void_p, ctypes.py_object
    prototype = ctypes.PYFUNCTYPE(any_object, pointer, any_object, pointer)
    new_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    unpack = functools.partial(packing.unpack, code.result)
    hooks = unpack, functools.partial(_raise, code.exceptions), "_address"
    return cast(Callable[..., Any], new_function(ctypes.addressof(definition), hooks, None))


def _raise(exceptions: list[Raised], address: int, size: int) -> None:
    if not address:
        raise RuntimeError("compiled code failed without saying why")
    cls, arguments = exceptions[int(ctypes.string_at(address, size))]
    raise cls(*arguments)
