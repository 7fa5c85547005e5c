"""Making the targets of x86 calls and RIP-relative operands absolute, so that they repeat."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import Bytes, at

_CALL, _MOVES = 0xE8, 0x8B  # the second with or without its bit 1
_CODE_REACH = 64  # bytes after a move that are taken for code
_MOST_TRUST = 3
_CONVERTED = 3  # bytes of an address; the last is only its sign
_NEAR = 1 << 24  # only offsets within this of zero are changed


@kernel
def _has_offset(window: int) -> bool:
    """After a call, or after a REX prefix, a move or `lea`, and a RIP-relative ModRM byte."""
    return window & 0xFF == _CALL or window & 0xF0F9C7 == 0x408905


@kernel
def _shifted(value: int, shift: int) -> int:
    """Zero, which unlinked code is full of, stays: it swaps with the value that would become 0."""
    moved = value + shift & 2 * _NEAR - 1
    return 0 if value == 0 else moved if moved else shift


@kernel
def convert_addresses(code: Bytes, position: int, restoring: bool) -> None:
    """An address is written high byte first, with its sign byte left last. Both directions decide
    from bytes that neither changes, so this is reversible on any input."""
    index = window = 0
    while index + 4 < len(code):
        window = (window & 0xFFFF) << 8 | at(code, index)
        index += 1
        if not _has_offset(window):
            continue
        sign = at(code, index + 3)
        if sign == 0 or sign == 255:
            first, last = at(code, index), at(code, index + 2)
            low, high = (last, first) if restoring else (first, last)
            value = (sign & 1) << 24 | high << 16 | at(code, index + 1) << 8 | low
            value = _shifted(value, -(position + index) if restoring else position + index)
            low, high = value & 255, value >> 16 & 255
            code[index], code[index + 2] = (low, high) if restoring else (high, low)
            code[index + 1], code[index + 3] = value >> 8 & 255, 255 if value & _NEAR else 0
        index, window = index + 4, 0


@native(boundscheck=False)
class CallFilter:
    """For a predictor, which cannot look ahead. Adding the position to an address, low byte first,
    only rotates the values of each byte. Whether 0xE8 is a call is learnt by the byte before it."""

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
