"""SIMD vectors for compiled code: any number of lanes of any integer or float dtype.

LLVM lowers them to whatever the CPU has. Every operation is exact integer or IEEE arithmetic in
a fixed order, so results are the same on every CPU.

Vectors take `+ - * / & | ^ << >> ~` and comparisons, with each other and with scalars. Integers
wrap. A lane count is a literal, a global integer or a `mixcode.Constant`. Arrays are indexed as
if flat, without wrapping negative indices. Functions that work lane by lane take scalars too.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from mixcode.compiler import operands
from mixcode.compiler.marks import intrinsic
from mixcode.compiler.operands import Memory, Operand, arithmetic, compare, int32, ir, matched

Lanes: TypeAlias = Any

CACHE_LINE = 64


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line. Call it from Python."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    spare = np.zeros(size + CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """A vector that straddles two cache lines is slow to read back after it is written."""
    result = aligned(array.shape, array.dtype)
    result[...] = array
    return result


@intrinsic
def load(array: Memory, index: Operand, count: Operand) -> Operand:
    """`count` lanes from `index` on; a count of 0 gives the scalar."""
    first = array.first
    pointer = array.pointer(index, count.constant)
    return first.result(first.builder.load(pointer, align=first.dtype.itemsize))


@intrinsic
def load_padded(array: Memory, index: Operand, count: Operand, fill: Operand) -> Operand:
    """As `load`, with `fill` in the lanes that lie past the end of the array."""
    first, builder, lanes = array.first, index.builder, count.constant
    remaining = arithmetic("sub", array.size, index.astype(np.int64))
    remaining = _select(compare("<", remaining, count), remaining, count).astype(np.int32)
    inside = compare("<", _ramp(count, np.dtype(np.int32)), remaining)
    padding = fill.astype(first.dtype).spread(lanes)
    pointer = array.pointer(index, lanes, checked=False)
    pointer = builder.bitcast(pointer, ir.IntType(8).as_pointer())
    name = f"llvm.masked.load.{padding.suffix}.p0"
    return first.result(first.call(name, padding.ir.type, pointer, int32(1), inside.ir, padding.ir))


def _check_storable(array: Memory, value: Operand) -> None:
    if not array.writable or (value.count and value.dtype != array.first.dtype):
        raise TypeError(f"storing lanes of {value.dtype} needs a writable array of that dtype")


@intrinsic
def store(array: Memory, index: Operand, value: Operand) -> None:
    _check_storable(array, value)
    dtype = array.first.dtype
    value.builder.store(value.astype(dtype).ir, array.pointer(index, value.count), dtype.itemsize)


@intrinsic
def prefetch(array: Memory, index: Operand) -> None:
    """Ask for an element's cache line. Any index is safe."""
    pointer = index.builder.bitcast(array.pointer(index, checked=False), ir.IntType(8).as_pointer())
    for_writing, keep, data = int32(int(array.writable)), int32(3), int32(1)
    index.call("llvm.prefetch.p0", ir.VoidType(), pointer, for_writing, keep, data)


@intrinsic
def splat(value: Operand, count: Operand) -> Operand:
    return value.spread(count.constant)


def _ramp(count: Operand, dtype: np.dtype) -> Operand:
    numbers = np.arange(count.constant).astype(dtype).tolist()
    return count.result(ir.Constant(operands.llvm_type(dtype, count.constant), numbers), dtype)


@intrinsic
def ramp(dtype: np.dtype, count: Operand) -> Operand:
    """The lanes 0, 1, 2, ..."""
    return _ramp(count, dtype)


@intrinsic
def convert(value: Operand, dtype: np.dtype) -> Operand:
    """As `astype`. A float must fit the integer type, or the result is undefined."""
    return value.astype(dtype)


@intrinsic
def reinterpret(value: Operand, dtype: np.dtype) -> Operand:
    """As `view`: the same bits, in fewer or more lanes if the width differs."""
    count = value.count and value.count * value.dtype.itemsize // dtype.itemsize
    return value.result(value.builder.bitcast(value.ir, operands.llvm_type(dtype, count)), dtype)


def _select(condition: Operand, a: Operand, b: Operand) -> Operand:
    a, b = (each.spread(max(each.count, condition.count)) for each in matched(a, b))
    return a.result(a.builder.select(condition.astype(bool).ir, a.ir, b.ir))


@intrinsic
def select(condition: Operand, a: Operand, b: Operand) -> Operand:
    """`a if condition else b`, never turned into a branch."""
    chosen = _select(condition, a, b)
    chosen.ir.set_metadata("unpredictable", a.builder.module.add_metadata([]))
    return chosen


@intrinsic
def rarely(condition: Operand) -> Operand:
    """The condition, with a hint to keep what it guards out of the loop's way."""
    flag = condition.astype(bool)
    return flag.result(flag.call("llvm.expect.i1", flag.ir.type, flag.ir, flag.ir.type(0)))


@intrinsic
def minimum(a: Operand, b: Operand) -> Operand:
    """The smaller; `b` if either is NaN."""
    return _select(compare("<", a, b), a, b)


@intrinsic
def maximum(a: Operand, b: Operand) -> Operand:
    """The larger; `b` if either is NaN."""
    return _select(compare(">", a, b), a, b)


@intrinsic
def absolute(value: Operand) -> Operand:
    wraps = ir.IntType(1)(0)
    return value.apply("fabs") if value.dtype.kind == "f" else value.apply("abs", wraps)


@intrinsic
def sqrt(value: Operand) -> Operand:
    return value.apply("sqrt")


@intrinsic
def floor(value: Operand) -> Operand:
    """Rounded down, and still a float."""
    return value.apply("floor")


def _saturating(operation: str, a: Operand, b: Operand) -> Operand:
    a, b = matched(a, b)
    return a.apply(f"{'s' if a.dtype.kind == 'i' else 'u'}{operation}.sat", b.ir)


@intrinsic
def add_saturating(a: Operand, b: Operand) -> Operand:
    return _saturating("add", a, b)


@intrinsic
def subtract_saturating(a: Operand, b: Operand) -> Operand:
    return _saturating("sub", a, b)


@intrinsic
def mulhi(a: Operand, b: Operand) -> Operand:
    """The upper half of the double-width product."""
    a, b = matched(a, b)
    builder, lane = a.builder, ir.IntType(16 * a.dtype.itemsize)
    wide = ir.VectorType(lane, a.count) if a.count else lane
    extend = builder.sext if a.dtype.kind == "i" else builder.zext
    product = builder.mul(extend(a.ir, wide), extend(b.ir, wide))
    return a.result(builder.trunc(builder.lshr(product, wide(lane.width // 2)), a.ir.type))


@intrinsic
def dot_pairs(a: Operand, b: Operand) -> Operand:
    """From lanes of int16, the sum of each two neighbouring products, as int32."""
    a, b = matched(a, b)
    products = arithmetic("mul", a.astype(np.int32), b.astype(np.int32))
    evens, odds = (products.pick(products, range(first, a.count, 2)) for first in (0, 1))
    return arithmetic("add", evens, odds)


@intrinsic
def lane(vector: Operand, index: Operand) -> Operand:
    """One lane; the index is taken modulo the count."""
    return vector.lane(vector.builder.urem(index.astype(np.uint32).ir, int32(vector.count)))


@intrinsic
def shuffle(a: Operand, b: Operand, order: tuple[int, ...]) -> Operand:
    """The lanes numbered in a global tuple, counting on from `a` into `b`."""
    a, b = matched(a, b)
    return a.pick(b, order)


def _joined(like: Operand, count: int, items: Iterable[Operand]) -> Operand:
    vector = operands.llvm_type(like.dtype, count)(None)
    for at, item in enumerate(items):
        vector = like.builder.insert_element(vector, item.ir, int32(at))
    return like.result(vector)


@intrinsic
def permute(vector: Operand, indices: Operand) -> Operand:
    """The lane at each index, which must be less than the count."""
    return _joined(vector, indices.count, (vector.lane(index.ir) for index in indices.lanes()))


def _fold(vector: Operand, combine: Any) -> Operand:
    if vector.count & (vector.count - 1):
        raise TypeError("folding needs a power of two of lanes")
    while vector.count > 1:
        half = vector.count // 2
        lower, upper = (vector.pick(vector, range(at, at + half)) for at in (0, half))
        vector = combine(lower, upper)
    return vector.lane(int32(0))


@intrinsic
def total(vector: Operand) -> Operand:
    """The sum of the lanes, in their own dtype: upper half onto lower half, repeatedly."""
    return _fold(vector, lambda a, b: arithmetic("add", a, b))


@intrinsic
def largest(vector: Operand) -> Operand:
    return _fold(vector, lambda a, b: _select(compare(">", a, b), a, b))


@intrinsic
def smallest(vector: Operand) -> Operand:
    return _fold(vector, lambda a, b: _select(compare("<", a, b), a, b))


@intrinsic
def running_total(vector: Operand) -> Operand:
    """Each lane plus all before it, in log2(count) steps."""
    zeros, step = vector.result(vector.ir.type(None)), 1
    while step < vector.count:
        moved = zeros.pick(vector, range(vector.count - step, 2 * vector.count - step))
        vector, step = arithmetic("add", vector, moved), 2 * step
    return vector


@intrinsic
def mask_bits(conditions: Operand) -> Operand:
    """Up to 64 comparisons as the bits of an int64, lane 0 lowest."""
    bits = conditions.builder.bitcast(conditions.ir, ir.IntType(conditions.count))
    return conditions.result(conditions.builder.zext(bits, ir.IntType(64)), np.int64)


@intrinsic
def count_true(conditions: Operand) -> Operand:
    bits = conditions.builder.bitcast(conditions.ir, ir.IntType(conditions.count))
    count = conditions.call(f"llvm.ctpop.i{conditions.count}", bits.type, bits)
    return conditions.result(conditions.builder.zext(count, ir.IntType(64)), np.int64)


@intrinsic
def gather(array: Memory, indices: Operand) -> Operand:
    """The element at each lane's index."""
    return _joined(array.first, indices.count, map(array.item, indices.lanes()))


def _places(start: Operand, count: Operand) -> Iterator[Operand]:
    first = start.astype(np.int64)
    return (arithmetic("add", first, first.result(first.ir.type(n))) for n in range(count.constant))


@intrinsic
def look_up(array: Memory, source: Operand, target: Operand, count: Operand) -> None:
    """`array[target:][:count] = array[array[source:][:count]]`, leaving the vector units free."""
    builder, size = count.builder, array.first.dtype.itemsize
    for place, home in zip(_places(source, count), _places(target, count), strict=True):
        # Atomic accesses keep LLVM from moving the elements through vectors.
        index = array.first.result(builder.load_atomic(array.pointer(place), "monotonic", size))
        builder.store_atomic(array.item(index).ir, array.pointer(home), "unordered", size)


@intrinsic
def gather_around(
    array: Memory, origin: Operand, offsets: Memory, start: Operand, count: Operand
) -> Operand:
    """`array[origin + offsets[start : start + count]]`, faster than a `gather` of the sums."""
    indices = (arithmetic("add", origin, offsets.item(place)) for place in _places(start, count))
    return _joined(array.first, count.constant, map(array.item, indices))


@intrinsic
def scatter(array: Memory, indices: Operand, values: Operand) -> None:
    """Store each lane at its index, lane 0 first."""
    _check_storable(array, values)
    for at, pointer in enumerate([array.pointer(index) for index in indices.lanes()]):
        values.builder.store(values.lane(int32(at)).ir, pointer)


@intrinsic
def with_lane(vector: Operand, index: Operand, value: Operand) -> Operand:
    """The vector with one lane replaced; the index is a constant."""
    place, value = int32(index.constant % vector.count), value.astype(vector.dtype)
    return vector.result(vector.builder.insert_element(vector.ir, value.ir, place))


@intrinsic
def scratch(dtype: np.dtype, length: Operand) -> Memory:
    """An array of a constant length on the stack. It holds anything at first, and is gone when the
    function that asked for it returns."""
    with length.builder.goto_entry_block():
        first = length.builder.alloca(operands.llvm_type(dtype), length.constant)
    first.align = CACHE_LINE
    return Memory(length.result(first, dtype), length.astype(np.int64), True)
