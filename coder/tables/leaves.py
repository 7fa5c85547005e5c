"""Between a flat Arrow array and a leaf."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from mixcode.errors import DamagedError
from mixcode.protocol.leaves import Leaf, Strings
from mixcode.tables.nesting import is_text

_UNSIGNED = {8: pa.uint8(), 16: pa.uint16(), 32: pa.uint32(), 64: pa.uint64()}


def leaf_of(array: Any) -> tuple[Leaf, int]:
    """Gives the bytes of all rows' strings too."""
    kind, values = array.type, np.zeros(0, np.int64)
    if array.null_count == len(array):
        return Leaf(values, np.zeros(len(array), np.int32)), 0
    text = is_text(kind)
    if types.is_boolean(kind):
        array = array.cast(pa.uint8())
    elif not text:  # by their bits, so that NaNs and zeros stay apart
        array = array.view(_UNSIGNED.get(kind.bit_width) or pa.binary(kind.bit_width // 8))
    encoded = array.dictionary_encode()
    codes = _numbers(encoded.indices, np.int32) + np.int32(1)
    if encoded.null_count:
        codes *= encoded.is_valid().to_numpy(zero_copy_only=False)
    distinct = encoded.dictionary
    if types.is_integer(distinct.type):
        values = _numbers(distinct, _dtype(kind))
        return Leaf(values if values.dtype.kind == "f" else values.astype(np.int64), codes), 0
    if types.is_decimal(kind) and (small := _as_integers(distinct)) is not None:
        return Leaf(small, codes), 0
    distinct = distinct.cast(pa.large_binary())
    offsets = np.frombuffer(distinct.buffers()[1], np.int64, len(distinct) + 1).copy()
    strings = Strings(offsets, np.frombuffer(distinct.buffers()[2], np.uint8, offsets[-1]).copy())
    return Leaf(strings, codes), _expanded_size(strings, codes)


def _numbers(array: Any, dtype: Any) -> Any:
    return np.frombuffer(array.buffers()[1], dtype, len(array)).copy()


def _dtype(kind: Any) -> Any:
    is_float = types.is_float32(kind) or types.is_float64(kind)
    letter = "f" if is_float else "u" if types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{letter}{max(kind.bit_width // 8, 1)}")


def _as_integers(decimals: Any) -> Any:
    """None unless they all fit 64 bits."""
    shape = len(decimals), decimals.type.byte_width // 8
    words = np.ndarray(shape, np.int64, decimals.buffers()[1])
    return words[:, 0].copy() if (words[:, 1:] == words[:, :1] >> 63).all() else None


def _expanded_size(strings: Strings, codes: Any) -> int:
    if codes is None:
        return len(strings.data)
    return int(np.append(0, np.diff(strings.offsets)).take(codes).sum())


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
        if types.is_null(kind) or is_text(kind):
            raise DamagedError("its values are not of its type")
        data = _stored(values, kind)
        if codes is not None:
            null = np.zeros_like(data, shape=(1, *data.shape[1:]))
            data = np.concatenate([null, data]).take(codes, 0)
        data = np.packbits(data, bitorder="little") if types.is_boolean(kind) else data
        return pa.Array.from_buffers(kind, count, [valid, pa.py_buffer(data)], nulls)

    def _strings(self, strings: Strings, codes: Any, valid: Any, count: int, kind: Any) -> Any:
        self.room -= _expanded_size(strings, codes)
        if self.room < 0 or types.is_null(kind) or types.is_boolean(kind):
            raise DamagedError("its strings do not fit")
        buffers = [None, *map(pa.py_buffer, strings)]
        array = pa.Array.from_buffers(pa.large_binary(), len(strings.offsets) - 1, buffers)
        # The distinct strings are converted, since they are fewer.
        if is_text(kind):
            array = array.cast(_TAKEN_AS.get(kind, kind), safe=False)  # bad UTF-8 comes back too
        else:
            array = array.cast(pa.binary(kind.bit_width // 8)).view(kind)
        if codes is not None:
            indices = pa.Array.from_buffers(pa.int32(), count, [valid, pa.py_buffer(codes - 1)])
            array = array.take(indices)
        return array if array.type == kind else array.cast(kind)


_TAKEN_AS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def _stored(values: Any, kind: Any) -> Any:
    """As Arrow lays them out, but for booleans."""
    if kind.bit_width <= 64 and (kind.bit_width in _UNSIGNED or types.is_boolean(kind)):
        dtype = _dtype(kind)
        whole = values.dtype.kind == "i" and dtype.kind != "f"
        if whole or values.dtype == dtype or not len(values):
            return values.astype(dtype, copy=False)
    elif types.is_decimal(kind) and values.dtype.kind == "i":
        return np.stack([values, *[values >> 63] * (kind.bit_width // 64 - 1)], axis=1)
    raise DamagedError("its values are not of its type")
