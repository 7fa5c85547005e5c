"""Coding a number, given how far from zero it is expected to lie and some contexts."""

import functools
import math
from itertools import pairwise
from typing import Any

import numpy as np

from mixcode import Channel, Constant, kernel, lanes, native
from mixcode.models.bytes.v1.basics import GOLDEN, LANES, at, one_hot
from mixcode.models.bytes.v1.mixing.softmax import Softmax

LEVELS = 128  # of the expected size, with 8 to a doubling
_LEAST_POWER = -7
_FIRST_SHIFTED = 72  # the level from which low bits are sent as they are
SET = 1 << 11  # rows for each context, whose choices are below that
CONTEXTS = 3
_ESCAPE = LANES - 1
_AGES = 4096
_UNITS = Constant(32)
_LAYER = LANES * _UNITS


@functools.cache
def _prior(level: int) -> list[float]:
    """Logits for a two-sided geometric law, by the softmax's own rough logarithm."""
    mean = math.ldexp(1 + (level % 8 + 0.5) / 8, level // 8 + _LEAST_POWER)
    step = (math.sqrt(1 + mean * mean) - 1) / mean
    tails = [1.0, 2 * step / (1 + step)]
    for _ in range(max((level - _FIRST_SHIFTED) // 8 + 1, 0)):
        step *= step
    while len(tails) < LANES:
        tails.append(tails[-1] * step)
    shares = (math.frexp(first - rest + 2**-13) for first, rest in pairwise([*tails, 0]))
    return [2 * fraction + exponent for fraction, exponent in shares]


@kernel
def level_of(size: Any) -> int:
    """For a float32."""
    bits = int(lanes.reinterpret(np.float32(size), np.int32))
    return min(max((bits >> 20) - 8 * (127 + _LEAST_POWER), 0), LEVELS - 1)


@native(boundscheck=False)
class Regression:
    """A linear function of 16 features for each slot, learnt by normalised gradient steps."""

    def __init__(self, weights: Any, rate: float, boost: float) -> None:
        self.weights = lanes.aligned_copy(weights.astype(np.float32).ravel())
        self.ages = np.zeros(len(self.weights) // LANES, np.int32)
        self.rates = (rate + boost * 16 / (16 + np.arange(_AGES))).astype(np.float32)

    def predict(self, slot: int, features: lanes.Lanes) -> Any:
        return lanes.total(lanes.load(self.weights, slot * LANES, LANES) * features)

    def learn(self, slot: int, features: lanes.Lanes, step: Any, least: float) -> None:
        age = at(self.ages, slot)
        lanes.store(self.ages, slot, min(age + 1, 16 * _AGES - 1))
        change = features * (step * lanes.load(self.rates, age >> 4, 0))
        weights = lanes.load(self.weights, slot * LANES, LANES) + change
        lanes.store(self.weights, slot * LANES, lanes.minimum(lanes.maximum(weights, least), 8.0))


@native(boundscheck=False)
class SizeCoder:
    """The logits are a sum of rows: the first by the expected size, and one for each context."""

    def __init__(self, kinds: int, rate: float = 0.008) -> None:
        rows = lanes.aligned((kinds, CONTEXTS, SET, LANES), np.float32)
        rows[:, 0, :LEVELS] = [_prior(level) for level in range(LEVELS)]
        self.rows, self.ages = rows.reshape(-1), np.zeros(kinds * CONTEXTS * SET, np.int32)
        self.rates = (rate * (1 + 600 / (60 + np.arange(_AGES)))).astype(np.float32)
        self.picked = np.zeros(CONTEXTS, np.int64)
        self.softmax = Softmax(0)

    def pick(self, turn: int, choice: int) -> None:
        lanes.store(self.picked, turn, choice)

    def refine(self, kind: int, level: int, features: lanes.Lanes, logits: lanes.Lanes) -> Any:
        """This and the next are for a subclass."""
        return logits

    def learn_more(self, kind: int, error: lanes.Lanes) -> None:
        pass

    def code(self, channel: Channel, kind: int, level: int, features: Any, size: int) -> int:
        logits = lanes.splat(np.float32(0), LANES)
        self.pick(0, level)
        for turn in range(CONTEXTS):
            row = (kind * CONTEXTS + turn) * SET + at(self.picked, turn)
            logits += lanes.load(self.rows, row * LANES, LANES)
            self.pick(turn, row)
        shift = max((level - _FIRST_SHIFTED >> 3) + 1, 0)
        lane = min((size - 1 >> shift) + 1, _ESCAPE)
        lane = self.softmax.code(channel, self.refine(kind, level, features, logits), lane)
        error = one_hot(lane) - lanes.load(self.softmax.probabilities, 0, LANES)
        for turn in range(CONTEXTS):
            self._learn(at(self.picked, turn), error)
        self.learn_more(kind, error)
        if lanes.rarely(lane == _ESCAPE or (shift > 0 and lane > 0)):
            return self._code_rest(channel, size - 1, lane - 1, shift) + 1
        return lane

    def _learn(self, row: int, error: lanes.Lanes) -> None:
        age = at(self.ages, row)
        lanes.store(self.ages, row, min(age + 1, _AGES - 1))
        change = error * lanes.load(self.rates, age, 0)
        lanes.store(self.rows, row * LANES, lanes.load(self.rows, row * LANES, LANES) + change)

    def _code_rest(self, channel: Channel, number: int, high: int, shift: int) -> int:
        if high == _ESCAPE - 1:
            high += channel.count(max((number >> shift) - high, 0) >> 2) << 2 & 0x3FFFF
            high += channel.low_bits((number >> shift) - high, 2)
        return int(high << shift | channel.low_bits(number, shift))


@native(boundscheck=False)
class SignCoder:
    def __init__(self, contexts: int) -> None:
        self.counts = np.full(2 * contexts, 8, np.int32)

    def code(self, channel: Channel, context: int, bit: int) -> int:
        zeros, ones = at(self.counts, 2 * context), at(self.counts, 2 * context + 1)
        bit = channel.decide(np.int64(np.uint32(ones << 16) // np.uint32(zeros + ones)) << 16, bit)
        halving = int(zeros + ones > 4000)
        lanes.store(self.counts, 2 * context, zeros + 4 * (1 - bit) + halving >> halving)
        lanes.store(self.counts, 2 * context + 1, ones + 4 * bit + halving >> halving)
        return bit


@native(boundscheck=False)
class DeepSizeCoder(SizeCoder):
    """For the greatest effort, a hidden layer adds to the logits. Its units see the logarithms of
    the features, and a row for each context."""

    def __init__(self, kinds: int) -> None:
        super().__init__(kinds, 0.002)
        draws = np.arange(kinds * _LAYER, dtype=np.uint64) ** 2 * GOLDEN >> np.uint64(56)
        self.lower = lanes.aligned_copy(((draws - 127.5) / 256).astype(np.float32))
        self.embedded = lanes.aligned(kinds * CONTEXTS * SET * _UNITS, np.float32)
        # The upper layer by unit and by lane, so that neither way needs a sum across lanes.
        self.upper, self.turned = lanes.aligned((2, kinds * _LAYER), np.float32)
        self.inputs, self.errors, self.units = lanes.aligned((3, _UNITS), np.float32)
        self.steps = np.zeros(kinds, np.int64)

    def refine(self, kind: int, level: int, features: lanes.Lanes, logits: lanes.Lanes) -> Any:
        logs = lanes.convert(lanes.reinterpret(features + 0.5, np.int32) >> 20, np.float32)
        lanes.store(self.inputs, 0, (logs - np.float32(960 + max(level, 56))) * 0.06)
        units = lanes.splat(np.float32(0), _UNITS)
        for turn in range(CONTEXTS):
            units += lanes.load(self.embedded, at(self.picked, turn) * _UNITS, _UNITS)
        for index in range(LANES):
            row = lanes.load(self.lower, kind * _LAYER + index * _UNITS, _UNITS)
            units += row * lanes.load(self.inputs, index, 0)
        lanes.store(self.units, 0, lanes.minimum(lanes.maximum(units, 0.0), 16.0))
        for index in range(_UNITS):
            row = lanes.load(self.upper, kind * _LAYER + index * LANES, LANES)
            logits += row * lanes.load(self.units, index, 0)
        return lanes.minimum(lanes.maximum(logits, -99.0), 99.0)

    def learn_more(self, kind: int, error: lanes.Lanes) -> None:
        self.steps[kind] += 1
        rate = np.float32(0.004 + 320 / (20_000 + self.steps[kind]))
        first, units = kind * _LAYER, lanes.load(self.units, 0, _UNITS)
        blame = lanes.splat(np.float32(0), _UNITS)
        lanes.store(self.errors, 0, error)
        for index in range(LANES):
            share = lanes.load(self.errors, index, 0)
            blame += lanes.load(self.turned, first + index * _UNITS, _UNITS) * share
            _add(self.turned, first + index * _UNITS, units * (share * rate))
        for index in range(_UNITS):
            row, unit = first + index * LANES, lanes.load(self.units, index, 0)
            lanes.store(self.upper, row, lanes.load(self.upper, row, LANES) + error * (unit * rate))
        blame = lanes.select(units > 0, blame * rate, 0.0)
        for index in range(LANES):
            _add(self.lower, first + index * _UNITS, blame * lanes.load(self.inputs, index, 0))
        for turn in range(CONTEXTS):
            _add(self.embedded, at(self.picked, turn) * _UNITS, blame * 4.0)


@kernel
def _add(table: Any, place: int, change: lanes.Lanes) -> None:
    lanes.store(table, place, lanes.load(table, place, _UNITS) + change)
