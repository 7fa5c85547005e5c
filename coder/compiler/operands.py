"""What an intrinsic is written with.

An intrinsic is one function from operands to an operand. The compiler runs it on placeholders to
learn its result's type, and again to emit it. A dtype or a constant tuple arrives as itself.
One that returns `Memory` gives a flat array.
"""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class _Deferred:
    """Stands for `llvmlite.ir`, which only a process that compiles needs to import."""

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = getattr(importlib.import_module("llvmlite.ir"), name)
        return vars(self)[name]


ir: Any = _Deferred()


def int32(number: int) -> Any:
    return ir.IntType(32)(number)


def llvm_type(dtype: DTypeLike, count: int = 0) -> Any:
    """The LLVM type of `count` lanes, or of a scalar if that is 0."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        lane = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        lane = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return ir.VectorType(lane, count) if count else lane


@dataclass(eq=False, repr=False)  # each method is generated anew at every start
class Operand:
    """A number, or `count` lanes of them."""

    builder: Any
    ir: Any
    dtype: np.dtype
    count: int = 0
    literal: int | None = None

    @property
    def constant(self) -> int:
        if self.literal is None:
            raise TypeError("this must be a literal, a global integer or a mixcode.Constant")
        return self.literal

    @property
    def suffix(self) -> str:
        """How LLVM names this type in an overloaded intrinsic."""
        lane = f"{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"
        return f"v{self.count}{lane}" if self.count else lane

    def result(self, value: Any, dtype: DTypeLike | None = None) -> "Operand":
        """An operand for a new value, of this dtype unless told otherwise."""
        count = value.type.count if isinstance(value.type, ir.VectorType) else 0
        return Operand(self.builder, value, self.dtype if dtype is None else np.dtype(dtype), count)

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        """Call an LLVM intrinsic or a function of Python's C API."""
        module = self.builder.module
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self.builder.call(function, arguments)

    def apply(self, name: str, *others: Any) -> "Operand":
        """An overloaded LLVM intrinsic of this operand, whose result is of the same type."""
        return self.result(self.call(f"llvm.{name}.{self.suffix}", self.ir.type, self.ir, *others))

    def lane(self, index: Any) -> "Operand":
        return self.result(self.builder.extract_element(self.ir, index))

    def lanes(self) -> Iterator["Operand"]:
        return (self.lane(int32(at)) for at in range(self.count))

    def astype(self, dtype: DTypeLike) -> "Operand":
        old, new = self.dtype, np.dtype(dtype)
        if old == new:
            return self
        if new.kind == "b":
            compare = self.builder.fcmp_unordered if old.kind == "f" else self.builder.icmp_unsigned
            return self.result(compare("!=", self.ir, self.ir.type(None)), new)
        if old.kind == "f":
            wider = "fpext" if new.itemsize > old.itemsize else "fptrunc"
            instruction = {"f": wider, "i": "fptosi", "u": "fptoui"}[new.kind]
        elif new.kind == "f":
            instruction = "sitofp" if old.kind == "i" else "uitofp"
        elif old.kind == "b" or new.itemsize > old.itemsize:
            instruction = "sext" if old.kind == "i" else "zext"
        else:
            instruction = "trunc" if new.itemsize < old.itemsize else "bitcast"
        emit = getattr(self.builder, instruction)
        return self.result(emit(self.ir, llvm_type(new, self.count)), new)

    def pick(self, other: "Operand", lanes: Any) -> "Operand":
        """The lanes with these numbers, counting on from this vector into `other`."""
        order = ir.Constant(llvm_type(np.int32, len(lanes)), list(lanes))
        return self.result(self.builder.shuffle_vector(self.ir, other.ir, order))

    def spread(self, count: int) -> "Operand":
        if self.count == count:
            return self
        if self.count:
            raise TypeError(f"{self.count} lanes do not match {count}")
        empty = ir.Constant(llvm_type(self.dtype, 1), None)
        single = self.result(self.builder.insert_element(empty, self.ir, int32(0)))
        return single.pick(single, [0] * count)


class Memory(NamedTuple):
    """A C-contiguous array, indexed as if flat."""

    first: Operand  # its `ir` is the data pointer
    size: Operand
    writable: bool
    check: Callable[[Any], None] = lambda index: None  # where bounds checks are on

    def pointer(self, index: Operand, count: int = 0, checked: bool = True) -> Any:
        builder, start = self.first.builder, index.astype(np.int64).ir
        if checked:
            self.check(start)
            self.check(builder.add(start, start.type(max(count - 1, 0))))
        kind = llvm_type(self.first.dtype, count)
        return builder.bitcast(builder.gep(self.first.ir, [start]), kind.as_pointer())

    def item(self, index: Operand) -> Operand:
        return self.first.result(index.builder.load(self.pointer(index)))

    def address(self) -> Operand:
        first = self.first
        return first.result(first.builder.ptrtoint(first.ir, llvm_type(np.int64)), np.int64)


def matched(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """Two operands of one type: a scalar takes a vector's, and a literal a variable's."""
    if a.count and b.count and a.dtype != b.dtype:
        raise TypeError(f"lanes of {a.dtype} and {b.dtype} do not mix; use lanes.convert")
    if a.count or b.count:
        dtype = (a if a.count else b).dtype
        if dtype.kind != "f" and "f" in (a.dtype.kind, b.dtype.kind):
            raise TypeError(f"a float does not mix with lanes of {dtype}")
    elif (a.literal is None) != (b.literal is None):
        dtype = (a if a.literal is None else b).dtype
    else:
        dtype = np.promote_types(a.dtype, b.dtype)
    count = max(a.count, b.count)
    a, b = (replace(each.astype(dtype).spread(count), literal=None) for each in (a, b))
    return a, b


def compare(relation: str, a: Operand, b: Operand) -> Operand:
    a, b = matched(a, b)
    if a.dtype.kind == "f":
        emit = a.builder.fcmp_unordered if relation == "!=" else a.builder.fcmp_ordered
    else:
        emit = a.builder.icmp_signed if a.dtype.kind == "i" else a.builder.icmp_unsigned
    return a.result(emit(relation, a.ir, b.ir), bool)


# For floats, signed and unsigned integers. Integers wrap; a shift must be less than the width.
INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", None, None),
    "and_": (None, "and_", "and_"),
    "or_": (None, "or_", "or_"),
    "xor": (None, "xor", "xor"),
    "lshift": (None, "shl", "shl"),
    "rshift": (None, "ashr", "lshr"),
}


def arithmetic(name: str, a: Operand, b: Operand) -> Operand:
    a, b = matched(a, b)
    instruction = INSTRUCTIONS[name][{"f": 0, "i": 1}.get(a.dtype.kind, 2)]
    if instruction is None:
        raise TypeError(f"lanes of {a.dtype} have no {name}")
    return a.result(getattr(a.builder, instruction)(a.ir, b.ir))
