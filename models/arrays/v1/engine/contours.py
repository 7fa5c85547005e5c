"""Codes a field that moves by a step or less from place to place: the edges of its contours.

A key is found by asking, level by level, whether it lies beyond. Each question sees the neighbours
only as they lie to that level, so what is learnt at one contour serves all, uphill and downhill.
"""

import numpy as np

from mixcode import Channel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.domain import Domain, earlier
from mixcode.models.arrays.v1.engine import mixer
from mixcode.models.arrays.v1.engine.mixer import CHANCES, CONTEXTS, LARGEST_ODDS, STEPS, BitCounter
from mixcode.models.arrays.v1.engine.numeric import MASKED, Outliers, within
from mixcode.models.arrays.v1.types import Keys

LARGEST_KEY = 2**30 - 1  # so that distances fit an int32
NEAR, WIDE = 16, 32  # neighbours
LEVELS = 8  # that are asked about, before the rest of the distance is spelt out
AHEAD, BEHIND, FURTHER = range(3)  # the stages: the likelier side, the other, and later levels
_JOIN = tuple(range(WIDE))
_HALF, _REACH = np.float32(0.5), np.float32(1.5)
_SUREST = 12.0  # of the regression's log-odds


@native(boundscheck=False)
class Crossings:
    """Whether a key lies beyond a level, given the neighbours' `heights` above the one before. A
    logistic regression on the heights gives the prior of a decision that is mixed from patterns."""

    def __init__(self, count: int) -> None:
        self.weights = lanes.aligned(WIDE, np.float32)
        self.weights[:2] = 2
        self.mixer = mixer.Mixer(min(count.bit_length() + 1, 17), 3 * 4, prior_evidence=2.0)
        self.counter = BitCounter(3 << 8)
        self.seen = 0

    def decide(
        self, channel: Channel, heights: Lanes, lean: float, stage: int, border: int, bit: int
    ) -> int:
        above, below = lanes.mask_bits(heights > _HALF), lanes.mask_bits(heights < -_HALF)
        if stage != AHEAD and above == 0 and (below == 0 or below & 0xF == 0xF):  # hardly ever
            node = stage << 8 | min(border, 1) << 7 | below & 0x7F
            return self.counter.decide(channel, node, bit)
        features = lanes.minimum(lanes.maximum(heights - _HALF, -_REACH), _REACH)
        odds = within(lanes.total(features * lanes.load(self.weights, 0, WIDE)), _SUREST)
        far = lanes.mask_bits(heights > _REACH)
        contexts = self.contexts(above, below, far, lean, border, odds)
        hashes = mixer.hash_contexts(contexts * 4 + stage)
        bit = self.mixer.decide(channel, hashes, 0, stage * 4 + (above & 3), odds, bit)
        self.learn(features, odds, bit)
        return int(bit)

    def contexts(
        self, above: int, below: int, far: int, lean: float, border: int, odds: float
    ) -> Lanes:
        """The first three have a bit for each neighbour, nearest first."""
        nearest = above & 0x3F | (below & 0x3F) << 8 | (far & 0x3F) << 16
        near = above & 0xFFF | (below & 0xFFF) << 12 | (far & 0xFFF) << 24
        contexts = lanes.splat(above & 0xF | border << 4, CONTEXTS)
        contexts = lanes.with_lane(contexts, 1, above & 0x3FF)
        contexts = lanes.with_lane(contexts, 2, above & 0x3FFFF)
        contexts = lanes.with_lane(contexts, 3, above)
        contexts = lanes.with_lane(contexts, 4, nearest)
        contexts = lanes.with_lane(contexts, 5, near)
        contexts = lanes.with_lane(contexts, 6, above & 3 | int(lean * 12.0 + 128.0) << 2)
        context = int(odds + _SUREST) | (below != 0) << 5 | (far != 0) << 6
        return lanes.with_lane(contexts, 7, context)

    def learn(self, features: Lanes, odds: float, bit: int) -> None:
        self.seen += 1
        error = bit - lanes.load(CHANCES, int((odds + LARGEST_ODDS) * STEPS), 0) * 2.0**-32
        step = np.float32(error * (0.02 + 100.0 / (1000 + self.seen)))
        lanes.store(self.weights, 0, lanes.load(self.weights, 0, WIDE) + features * step)


@native(boundscheck=False)
class ContourEngine:
    """`values` holds a margin, and from `origin` on the plane."""

    def __init__(self, domain: Domain, keys: Keys | None = None) -> None:
        """For a trial it is given the keys."""
        self.offsets = np.array(earlier(domain.strides, domain.size)[:WIDE])
        self.origin, self.borders = -int(self.offsets.min()), domain.borders(domain.strides)
        self.values = np.zeros(self.origin + domain.size, np.int32)
        if keys is not None:
            self.values[self.origin :] = keys
        self.lms_weights = lanes.aligned(WIDE, np.float32)
        self.lms_weights[1] = 0.5
        self.flats, self.outliers = BitCounter(MASKED * (NEAR + 1)), Outliers()
        self.crossings = Crossings(domain.size)

    def run(self, channel: Channel, keys: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            at, border = self.origin + index, lanes.load(self.borders, index, 0)
            key = west = np.int64(lanes.load(self.values, at - 1, 0))
            if border != MASKED:
                key += self.step(channel, at, border, lanes.load(keys, index, 0) - west)
            lanes.store(self.values, at, np.int32(key))
            if channel.reading:
                lanes.store(keys, index, key)

    def step(self, channel: Channel, at: int, border: int, rise: int) -> int:
        """Code the key's rise from the one before."""
        west = lanes.load(self.values, at - 1, 0)
        near = lanes.gather_around(self.values, at, self.offsets, 0, NEAR) - west
        far = lanes.gather_around(self.values, at, self.offsets, NEAR, NEAR) - west
        if lanes.mask_bits(near != 0) == 0:
            node = border * (NEAR + 1) + lanes.count_true(far != 0)
            if not self.flats.decide(channel, node, rise != 0):
                return 0
        rises = lanes.convert(lanes.shuffle(near, far, _JOIN), np.float32)
        weights = lanes.load(self.lms_weights, 0, WIDE)
        expected = within(lanes.total(rises * weights), 2.0**30)
        base = lanes.floor(expected + 0.5)
        heights, lean = rises - np.float32(base), expected - base
        rise = int(base) + self.climb(channel, heights, lean, border, rise - int(base))
        energy = lanes.total(rises * rises) + 512.0 + float(rise) * rise
        step = np.float32((rise - expected) * 0.08 / energy)
        lanes.store(self.lms_weights, 0, weights + rises * step)
        return rise

    def climb(self, channel: Channel, heights: Lanes, lean: float, border: int, rise: int) -> int:
        """Code a rise from the expected key, first towards the side that is leant to."""
        side, stage, passed = 1 if lean >= 0 else -1, AHEAD, 0
        while passed < LEVELS:
            seen, beyond = heights * np.float32(side) - np.float32(passed), rise * side > passed
            if self.crossings.decide(channel, seen, lean * side - passed, stage, border, beyond):
                stage, passed = FURTHER, passed + 1
            elif stage == AHEAD:
                stage, side = BEHIND, -side
            else:
                return side * passed
        return side * (LEVELS + self.outliers.code(channel, rise * side - LEVELS))
