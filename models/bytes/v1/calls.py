"""The address filter for x86 calls, for a predictor, which cannot look ahead."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import at

_CALL, _MOVES = 0xE8, 0x8B  # the second with or without its bit 1
_CODE_REACH = 64  # bytes after a move that are taken for code
_MOST_TRUST = 3
_CONVERTED = 3  # bytes of an address; the last is only its sign


@native(boundscheck=False)
class CallFilter:
    """Adding the position to an address, low byte first, only rotates the values of each byte.

    Whether 0xE8 is a call is learnt for each byte that may come before it.
    """

    def __init__(self) -> None:
        self.trust = np.zeros(256, np.int64)
        self.recent = self.since_move = self.left = 0
        self.addend = 0  # its low byte is added to the next

    def convert(self, byte: int) -> Any:
        return byte + self.addend & 255

    def update(self, byte: int, position: int) -> None:
        self.recent = (self.recent & 0xFFFFFFFFFF) << 8 | byte
        self.since_move = lanes.select(byte | 2 == _MOVES, 0, self.since_move + 1)
        if self.recent >> 32 & 255 == _CALL:
            before, near = self.recent >> 40, (byte + 1 & 255) < 2
            trust = at(self.trust, before) + (1 if near and self.since_move < _CODE_REACH else -1)
            self.trust[before] = min(max(trust, -_MOST_TRUST), _MOST_TRUST)
        if self.left:
            self.left -= 1
            self.addend = self.addend + byte >> 8 if self.left else 0
        elif byte == _CALL and at(self.trust, self.recent >> 8 & 255) > 0:
            self.left, self.addend = _CONVERTED, position
