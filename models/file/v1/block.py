"""A block is its directory, its arrays, and then all its other bytes."""

import io
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, FormatError
from mixcode.dtypes import pack_dtype, read_dtype
from mixcode.models.bytes.v1.basics import Bytes

INT24 = np.dtype("V3")  # stands for little-endian 24-bit integers
MAX_AXES = 32  # of an array and a field together
MAX_ARRAYS = 128
LONGEST_DTYPE = 1 << 20


def values_of(data: Bytes, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """A copy, in C order. A value of 24 bits becomes the top three bytes of an int32."""
    if dtype != INT24:
        return data.copy().view(dtype).reshape(shape)
    padded = np.zeros((len(data) // 3, 4), np.uint8)
    padded[:, 1:] = data.reshape(-1, 3)
    return padded.view("<i4").reshape(shape)


def bytes_of(values: np.ndarray, dtype: np.dtype) -> Bytes:
    data = values.reshape(-1).view(np.uint8)
    return data.reshape(-1, 4)[:, 1:].ravel() if dtype == INT24 else data


def code_block(
    channel: Channel,
    block: Bytes,
    count: int,
    given: list[Any],
    code_array: Callable[[Channel, np.ndarray], None],
    code_bytes: Callable[[Channel, Bytes], None],
) -> None:
    """The `count` of arrays was sent already. A writer gives their `start`, `dtype` and `shape`."""
    if not count:
        return code_bytes(channel, block)
    outer = channel.label("settings")
    dtype = code_dtype(channel, given[0].dtype if given else INT24)
    places = [(array.start, array.shape) for array in given] or [(0, ())] * count
    arrays = _code_places(channel, places, dtype.itemsize, len(block))
    channel.label(outer)
    others = np.ones(len(block), np.bool_)
    for place, shape in arrays:
        code_array(channel, values := values_of(block[place], dtype, shape))
        block[place], others[place] = bytes_of(values, dtype), False
    rest = block[others]
    code_bytes(channel, rest)
    block[others] = rest


def _code_places(channel: Channel, given: list[Any], itemsize: int, size: int) -> list[Any]:
    """Each array's distance from the last, and its shape. Gives slices with the shapes."""
    arrays, end = [], 0
    for start, shape in given:
        start = end + channel.count(max(start - end, 0))
        rank = _code_count(channel, len(shape), MAX_AXES)
        shape = tuple(channel.count(length - 1) + 1 for length in shape or (1,) * rank)
        end = start + math.prod(shape) * itemsize
        arrays.append((slice(start, end), shape))
    if end > size:
        raise DamagedError("the file is damaged: an array does not fit its block")
    return arrays


def code_dtype(channel: Channel, dtype: np.dtype) -> np.dtype:
    packed = pack_dtype(dtype, runs=False)  # which this version's first readers lack
    length = _code_count(channel, len(packed), LONGEST_DTYPE)
    packed = bytes(channel.low_bits(byte, 8) for byte in packed.ljust(length)[:length])
    causes = FormatError, ValueError, TypeError, OverflowError
    with DamagedError.instead_of(*causes, why="the file is damaged: an array's dtype is malformed"):
        dtype = read_dtype(io.BytesIO(packed))
    if dtype.subdtype or not dtype.itemsize:
        raise DamagedError("the file is damaged: an array's dtype is impossible")
    return dtype


def _code_count(channel: Channel, count: int, most: int) -> int:
    if (count := int(channel.count(count))) > most:
        raise DamagedError("the file is damaged: the directory of its arrays is impossible")
    return count
