"""The default model for files: bytes, or arrays where the file is a .npy or PCM WAV file."""

import copy
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mixcode.models
from mixcode import Channel, encode
from mixcode.container.format.dtypes import MAX_RANK, pack_dtype, read_dtype
from mixcode.errors import DamagedError, FormatError
from mixcode.models.bytes import ByteModel
from mixcode.models.bytes.levels import DEFAULT_LEVEL
from mixcode.models.samples import INT24, MOST_AXES, Samples, find_samples

Bytes = NDArray[np.uint8]

TRIAL = 1 << 15  # bytes in each of the stretches on which the two models are compared
MOST_ARRAYS = 2 * MAX_RANK
LONGEST_DTYPE = 1 << 20


class FileModel:
    """Sends where a block holds arrays, codes those with `ArrayModel` and the rest with
    `ByteModel`. The level only steers the encoder's `ByteModel`."""

    dtype = np.uint8
    alphabet = 256

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self._bytes = ByteModel(level)
        self.level, self.block_size = self._bytes.level, self._bytes.block_size
        self._head: bytes | None = None  # of the stream, unless the block is all of it
        self._offset = 0

    def settings(self) -> dict[str, Any]:
        return {}

    def for_block(self, head: bytes, offset: int) -> "FileModel":
        model = copy.copy(self)
        model._head, model._offset = head if find_samples(head) else b"", offset
        return model

    def memory(self, count: int) -> int:
        arrays = 0 if self._head == b"" else _array_model().memory(count) + 2 * count
        return max(self._bytes.memory(count), arrays)

    def code(self, channel: Channel, symbols: Bytes) -> None:
        outer = channel.label("settings")
        arrays = _code_layout(channel, [] if channel.reading else self._choose(symbols), symbols)
        channel.label(outer)
        if not arrays:
            self._bytes.code(channel, symbols)
            return
        others = np.ones(len(symbols), np.bool_)
        for array in arrays:
            data = symbols[array.start : array.stop]
            values = _values(data, array)
            _array_model().code(channel, values)
            data[:] = _bytes_of(values, array)
            others[array.start : array.stop] = False
        rest = symbols[others]
        self._bytes.code(channel, rest)
        symbols[others] = rest

    def _choose(self, block: Bytes) -> list[Samples]:
        """The arrays that the header speaks of, unless they do better as bytes."""
        samples = find_samples(block[: 1 << 16].tobytes() if self._head is None else self._head)
        if samples is None:
            return []
        samples = Samples(samples.start - self._offset, samples.dtype, samples.shape)
        arrays = list(samples.within(0, len(block)))
        return arrays if arrays and self._suits(block, max(arrays, key=_size)) else []

    def _suits(self, block: Bytes, array: Samples) -> bool:
        tried = [array]
        if array.size > 4 * TRIAL:
            starts = (array.start + array.size * sixths // 6 - TRIAL // 2 for sixths in (1, 3, 5))
            stretches = (list(array.within(start, start + TRIAL)) for start in starts)
            tried = [max(stretch, key=_size) for stretch in stretches if stretch]
        data = [block[each.start : each.stop] for each in tried]
        as_arrays = sum(len(encode(values, _array_model())) for values in map(_values, data, tried))
        return not data or as_arrays <= len(encode(np.concatenate(data), self._bytes))

    def __repr__(self) -> str:
        return f"FileModel({self.level})"


def _array_model() -> Any:
    return mixcode.models.ArrayModel()  # imported only now, as most files never need it


def _size(array: Samples) -> int:
    return array.size


def _values(data: Bytes, array: Samples) -> NDArray[Any]:
    if array.dtype != INT24:
        return data.copy().view(array.dtype).reshape(array.shape)
    padded = np.zeros((len(data) // 3, 4), np.uint8)
    padded[:, 1:] = data.reshape(-1, 3)
    return padded.view("<i4").reshape(array.shape)


def _bytes_of(values: NDArray[Any], array: Samples) -> Bytes:
    data = values.reshape(-1).view(np.uint8)
    return data.reshape(-1, 4)[:, 1:].ravel() if array.dtype == INT24 else data


def _code_layout(channel: Channel, given: list[Samples], block: Bytes) -> list[Samples]:
    """The number of arrays, their dtype, and each one's distance from the last and its shape."""
    count = _code_count(channel, len(given), MOST_ARRAYS)
    if not count:
        return []
    given = given or [Samples(0, INT24, ())] * count
    dtype, arrays, end = _code_dtype(channel, given[0].dtype), [], 0
    for array in given:
        start = end + channel.count(max(array.start - end, 0))
        rank = _code_count(channel, len(array.shape), MOST_AXES)
        shape = tuple(channel.count(length - 1) + 1 for length in array.shape or (1,) * rank)
        arrays.append(Samples(start, dtype, shape))
        end = arrays[-1].stop
    if end > len(block):
        raise DamagedError("the file is damaged: an array does not fit its block")
    return arrays


def _code_dtype(channel: Channel, dtype: np.dtype[Any]) -> np.dtype[Any]:
    packed = pack_dtype(dtype)
    length = _code_count(channel, len(packed), LONGEST_DTYPE)
    packed = bytes(channel.low_bits(byte, 8) for byte in packed.ljust(length)[:length])
    try:
        dtype = read_dtype(io.BytesIO(packed))
    except (FormatError, ValueError, TypeError, OverflowError) as error:
        raise DamagedError("the file is damaged: an array's dtype is malformed") from error
    if dtype.subdtype or not dtype.itemsize:
        raise DamagedError("the file is damaged: an array's dtype is impossible")
    return dtype


def _code_count(channel: Channel, count: int, most: int) -> int:
    count = int(channel.count(count))
    if count > most:
        raise DamagedError("the file is damaged: the layout of its arrays is impossible")
    return count
