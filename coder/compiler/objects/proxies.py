"""Python's view of packed objects: a class for each layout, with a property for each field."""

import ctypes
import functools
import inspect
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from mixcode.compiler.fingerprint import class_with
from mixcode.compiler.marks import NATIVE, lazy, method_kernel
from mixcode.compiler.objects import packing
from mixcode.compiler.objects.layout import CELL, Array, Fixed, Layout, Members, Number, Record
from mixcode.compiler.objects.packing import Packed, Packer, PlainMemberError
from mixcode.errors import ModelError

T = TypeVar("T")


class Compiled(Packed):
    """A packed native object, with its fields and methods. Numbers and arrays can be set."""

    __slots__ = ()
    _origin: ClassVar[type]

    def __reduce__(self) -> tuple[Any, ...]:
        return compiled, (unpacked(self),)

    def __repr__(self) -> str:
        return f"<compiled {self._origin.__name__}>"


def compiled(value: T) -> T:
    """Pack a native object, sharing its arrays. If it has a plain member it comes back as it is."""
    if type(value) not in NATIVE:
        return value
    packer = Packer()
    try:
        layout, cells = packer.pack_object(value)
    except PlainMemberError:
        return value
    return cast(T, _proxy_class(layout)(packer.place(cells), packer.alive))


def replaced(template: T, **fields: Any) -> T:
    """A compiled object with the template's cells, but for these integers and flat arrays, which
    must be of their fields' types."""
    packed: Any = template
    offsets, kind = packed._layout.offsets, ctypes.c_int64 * packed._layout.cells
    cells, alive = kind.from_buffer_copy(kind.from_address(packed._address)), [packed]
    for name, value in fields.items():
        at = offsets[name] // CELL
        if type(value) is np.ndarray:
            alive.append(value)
            cells[at] = ctypes.c_int64.from_address(id(value) + packing.DATA_OFFSET).value
            cells[at + 1] = len(value)
        else:
            cells[at] = value
    return cast(T, type(packed)(ctypes.addressof(cells), [cells, *alive]))


def member_cells(members: list[Any]) -> memoryview:
    """The memory of a compiled object's list, whose members are of one type."""
    first, last = members[0], members[-1]
    size = last._address - first._address + last._layout.cells * CELL
    return memoryview((ctypes.c_char * size).from_address(first._address)).cast("B")


def unpacked(value: Compiled) -> Any:
    """An ordinary instance with a copy of the state."""
    return packing.unpack(value._layout, value._address, value)


def class_of(value: Any) -> type:
    """The class that a value was made from, compiled or not."""
    return value._origin if isinstance(value, Compiled) else type(value)


@functools.cache
def _proxy_class(layout: Record) -> type[Compiled]:
    origin = class_with(cast(str, layout.token))
    names = (name for name in dir(origin) if not name.startswith("__"))
    members = {name: _class_member(origin, name) for name in names}
    members |= {name: _field(field, layout.offsets[name]) for name, field in layout.fields.items()}
    own = {"__slots__": (), "_layout": layout, "_origin": origin}
    kept = {name: member for name, member in members.items() if name not in Packed.__slots__}
    return type(origin.__name__, (Compiled,), kept | own)


def _class_member(origin: type, name: str) -> Any:
    member = inspect.getattr_static(origin, name)
    if isinstance(member, lazy):
        return property(lambda _: getattr(origin, name))
    return method_kernel(member, NATIVE[origin]) if inspect.isfunction(member) else member


def _field(layout: Layout, offset: int) -> property:
    if not isinstance(layout, Number):
        return property(
            lambda owner: _view(layout, owner._address + offset, owner),
            lambda owner, value: _replace_array(layout, owner._address + offset, owner, value),
        )
    cell = packing.C_TYPES[layout.dtype].from_address
    return property(
        lambda owner: cell(owner._address + offset).value,
        lambda owner, value: setattr(cell(owner._address + offset), "value", value),
    )


def _replace_array(layout: Layout, address: int, owner: Compiled, array: Any) -> None:
    found, cells = Packer().pack(array)
    if not isinstance(array, np.ndarray) or found != layout:
        raise ModelError(f"a compiled field keeps its type: {layout} cannot become {found}")
    ctypes.memmove(address, cells, len(cells))
    while isinstance(owner._alive, Compiled):
        owner = owner._alive
    owner._alive.append(array)


def _view(layout: Layout, address: int, owner: Compiled) -> Any:
    if isinstance(layout, Array):
        return packing.view_array(layout, address, owner)
    if isinstance(layout, Record):
        return _proxy_class(layout)(address, owner)
    if isinstance(layout, Members):
        return [_view(*member, owner) for member in packing.member_addresses(layout, address)]
    if isinstance(layout, Fixed):
        return layout.value
    raise AttributeError(f"a compiled object does not keep a field like this: {layout}")
