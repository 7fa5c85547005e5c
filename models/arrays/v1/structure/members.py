"""The fields of a dtype, and their views as plain numbers."""

import numpy as np

from mixcode.dtypes import without_gaps
from mixcode.models.arrays.v1.types import Array, DType

Member = tuple[int, DType]  # an offset in the element, and a plain type

SOME_FIELDS = 32  # a record with more fields than this and than rows is taken as plain bytes


def members_of(array: Array) -> list[Member]:
    return [(0, np.dtype(f"V{array.itemsize}"))] if is_wide(array) else all_members(array.dtype)


def is_wide(array: Array) -> bool:
    return len(all_members(array.dtype)) > max(SOME_FIELDS, array.size)


def all_members(dtype: DType, start: int = 0) -> list[Member]:
    """Offsets and plain types that cover each byte once, padding included."""
    fields = dtype.base.fields
    if fields is None or dtype.base != dtype:
        if not dtype.itemsize:
            return []
        return [(start, without_gaps(dtype) if fields is None else np.dtype(f"V{dtype.itemsize}"))]
    members, end = [], 0
    for member, offset, *_ in sorted(fields.values(), key=lambda field: field[1]):
        if offset >= end:
            members += all_members(np.dtype(f"V{offset - end}"), start + end)
            members += all_members(member, start + offset)
            end = offset + member.itemsize
    return members + all_members(np.dtype(f"V{dtype.itemsize - end}"), start + end)


def as_numbers(field: Array) -> Array:
    """The field itself if it holds integers, floats of up to 8 bytes or strings; else a view."""
    kind, size, order = field.dtype.kind, field.itemsize, field.dtype.str[0]
    if kind in "iuSU" or (kind == "f" and size <= 8):
        return field
    if kind == "c" and size <= 16:
        return field[..., None].view(f"{order}f{size // 2}")
    if kind in "bmM":
        return field.view(f"{order}i{size}")
    return field[..., None].view(f"<u{4 if kind in 'fc' else 1}")


def flat_native(column: Array) -> Array:
    return np.ascontiguousarray(column, column.dtype.newbyteorder("=")).ravel()
