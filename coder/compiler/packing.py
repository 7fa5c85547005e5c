"""Between Python objects and cells. Arrays are packed by reference."""

import ctypes
import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.fingerprint import class_with, fingerprint
from mixcode.compiler.layout import (
    CELL,
    Array,
    Fixed,
    Layout,
    Members,
    Number,
    Record,
    Unusable,
    record,
)
from mixcode.compiler.marks import NATIVE, Constant

# Where NumPy's C struct for an array keeps its data and shape pointers: part of its stable ABI.
DATA_OFFSET = object.__basicsize__
SHAPE_OFFSET = DATA_OFFSET + 2 * CELL

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()  # noqa: SIM905
DTYPES = {np.dtype(name): name for name in _NAMES}
NUMBERS: dict[type, Number] = {bool: Number("bool"), int: Number("int64"), float: Number("float64")}
NUMBERS |= {np.dtype(code).type: Number(np.dtype(code).name) for code in "?bhilqBHILQfd"}
_FORMATS = {name: struct.Struct(np.dtype(name).char) for name in _NAMES}


class PlainMemberError(Exception):
    """The object, or one of its members, is a model that is not native."""


class Packed:
    """Cells at an address, and whatever must stay alive for them."""

    __slots__ = ("_address", "_alive", "_layout")
    _address: int
    _alive: Any
    _layout: Record

    def __init__(self, layout: Record, address: int, alive: Any) -> None:
        _set_layout(self, layout)
        _set_address(self, address)
        _set_alive(self, alive)


# Subclasses give `setattr` to the fields.
_set_layout, _set_address, _set_alive = (
    vars(Packed)[name].__set__ for name in ("_layout", "_address", "_alive")
)


def is_addressable(array: NDArray[Any]) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype in DTYPES


def is_plain_member(value: Any) -> bool:
    """Whether a value that is not native has methods that a native object would call."""
    cls = type(value)
    predicts = hasattr(cls, "predict") and hasattr(cls, "update")
    inherits = any(base in NATIVE for base in cls.__mro__)
    return predicts or inherits or any(hasattr(cls, name) for name in ("code", "cdf", "transmit"))


class Packer:
    """Lays values out, and collects the memory that their cells point to."""

    def __init__(self) -> None:
        self.alive: list[Any] = []
        self._tokens: dict[type, str] = {}

    def place(self, cells: bytes) -> int:
        """Give cells an address."""
        memory = (ctypes.c_int64 * (len(cells) // CELL + 1)).from_buffer_copy(cells + bytes(CELL))
        self.alive.append(memory)
        return ctypes.addressof(memory)

    def pack(self, value: Any) -> tuple[Layout, bytes]:
        cls = type(value)
        if cls in NUMBERS:
            number = NUMBERS[cls]
            if cls is int and not -(2**63) <= value < 2**63:
                return Unusable("integer of over 64 bits"), b""
            return number, _FORMATS[number.dtype].pack(value).ljust(CELL, b"\0")
        if isinstance(value, np.ndarray):
            return self._array(value)
        if cls in NATIVE:
            return self._object(value)
        if isinstance(value, Packed):
            self.alive.append(value)
            return value._layout, ctypes.string_at(value._address, value._layout.cells * CELL)
        if value is None or cls is Constant:
            return Fixed(value), b""
        if isinstance(value, list | tuple) and value:
            return self._sequence(value)
        if hasattr(cls, "for_kernel"):
            return self.pack(value.for_kernel())
        if is_plain_member(value):
            raise PlainMemberError
        return Unusable(cls.__name__), b""

    def _array(self, array: NDArray[Any]) -> tuple[Layout, bytes]:
        if not is_addressable(array):
            return Unusable(f"strided or {array.dtype} array"), b""
        self.alive.append(array)
        address = ctypes.string_at(id(array) + DATA_OFFSET, CELL)  # `array.ctypes` is slow
        layout = Array(DTYPES[array.dtype], array.ndim, array.flags.writeable)
        return layout, address + struct.pack(f"{array.ndim}q", *array.shape)

    def _object(self, value: Any) -> tuple[Layout, bytes]:
        cls = type(value)
        if cls not in self._tokens:
            self._tokens[cls] = fingerprint(cls)
        fields, cells = [], []
        for name, field in fields_of(value).items():
            layout, packed = self.pack(field)
            fields.append((name, layout))
            cells.append(packed)
        return record(self._tokens[cls], tuple(fields)), b"".join(cells)

    def _sequence(self, items: Any) -> tuple[Layout, bytes]:
        if all(type(item) in NUMBERS for item in items):
            return self._array(np.array(items))
        packed = [self.pack(item) for item in items]
        records = [layout for layout, _ in packed if isinstance(layout, Record)]
        if len(records) < len(packed):
            return Unusable("list of neither numbers nor native objects"), b""
        members = Members(tuple(sorted(set(records), key=repr)))
        cells = b"".join(
            (struct.pack("q", members.options.index(layout)) + item).ljust(members.stride, b"\0")
            for layout, (_, item) in zip(records, packed, strict=True)
        )
        return members, struct.pack("Pq", self.place(cells), len(items))


def fields_of(value: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(value) or {}
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state  # with slots


def read_number(layout: Number, address: int) -> Any:
    return _FORMATS[layout.dtype].unpack_from(ctypes.string_at(address, CELL))[0]


def write_number(layout: Number, address: int, value: Any) -> None:
    cell = _FORMATS[layout.dtype].pack(value)
    ctypes.memmove(address, cell, len(cell))


def view_array(layout: Array, address: int, alive: Any) -> NDArray[Any]:
    data, *shape = struct.unpack(f"P{layout.rank}q", ctypes.string_at(address, layout.cells * CELL))
    dtype = np.dtype(layout.dtype)
    memory: Any = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(data)
    memory.alive = alive
    array = np.frombuffer(memory, dtype).reshape(shape)
    array.flags.writeable = layout.writable
    return array


def member_addresses(layout: Members, address: int) -> list[tuple[Record, int]]:
    first, length = struct.unpack("Pq", ctypes.string_at(address, 2 * CELL))
    tags = range(first, first + length * layout.stride, layout.stride)
    return [(layout.options[ctypes.c_int64.from_address(tag).value], tag + CELL) for tag in tags]


def unpack(layout: Layout, address: int, alive: Any = None) -> Any:
    """A Python copy of what lies in cells. Given what keeps them `alive`, it shares read-only
    arrays."""
    if isinstance(layout, Number):
        number = read_number(layout, address)
        return number if NUMBERS[type(number)] == layout else np.dtype(layout.dtype).type(number)
    if isinstance(layout, Array):
        array = view_array(layout, address, alive)
        return array if alive and not layout.writable else array.copy()
    if isinstance(layout, Members):
        return [unpack(*member, alive) for member in member_addresses(layout, address)]
    if not isinstance(layout, Record):
        return layout.value if isinstance(layout, Fixed) else None
    fields = {
        name: unpack(field, address + layout.offsets[name], alive)
        for name, field in layout.fields.items()
    }
    if layout.token is None:
        return tuple(fields.values())
    instance: Any = object.__new__(class_with(layout.token))
    for name, field in fields.items():
        object.__setattr__(instance, name, field)
    return instance
