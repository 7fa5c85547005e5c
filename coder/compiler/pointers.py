"""Raw memory, for the few kernels that handle addresses. Nothing here is checked."""

import sys
from typing import Any

import numpy as np

from mixcode.compiler.marks import intrinsic
from mixcode.compiler.operands import Memory, Operand, ir, llvm_type


def _pointer(address: Operand, dtype: Any) -> Any:
    return address.builder.inttoptr(address.ir, llvm_type(dtype).as_pointer())


@intrinsic
def peek(address: Operand, dtype: np.dtype) -> Operand:
    return address.result(address.builder.load(_pointer(address, dtype)), dtype)


@intrinsic
def poke(address: Operand, value: Operand) -> None:
    address.builder.store(value.ir, _pointer(address, value.dtype))


@intrinsic
def address_of(array: Memory) -> Operand:
    return array.address()


@intrinsic
def array_at(address: Operand, dtype: np.dtype, length: Operand) -> Memory:
    """A read-only array over memory that something else keeps alive."""
    return Memory(address.result(_pointer(address, dtype), dtype), length.astype(np.int64), False)


@intrinsic
def view(address: Operand, dtype: np.dtype, length: Operand) -> Memory:
    """As `array_at`, but it may be written."""
    return Memory(address.result(_pointer(address, dtype), dtype), length.astype(np.int64), True)


@intrinsic
def free(address: Operand) -> None:
    address.call("PyMem_RawFree", ir.VoidType(), _pointer(address, np.uint8))


@intrinsic
def reallocate(address: Operand, size: Operand) -> Operand:
    """By Python's raw allocator, which needs no GIL."""
    old = _pointer(address, np.uint8)
    new = address.call("PyMem_RawRealloc", old.type, old, size.ir)
    return address.result(address.builder.ptrtoint(new, address.ir.type))


@intrinsic
def python_integer(address: Operand) -> Operand:
    """The value of a Python `int`, or -2**63 if it does not fit. It only reads the object."""
    builder, word = address.builder, address.ir.type
    with builder.goto_entry_block():
        overflow = builder.alloca(ir.IntType(32))
    item = _pointer(address, np.uint8)
    value = address.call("PyLong_AsLongLongAndOverflow", word, item, overflow)
    fits = builder.icmp_signed("==", builder.load(overflow), ir.IntType(32)(0))
    return address.result(builder.select(fits, value, word(-(2**63))))


@intrinsic
def big_endian(word: Operand) -> Operand:
    """What to store, for its bytes to lie in that order."""
    return word if sys.byteorder == "big" else word.apply("bswap")
