"""Codes quantities: guesses first, then a cell of the distribution, then the key within it."""

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.engine.cells import FINEST, INTEGERS, Cells, exponent_of, warp
from mixcode.models.arrays.engine.centre import ROLES, Centre, Floats
from mixcode.models.arrays.engine.guesses import ATTEMPTS, Guesses
from mixcode.models.arrays.engine.mixer import Tally
from mixcode.models.arrays.engine.recall import MATCH, NEAR, Keys
from mixcode.models.arrays.engine.shape import BIN_BITS, BINS, FIRST_CELL, PLACE_MASKS, WIDE, Shape
from mixcode.models.arrays.engine.spread import JUMP, Spread

HOLE = ROLES  # the role of a place that is not coded
APPRENTICESHIP = 8192  # after this many values, the spread learns from every other one


@kernel
def _within(value: float, limit: float) -> float:
    return float(lanes.minimum(lanes.maximum(value, -limit), limit))


@native(boundscheck=False)
class Outliers:
    """Codes a distance beyond the last cell: its sign and length down a tree, then its bits."""

    def __init__(self) -> None:
        self.tally = Tally(128)

    def code(self, channel: Channel, distance: int) -> int:
        size = distance ^ distance >> 63
        label, node = exact.bit_length(size) << 1 | distance >> 63 & 1, 1
        for place in range(6, -1, -1):
            node = 2 * node + self.tally.decide(channel, node, label >> place & 1)
        length = node >> 1 & 63
        size = (1 << length - 1 if length else 0) | channel.low_bits(size, length - 1)
        return int(size ^ -(node & 1))


@native(boundscheck=False)
class Numeric:
    """`values` and `errors` hold this plane from `origin` on, after a margin and side planes."""

    def __init__(
        self,
        values: Floats,
        errors: Floats,
        origin: int,
        roles: NDArray[np.uint8],
        cells: Cells,
        centre: Centre,
        spread: Spread,
        guesses: Guesses,
        guessing: bool,
        shift: float,
    ) -> None:
        self.values, self.errors, self.origin, self.roles = values, errors, origin, roles
        self.cells, self.centre, self.spread = cells, centre, spread
        self.guesses, self.guessing = guesses, guessing
        self.shift = shift  # unless 0, logarithms of the values plus this are predicted
        self.rounded = cells.drop == INTEGERS and not shift
        self.least = 0.0  # the smallest scale that the keys can resolve
        self.shape, self.outliers = Shape(), Outliers()

    def run(self, channel: Channel, keys: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            role = lanes.load(self.roles, index, 0)
            if role == HOLE:
                self.fill(index)
            else:
                key = self.step(channel, index, role, lanes.load(keys, index, 0))
                if channel.reading:
                    lanes.store(keys, index, key)

    def fill(self, index: int) -> None:
        """Give a hole the mean of its two nearest neighbours, so that taps may cross it."""
        at, offsets = self.origin + index, self.spread.offsets
        self.values[at] = 0.5 * (self.values[at + offsets[0]] + self.values[at + offsets[1]])
        if self.guessing:
            self.guesses.recall.skip(index)

    def step(self, channel: Channel, index: int, role: int, key: int) -> int:
        at, recall = self.origin + index, self.guesses.recall
        recalled = lanes.splat(np.int64(0), NEAR)
        if self.guessing:
            recalled = recall.candidates(index, recall.near(index, 0))
        if self.guessing and recall.continues(channel, index, recalled, key):
            key = lanes.lane(recalled, MATCH)
            lanes.store(self.values, at, self.predicted(key))
        else:
            key = self.predict_and_code(channel, index, role, recalled, key)
        if self.guessing:
            recall.update(index, key)
        return key

    def predicted(self, key: int) -> float:
        return warp(self.cells.value_of(key), self.shift)

    def predict_and_code(
        self, channel: Channel, index: int, role: int, recalled: Lanes, key: int
    ) -> int:
        at, cells, spread = self.origin + index, self.cells, self.spread
        fitted, distances = self.centre.predict(self.values, at, role)
        around = spread.around(self.errors, at)
        clues = spread.clues(around, distances)
        expected = fitted + spread.echo(around)
        centre, scale = self.lay_out(expected, spread.predict(clues, role))

        guessed = False
        if self.guessing:
            guessed, key = self.guess(channel, index, recalled, cells.key_near(centre), key)
        if guessed:
            number = self.shape.bin_of(cells.cell_of(key))
        else:
            number, key = self.code_key(channel, centre, key)
        if self.guessing:
            self.guesses.settle(key)

        value, limit = self.predicted(key), scale * JUMP
        lanes.store(self.values, at, self.unrounded(value, expected, scale))
        lanes.store(self.errors, at, _within(value - fitted, limit))
        if cells.single or not guessed:  # a lucky guess says nothing of the distribution
            error, likely = _within(value - expected, limit), scale + 0.15 * abs(value - fitted)
            self.shape.update(number)
            spread.track(abs(error), self.least)
            spread.update_echo(around, error, scale)
            if index < APPRENTICESHIP or (index ^ index >> 5) & 1:
                spread.update(clues, role, abs(error), scale)
            self.centre.update(value, 1.0 / (likely * likely))
        return key

    def unrounded(self, value: float, expected: float, scale: float) -> float:
        """Where errors are mostly rounding, the prediction hints at the value before that."""
        if self.rounded and 0.2 < scale < 0.6:
            return value + 0.625 * _within(expected - value, 0.5)
        return value

    def lay_out(self, centre: float, scale: float) -> tuple[float, float]:
        """Place the cells and choose the curve. Gives the centre as a value, and the scale in
        the predictor's terms, once it is no less than the keys can resolve."""
        cells, slope = self.cells, 1.0
        if self.shift:
            raised = exact.exp2(_within(centre, -FINEST))
            centre, slope = raised - self.shift, raised * exact.LN2
            scale *= slope
        centre = cells.clamp(centre)
        unit = cells.unit(centre)
        least = lanes.maximum(exact.power_of_two(unit - 3), abs(centre) * 2.0**-55)
        scale = lanes.minimum(lanes.maximum(scale, 0.0) + least, cells.largest)
        self.least = least / slope if self.shift else least
        place = cells.place(centre, scale, unit)
        level = (exact.float_bits(scale) >> 50) - 4 * (1020 + cells.power)
        if level >= WIDE:
            unusual = exponent_of(scale) - exponent_of(self.spread.usual() * slope)
            place = min(max(unusual, -2), 2) + 2
        else:
            place &= lanes.load(PLACE_MASKS, level, 0)
        self.shape.place(level, place)
        return centre, scale / slope if self.shift else scale

    def guess(
        self, channel: Channel, index: int, recalled: Lanes, nearest: int, key: int
    ) -> tuple[bool, int]:
        guesses, shape, cells = self.guesses, self.shape, self.cells
        candidates = guesses.candidates(index, recalled, nearest)
        untried = (candidates != lanes.lane(candidates, MATCH)) | (not guesses.recall.failed)
        worthwhile = 0.18 if cells.single else 0.02  # a hit is worth more among many keys
        for attempt in range(ATTEMPTS):
            lane, rate = guesses.best(attempt, untried)
            if rate < worthwhile:
                break
            guess = lanes.lane(candidates, lane)
            number = shape.bin_of(cells.cell_of(guess))
            apart = 0 < number < BINS - 1 and BIN_BITS[number] == 0 and cells.is_alone(guess)
            frequency = shape.frequency(number) if apart else 0
            if guesses.ask(channel, attempt, candidates, guess, frequency / shape.left, key):
                return True, guess
            shape.exclude(number, frequency)
            untried &= candidates != guess
        return False, key

    def code_key(self, channel: Channel, centre: float, key: int) -> tuple[int, int]:
        cells = self.cells
        number = self.shape.code(channel, self.shape.bin_of(cells.cell_of(key)))
        if 0 < number < BINS - 1:
            first, bits = lanes.load(FIRST_CELL, number, 0), lanes.load(BIN_BITS, number, 0)
            return number, cells.code_within(channel, first, bits, key)
        nearest = cells.key_near(centre)
        return number, nearest + self.outliers.code(channel, key - nearest)
