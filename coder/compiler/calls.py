"""Calls from Python into machine code, and Python's view of packed objects."""

import ctypes
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from mixcode.compiler import packing, store
from mixcode.compiler.fingerprint import class_with
from mixcode.compiler.labels import label_number
from mixcode.compiler.layout import CELL, Array, Fixed, Layout, Members, Number, Record
from mixcode.compiler.marks import NATIVE, ByClass, Constant, Intrinsic, Marked, method_kernel
from mixcode.compiler.packing import DTYPES, NUMBERS, Packed, Packer, PlainMemberError
from mixcode.errors import ArgumentError, ArgumentTypeError

T = TypeVar("T")


class Compiled(Packed):
    """A packed native object. Its fields can be read, its numbers set and its methods called."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        layout = self._layout
        field = layout.fields.get(name)
        if field is None:
            member = _class_member(layout, name)
            return member.__get__(self, class_of(self)) if hasattr(member, "__get__") else member
        address = self._address + layout.offsets[name]
        if isinstance(field, Number):
            return packing.read_number(field, address)
        if isinstance(field, Array):
            return packing.view_array(field, address, self)
        if isinstance(field, Record):
            return Compiled(field, address, self)
        if isinstance(field, Members):
            return [Compiled(*member, self) for member in packing.member_addresses(field, address)]
        if isinstance(field, Fixed):
            return field.value
        raise AttributeError(f"{name!r} is a {field.kind}, which a compiled object does not keep")

    def __setattr__(self, name: str, value: Any) -> None:
        field = self._layout.fields.get(name)
        if not isinstance(field, Number):
            raise AttributeError(f"only the numbers of a compiled object can be set, not {name!r}")
        packing.write_number(field, self._address + self._layout.offsets[name], value)

    def __reduce__(self) -> tuple[Any, ...]:
        return compiled, (packing.unpack(self._layout, self._address, self),)

    def __repr__(self) -> str:
        return f"<compiled {class_of(self).__name__}>"


@functools.cache
def _class_member(layout: Record, name: str) -> Any:
    cls = class_with(cast(str, layout.token))
    member = inspect.getattr_static(cls, name, _class_member)
    if member is _class_member:
        raise AttributeError(f"{cls.__name__!r} object has no attribute {name!r}")
    return method_kernel(member, NATIVE[cls]) if inspect.isfunction(member) else member


def class_of(value: Any) -> type:
    """The class that a value was made from, compiled or not."""
    return class_with(cast(str, value._layout.token)) if type(value) is Compiled else type(value)


def compiled(value: T) -> T:
    """Pack a native object, sharing its arrays. If it has a plain member it comes back as it is."""
    if type(value) not in NATIVE:
        return value
    packer = Packer()
    try:
        layout, cells = packer.pack(value)
    except PlainMemberError:
        return value
    return cast(T, Compiled(cast(Record, layout), packer.place(cells), packer.alive))


def call(target: Marked, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Run `target` compiled, or from the same source as Python if an argument is plain."""
    if type(target) is ByClass:
        first = as_argument(arguments[0])
        return target.function(_dispatch_class(first))(first, *arguments[1:], **keywords)
    if keywords or len(arguments) != target.function.__code__.co_argcount:
        arguments = _with_defaults(target.function, arguments, keywords)
    arguments = tuple(map(as_argument, arguments))
    layouts = tuple(map(_layout_of, arguments))
    if None in layouts:
        if type(target) is Intrinsic:
            raise ArgumentTypeError(f"{target.function.__name__} takes only numbers and arrays")
        return target.function(*arguments)
    entry = target.entries.get(layouts) or entry_for(target, *arguments)
    return entry(*[value._address if type(value) is Compiled else value for value in arguments])


def entry_for(target: Any, *arguments: Any) -> Callable[..., Any]:
    """The machine code for arguments like these, for callers that count nanoseconds.

    It checks nothing: it takes exactly these types, and each object as its `address`.
    """
    layouts = tuple(map(_layout_of, arguments))
    if layouts not in target.entries:
        target.entries[layouts] = store.entry(target, cast(tuple[Layout, ...], layouts))
    return cast(Callable[..., Any], target.entries[layouts])


def address(value: Any) -> int:
    return cast(Compiled, value)._address


def snapshot(value: Any) -> bytes:
    """A compiled object's own numbers, without what its arrays hold."""
    return ctypes.string_at(value._address, value._layout.cells * CELL)


def rewind(value: Any, saved: bytes) -> None:
    ctypes.memmove(value._address, saved, len(saved))


def as_argument(value: Any) -> Any:
    """A value as a kernel takes it. A copied array is read-only, so that no write is lost."""
    cls = type(value)
    if cls is int and not -(2**63) <= value < 2**63:
        raise ArgumentError(f"{value} does not fit in a 64-bit integer")
    if cls is Compiled or cls in NUMBERS:
        return value
    if cls is np.ndarray and value.ndim and packing.is_addressable(value):
        return value
    if cls is str:
        return label_number(value)
    if cls in NATIVE:
        return compiled(value)
    if hasattr(cls, "for_kernel"):
        return as_argument(value.for_kernel())
    if isinstance(value, list | tuple | int | float) or hasattr(cls, "__array__"):
        return value if cls is Constant else _as_array(value)
    return value


def _as_array(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return value
    array = np.array(array, array.dtype if array.dtype in DTYPES else np.float64, order="C")
    array.flags.writeable = False
    return array if array.ndim else array[()]


_array_layout = functools.cache(lambda dtype, *rest: Array(DTYPES[dtype], *rest))


def _layout_of(value: Any) -> Layout | None:
    cls = type(value)
    if cls is Compiled:
        return cast(Layout, value._layout)
    if cls is np.ndarray and value.dtype in DTYPES:
        return _array_layout(value.dtype, value.ndim, value.flags.writeable)
    return Fixed(value) if value is None or cls is Constant else NUMBERS.get(cls)


def _dispatch_class(value: Any) -> type:
    if type(value) in NUMBERS:
        return float if isinstance(value, float | np.floating) else int
    return class_of(value)


_signature = functools.cache(inspect.signature)


def _with_defaults(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, ...]:
    missing = function.__code__.co_argcount - len(arguments)
    if not keywords and 0 < missing <= len(function.__defaults__ or ()):
        return (*arguments, *function.__defaults__[-missing:])
    bound = _signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.args
