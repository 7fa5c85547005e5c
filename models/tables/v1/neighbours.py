"""What a row's code is expected to be near: the last row's, a guess, its group's and a match's."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.bytes.v1.basics import at, scramble, top_bits
from mixcode.models.tables.v1.cells import Codes

# A row's features. The first four are views of parents, and the last three are filled in here.
GROUP_BY, CHANGED, GUESS, PREVIOUS, BEFORE_PREVIOUS, GROUPS_LAST = 0, 3, 4, 5, 6, 7
FEATURES = 8
LAST, GUESSED, GROUPED = range(3)  # the centres

_ONE = 127 << 23  # the bits of 1.0
_MATCH_BITS = 20  # of information that a match should have before it is followed


@kernel
def log2(positive: Any) -> Any:
    """Interpolated linearly between powers of two."""
    return lanes.convert(lanes.reinterpret(positive, np.int32) - _ONE, np.float32) * 2.0**-23


@native(boundscheck=False)
class Neighbours:
    def __init__(self, table: Codes, size: int, guessing: bool, groups: int) -> None:
        """`table` has each row's features. `groups` is how many values the first has, or 0."""
        self.table, self.guessing, self.size = table, guessing, size
        self.features = np.zeros(FEATURES, np.int32)
        self.in_group = np.zeros(groups, np.int32)
        self.centres = np.zeros(3, np.int64)
        self.log_scales = np.full(3, _ONE + (size.bit_length() << 22), np.int32)
        self.scales = self.log_scales.view(np.float32)
        self.before_last = self.last_error = self.repeats = self.unknown = 0
        self.bits = min(len(table).bit_length(), 22)
        self.places = np.zeros(1 << self.bits, np.int32)
        self.shift = 64 // min(_MATCH_BITS // size.bit_length() + 2, 16)
        self.recent = np.uint64(0)
        self.source = self.length = self.matched = 0

    def prepare(self, codes: Codes, row: int) -> Lanes:
        features, last = lanes.load(self.table, row * FEATURES, FEATURES), at(self.centres, LAST)
        guess = at(self.table, row * FEATURES + GUESS)
        self.unknown = int(self.guessing and guess == 0)
        self.centres[GUESSED] = guess if self.guessing else 2 * last - self.before_last
        if len(self.in_group):
            grouped = at(self.in_group, at(self.table, row * FEATURES + GROUP_BY))
            self.centres[GROUPED] = lanes.select(grouped > 0, grouped - 1, last)
        else:
            self.centres[GROUPED] = guess + self.last_error if self.guessing else self.before_last
        self.matched = at(codes, self.source - 1) if self.source else -1
        features = lanes.with_lane(features, PREVIOUS, last)
        features = lanes.with_lane(features, BEFORE_PREVIOUS, self.before_last)
        features = lanes.with_lane(features, GROUPS_LAST, at(self.centres, GROUPED))
        lanes.store(self.features, 0, features)
        return features

    def update(self, codes: Codes, row: int, code: int) -> None:
        last = at(self.centres, LAST)
        for which in range(3):
            self._follow_scale(which, code, at(self.centres, which))
        if len(self.in_group):
            lanes.store(self.in_group, at(self.features, GROUP_BY), code + 1)
        self.last_error = code - at(self.centres, GUESSED)
        self.repeats = 2 * self.repeats + (code == last) & 255
        self.centres[LAST], self.before_last = code, last
        self._follow_match(row, code)

    def _follow_scale(self, which: int, code: int, centre: int) -> None:
        """A running mean of the error's logarithm, which a float's bits are."""
        error = np.int64(lanes.reinterpret(np.float32(abs(code - centre) + 0.5), np.int32))
        mean = at(self.log_scales, which)
        counts = (code != 0) & (centre != 0) & ((code != centre) | (which == GUESSED))
        lanes.store(self.log_scales, which, mean + lanes.select(counts, error - mean >> 4, 0))

    def _follow_match(self, row: int, code: int) -> None:
        hit = code == self.matched
        self.length = lanes.select(hit, self.length + 1, self.length >> 3)
        self.recent = (self.recent << np.uint64(self.shift)) + scramble(code + 1)
        place = top_bits(scramble(self.recent ^ self.recent >> np.uint64(32)), self.bits)
        followed = lanes.select(self.source > 0, self.source + 1, 0)
        self.source = lanes.select(self.length > 0, followed, at(self.places, place))
        lanes.store(self.places, place, row + 2)
