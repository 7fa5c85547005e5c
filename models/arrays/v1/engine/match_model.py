"""Earlier keys: a value's neighbours, and what followed the last time they looked like this."""

import numpy as np

from mixcode import Channel, exact, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.types import Keys

NEAR = 8
SHORT, MATCH = 5, 6  # the lanes of `candidates` that are not neighbours
LONGEST = 1 << 15
STREAKS = 1 << 13
SURE = 128  # a match is taken for granted where it fails less than once in this many tries
# A multiplier for each neighbour: successive powers, which wrap.
MULTIPLIERS = np.cumprod(np.full(2 * NEAR, 0x1F35_7B9D_A4C6_E82B))


@native(boundscheck=False)
class MatchModel:
    """`side_info` is a hash of the earlier columns at each place, or empty."""

    def __init__(self, count: int, offsets: list[int], side_info: Keys, order: int) -> None:
        self.offsets = np.array(offsets)
        self.margin = -min(offsets)
        self.keys = np.zeros(self.margin + count, np.int64)
        self.side_info = side_info
        bits = min(count.bit_length(), 20)
        self.shift = 64 - bits
        self.latest = np.zeros(1 << bits, np.int64)  # a check above, a place below
        self.window, self.ageing = 0, min(-(-64 // order), 63)  # a hash of the last `order` keys
        self.match = self.length = self.misses = 0  # of the match that is being followed
        self.short_context = 0  # the short context
        self.known = 0  # two bits: whether the short and the long context came before
        self.streak = 0  # the row of `streaks` in use, if any
        self.failed = False  # the match was taken for granted, and wrongly
        self.streaks = np.full((STREAKS, 2), 1, np.int64)  # tries and failures, of late

    def near(self, index: int, first: int) -> Lanes:
        return lanes.gather_around(self.keys, self.margin + index, self.offsets, first, NEAR)

    def swap(self, context: int, place: int) -> int:
        """Note that a context is at `place`, and give where it was before, or 0."""
        hashed = (context ^ (context >> 29)) * HASH_FACTOR
        slot = np.uint64(hashed) >> np.uint64(self.shift)
        check = (hashed >> 12) << 32
        before = self.latest[slot] ^ check
        self.latest[slot] = check | place
        return int(lanes.select(before >> 32 == 0, before, 0))

    def candidates(self, index: int, near: Lanes) -> Lanes:
        """The nearest neighbours, the value after a short context, and that in a long match."""
        place = self.margin + index
        self.short_context = self.side_info[index] if len(self.side_info) else lanes.lane(near, 0)
        short = self.swap(self.short_context + 1, place)
        long = self.swap(self.window + self.short_context, place)
        found = lanes.select(long > 0, long, short)
        lost = (self.length == 0) & ((long > 0) | (self.misses > 2))
        self.match = lanes.select(lost, found, self.match)
        self.misses = lanes.select(lost & (found > 0), 2, self.misses)
        self.known = int(short > 0) + 2 * int(long > 0)
        near = lanes.with_lane(near, SHORT, lanes.load(self.keys, short, 0))
        return lanes.with_lane(near, MATCH, lanes.load(self.keys, self.match, 0))

    def confidence(self) -> int:
        """The match's length, from 0 to 7."""
        return int(min(exact.bit_length(self.length * self.length) + 1 >> 1, 7))

    def side_flags(self, index: int) -> int:
        """Two bits: whether the earlier columns equal those of the two nearest neighbours."""
        if not len(self.side_info):
            return 0
        first, second = max(index + self.offsets[0], 0), max(index + self.offsets[1], 0)
        return int(
            np.int64(self.side_info[first] == self.short_context)
            + 2 * (self.side_info[second] == self.short_context)
        )

    def continues(self, channel: Channel, index: int, candidates: Lanes, key: int) -> bool:
        """Where a match has hardly ever failed, one cheap decision says if it goes on."""
        self.streak, self.failed = 0, False
        if self.length < 4:
            return False
        expected = lanes.lane(candidates, MATCH)
        age = exact.bit_length(self.length >> 4) + 2 >> 1
        agreeing = lanes.mask_bits(candidates == expected)
        self.streak = agreeing | self.side_flags(index) << 8 | age << 10
        tries, failures = self.streaks[self.streak, 0], self.streaks[self.streak, 1]
        if tries < SURE * failures:
            return False
        self.failed = channel.decide(int((failures - 0.6) / tries * 2.0**32), key != expected) != 0
        return not self.failed

    def update(self, index: int, key: int) -> None:
        right = (self.match > 0) & (lanes.load(self.keys, self.match, 0) == key)
        if self.streak:
            self.score_streak(not right)
        self.length = lanes.select(right, min(self.length + 1, LONGEST), 0)
        forgiven = lanes.select(self.length > 8, 0, self.misses)
        self.misses = lanes.select(right, forgiven, self.misses + 1)
        self.store(index, key)

    def score_streak(self, failed: bool) -> None:
        tries, failures = self.streaks[self.streak, 0] + 1, self.streaks[self.streak, 1] + failed
        halve = np.int64(failures > 32)
        self.streaks[self.streak, 0] = tries >> halve
        self.streaks[self.streak, 1] = failures >> halve

    def skip(self, index: int) -> None:
        """A masked place takes its nearest neighbour's key."""
        self.store(index, self.keys[self.margin + index - 1])

    def store(self, index: int, key: int) -> None:
        place = self.margin + index
        lanes.store(self.keys, place, key)
        self.window = (self.window << self.ageing) + (key ^ key >> 32) * HASH_FACTOR
        self.match = min(self.match + (self.match > 0), place)  # a trial may have jumped back
