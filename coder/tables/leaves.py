"""Between a flat Arrow array and a leaf."""

from typing import Any, cast

import numpy as np
import pyarrow as pa
from pyarrow import types

from mixcode.errors import DamagedError
from mixcode.protocol.leaves import Leaf, Strings, Wanted, gather_strings, number_rows, size_of
from mixcode.tables.nesting import is_text

_WIDTHS = 1, 8, 16, 32, 64  # the bits of the types that are numbers to a leaf
_FLOAT_WIDTHS = {pa.float32().id: 4, pa.float64().id: 8}
_STRING = pa.string()
_LARGEST_OFFSET = 2**31 - 1


def leaf_of(array: Any) -> tuple[Leaf, int]:
    """Its strings may be numbered already. Gives the bytes of all rows' strings too."""
    kind = array.type
    if array.null_count == len(array):
        return Leaf(np.zeros(0, np.int64), np.zeros(len(array), np.int32)), 0
    if not (is_text(kind) or types.is_dictionary(kind)):
        if kind.bit_width in _WIDTHS:
            return _numeric(array), 0
        array = array.view(pa.binary(kind.bit_width // 8))
    encoded = array.dictionary_encode()
    codes = _numbers(encoded.indices, np.int32) + np.int32(1)
    if encoded.null_count:
        codes *= encoded.is_valid().to_numpy(zero_copy_only=False)
    distinct = encoded.dictionary
    if types.is_decimal(kind) and (small := _as_integers(distinct)) is not None:
        return Leaf(small, codes), 0
    distinct = distinct.cast(pa.large_binary())
    offsets = np.frombuffer(distinct.buffers()[1], np.int64, len(distinct) + 1).copy()
    strings = Strings(offsets, np.frombuffer(distinct.buffers()[2], np.uint8, offsets[-1]).copy())
    return Leaf(strings, codes), size_of(offsets, codes)


def _numeric(array: Any) -> Leaf:
    dtype, codes = _dtype(array.type), None
    values = _numbers(array.cast(pa.uint8()) if types.is_boolean(array.type) else array, dtype)
    if array.null_count:
        valid = array.is_valid().to_numpy(zero_copy_only=False)
        values, codes = values[valid], valid.astype(np.int32)
        number_rows(codes)
    return Leaf(np.require(values, dtype if dtype.kind == "f" else "i8", ["A", "W"]), codes)


def _numbers(array: Any, dtype: Any) -> Any:
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _dtype(kind: Any) -> Any:
    is_float = types.is_float32(kind) or types.is_float64(kind)
    letter = "f" if is_float else "u" if types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{letter}{max(kind.bit_width // 8, 1)}")


def _as_integers(decimals: Any) -> Any:
    """None unless they all fit 64 bits."""
    shape = len(decimals), decimals.type.byte_width // 8
    words = np.ndarray(shape, np.int64, decimals.buffers()[1])
    return words[:, 0].copy() if (words[:, 1:] == words[:, :1] >> 63).all() else None


def _allocated(count: int, dtype: Any) -> Any:
    """From Arrow's pool, whose pages are mapped already."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)


class Builder:
    """Makes the buffers that a model fills, and then arrays whose strings have at most `room` bytes
    in all."""

    def __init__(self, room: int) -> None:
        self.room, self.wanted = room, list[Wanted]()
        self._buffers, self._strings = list[Any](), dict[int, Any]()

    def want(self, kind: Any, count: int, message: bytes, parents: list[int]) -> None:
        """Without a type, the leaf is only a parent."""
        width = 0 if kind is None else _width(kind)
        rows, valid = pa.allocate_buffer(count * width), pa.allocate_buffer(count // 8 + 4)
        addresses = rows.address, 0 if kind is None else valid.address
        self.wanted.append(Wanted(count, width, *addresses, message, parents))
        self._buffers.append((kind, valid, rows))

    def take(self, place: int, leaf: Leaf, nulls: int) -> None:
        (kind, valid, _), count = self._buffers[place], self.wanted[place].count
        strings, codes = cast(tuple[Strings, Any], leaf)
        size = len(strings.data) if codes is None else size_of(strings.offsets, codes)
        self.room -= size
        if self.room < 0 or size > _LARGEST_OFFSET or types.is_null(kind) or types.is_boolean(kind):
            raise DamagedError("its strings do not fit")
        if not is_text(kind):  # a null takes room too, so the distinct strings are converted
            buffers = [None, *map(pa.py_buffer, strings)]
            array = pa.Array.from_buffers(pa.large_binary(), len(strings.offsets) - 1, buffers)
            array = array.cast(pa.binary(kind.bit_width // 8)).view(kind)
            array = array if codes is None else array.take(pa.array(codes - 1, mask=codes == 0))
        else:
            if codes is not None:
                strings = gather_strings(strings, codes, size, _allocated)
            offsets, data = strings
            buffers = [*map(pa.py_buffer, (offsets.astype(np.int32, copy=False), data))]
            stored, valid = kind if kind == _STRING else pa.binary(), valid if nulls else None
            array = pa.Array.from_buffers(stored, count, [valid, *buffers], nulls)
            array = array if stored == kind else array.cast(kind, safe=False)  # bad UTF-8 is kept
        self._strings[place] = array

    def array(self, place: int, nulls: int, float_width: int) -> Any:
        (kind, valid, rows), (count, width, *_) = self._buffers[place], self.wanted[place]
        if nulls == count and not types.is_int64(kind):
            return pa.nulls(count, kind)
        if place in self._strings:
            return self._strings[place]
        if not width or (float_width != _FLOAT_WIDTHS.get(kind.id, 0) and nulls < count):
            raise DamagedError("its values are not of its type")
        if kind.bit_width == 1:
            rows = pa.py_buffer(np.packbits(np.frombuffer(rows, np.int8), bitorder="little"))
        elif kind.bit_width > 64:
            low = np.frombuffer(rows, np.int64)
            rows = pa.py_buffer(np.stack([low, *[low >> 63] * (kind.bit_width // 64 - 1)], axis=1))
        return pa.Array.from_buffers(kind, count, [valid if nulls else None, rows], nulls)


def _width(kind: Any) -> int:
    """Of its numbers, as a leaf has them, or else 0."""
    bits = 0 if is_text(kind) or types.is_null(kind) else kind.bit_width
    return max(bits // 8, 1) if bits in _WIDTHS else 8 * types.is_decimal(kind)
