"""Python's numbers and NumPy's arrays, as an `Attempt` reads them in place. One piece of machine
code serves every dtype, and Python need not look at any of them first. What a view cannot show
exactly raises, and so takes the general way, where errors get their names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.pointers import address_of, array_at, peek, poke, python_integer
from mixcode.fenv import PROBES, is_default
from mixcode.protocol.shares import whole_number

# Offsets in objects. NumPy's are part of its stable ABI, and its scalars are laid out as floats.
_BODY = object.__basicsize__
_TYPE, _ITEMS = _BODY - 8, tuple.__basicsize__
_RANK, _SHAPE, _STRIDES, _DTYPE, _FLAGS = (_BODY + at for at in (8, 16, 24, 40, 48))
_BYTE_ORDER = _BODY + 10  # in a dtype, whose body starts with its scalar type
_NATIVE, _ORDERLESS = b"=|"
_CONTIGUOUS, _ALIGNED = 0x1, 0x100

# A kind is an item's size plus its class. Of a Python `int`, a view holds the value itself.
_SIGNED, _UNSIGNED, _FLOAT, _BOOLEAN, _PYTHON_INT, _NOTHING = range(0, 96, 16)
_SCALARS: tuple[Any, ...] = (float, *(np.dtype(code).type for code in "dlfiB?hHbILqQ"))
_CLASSES = {"i": _SIGNED, "u": _UNSIGNED, "f": _FLOAT, "b": _BOOLEAN}
_KINDS = np.array([_CLASSES[np.dtype(cls).kind] + np.dtype(cls).itemsize for cls in _SCALARS])
_FLOAT64, _FLOAT32 = _FLOAT + 8, _FLOAT + 4
_INT64, _INT32, _UINT8 = _SIGNED + 8, _SIGNED + 4, _UNSIGNED + 1

_ARRAY, _TUPLE, _INT, _BOOL, _NONE, _FIRST_SCALAR = range(6)
_KNOWN = (np.ndarray, tuple, int, bool, type(None), *_SCALARS)
# What must be an argument and not a constant: the types' addresses, then the probes' bits.
TYPES = np.append([id(cls) for cls in _KNOWN], np.array(PROBES).view(np.int64))
_FIRST_PROBE = len(_KNOWN)
_is_default = kernel(is_default)

_EXACT = 2**53


@kernel
def require(condition: Any) -> None:
    if not condition:
        raise NotImplementedError


@kernel
def require_default_fenv(types: NDArray[np.int64]) -> None:
    probes = array_at(address_of(types) + 8 * _FIRST_PROBE, np.float64, 3)
    require(_is_default(probes[0], probes[1], probes[2]))


@native(boundscheck=False)
@dataclass
class View:
    """`size` items in flat order, each a number or a row of `width`. A lone item has no stride,
    so it stands at every index."""

    data: int
    kind: int
    stride: int
    size: int
    rank: int
    shape: int  # its address
    width: int

    def length(self, axis: int) -> Any:
        return peek(self.shape + 8 * axis, np.int64)

    def fits(self, other: "View") -> bool:
        """Whether it has one item, or one for each of the other's."""
        if self.size == 1 and self.rank <= other.rank:
            return True
        same = self.rank == other.rank
        for axis in range(self.rank if same else 0):
            same &= self.length(axis) == other.length(axis)
        return same

    def reals(self, start: int, count: int, buffer: int) -> Any:
        """So many items as an array: in place, or else converted into the buffer."""
        if self.kind == _FLOAT64 and (self.stride == 8 or count == 1):
            return array_at(self.data + start * self.stride, np.float64, count)
        _to_reals(self, start, count, buffer)
        return array_at(buffer, np.float64, count)

    def integers(self, start: int, count: int, buffer: int) -> Any:
        _to_integers(self, start, count, buffer)
        return array_at(buffer, np.int64, count)

    def row(self, index: int, like: np.ndarray) -> Any:
        """For rows of floats with the dtype of `like`."""
        require(self.kind == _FLOAT + like.itemsize)
        return array_at(self.data + index * self.stride, like.dtype, self.width)


@kernel
def _copy(view: View, start: int, count: int, buffer: int, old: Any, new: Any) -> None:
    for index in range(count):
        item = peek(view.data + (start + index) * view.stride, old)
        poke(buffer + 8 * index, lanes.convert(item, new))


@kernel(inline=False)
def _to_reals(view: View, start: int, count: int, buffer: int) -> None:
    if view.kind == _FLOAT64:
        _copy(view, start, count, buffer, np.float64, np.float64)
    elif view.kind == _FLOAT32:
        _copy(view, start, count, buffer, np.float32, np.float64)
    else:
        for index in range(count):
            whole = _other_integer(view.data + (start + index) * view.stride, view.kind)
            require(-_EXACT <= whole <= _EXACT)
            poke(buffer + 8 * index, np.float64(whole))


@kernel(inline=False)
def _to_integers(view: View, start: int, count: int, buffer: int) -> None:
    if view.kind == _INT64:
        _copy(view, start, count, buffer, np.int64, np.int64)
    elif view.kind == _INT32:
        _copy(view, start, count, buffer, np.int32, np.int64)
    elif view.kind == _UINT8:
        _copy(view, start, count, buffer, np.uint8, np.int64)
    else:
        for index in range(count):
            whole = _other_integer(view.data + (start + index) * view.stride, view.kind)
            poke(buffer + 8 * index, np.int64(whole))


@kernel
def _other_integer(address: int, kind: int) -> Any:
    if kind == _PYTHON_INT:
        return address
    if kind == _FLOAT64:
        return whole_number(peek(address, np.float64))
    require(kind != _FLOAT32 and kind != _NOTHING)
    size = kind & 15
    if size == 8:
        word = peek(address, np.int64)
        require(kind == _INT64 or word >= 0)
        return word
    if size == 1:
        word = np.int64(peek(address, np.uint8))
    else:
        word = np.int64(peek(address, np.uint16) if size == 2 else peek(address, np.uint32))
    if kind & ~15 == _BOOLEAN:
        return np.int64(word != 0)
    return word << 64 - 8 * size >> 64 - 8 * size if kind < _UNSIGNED else word


@kernel
def _are_real(symbols: np.ndarray) -> Any:
    """Or else whole. It is a constant, so only one branch on it becomes machine code."""
    return lanes.convert(0.5, symbols.dtype) > 0


@kernel
def read_symbols(symbols: np.ndarray, view: View, start: int) -> None:
    if _are_real(symbols):
        require(view.kind != _FLOAT32)  # each stands for the nearest point of the grid
        _to_reals(view, start, len(symbols), address_of(symbols))
    else:
        _to_integers(view, start, len(symbols), address_of(symbols))


@kernel
def _store(symbols: np.ndarray, view: View, start: int, dtype: Any) -> None:
    kept = True
    for index in range(len(symbols)):
        symbol = lanes.convert(lanes.load(symbols, index, 0), dtype)
        poke(view.data + (start + index) * view.stride, symbol)
        kept &= symbol == lanes.load(symbols, index, 0)
    require(kept)


@kernel
def write_symbols(symbols: np.ndarray, view: View, start: int) -> None:
    """The reverse of `read_symbols`. A view of None takes nothing."""
    if view.kind == (_FLOAT64 if _are_real(symbols) else _INT64):
        _store(symbols, view, start, symbols.dtype)
    elif view.kind == _INT32 and not _are_real(symbols):
        _store(symbols, view, start, np.int32)
    elif view.kind != _NOTHING:
        require(view.kind == _UINT8 and not _are_real(symbols))
        _store(symbols, view, start, np.uint8)


@kernel
def _kind(types: NDArray[np.int64], cls: int) -> Any:
    at = 0
    while types[_FIRST_SCALAR + at] != cls:
        at += 1
        require(at < len(_KINDS))
    return _KINDS[at]


@kernel(inline=False)
def view_of(types: NDArray[np.int64], item: int, rows: bool) -> View:
    """With `rows`, an array's last axis lies within its items."""
    cls = peek(item + _TYPE, np.int64)
    if cls == types[_ARRAY]:
        return _array_view(types, item, int(rows))
    require(not rows)
    if cls == types[_INT] or cls == types[_BOOL]:
        value = python_integer(item)
        require(value != -(2**63))
        return View(value, _PYTHON_INT, 0, 1, 0, 0, 1)
    return View(item + _BODY, _NOTHING if cls == types[_NONE] else _kind(types, cls), 0, 1, 0, 0, 1)


@kernel
def _array_view(types: NDArray[np.int64], array: int, inner_axes: int) -> View:
    dtype, flags = peek(array + _DTYPE, np.int64), peek(array + _FLAGS, np.int32)
    order, kind = peek(dtype + _BYTE_ORDER, np.uint8), _kind(types, peek(dtype + _BODY, np.int64))
    shape, strides = peek(array + _SHAPE, np.int64), peek(array + _STRIDES, np.int64)
    rank, size, width = peek(array + _RANK, np.int32) - inner_axes, 1, 1
    require((order == _NATIVE) | (order == _ORDERLESS) and flags & _ALIGNED and rank >= 0)
    for axis in range(rank):
        size *= peek(shape + 8 * axis, np.int64)
    if inner_axes:
        width = peek(shape + 8 * rank, np.int64)
        require(peek(strides + 8 * rank, np.int64) == kind & 15)
    require(size * width > 0 and (rank < 2 or flags & _CONTIGUOUS))
    stride = 0 if size == 1 else peek(strides, np.int64) if rank == 1 else width * (kind & 15)
    return View(peek(array + _BODY, np.int64), kind, stride, size, rank, shape, width)


@kernel
def item_of(types: NDArray[np.int64], items: int, number: int) -> Any:
    require(peek(items + _TYPE, np.int64) == types[_TUPLE])
    require(number < peek(items + _BODY, np.int64))
    return peek(items + _ITEMS + 8 * number, np.int64)
