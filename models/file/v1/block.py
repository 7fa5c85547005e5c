"""A block is its directory, its arrays, and then all its other bytes."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixcode import Channel, DamagedError, FormatError
from mixcode.dtypes import pack_dtype, read_dtype
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.bytes.v1.basics import Bytes

INT24 = np.dtype("V3")  # stands for little-endian 24-bit integers
MAX_AXES = 32  # of an array and a field together
MAX_ARRAYS = 128
LONGEST_DTYPE = 1 << 20


@dataclass(frozen=True)
class EmbeddedArray:
    """A C-ordered array among bytes."""

    start: int
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def stop(self) -> int:
        return self.start + self.size

    def read(self, block: Bytes) -> np.ndarray:
        """A copy of the values. One of 24 bits becomes the top three bytes of an int32."""
        data = block[self.start : self.stop]
        if self.dtype != INT24:
            return data.copy().view(self.dtype).reshape(self.shape)
        padded = np.zeros((len(data) // 3, 4), np.uint8)
        padded[:, 1:] = data.reshape(-1, 3)
        return padded.view("<i4").reshape(self.shape)

    def write(self, block: Bytes, values: np.ndarray) -> None:
        data = values.reshape(-1).view(np.uint8)
        if self.dtype == INT24:
            data = data.reshape(-1, 4)[:, 1:].ravel()
        block[self.start : self.stop] = data


def code_block(
    channel: Channel,
    block: Bytes,
    count: int,
    given: list[EmbeddedArray],
    code_array: Callable[[Channel, np.ndarray], None],
    code_bytes: Callable[[Channel, Bytes], None],
) -> None:
    """The `count` of arrays was sent already. A reader gives none."""
    if not count:
        return code_bytes(channel, block)
    outer = channel.label("settings")
    arrays = _code_directory(channel, given or [EmbeddedArray(0, INT24, ())] * count, len(block))
    channel.label(outer)
    others = np.ones(len(block), np.bool_)
    for array in arrays:
        values = array.read(block)
        code_array(channel, values)
        array.write(block, values)
        others[array.start : array.stop] = False
    rest = block[others]
    code_bytes(channel, rest)
    block[others] = rest


def _code_directory(channel: Channel, given: list[EmbeddedArray], size: int) -> list[EmbeddedArray]:
    """The arrays' dtype, and each one's distance from the last and its shape."""
    dtype, arrays, end = code_dtype(channel, given[0].dtype), [], 0
    for array in given:
        start = end + channel.count(max(array.start - end, 0))
        rank = code_number(channel, len(array.shape), MAX_AXES)
        shape = tuple(channel.count(length - 1) + 1 for length in array.shape or (1,) * rank)
        arrays.append(EmbeddedArray(start, dtype, shape))
        end = arrays[-1].stop
    if end > size:
        raise DamagedError("the file is damaged: an array does not fit its block")
    return arrays


def code_dtype(channel: Channel, dtype: np.dtype) -> np.dtype:
    packed = pack_dtype(dtype, runs=False)  # which this version's first readers lack
    length = code_number(channel, len(packed), LONGEST_DTYPE)
    packed = bytes(channel.low_bits(byte, 8) for byte in packed.ljust(length)[:length])
    causes = FormatError, ValueError, TypeError, OverflowError
    with DamagedError.instead_of(*causes, why="the file is damaged: an array's dtype is malformed"):
        dtype = read_dtype(io.BytesIO(packed))
    if dtype.subdtype or not dtype.itemsize:
        raise DamagedError("the file is damaged: an array's dtype is impossible")
    return dtype
