"""Codes numbers: guesses first, then a cell of the distribution, then the key within it."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine.cells import FINEST, INTEGERS, Cells, exponent_of, warp
from mixcode.models.arrays.v1.engine.guesses import ATTEMPTS, Guesses
from mixcode.models.arrays.v1.engine.least_squares import BORDERS, LeastSquares
from mixcode.models.arrays.v1.engine.match_model import MATCH, NEAR, MatchModel
from mixcode.models.arrays.v1.engine.mixer import BitCounter
from mixcode.models.arrays.v1.engine.residual_model import BIN_BITS, BINS, FIRST_CELL, ResidualModel
from mixcode.models.arrays.v1.engine.scale_model import JUMP, ScaleModel
from mixcode.models.arrays.v1.types import Floats, Keys

if TYPE_CHECKING:
    from mixcode.models.arrays.v1.methods.numeric import NumericSettings

MASKED = BORDERS  # the border class of a place that is not coded
WARM_UP = 8192  # after this many values, the scale learns from every other one


@kernel
def within(value: float, limit: float) -> float:
    return float(lanes.minimum(lanes.maximum(value, -limit), limit))


@native(boundscheck=False)
class Outliers:
    """Codes a distance beyond the last cell: its sign and length down a tree, then its bits."""

    def __init__(self) -> None:
        self.counter = BitCounter(128)

    def code(self, channel: Channel, distance: int) -> int:
        size = distance ^ distance >> 63
        label, node = exact.bit_length(size) << 1 | distance >> 63 & 1, 1
        for place in range(6, -1, -1):
            node = 2 * node + self.counter.decide(channel, node, label >> place & 1)
        length = node >> 1 & 63
        size = (1 << length - 1 if length else 0) | channel.low_bits(size, length - 1)
        return int(size ^ -(node & 1))


@native(boundscheck=False)
class NumericEngine:
    """`values` and `residuals` hold a margin, reference planes, and from `origin` on this one."""

    def __init__(self, settings: "NumericSettings", values: Floats, matcher: MatchModel) -> None:
        buffer, self.borders = settings.buffer, settings.borders
        self.values, self.residuals, self.origin = values, buffer.residuals(), buffer.origin
        self.cells, self.guessing = Cells(settings.wasted_bits), settings.guessing
        self.least_squares = LeastSquares(settings.taps, settings.anchor_value, settings.memory)
        self.scale_model = ScaleModel(buffer.neighbours, math.ldexp(1.0, settings.scale_exponent))
        self.guesses = Guesses(buffer.size * self.guessing, matcher)
        self.shift = settings.shift  # unless 0, logarithms of the values plus this are predicted
        self.rounded = settings.wasted_bits == INTEGERS and not self.shift
        self.least = 0.0  # the smallest scale that the keys can resolve
        self.distribution, self.outliers = ResidualModel(), Outliers()

    def run(self, channel: Channel, keys: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            border = lanes.load(self.borders, index, 0)
            if border == MASKED:
                self.fill(index)
            else:
                key = self.step(channel, index, border, lanes.load(keys, index, 0))
                if channel.reading:
                    lanes.store(keys, index, key)

    def fill(self, index: int) -> None:
        """Give a masked place the mean of its two nearest neighbours, so that taps may cross it."""
        at, offsets = self.origin + index, self.scale_model.offsets
        self.values[at] = 0.5 * (self.values[at + offsets[0]] + self.values[at + offsets[1]])
        if self.guessing:
            self.guesses.matcher.skip(index)

    def step(self, channel: Channel, index: int, border: int, key: int) -> int:
        at, matcher = self.origin + index, self.guesses.matcher
        matched = lanes.splat(np.int64(0), NEAR)
        if self.guessing:
            matched = matcher.candidates(index, matcher.near(index, 0))
        if self.guessing and matcher.continues(channel, index, matched, key):
            key = lanes.lane(matched, MATCH)
            lanes.store(self.values, at, self.predicted(key))
        else:
            key = self.predict_and_code(channel, index, border, matched, key)
        if self.guessing:
            matcher.update(index, key)
        return key

    def predicted(self, key: int) -> float:
        return warp(self.cells.value_of(key), self.shift)

    def predict_and_code(
        self, channel: Channel, index: int, border: int, matched: Lanes, key: int
    ) -> int:
        at, cells, scale_model = self.origin + index, self.cells, self.scale_model
        fitted, distances = self.least_squares.predict(self.values, at, border)
        around = scale_model.around(self.residuals, at)
        features = scale_model.features(around, distances)
        expected = fitted + scale_model.correction(around)
        centre, scale = self.lay_out(expected, scale_model.predict(features, border))

        guessed = False
        if self.guessing:
            guessed, key = self.guess(channel, index, matched, cells.key_near(centre), key)
        if guessed:
            number = self.distribution.bin_of(cells.cell_of(key))
        else:
            number, key = self.code_key(channel, centre, key)
        if self.guessing:
            self.guesses.settle(key)

        value, limit = self.predicted(key), scale * JUMP
        lanes.store(self.values, at, self.unrounded(value, expected, scale))
        lanes.store(self.residuals, at, within(value - fitted, limit))
        if cells.single or not guessed:  # a lucky guess says nothing of the distribution
            residual, likely = within(value - expected, limit), scale + 0.15 * abs(value - fitted)
            self.distribution.update(number)
            scale_model.track(abs(residual), self.least)
            scale_model.update_lms(around, residual, scale)
            if index < WARM_UP or (index ^ index >> 5) & 1:
                scale_model.update(features, border, abs(residual), scale)
            self.least_squares.update(value, 1.0 / (likely * likely))
        return key

    def unrounded(self, value: float, expected: float, scale: float) -> float:
        """Where residuals are mostly rounding, the prediction hints at the value before that."""
        if self.rounded and 0.2 < scale < 0.6:
            return value + 0.625 * within(expected - value, 0.5)
        return value

    def unwarped(self, centre: float, scale: float) -> tuple[float, float]:
        """The value whose logarithm is predicted, and how fast it grows with that."""
        raised = exact.exp2(within(centre, -FINEST))
        return raised - self.shift, raised * exact.LN2

    def lay_out(self, centre: float, scale: float) -> tuple[float, float]:
        """Place the cells and choose the CDF. Gives the centre as a value, and the scale in
        the predictor's terms, once it is no less than the keys can resolve."""
        cells, slope = self.cells, 1.0
        if self.shift:
            centre, slope = self.unwarped(centre, scale)
            scale *= slope
        centre = cells.clamp(centre)
        unit = cells.unit(centre)
        least = lanes.maximum(exact.power_of_two(unit - 3), abs(centre) * 2.0**-55)
        scale = lanes.minimum(lanes.maximum(scale, 0.0) + least, cells.largest)
        self.least = least / slope if self.shift else least
        place = cells.place(centre, scale, unit)
        level = (exact.float_bits(scale) >> 50) - 4 * (1020 + cells.power)
        unusual = exponent_of(scale) - exponent_of(self.scale_model.usual() * slope)
        self.distribution.place(level, place, unusual)
        return centre, scale / slope if self.shift else scale

    def guess(
        self, channel: Channel, index: int, matched: Lanes, nearest: int, key: int
    ) -> tuple[bool, int]:
        guesses, distribution, cells = self.guesses, self.distribution, self.cells
        candidates = guesses.candidates(index, matched, nearest)
        untried = (candidates != lanes.lane(candidates, MATCH)) | (not guesses.matcher.failed)
        worthwhile = 0.18 if cells.single else 0.02  # a hit is worth more among many keys
        for attempt in range(ATTEMPTS):
            lane, rate = guesses.best(attempt, untried)
            if rate < worthwhile:
                break
            guess = lanes.lane(candidates, lane)
            number = distribution.bin_of(cells.cell_of(guess))
            apart = 0 < number < BINS - 1 and BIN_BITS[number] == 0 and cells.is_alone(guess)
            frequency = distribution.frequency(number) if apart else 0
            if guesses.ask(channel, attempt, candidates, guess, frequency / distribution.left, key):
                return True, guess
            distribution.exclude(number, frequency)
            untried &= candidates != guess
        return False, key

    def code_key(self, channel: Channel, centre: float, key: int) -> tuple[int, int]:
        cells = self.cells
        number = self.distribution.code(channel, self.distribution.bin_of(cells.cell_of(key)))
        if 0 < number < BINS - 1:
            first, bits = lanes.load(FIRST_CELL, number, 0), lanes.load(BIN_BITS, number, 0)
            return number, cells.code_within(channel, first, bits, key)
        nearest = cells.key_near(centre)
        return number, nearest + self.outliers.code(channel, key - nearest)
