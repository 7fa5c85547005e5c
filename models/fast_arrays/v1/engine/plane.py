"""A plane's settings, and the loop that predicts each value and codes what is left."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.engine.history import (
    ACROSS,
    DOWN,
    GROUP,
    PITCH,
    SCALE,
    TRACK,
    TRACKS,
    VALUE,
    History,
)
from mixcode.models.fast_arrays.v1.engine.tokens import FEWEST_DIRECT, MOST_DIRECT, Tokens
from mixcode.models.fast_arrays.v1.engine.weave import (
    ACTIVE,
    HOLES,
    MARKS,
    NO_NORTH,
    NO_WEST,
    TILE,
    Weave,
    transpose,
)
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane, out_of_range
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import TableCode

HOLE = -(2**31)  # where a plane has holes, this value is one
WEIGHT_UNIT = 2.0**-12
MOST_PHASES, MOST_TAPS = 16, 24
SHORE_CONTEXTS = 7  # by which of three neighbours are missing
FINEST_SCALE = 2.0**-10
_MOST_WEIGHTS, _TILE_VALUES = MOST_PHASES * MOST_TAPS, TILE * LANES
_FAR = 2**31 - 1

# The settings' ranges, in the order of the fields. The taps follow.
_RANGES = np.array(
    [
        (0, _FAR),  # the stage's kind
        *((1, _FAR), (0, _FAR), (1, _FAR), (0, _FAR), (1, MOST_PHASES), (1, _FAR)),  # Weave
        *((HOLE, _FAR), (0, 1), (0, 1), (0, 1), (-_FAR, _FAR), (0, MOST_TAPS)),  # Predictor
        *((1, _FAR), (1, 64), (0, 2), (0, 255), (1, 64), (1, 8)),  # Contexts
        *((FEWEST_DIRECT, MOST_DIRECT), (0, 1)),  # Tokens
    ]
)
_SETTINGS = len(_RANGES)
_NEAR = 5  # the neighbours that every plane loads, before the taps
_WEST, _NORTH, _WEST_SCALE, _NORTH_SCALE, _THIRD_SCALE = range(_NEAR)
_STEPS, _CONTEXTS, _ALPHABET, _RING, _LAPS, _GROUPS = range(6)


@native(boundscheck=False)
@dataclass(frozen=True)
class Predictor:
    origin: int
    holes: int
    anchored: int  # 1: the taps predict the difference from the west, not from the origin
    clamped: int  # 1: the prediction lies between the west and the north
    level: int  # the weight of the west's own distance from the origin
    taps: int  # in each phase


@native(boundscheck=False)
@dataclass(frozen=True)
class Contexts:
    """A value's scale is the sum of three neighbours', each of which followed its own error."""

    third: int  # the lag of the neighbour besides west and north
    rate: int  # in 64ths
    fineness: int  # there are 2**fineness levels to an octave
    lowest: int  # in levels above the finest scale
    levels: int
    fractions: int  # classes of how far the prediction was rounded

    def count(self) -> int:
        return SHORE_CONTEXTS + self.levels * self.fractions

    def of_scales(self, scales: Lanes) -> Lanes:
        levels = lanes.reinterpret(scales, np.int32) >> 23 - self.fineness
        levels -= (117 << self.fineness) + self.lowest - SHORE_CONTEXTS
        return lanes.minimum(
            lanes.maximum(levels, SHORE_CONTEXTS), SHORE_CONTEXTS + self.levels - 1
        )

    def of_fractions(self, fractions: Lanes) -> Lanes:
        classes = lanes.convert(lanes.absolute(fractions) * (2.0 * self.fractions), np.int32)
        return lanes.minimum(classes, self.fractions - 1) * self.levels

    def followed(self, scales: Lanes, errors: Lanes) -> Lanes:
        kept = scales * ((64 - self.rate) / 192)
        return kept + (lanes.absolute(errors) + FINEST_SCALE) * (self.rate / 192)


@kernel
def _settings(fields: Fields, count: int) -> tuple[Weave, Predictor, Contexts, Tokens]:
    f = fields
    return (
        Weave(count, f[1], f[2], f[3], f[4], f[5], f[6]),
        Predictor(f[7], f[8], f[9], f[10], f[11], f[12]),
        Contexts(f[13], f[14], f[15], f[16], f[17], f[18]),
        Tokens(f[19], f[20]),
    )


@kernel
def _check(fields: Fields, count: int) -> None:
    if len(fields) < _SETTINGS:
        out_of_range()
    for index in range(_SETTINGS):
        if not _RANGES[index, 0] <= fields[index] <= _RANGES[index, 1]:
            out_of_range()
    weave, predictor, _, _ = _settings(fields, count)
    if len(fields) != _SETTINGS + 2 * weave.west * predictor.taps or weave.width > count:
        out_of_range()
    if weave.lap() < 0 or weave.row < weave.west or weave.steps() > count // 8 + 256:
        out_of_range()


@kernel
def _lay_out(fields: Fields, count: int, backs: Fields, sizes: Fields) -> None:
    """Find how far back in the ring each neighbour and tap is, and the sizes of all."""
    _check(fields, count)
    weave, predictor, contexts, tokens = _settings(fields, count)
    farthest = widest = 0
    for index in range(_NEAR + weave.west * predictor.taps):
        if index < _NEAR:
            lag = (weave.west, weave.north, weave.west, weave.north, contexts.third)[index]
            track = VALUE if index < _WEST_SCALE else SCALE
        else:
            lag, track = divmod(fields[_SETTINGS + 2 * (index - _NEAR)], 2)
        steps, lanes_back = weave.locate(lag)
        if not (0 < lag <= count and 0 < steps <= weave.steps()):
            out_of_range()
        backs[index] = steps * PITCH - track * TRACK - LANES + lanes_back
        farthest, widest = max(farthest, steps), max(widest, lanes_back)
    sizes[_STEPS], sizes[_CONTEXTS] = weave.steps(), contexts.count()
    sizes[_ALPHABET], sizes[_RING] = tokens.alphabet(), (farthest + 1) * PITCH
    sizes[_GROUPS] = (widest + GROUP - 1) // GROUP
    sizes[_LAPS] = (weave.lap() + 1) * sizes[_GROUPS] * TRACKS * GROUP


@kernel
def _lanes_in(members: int) -> Lanes:
    return lanes.splat(np.int32(members), LANES) & 1 << lanes.ramp(np.int32, LANES) != 0


@kernel
def _holes_at(marks: Plane, step: int, back: tuple[int, int], lap: int) -> int:
    """The lanes whose neighbour so far back is a hole."""
    own, above = step - back[0], step - back[0] - lap
    upper = np.int64(lanes.load(marks, own * MARKS + HOLES, 0)) if own >= 0 else 0
    lower = np.int64(lanes.load(marks, above * MARKS + HOLES, 0)) if above >= 0 else 0
    both = upper << LANES | lower & (1 << LANES) - 1
    return int(np.int32(both >> LANES - back[1]))


@kernel
def _weighted(
    history: History, now: int, backs: Fields, weights: Any, first: int, stop: int
) -> Any:
    total = lanes.splat(np.float32(0), LANES)
    for tap in range(first, stop):
        total += history.floats(now, lanes.load(backs, _NEAR + tap, 0)) * lanes.load(
            weights, tap, 0
        )
    return total


@kernel
def _real(integers: Lanes) -> Lanes:
    return lanes.convert(integers, np.float32)


@kernel
def _run(
    coder: Any, plane: Plane, fields: Fields, backs: Fields, sizes: Fields, room: Plane
) -> None:
    weave, predictor, contexts, tokens = _settings(fields, len(plane))
    ring, laps = sizes[_RING], sizes[_RING] + sizes[_LAPS]
    history, marks = History(room[:ring], room[ring:laps], sizes[_GROUPS]), room[laps:]
    weave.mark(marks)
    weights = lanes.scratch(np.float32, _MOST_WEIGHTS)
    for tap in range(weave.west * predictor.taps):
        weights[tap] = np.float32(fields[_SETTINGS + 2 * tap + 1]) * WEIGHT_UNIT
    lines, tile = lanes.scratch(np.int32, _TILE_VALUES), lanes.scratch(np.int32, _TILE_VALUES)
    lines[:] = 0
    to_west, to_north = weave.locate(weave.west), weave.locate(weave.north)
    to_third = weave.locate(contexts.third)
    now = newest = phase = 0
    for first in range(0, sizes[_STEPS], TILE):
        if not coder.reading:
            weave.move(plane, first, lines, False)
            transpose(lines, LANES, TILE, tile)
        for step in range(first, min(first + TILE, sizes[_STEPS])):
            idle = ~lanes.load(marks, step * MARKS + ACTIVE, 0)
            no_west = lanes.load(marks, step * MARKS + NO_WEST, 0)
            no_north, no_third = lanes.load(marks, step * MARKS + NO_NORTH, 0), 0
            if predictor.holes:
                no_west |= _holes_at(marks, step, to_west, weave.lap())
                no_north |= _holes_at(marks, step, to_north, weave.lap())
                no_third = _holes_at(marks, step, to_third, weave.lap())
            shore = idle | no_west | no_north | no_third

            west, north = history.load(now, backs[_WEST]), history.load(now, backs[_NORTH])
            guess = _weighted(history, now, backs, weights, phase, phase + predictor.taps)
            if predictor.level:
                guess += _real(west) * (predictor.level * WEIGHT_UNIT)
            if predictor.clamped:
                rise = _real(north - west)
                guess = lanes.maximum(guess, lanes.minimum(rise, 0.0))
                guess = lanes.minimum(guess, lanes.maximum(rise, 0.0))
            scale = history.floats(now, backs[_WEST_SCALE]) + history.floats(
                now, backs[_NORTH_SCALE]
            )
            scale += history.floats(now, backs[_THIRD_SCALE])
            base = west
            if shore:
                base = lanes.select(_lanes_in(no_west), north, west)
                guess = lanes.select(_lanes_in(no_west), 0.0, guess)
            base &= -predictor.anchored
            guess = lanes.minimum(lanes.maximum(guess, -(2.0**30)), 2.0**30)
            whole = lanes.floor(guess + 0.5)
            centre, fraction = base + lanes.convert(whole, np.int32), guess - whole
            context = contexts.of_scales(scale)
            if contexts.fractions > 1:
                context += contexts.of_fractions(fraction)
            if shore:
                missing = lanes.select(_lanes_in(no_west), np.int32(0), np.int32(-1))
                missing += lanes.select(_lanes_in(no_north), np.int32(2), np.int32(0))
                missing += lanes.select(_lanes_in(no_third), np.int32(4), np.int32(0))
                context = lanes.select(
                    _lanes_in(idle), -1, lanes.select(missing < 0, context, missing)
                )
            flip = lanes.reinterpret(fraction, np.int32) >> 31

            given = lanes.load(tile, (step - first) * LANES, LANES)
            size = tokens.size_of((given - predictor.origin - centre ^ flip) - flip)
            token = tokens.token_of(size)
            if predictor.holes:
                token = lanes.select(given == HOLE, 0, token)
            token = coder.code(context, token)
            residual = (tokens.code_rest(coder, token, size) ^ flip) - flip

            value, holes = centre + residual, 0
            followed = contexts.followed(scale, _real(residual) - fraction)
            across, down = _real(value - west), _real(value - north)
            given = value + predictor.origin
            if predictor.holes:
                holes = lanes.mask_bits(token == 0) & ~idle
                lanes.store(marks, step * MARKS + HOLES, np.int32(holes))
            if shore | holes:
                value = lanes.select(token == 0, base, value)
                given = lanes.select(token == 0, HOLE, given)
                unknown = _lanes_in(no_west | idle | holes)
                across = lanes.select(unknown, 0.0, across)
                followed = lanes.select(unknown, history.floats(now, backs[_NORTH_SCALE]), followed)
                down = lanes.select(_lanes_in(no_north | idle | holes), 0.0, down)
            if coder.reading:
                lanes.store(tile, (step - first) * LANES, given)
            history.store(now, ACROSS, across)
            history.store(now, DOWN, down)
            history.store(now, VALUE, value)
            history.store(now, SCALE, followed)
            newest, now = history.carry(now, newest), history.after(now)
            phase = phase + predictor.taps if phase < (weave.west - 1) * predictor.taps else 0
        if coder.reading:
            transpose(tile, TILE, LANES, lines)
            weave.move(plane, first, lines, True)


def code_plane(channel: Channel, plane: NDArray[np.int32], fields: Fields, label: str) -> None:
    backs, sizes = np.empty(_NEAR + len(fields) // 2, np.int64), np.empty(6, np.int64)
    _lay_out(fields, len(plane), backs, sizes)
    steps, contexts, alphabet, ring, laps, _ = sizes.tolist()
    size = ring + laps + (steps + 1) * MARKS
    channel.reserve(4 * size)
    with TableCode(channel, contexts, alphabet, 3 * steps, label) as coder:
        _run(coder, plane, fields, backs, sizes, lanes.aligned(size, np.int32))
