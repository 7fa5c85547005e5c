"""Between a step's values and their residuals. It knows nothing of how those are coded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.history import ACROSS, DOWN, VALUE, History, Place
from mixcode.models.fast_arrays.v1.engine.settings import HOLE, NORTH, TAPS, WEST
from mixcode.models.fast_arrays.v1.engine.wavefront import Border, among
from mixcode.plugin import TABLE_LANES as LANES

_FARTHEST = 2.0**30  # of a guess


@native(boundscheck=False)
@dataclass(frozen=True)
class Prediction:
    predictor: settings.Predictor
    history: History
    weights: NDArray[np.float32]
    looks_down: int  # whether any tap needs the differences from the north

    def base(self, place: Place, border: Border) -> Lanes:
        """The value that a step starts from."""
        base = self.history.integers(place, WEST)
        if border.no_west:
            base = lanes.select(among(border.no_west), self.history.integers(place, NORTH), base)
        return base & -self.predictor.anchored

    def guess(self, place: Place, first: int, border: Border) -> Lanes:
        """A half more than the guess at the difference from the base."""
        history, guess = self.history, lanes.splat(np.float32(0.5), LANES)
        for tap in range(first, first + self.predictor.taps):
            guess += history.floats(place, TAPS + tap) * lanes.load(self.weights, tap, 0)
        if self.predictor.level:
            west = lanes.convert(history.integers(place, WEST), np.float32)
            guess += west * (self.predictor.level * settings.WEIGHT_UNIT)
        if self.predictor.clamped:
            north = history.integers(place, NORTH) - history.integers(place, WEST)
            guess = lanes.maximum(guess, lanes.convert(lanes.minimum(north, 0), np.float32))
            guess = lanes.minimum(guess, lanes.convert(lanes.maximum(north, 0), np.float32))
        if border.no_west:
            guess = lanes.select(among(border.no_west), 0.5, guess)
        return lanes.minimum(lanes.maximum(guess, -_FARTHEST), _FARTHEST)

    def settle(self, place: Place, value: Lanes, border: Border, holes: int) -> Lanes:
        """Remember a value, which is less the origin. Gives it as the plane has it."""
        given, absent = value + self.predictor.origin, holes | border.idle
        if absent:
            given = lanes.select(among(holes), HOLE, given)
            value = lanes.select(among(absent), self.base(place, border), value)
        self.history.keep(place, VALUE, value)
        if self.predictor.taps:
            self._keep_difference(place, ACROSS, value, WEST, absent | border.no_west)
        if self.looks_down:
            self._keep_difference(place, DOWN, value, NORTH, absent | border.no_north)
        return given

    def _keep_difference(
        self, place: Place, track: int, value: Lanes, other: int, lacking: int
    ) -> None:
        difference = value - self.history.integers(place, other)
        if lacking:
            difference = lanes.select(among(lacking), 0, difference)
        self.history.keep(place, track, lanes.convert(difference, np.float32))
