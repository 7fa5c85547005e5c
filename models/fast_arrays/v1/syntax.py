"""Short lists of integers, straight in the range coder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.exact import bit_length

Fields = NDArray[np.int64]  # a stage's kind and settings
Bits = np.ndarray  # a flat column of int32 or int64, whatever they stand for
Plane = NDArray[np.int32]


@kernel
def require(condition: object) -> None:
    if not condition:
        raise DamagedError("a description holds a number that is out of range")


@kernel
def zigzag(number: Any) -> Any:
    """0, −1, 1, −2, ... become 0, 1, 2, 3, ..."""
    return lanes.select(number < 0, ~(number << 1), number << 1)


@kernel
def unzigzag(number: int) -> int:
    return (number >> 1 & 2**63 - 1) ^ -(number & 1)


@kernel
def _code_integer(channel: Channel, value: int, usual: int) -> int:
    """Any int64, in zigzag form: how far its length is from the usual one, and its other bits."""
    digits = zigzag(value)
    step = bit_length(digits) - usual
    length = usual + unzigzag(channel.count(zigzag(step))) if usual else channel.count(step)
    require(0 <= length <= 64)
    return unzigzag(1 << length - 1 | channel.low_bits(digits, length - 1)) if length else 0


@kernel
def code_fields(channel: Channel, fields: Fields) -> int:
    """A reader gives room for the most. Gives how many there are."""
    count = channel.count(len(fields) - 1) + 1
    require(count <= len(fields))
    for index in range(count):
        fields[index] = _code_integer(channel, fields[index], 0)
    return int(count)


@kernel
def code_list(channel: Channel, values: Bits, origin: int, chained: int, usual: int) -> None:
    """Each value as its distance from the origin, or if chained from the value before."""
    for index in range(len(values)):
        value = origin + _code_integer(channel, values[index] - origin, usual)
        if channel.reading:
            values[index] = value
        origin = value if chained else origin
