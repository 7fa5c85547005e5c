"""A piece of a part is stored, copied or mixed under a plan."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, kernel
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import at

STORED, COPY, FIRST_PLAN = 0, 1, 2
MAX_PLANS = 8


class Piece(NamedTuple):
    method: int = STORED
    stop: int = 0
    distance: int = 0

    def code(self, channel: Channel, start: int, size: int) -> "Piece":
        return Piece(*_code_piece(channel, *self, start, size))


@kernel
def _code_piece(
    channel: Channel, method: int, stop: int, distance: int, start: int, size: int
) -> tuple[int, int, int]:
    method = channel.count(method ^ COPY) ^ COPY
    stop = (
        size if channel.low_bits(stop == size, 1) else start + _code_length(channel, stop - start)
    )
    distance = _code_length(channel, distance) if method == COPY else 0
    if method >= FIRST_PLAN + MAX_PLANS or stop > size or distance > start:
        raise DamagedError("a piece lies outside its block")
    return method, stop, distance


@kernel
def _code_length(channel: Channel, length: int) -> int:
    """Any length from 1 up: how many bits it has, then those after the first."""
    extra = channel.low_bits(max(bit_length(length) - 1, 0), 5)
    return int(1 << extra | channel.low_bits(length, extra))


@kernel
def code_stored(channel: Channel, piece: NDArray[np.uint8]) -> None:
    """Four bytes at a time. Only the first word can lose part of a bit to rounding."""
    for start in range(0, len(piece), 4):
        stop, word = min(start + 4, len(piece)), 0
        spare = 32 - 8 * (stop - start)
        if channel.reading:
            word = channel.target() >> spare
        for index in range(start, stop):
            if channel.reading:
                piece[np.uint64(index)] = word >> 8 * (stop - 1 - index) & 255
            else:
                word = word << 8 | at(piece, index)
        channel.narrow(word << spare, word + 1 << spare)
        for _ in range(start, stop):
            channel.advance()


@kernel
def copy(channel: Channel, data: NDArray[np.uint8], start: int, stop: int, distance: int) -> None:
    for index in range(start, stop):
        data[np.uint64(index)] = data[np.uint64(index - distance)]
        channel.advance()
