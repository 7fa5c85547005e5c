"""A residual as a token and raw bits. Small sizes have a token each. From 2**direct on, there are
four tokens to an octave."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.marks import native
from mixcode.lanes import Lanes


@native(boundscheck=False)
@dataclass(frozen=True)
class Tokens:
    direct: int  # from 3 to 7
    signed: int  # 1: the sign is the lowest bit of the size

    def alphabet(self) -> int:
        return (1 << self.direct) + 4 * (32 - self.direct)

    def size_of(self, residuals: Lanes) -> Lanes:
        return residuals << self.signed ^ residuals >> 31 & -self.signed

    def residual_of(self, sizes: Lanes) -> Lanes:
        halves = lanes.reinterpret(lanes.reinterpret(sizes, np.uint32) >> self.signed, np.int32)
        return halves ^ -(sizes & self.signed)

    def token_of(self, sizes: Lanes) -> Lanes:
        """A float's leading bits are the octave and its quarter. Clearing a bit well below those
        keeps it from rounding up."""
        halves = sizes >> 1 & 2**31 - 1
        leading = lanes.reinterpret(lanes.convert(halves & ~(halves >> 8), np.float32), np.int32)
        large = (leading >> 21) - 4 * (126 + self.direct) + (1 << self.direct)
        return lanes.select(sizes >> self.direct == 0, sizes, large)

    def width_of(self, tokens: Lanes) -> Lanes:
        widths = (tokens >> 2) + (self.direct - 2 - (1 << self.direct - 2))
        return lanes.select(tokens >= 1 << self.direct, widths, 0)

    def code_size(self, coder: Any, tokens: Lanes, sizes: Lanes) -> Lanes:
        """Code the raw bits, if any lane has them."""
        large = tokens >= 1 << self.direct
        if not lanes.mask_bits(large):
            return tokens
        widths = self.width_of(tokens)
        return lanes.select(large, tokens & 3 | 4, tokens) << widths | coder.low_bits(sizes, widths)
