"""Bits and numbers under counts, for side information that is either very regular or rare."""

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import at

_MAX_BITS = 31
_WIDTH = 2 * _MAX_BITS + 4  # bits that are modelled in a number's context
_EQUAL, _ABOVE = _WIDTH - 2, _WIDTH - 1
_MAX_MINORITY, _MAX_TOTAL = 48, 1 << 24  # a bit that never changes goes on getting cheaper


@native(boundscheck=False)
class Counts:
    """Each context serves either `flag` or the numbers."""

    def __init__(self, contexts: int) -> None:
        self.counts = np.zeros(2 * contexts * _WIDTH, np.int32)

    def flag(self, channel: Channel, context: int, bit: int) -> int:
        return self._inline_bit(channel, context * _WIDTH, bit)

    def _inline_bit(self, channel: Channel, slot: int, bit: int) -> int:
        zeros, ones = at(self.counts, 2 * slot), at(self.counts, 2 * slot + 1)
        bit = channel.decide((4 * ones + 1 << 32) // (4 * (zeros + ones) + 2), int(bit))
        halving = int(min(zeros, ones) > _MAX_MINORITY or zeros + ones > _MAX_TOTAL)
        lanes.store(self.counts, 2 * slot, zeros + 1 - bit >> halving)
        lanes.store(self.counts, 2 * slot + 1, ones + bit >> halving)
        return bit

    @kernel(inline=False)
    def _bit(self, channel: Channel, slot: int, bit: int) -> int:
        return self._inline_bit(channel, slot, bit)

    @kernel(inline=False)
    def number(self, channel: Channel, context: int, value: int) -> int:
        """From 0: the bit length of one more in unary, its second bit, and the rest as they are."""
        first, number, extra = context * _WIDTH, max(value, 0) + 1, 0
        while self._bit(channel, first + extra, int(bit_length(number) > extra + 1)):
            extra += 1
            if extra > _MAX_BITS:
                raise DamagedError("a number is too long")
        if extra == 0:
            return 0
        second = self._bit(channel, first + _MAX_BITS + extra, number >> extra - 1 & 1)
        return int((2 + second << extra - 1) + channel.low_bits(number, extra - 1) - 1)

    @kernel(inline=False)
    def near(self, channel: Channel, context: int, value: int, expected: int) -> int:
        if self._bit(channel, context * _WIDTH + _EQUAL, int(value == expected)):
            return expected
        above = self._bit(channel, context * _WIDTH + _ABOVE, int(value > expected))
        distance = self.number(channel, context, abs(value - expected) - 1) + 1
        return expected + distance if above else expected - distance
