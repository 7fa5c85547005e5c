"""Between a flat Arrow array and a leaf."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from mixcode.errors import DamagedError
from mixcode.protocol.leaves import Leaf, Strings, by_rows, gather_strings, number_rows, size_of
from mixcode.tables.nesting import is_text

_WIDTHS = 1, 8, 16, 32, 64  # the bits of the types that are numbers to a leaf
_LARGEST_OFFSET = 2**31 - 1


def leaf_of(array: Any) -> tuple[Leaf, int]:
    """Gives the bytes of all rows' strings too."""
    kind = array.type
    if array.null_count == len(array):
        return Leaf(np.zeros(0, np.int64), np.zeros(len(array), np.int32)), 0
    if not is_text(kind) and kind.bit_width in _WIDTHS:
        return _numeric(array), 0
    array = array if is_text(kind) else array.view(pa.binary(kind.bit_width // 8))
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
    """Makes arrays whose strings have at most `room` bytes in all."""

    def __init__(self, room: int) -> None:
        self.room = room

    def array(self, leaf: Leaf, count: int, kind: Any) -> Any:
        values, codes = leaf
        nulls = 0 if codes is None else count - np.count_nonzero(codes)
        if nulls == count and not types.is_int64(kind):
            return pa.nulls(count, kind)
        valid = pa.py_buffer(np.packbits(codes > 0, bitorder="little")) if nulls else None  # type: ignore[operator]
        if isinstance(values, Strings):
            return self._strings(values, codes, valid, count, kind)
        data = _stored(values, kind)
        data = by_rows(data.view(f"i{data.itemsize}"), codes, _allocated)
        if kind.bit_width > 64:
            data = np.stack([data, *[data >> 63] * (kind.bit_width // 64 - 1)], axis=1)
        data = np.packbits(data, bitorder="little") if types.is_boolean(kind) else data
        return pa.Array.from_buffers(kind, count, [valid, pa.py_buffer(data)], nulls)

    def _strings(self, strings: Strings, codes: Any, valid: Any, count: int, kind: Any) -> Any:
        offsets, data = strings
        size = len(data) if codes is None else size_of(offsets, codes)
        self.room -= size
        if self.room < 0 or size > _LARGEST_OFFSET or types.is_null(kind) or types.is_boolean(kind):
            raise DamagedError("its strings do not fit")
        if not is_text(kind):  # a null takes room too, so the distinct strings are converted
            buffers = [None, *map(pa.py_buffer, strings)]
            array = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
            array = array.cast(pa.binary(kind.bit_width // 8)).view(kind)
            return array if codes is None else array.take(pa.array(codes - 1, mask=codes == 0))
        if codes is not None:
            offsets, data = gather_strings(strings, codes, size, _allocated)
        buffers = [valid, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
        array = pa.Array.from_buffers(kind if kind == pa.string() else pa.binary(), count, buffers)
        return array if array.type == kind else array.cast(kind, safe=False)  # bad UTF-8 is kept


def _stored(values: Any, kind: Any) -> Any:
    """As Arrow lays them out, but for booleans and wide decimals."""
    if not (types.is_null(kind) or is_text(kind)) and kind.bit_width in _WIDTHS:
        dtype = _dtype(kind)
        whole = values.dtype.kind == "i" and dtype.kind != "f"
        if whole or values.dtype == dtype or not len(values):
            return values.astype(dtype, copy=False)
    elif types.is_decimal(kind) and values.dtype.kind == "i":
        return values
    raise DamagedError("its values are not of its type")
