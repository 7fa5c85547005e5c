"""Numba's types for native objects, and how they correspond to layouts."""

import functools
from typing import Any, cast

import numpy as np
from numba import TypingError, from_dtype, types
from numba.extending import models, register_model

from mixcode.compiler.backend.internals import as_dtype, cgutils
from mixcode.compiler.fingerprint import class_with, digest, fingerprint
from mixcode.compiler.marks import Constant
from mixcode.compiler.objects import layout as layouts
from mixcode.compiler.objects.layout import Array, Fixed, Layout, Members, Number, Record


class Stored(types.Type):  # type: ignore[misc]
    """A pointer to the cells of an object that was made in Python."""

    def __init__(self, layout: Record) -> None:
        self.layout, self.cls = layout, class_with(cast(str, layout.token))
        self.fields = {
            name: kind_of(field)
            for name, field in layout.fields.items()
            if not isinstance(field, layouts.Unusable)
        }
        super().__init__(f"{self.cls.__name__}.{layout.key}")


class OneOf(types.Type):  # type: ignore[misc]
    """A pointer to an item of a list of objects whose types differ."""

    def __init__(self, options: tuple[Record, ...]) -> None:
        self.options = [kind_of(option) for option in options]
        super().__init__(" | ".join(option.name for option in self.options))


class Built(types.Type):  # type: ignore[misc]
    """An object that compiled code constructed: a value, whose fields cannot be assigned."""

    def __init__(self, cls: type, fields: dict[str, Any]) -> None:
        self.cls, self.token, self.fields = cls, fingerprint(cls), fields
        super().__init__(f"{cls.__name__}({digest(self.token, fields)})")


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: np.dtype, count: int) -> None:
        self.lane, self.count = dtype, count
        super().__init__(f"{dtype}x{count}")


class ConstantKind(types.IntegerLiteral):  # type: ignore[misc]
    """A literal that stays one when it is passed to a kernel."""

    def __init__(self, value: int) -> None:
        super().__init__(int(value))
        self.name = f"Constant({value})"


types.Literal.ctor_map[Constant] = ConstantKind
register_model(ConstantKind)(models.IntegerModel)


@register_model(Stored)
@register_model(OneOf)
class _InPlace(models.OpaqueModel):  # type: ignore[misc]
    """An item of an array is its address, so a list of members can be a Numba array."""

    def load_from_data_pointer(self, builder: Any, pointer: Any, align: Any = None) -> Any:
        return builder.bitcast(pointer, cgutils.voidptr_t)


@register_model(Built)
class _ByValue(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Built) -> None:
        super().__init__(manager, kind, list(kind.fields.items()))


@functools.cache
def kind_of(layout: Layout) -> Any:
    if isinstance(layout, Number):
        return from_dtype(np.dtype(layout.dtype))
    if isinstance(layout, layouts.Address):
        return types.int64
    if isinstance(layout, Array):
        item = from_dtype(np.dtype(layout.dtype))
        return types.Array(item, layout.rank, "C", readonly=not layout.writable)
    if isinstance(layout, Record):
        return Stored(layout)
    if isinstance(layout, Members):
        alike = len(layout.options) == 1
        item = kind_of(layout.options[0]) if alike else OneOf(layout.options)
        return types.Array(item, 1, "A", readonly=True)
    value = cast(Fixed, layout).value
    return types.none if value is None else ConstantKind(value)


def options_of(kind: Any) -> list[Any]:
    return kind.options if isinstance(kind, OneOf) else [kind]


def is_members(kind: Any) -> bool:
    return isinstance(kind, types.Array) and isinstance(kind.dtype, Stored | OneOf)


def layout_of(kind: Any) -> Layout:
    """The layout in which a result goes back to Python."""
    if isinstance(kind, ConstantKind | types.NoneType):
        return Fixed(None if kind == types.none else Constant(kind.literal_value))
    if isinstance(kind, types.Integer | types.Float | types.Boolean):
        return Number(as_dtype(types.unliteral(kind)).name)
    if is_members(kind):
        return Members(tuple(option.layout for option in options_of(kind.dtype)))
    if isinstance(kind, types.Array):
        return Array(as_dtype(kind.dtype).name, kind.ndim, True)
    if isinstance(kind, Stored):
        return kind.layout
    if isinstance(kind, Built):
        fields = ((name, layout_of(field)) for name, field in kind.fields.items())
        return layouts.record(kind.token, tuple(fields))
    if isinstance(kind, types.BaseTuple):
        return layouts.record(None, tuple((str(i), layout_of(item)) for i, item in enumerate(kind)))
    raise TypingError(f"{kind} cannot be returned to Python")
