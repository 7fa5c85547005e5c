"""A block is its directory, its arrays, and then all its other bytes."""

import io
from collections.abc import Callable

import numpy as np

from mixcode import Channel, DamagedError, FormatError
from mixcode.dtypes import pack_dtype, read_dtype
from mixcode.models.file.v1.embedded import INT24, MAX_AXES, Bytes, EmbeddedArray

MAX_ARRAYS = 128
LONGEST_DTYPE = 1 << 20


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
        rank = _code_count(channel, len(array.shape), MAX_AXES)
        shape = tuple(channel.count(length - 1) + 1 for length in array.shape or (1,) * rank)
        arrays.append(EmbeddedArray(start, dtype, shape))
        end = arrays[-1].stop
    if end > size:
        raise DamagedError("the file is damaged: an array does not fit its block")
    return arrays


def code_dtype(channel: Channel, dtype: np.dtype) -> np.dtype:
    packed = pack_dtype(dtype, runs=False)  # which this version's first readers lack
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
        raise DamagedError("the file is damaged: the directory of its arrays is impossible")
    return count
