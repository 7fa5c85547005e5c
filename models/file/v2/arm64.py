"""The step from ARM64 code to words that repeat more, and whose first bytes tell the most."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v2.node import Node

PAGE = 1024  # instructions
BL, ADRP, ADRP_MASK = 0x94000000, 0x90000000, 0x9F000000


class Arm64(Node):
    kind, fields = "arm64", ("origin",)
    origin = 0  # instructions from the start of some page to the first

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        if self.size != len(self.content) or self.size % 4:
            raise DamagedError("a stretch of ARM64 code is impossible")
        if channel.reading:
            _convert(words := self.content.view(">u4").astype(np.uint32), self.origin, -1)
            data[:] = words.astype("<u4", copy=False).view(np.uint8)

    def take(self, code: Bytes) -> None:
        _convert(words := code.view("<u4").astype(np.uint32), self.origin, 1)
        self.content = words.astype(">u4").view(np.uint8)


@kernel
def _convert(words: Any, origin: int, direction: int) -> None:
    """The bits that tell an instruction's class never change, so any words come back."""
    for index in range(len(words)):
        word, place = np.int64(words[index]), origin + index
        if word & 0xFC000000 == BL:
            word = BL | word + direction * place & 0x3FFFFFF
        elif word & ADRP_MASK == ADRP and direction > 0:
            page = (word >> 3 & 0x1FFFFC | word >> 29 & 3) + place // PAGE
            word = ADRP | (page & 0x180000) << 10 | (word & 31) << 19 | page & 0x7FFFF
        elif word & ADRP_MASK == ADRP:
            page = (word >> 10 & 0x180000 | word & 0x7FFFF) - place // PAGE
            word = ADRP | (page & 3) << 29 | (page & 0x1FFFFC) << 3 | word >> 19 & 31
        elif word >> 24 == 0x54 or word >> 25 & 0x3F == 0x1A:  # B.cond, CBZ and CBNZ
            word = _rotated(word, 24, 5 if direction > 0 else 19)
        elif word >> 26 != 0x05:  # all but B: the destination goes before the source
            word = _rotated(word, 10, 5)
        words[index] = word


@kernel
def _rotated(word: Any, width: int, count: int) -> Any:
    """With its lowest `width` bits turned to the right."""
    mask = (1 << width) - 1
    return word & ~mask | (word & mask) >> count | word << width - count & mask
