"""Between Python objects and cells. Arrays are packed by reference."""

import ctypes
import functools
import math
import struct
from typing import Any, ClassVar

import numpy as np

from mixcode.compiler.fingerprint import class_with, fingerprint
from mixcode.compiler.marks import NATIVE, Constant

from .layout import CELL, Array, Fixed, Layout, Members, Number, Record, Unusable, record

# Where NumPy's C struct for an array keeps its data and shape pointers: part of its stable ABI.
DATA_OFFSET = object.__basicsize__
SHAPE_OFFSET = DATA_OFFSET + 2 * CELL

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()  # noqa: SIM905
DTYPES = {np.dtype(name): name for name in _NAMES}
NUMBERS: dict[type, Number] = {bool: Number("bool"), int: Number("int64"), float: Number("float64")}
NUMBERS |= {np.dtype(code).type: Number(np.dtype(code).name) for code in "?bhilqBHILQfd"}
C_TYPES: dict[str, Any] = {name: getattr(ctypes, f"c_{name}", None) for name in _NAMES}
C_TYPES |= {"float32": ctypes.c_float, "float64": ctypes.c_double}
_CELL_FORMATS = {dtype: struct.Struct(f"{dtype.char}{CELL - dtype.itemsize}x") for dtype in DTYPES}
_NUMBER_CELLS = {
    cls: (layout, _CELL_FORMATS[np.dtype(layout.dtype)].pack) for cls, layout in NUMBERS.items()
}


class PlainMemberError(Exception):
    """The object, or one of its members, is a model that is not native."""


class Packed:
    """Cells at an address, and whatever must stay alive for them."""

    __slots__ = ("_address", "_alive")
    _layout: ClassVar[Record]

    def __init__(self, address: int, alive: Any) -> None:
        self._address, self._alive = address, alive


def is_addressable(array: np.ndarray) -> bool:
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
        memory = ctypes.c_char.from_buffer(bytearray(cells or b"\0"))
        self.alive.append(memory)
        return ctypes.addressof(memory)

    def pack(self, value: Any) -> tuple[Layout, bytes]:
        cls = type(value)
        if cls is int and not -(2**63) <= value < 2**63:
            return Unusable("integer of over 64 bits"), b""
        if cls in _NUMBER_CELLS:
            layout, to_cell = _NUMBER_CELLS[cls]
            return layout, to_cell(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Packed):
            self.alive.append(value)
            return value._layout, snapshot(value)
        if cls in NATIVE:
            return self.pack_object(value)
        if value is None or cls is Constant:
            return Fixed(value), b""
        if isinstance(value, list | tuple) and value:
            return self._sequence(value)
        if hasattr(cls, "for_kernel"):
            return self.pack(value.for_kernel())
        if is_plain_member(value):
            raise PlainMemberError
        return Unusable(cls.__name__), b""

    def _array(self, array: np.ndarray) -> tuple[Layout, bytes]:
        if not is_addressable(array):
            return Unusable(f"strided or {array.dtype} array"), b""
        self.alive.append(array)
        address = ctypes.c_int64.from_address(id(array) + DATA_OFFSET)  # `array.ctypes` is slow
        layout = array_layout(array.dtype, array.ndim, array.flags.writeable)
        return layout, struct.pack("q" * layout.cells, address.value, *array.shape)

    def pack_object(self, value: Any) -> tuple[Record, bytes]:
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
    if not hasattr(value, "__slots__"):
        return dict(vars(value))
    state: Any = object.__getstate__(value) or {}
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state


@functools.cache
def array_layout(dtype: np.dtype, rank: int, writable: bool) -> Array:
    return Array(DTYPES[dtype], rank, writable)


def snapshot(value: Any) -> bytes:
    """A packed object's own cells, without what its arrays hold."""
    return bytes((ctypes.c_char * (value._layout.cells * CELL)).from_address(value._address))


def rewind(value: Any, cells: bytes) -> None:
    ctypes.memmove(value._address, cells, len(cells))


def view_array(layout: Array, address: int, alive: Any) -> np.ndarray:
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


def unpack(layout: Layout, address: int, alive: Any = None, copies: Any = None) -> Any:
    """A Python copy of what lies in cells. Given what keeps them `alive`, it shares read-only
    arrays. Fields that shared an array share its copy."""
    copies = {} if copies is None else copies
    if isinstance(layout, Number):
        number = C_TYPES[layout.dtype].from_address(address).value
        return number if NUMBERS[type(number)] == layout else np.dtype(layout.dtype).type(number)
    if isinstance(layout, Array):
        array = view_array(layout, address, alive)
        key = layout, array.ctypes.data, array.shape
        if key not in copies:
            copies[key] = array if alive and not layout.writable else array.copy()
        return copies[key]
    if isinstance(layout, Members):
        return [unpack(*member, alive, copies) for member in member_addresses(layout, address)]
    if not isinstance(layout, Record):
        return layout.value if isinstance(layout, Fixed) else None
    fields = {
        name: unpack(field, address + layout.offsets[name], alive, copies)
        for name, field in layout.fields.items()
    }
    if layout.token is None:
        return tuple(fields.values())
    instance: Any = object.__new__(class_with(layout.token))
    for name, field in fields.items():
        object.__setattr__(instance, name, field)
    return instance
