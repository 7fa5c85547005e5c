"""A block's tokens, given its plain bytes: whether each is the expected one, and if not, which."""

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.deflate.bits import SLACK
from mixcode.models.file.v2.deflate.block import LITERAL, LONGEST, SHORTEST, Block
from mixcode.models.file.v2.deflate.matcher import Matcher

_BINS = 8
_LENGTH_BIN = np.searchsorted([3, 4, 5, 6, 8, 16, LONGEST], np.arange(LONGEST + 1), "right")
_STATES = 4 * _BINS  # of the expectation
_TEMPERS = 12  # how often it was wrong of late
_MISS, _COPY = 0, _STATES * _TEMPERS
_LENGTH = _COPY + 2 * _STATES
_RANK = _LENGTH + 2 * _STATES
_CONTEXTS = _RANK + 6 * _BINS


@native(boundscheck=False)
class TokenCoder:
    def __init__(self) -> None:
        self.matcher, self.counts = Matcher(), Counts(_CONTEXTS)
        self.misses = 0  # a bit for each recent token
        self.miss_rate = 0  # of 2**16

    @kernel(inline=False)
    def code(self, channel: Channel, block: Block, to_the_end: bool) -> None:
        """`block.count` tokens, or as many as the plain bytes take."""
        place, end, index = block.start, len(block.plain) - SLACK, 0
        while place < end if to_the_end else index < block.count:
            if place >= end or index + 1 >= len(block.tokens):
                raise DamagedError("a deflate block has too many tokens")
            token = self._code_token(channel, place, at(block.tokens, index))
            lanes.store(block.tokens, index, token)
            place, index = self.matcher.advance(place, token), index + 1
        if place > end:
            raise DamagedError("a deflate token passes the end")
        lanes.store(block.tokens, index, 0)
        block.count = index

    def _code_token(self, channel: Channel, place: int, token: int) -> int:
        expected, best = self.matcher.expect(place), self.matcher.here
        state = 4 * at(_LENGTH_BIN, best >> 16) + 2 * (expected == LITERAL) + (best & 0xFFFF > 1024)
        rate = (self.miss_rate > 256) + int(self.miss_rate > 6000)
        context = _MISS + (state * _TEMPERS + 4 * rate if rate else 0) + (self.misses & 3)
        missed = self.counts.flag(channel, context, token != expected)
        self.misses = self.misses << 1 & 255 | missed
        self.miss_rate += (missed << 16) - self.miss_rate >> 7
        return self._code_miss(channel, place, token, expected, state) if missed else expected

    @kernel(inline=False)
    def _code_miss(
        self, channel: Channel, place: int, token: int, expected: int, state: int
    ) -> int:
        context = 2 * state + (self.misses >> 1 & 1)
        if expected != LITERAL and not self.counts.flag(channel, _COPY + context, token != LITERAL):
            return LITERAL
        best = max(self.matcher.here >> 16, SHORTEST)
        length = self.counts.near(channel, _LENGTH + context, token >> 16, best)
        if not SHORTEST <= length <= LONGEST:
            raise DamagedError("a deflate token has an impossible length")
        relation = 2 * ((length >= best) + int(length > best)) + (expected == LITERAL)
        rank = 0 if channel.reading else self.matcher.rank(place, length, token & 0xFFFF, True)
        rank = self.counts.number(channel, _RANK + relation * _BINS + at(_LENGTH_BIN, length), rank)
        if rank == 0:
            return int(length << 16 | channel.low_bits((token & 0xFFFF) - 1, 15) + 1)
        if channel.reading:
            return int(length << 16 | max(self.matcher.rank(place, length, rank, False), 1))
        return token
