"""The share of a file's array that lies in one block, and whether it does better as bytes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mixcode import Channel, encode
from mixcode.models.file.planning.headers import find_array
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray

Code = Callable[[Channel, Any], None]

SHORTEST = 256  # bytes that are worth a description as an array
_EXCERPT = 1 << 15  # bytes in each of the stretches on which the two models are compared


def choose_arrays(
    block: Bytes, head: bytes | None, offset: int, code_array: Code, code_bytes: Code
) -> list[EmbeddedArray]:
    """For a block at `offset` in a stream that starts with `head`; None if the block is all."""
    whole = find_array(block[: 1 << 16].tobytes() if head is None else head)
    if whole is None:
        return []
    arrays = list(within(replace(whole, start=whole.start - offset), 0, len(block)))
    better = arrays and _is_shorter(block, max(arrays, key=_size), code_array, code_bytes)
    return arrays if better else []


def within(array: EmbeddedArray, start: int, stop: int) -> Iterator[EmbeddedArray]:
    """Arrays of whole rows that cover an array's bytes in a range, but for short ends."""
    start, stop = max(start, array.start), min(stop, array.stop)
    if stop - start < SHORTEST or not array.shape:
        return
    row, row_shape = array.size // array.shape[0], array.shape[1:]

    def rows_from(index: int, *count: int) -> EmbeddedArray:
        return EmbeddedArray(array.start + index * row, array.dtype, (*count, *row_shape))

    first, last = -((array.start - start) // row), (stop - array.start) // row
    if (start - array.start) % row:
        yield from within(rows_from(first - 1), start, stop)
    if first < last:
        yield rows_from(first, last - first)
    if first <= last:
        yield from within(rows_from(last), start, stop)


def _is_shorter(block: Bytes, array: EmbeddedArray, code_array: Code, code_bytes: Code) -> bool:
    from mixcode.models.arrays.model import LARGEST_ELEMENT  # few files come this far

    if array.dtype.itemsize > LARGEST_ELEMENT:
        return False
    tried = [array]
    if array.size > 4 * _EXCERPT:
        starts = (array.start + array.size * sixths // 6 - _EXCERPT // 2 for sixths in (1, 3, 5))
        stretches = (list(within(array, start, start + _EXCERPT)) for start in starts)
        tried = [max(stretch, key=_size) for stretch in stretches if stretch]
    data = [block[each.start : each.stop] for each in tried]
    as_arrays = sum(_length(each.read(block), code_array) for each in tried)
    return not data or as_arrays <= _length(np.concatenate(data), code_bytes)


def _length(symbols: Any, code: Code) -> int:
    class Member:
        dtype = None

        def code(self, channel: Channel, symbols: Any) -> None:
            code(channel, symbols)

    return len(encode(symbols, Member()))


def _size(array: EmbeddedArray) -> int:
    return array.size
