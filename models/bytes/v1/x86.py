"""Making the targets of x86 calls and RIP-relative operands absolute, so that they repeat."""

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel
from mixcode.models.bytes.v1.basics import at

_CALL = 0xE8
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
def convert_addresses(code: NDArray[np.uint8], position: int, restoring: bool) -> None:
    """An address is written high byte first, with its sign byte left last.

    Both directions decide from bytes that neither changes, so this is reversible on any input.
    """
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
