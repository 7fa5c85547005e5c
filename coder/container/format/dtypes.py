"""NumPy dtypes as a header holds them."""

import re
from collections.abc import Container
from typing import Any

import numpy as np

from mixcode.container.format.wire import Source, pack_number, pack_word, read_number, read_word
from mixcode.errors import ArgumentTypeError, DamagedError, LimitError, VersionError

MAX_RANK = 64  # NumPy's own
MAX_NESTING = 32
MAX_FIELDS = 100_000

# Only these spellings reach `np.dtype`, which would also parse objects and whole structures.
_PLAIN = re.compile(r"[<>|][biufcSUV]\d{1,10}|[<>][mM]8(\[\d{0,10}[A-Za-z]{1,2}\])?", re.ASCII)
_STRUCTURE, _SUBARRAY = "{", "("


def pack_shape(shape: tuple[int, ...]) -> bytes:
    return b"".join(map(pack_number, (len(shape), *shape)))


def read_shape(source: Source) -> tuple[int, ...]:
    rank = read_number(source)
    if rank > MAX_RANK:
        raise DamagedError(f"the file is damaged: it claims an array of {rank} dimensions")
    shape = tuple(read_number(source) for _ in range(rank))
    if any(length >> 63 for length in shape):
        raise DamagedError("the file is damaged: it claims an impossible shape")
    return shape


def pack_dtype(dtype: np.dtype[Any]) -> bytes:
    if dtype.hasobject:
        raise ArgumentTypeError(
            f"an array of dtype {dtype} holds references to Python objects, which cannot be "
            "stored; convert it to a fixed-width dtype"
        )
    return _pack(dtype, 0)


def _pack(dtype: np.dtype[Any], depth: int) -> bytes:
    if depth > MAX_NESTING or len(dtype.names or ()) > MAX_FIELDS:
        raise LimitError(f"a dtype may have {MAX_FIELDS:,} fields, nested {MAX_NESTING} deep")
    if dtype.subdtype:
        return pack_word(_SUBARRAY) + pack_shape(dtype.shape) + _pack(dtype.base, depth + 1)
    if dtype.names is None or dtype.fields is None or dtype.kind != "V":
        if dtype.names or not _PLAIN.fullmatch(dtype.str) or np.dtype(dtype.str) != dtype:
            raise ArgumentTypeError(
                f"{dtype} is not a plain fixed-width dtype or a structure; view the array as one"
            )
        return pack_word(dtype.str)
    parts = [pack_word(_STRUCTURE), pack_number(dtype.itemsize)]
    parts.append(pack_number(2 * len(dtype.names) + dtype.isalignedstruct))
    for name in dtype.names:
        member, offset, *title = dtype.fields[name]
        if title and not isinstance(title[0], str):
            raise ArgumentTypeError(f"the title of field {name!r} is not a string")
        parts += [pack_number(2 * offset + len(title)), *map(pack_word, (name, *title))]
        parts.append(_pack(member, depth + 1))
    return b"".join(parts)


def read_dtype(source: Source, depth: int = 0) -> np.dtype[Any]:
    word = read_word(source)
    if depth > MAX_NESTING:
        raise DamagedError("the file is damaged: its dtype is nested too deeply")
    if word == _SUBARRAY:
        shape = read_shape(source)
        return np.dtype((read_dtype(source, depth + 1), shape))
    if word == _STRUCTURE:
        return _read_structure(source, depth)
    if not _PLAIN.fullmatch(word):
        raise VersionError(f"the dtype {word[:40]!r} needs a newer version of mixcode")
    return np.dtype(word)


def _read_structure(source: Source, depth: int) -> np.dtype[Any]:
    fields: Any = {"names": [], "titles": [], "offsets": [], "formats": []}
    fields["itemsize"] = read_number(source)
    count, aligned = divmod(read_number(source), 2)
    if count > MAX_FIELDS:
        raise DamagedError(f"the file is damaged: it claims a dtype of {count:,} fields")
    for _ in range(count):
        offset, titled = divmod(read_number(source), 2)
        fields["offsets"].append(offset)
        fields["names"].append(read_word(source))
        fields["titles"].append(read_word(source) if titled else None)
        fields["formats"].append(read_dtype(source, depth + 1))
    dtype: np.dtype[Any] = np.dtype(fields, align=bool(aligned))
    return dtype


def has_overlaps(dtype: np.dtype[Any]) -> bool:
    """Whether any byte belongs to two fields."""
    fields: Any = dtype.base.fields
    end = 0
    for name in sorted(dtype.base.names or (), key=lambda name: fields[name][1]):
        member, offset = fields[name][:2]
        if offset < end or has_overlaps(member):
            return True
        end = offset + member.itemsize
    return False


def field_axes(dtype: np.dtype[Any]) -> int:
    """The most axes that a field, however deep, adds to its array's."""
    if dtype.subdtype:
        return dtype.ndim + field_axes(dtype.base)
    return max((field_axes(dtype[name]) for name in dtype.names or ()), default=0)


def without_gaps(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same bytes as fields in order that cover each byte once, with no subarray of subarrays.

    NumPy copies a structure field by field, so padding survives only as a field of its own.
    """
    if dtype.subdtype:
        base = without_gaps(dtype.base)
        if base.itemsize == 1:  # the format keeps a nest around a single byte
            return np.dtype((base, dtype.shape))
        return np.dtype((base.base, dtype.shape + base.shape))
    if dtype.names is None or dtype.fields is None:
        return dtype
    fields = dtype.fields
    members, end = {}, 0
    for name in sorted(dtype.names, key=lambda name: fields[name][1]):
        member, offset = fields[name][:2]
        if offset > end:
            members[_padding_name(end, fields)] = np.dtype(f"V{offset - end}")
        if offset >= end:
            members[name] = without_gaps(member)
            end = offset + member.itemsize
    if end < dtype.itemsize:
        members[_padding_name(end, fields)] = np.dtype(f"V{dtype.itemsize - end}")
    return np.dtype({"names": list(members), "formats": list(members.values())})


def _padding_name(offset: int, taken: Container[str]) -> str:
    name = f"<padding at {offset}>"
    while name in taken:
        name += "'"
    return name
