"""Comparing and moving stretches of bytes. A byte's match lies `shift` further on in the source."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel

Bytes = NDArray[np.uint8]

_VECTOR = 32


@kernel
def at(array: np.ndarray, index: Any) -> Any:
    """An integer of a flat array, without the cost of allowing a negative index."""
    return np.int64(lanes.load(array, index, 0))


@kernel
def reach(data: Bytes, position: int, stop: int, source: Bytes, shift: int) -> int:
    """Where the bytes from `position` on stop matching."""
    stop = min(stop, len(source) - shift)
    while position + _VECTOR <= stop:
        ahead = lanes.load(data, position, _VECTOR)
        if lanes.mask_bits(ahead != lanes.load(source, position + shift, _VECTOR)):
            break
        position += _VECTOR
    while position < stop and at(data, position) == at(source, position + shift):
        position += 1
    return position


@kernel
def origin(data: Bytes, start: int, source: Bytes, shift: int, earliest: int) -> int:
    while start > max(earliest, -shift) and at(data, start - 1) == at(source, start - 1 + shift):
        start -= 1
    return start


@kernel
def move(source: Bytes, offset: int, target: Bytes, start: int, count: int) -> None:
    for index in range(count):
        lanes.store(target, start + index, lanes.load(source, offset + index, 0))
