"""Weighing 16-lane inputs, and coding a lane under the softmax of their sum."""

import numpy as np

from mixcode import Channel, kernel, lanes, native
from mixcode.models.bytes.v1.basics import LANES, at

MAX_INPUTS = LANES
GROUP = 4  # inputs whose gradients are summed together

_HIGHEST, _LOWEST_TOP, _LOWEST = 30.0, -20.0, -50.0  # logits; every quotient stays a normal float
_FIXED_POINT = 512.0 + 127.0  # adding it leaves a biased exponent and 14 more bits in the mantissa
# Of 2**31: more than rounding can take from a running total, so that no share is empty.
_FLOOR = 2048
_SPAN = 2.0**31 - (LANES + 1) * _FLOOR
_FLOORS = np.arange(1, LANES + 1, dtype=np.int32) * np.int32(_FLOOR)

_LAST = (LANES - 1,) * LANES
_EVENS = tuple(4 * quad + i for quad in range(4) for i in (0, 2, 16, 18))
_ODDS = tuple(index + 1 for index in _EVENS)
_NEXT_QUAD = tuple(index ^ 4 for index in range(LANES))
_OTHER_HALF = tuple(index ^ 8 for index in range(LANES))


@kernel
def _centred(logits: lanes.Lanes) -> lanes.Lanes:
    """Nothing holds the logits' common level, and clipping the top ones would make the weights
    run away. A shift is rarely needed, so a branch keeps it off the critical path."""
    if lanes.mask_bits(logits > _HIGHEST) or not lanes.mask_bits(logits > _LOWEST_TOP):
        return logits - lanes.largest(logits)
    return logits


@kernel
def _power_of_two(x: lanes.Lanes) -> lanes.Lanes:
    """Within 6%, which costs a thousandth of a bit: a float's bits interpolate it linearly."""
    fixed = lanes.maximum(x, _LOWEST) + _FIXED_POINT
    return lanes.reinterpret(lanes.reinterpret(fixed, np.int32) << 9, np.float32)


@kernel
def _add_pairs(a: lanes.Lanes, b: lanes.Lanes) -> lanes.Lanes:
    return lanes.shuffle(a, b, _EVENS) + lanes.shuffle(a, b, _ODDS)


@native(boundscheck=False)
class Softmax:
    def __init__(self, groups: int) -> None:
        self.groups = groups
        self.inputs = lanes.aligned((MAX_INPUTS, LANES), np.float32)
        self.weights = lanes.aligned(MAX_INPUTS, np.float32)
        self.probabilities = lanes.aligned(LANES, np.float32)
        self.bounds = lanes.aligned(2 * LANES, np.int32)  # zeros, then where each share ends

    def set_input(self, index: int, values: lanes.Lanes) -> None:
        lanes.store(self.inputs, index * LANES, values)

    def _input(self, index: int) -> lanes.Lanes:
        return lanes.load(self.inputs, index * LANES, LANES)

    def _weighed(self, index: int) -> lanes.Lanes:
        return self._input(index) * lanes.load(self.weights, index, 0)

    def weigh(self, weights: lanes.Lanes, logits: lanes.Lanes) -> lanes.Lanes:
        lanes.store(self.weights, 0, weights)
        for group in range(self.groups):
            first = group * GROUP
            pair = self._weighed(first) + self._weighed(first + 1)
            logits += pair + (self._weighed(first + 2) + self._weighed(first + 3))
        return logits

    def normalize(self, logits: lanes.Lanes) -> lanes.Lanes:
        """Fill in the probabilities, and give where each lane's share ends."""
        odds = _power_of_two(_centred(logits))
        totals = lanes.running_total(odds)
        scale = 1.0 / lanes.shuffle(totals, totals, _LAST)
        ends = lanes.convert(totals * _SPAN * scale, np.int32) + lanes.load(_FLOORS, 0, LANES)
        lanes.store(self.probabilities, 0, odds * scale)
        return ends

    def code(self, channel: Channel, logits: lanes.Lanes, lane: int) -> int:
        ends = self.normalize(logits)
        lanes.store(self.bounds, LANES, ends)
        if channel.reading:
            lane = min(lanes.count_true(ends <= np.int32(channel.target() >> 1)), LANES - 1)
        channel.narrow(2 * at(self.bounds, LANES + lane - 1), 2 * at(self.bounds, LANES + lane))
        return lane

    def gradient(self, error: lanes.Lanes) -> lanes.Lanes:
        """Lane i is the dot product of input i with the error."""
        result = lanes.splat(np.float32(0), LANES)
        for group in range(self.groups):
            first = group * GROUP
            low = _add_pairs(self._input(first) * error, self._input(first + 1) * error)
            high = _add_pairs(self._input(first + 2) * error, self._input(first + 3) * error)
            sums = _add_pairs(low, high)
            sums += lanes.shuffle(sums, sums, _NEXT_QUAD)
            sums += lanes.shuffle(sums, sums, _OTHER_HALF)
            result = lanes.select(lanes.ramp(np.int32, LANES) >= np.int32(first), sums, result)
        return result
