"""One step of the engine: a context, a prediction and a value for each lane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.engine.history import ACROSS, DOWN, SCALE, TRACK, VALUE, History
from mixcode.models.fast_arrays.v1.engine.settings import (
    HOLE,
    NORTH,
    NORTH_SCALE,
    TAPS,
    THIRD_SCALE,
    WEIGHT_UNIT,
    WEST,
    WEST_SCALE,
    Contexts,
    Predictor,
)
from mixcode.models.fast_arrays.v1.syntax import Fields
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import Tokens

_FARTHEST = 2.0**30  # of a guess


@native(boundscheck=False)
@dataclass(frozen=True)
class Border:
    """The sets of lanes that have no value at a step, or lack a neighbour."""

    idle: int
    no_west: int
    no_north: int
    no_third: int


@kernel
def _lanes_in(members: int) -> Lanes:
    return lanes.splat(np.int32(members), LANES) << 31 - lanes.ramp(np.int32, LANES) < 0


@kernel
def _real(integers: Lanes) -> Lanes:
    return lanes.convert(integers, np.float32)


@native(boundscheck=False)
@dataclass(frozen=True)
class Engine:
    """Its methods take `ahead` and `rough` as constants, so that each case is compiled apart.
    The second may be false where a plane has no holes and a step no border."""

    predictor: Predictor
    contexts: Contexts
    tokens: Tokens
    history: History
    layout: Fields
    weights: NDArray[np.float32]
    looks_down: int  # whether any tap needs the differences from the north

    def choose_ahead(self, coder: Any, now: int, border: Border) -> None:
        """The scale waits in its step's own place."""
        scale = self._scale(now)
        self.history.store(now, SCALE, scale)
        context = self.contexts.of_scales(scale)
        rough = border.idle | border.no_west | border.no_north | border.no_third
        coder.choose(self._on_border(context, border) if rough else context)

    def step(
        self, coder: Any, given: Lanes, now: int, tap: int, border: Border, ahead: bool, rough: bool
    ) -> tuple[Lanes, int]:
        """Gives the values, and the set of lanes that have holes."""
        fine = not ahead and self.contexts.fractions > 1
        base, guess = self._predict(now, tap, border.no_west if rough else 0)
        whole = lanes.floor(guess)
        centre, fraction = base + lanes.convert(whole, np.int32), guess - whole - 0.5
        flip = lanes.reinterpret(fraction, np.int32) >> 31 & -int(fine)
        scale = self.history.load(now, -SCALE * TRACK - LANES) if ahead else self._scale(now)
        if not ahead:
            context = self.contexts.of_scales(scale)
            if fine:
                context += self.contexts.of_fractions(fraction)
            coder.choose(self._on_border(context, border) if rough else context)

        size = self.tokens.size_of((given - self.predictor.origin - centre ^ flip) - flip)
        token, holes = self._code_token(coder, size, given, border.idle, rough)
        size = self.tokens.code_size(coder, token, size)
        residual = (self.tokens.residual_of(size) ^ flip) - flip
        error = lanes.absolute(_real(residual) - fraction) if fine else _real(size)
        value, scale = centre + residual, self.contexts.followed(scale, error)
        given = value + self.predictor.origin
        if rough and holes | border.idle:
            given = lanes.select(_lanes_in(holes), HOLE, given)
            value = lanes.select(_lanes_in(holes | border.idle), base, value)
        absent = holes | border.idle
        self._remember(now, value, scale, absent | border.no_west, absent | border.no_north, rough)
        return given, holes

    def _scale(self, now: int) -> Lanes:
        scale = self._floats(now, NORTH_SCALE) + self._floats(now, THIRD_SCALE)
        return self.contexts.limited(scale + self._floats(now, WEST_SCALE))

    def _on_border(self, context: Lanes, border: Border) -> Lanes:
        if self.predictor.holes and border.no_west | border.no_north | border.no_third:
            missing = lanes.select(_lanes_in(border.no_west), np.int32(0), np.int32(-1))
            missing += lanes.select(_lanes_in(border.no_north), np.int32(2), np.int32(0))
            missing += lanes.select(_lanes_in(border.no_third), np.int32(4), np.int32(0))
            context = lanes.select(missing < 0, context, missing)
        else:
            context = lanes.select(_lanes_in(border.no_west), 0, context)
        return lanes.select(_lanes_in(border.idle), -1, context) if border.idle else context

    def _predict(self, now: int, first: int, no_west: int) -> tuple[Lanes, Lanes]:
        """A neighbour's value, and a half more than the guess at the difference from it."""
        guess = lanes.splat(np.float32(0.5), LANES)
        for tap in range(first, first + self.predictor.taps):
            guess += self._floats(now, TAPS + tap) * lanes.load(self.weights, tap, 0)
        base = self._integers(now, WEST)
        if self.predictor.level:
            guess += _real(base) * (self.predictor.level * WEIGHT_UNIT)
        if self.predictor.clamped:
            north = self._integers(now, NORTH) - base
            guess = lanes.maximum(guess, _real(lanes.minimum(north, 0)))
            guess = lanes.minimum(guess, _real(lanes.maximum(north, 0)))
        if no_west:
            base = lanes.select(_lanes_in(no_west), self._integers(now, NORTH), base)
            guess = lanes.select(_lanes_in(no_west), 0.5, guess)
        guess = lanes.minimum(lanes.maximum(guess, -_FARTHEST), _FARTHEST)
        return base & -self.predictor.anchored, guess

    def _code_token(
        self, coder: Any, size: Lanes, given: Lanes, idle: int, rough: bool
    ) -> tuple[Lanes, int]:
        """Where there are holes, they take the first symbol."""
        token = self.tokens.token_of(size)
        if not (rough and self.predictor.holes):
            return coder.code(token), 0
        symbol = coder.code(lanes.select(given == HOLE, 0, token + 1))
        return symbol - 1, lanes.mask_bits(symbol == 0) & ~idle

    def _remember(
        self, now: int, value: Lanes, scale: Lanes, no_across: int, no_down: int, rough: bool
    ) -> None:
        if rough and no_across:
            scale = lanes.select(_lanes_in(no_across), self._floats(now, NORTH_SCALE), scale)
        self.history.store(now, SCALE, scale)
        self.history.store(now, VALUE, value)
        across = value - self._integers(now, WEST)
        if rough and no_across:
            across = lanes.select(_lanes_in(no_across), 0, across)
        self.history.store(now, ACROSS, _real(across))
        if self.looks_down:
            down = value - self._integers(now, NORTH)
            if rough and no_down:
                down = lanes.select(_lanes_in(no_down), 0, down)
            self.history.store(now, DOWN, _real(down))

    def _integers(self, now: int, neighbour: int) -> Lanes:
        return self.history.load(now, lanes.load(self.layout, neighbour, 0))

    def _floats(self, now: int, neighbour: int) -> Lanes:
        return lanes.reinterpret(self._integers(now, neighbour), np.float32)
