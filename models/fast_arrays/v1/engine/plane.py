"""The loop over a plane's steps."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.entropy.rans.workspace import held_at
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.history import History
from mixcode.models.fast_arrays.v1.engine.prediction import Prediction
from mixcode.models.fast_arrays.v1.engine.residuals import Residuals
from mixcode.models.fast_arrays.v1.engine.settings import GROUPS, HOLE, LAPS, RING, SETTINGS, STEPS
from mixcode.models.fast_arrays.v1.engine.wavefront import TILE, Marks, transpose
from mixcode.models.fast_arrays.v1.maps import put, take
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import Tokens

_MAX_WEIGHTS, _TILE_VALUES = settings.MAX_PHASES * settings.MAX_TAPS, TILE * LANES


@kernel
def _code_tile(
    coder: Any, residuals: Residuals, prediction: Prediction, marks: Marks, first: int, tile: Plane
) -> None:
    """With `ahead`, each step chooses the tables of the next. With fractions, how far a guess was
    rounded is a context, and which way it was rounded flips the residual's sign."""
    predictor, contexts, history = prediction.predictor, residuals.contexts, prediction.history
    place, fine, phase = history.place_of(first), contexts.fractions > 1, first % marks.west
    for step in range(first, min(first + TILE, history.layout[STEPS])):
        if contexts.ahead:
            residuals.choose(coder, history.after(place), marks.border(step + 1, 1), 0)
        border, given = marks.border(step, 0), lanes.load(tile, step % TILE * LANES, LANES)
        guess = prediction.guess(place, phase * predictor.taps, border)
        whole = lanes.floor(guess)
        centre = prediction.base(place, border) + lanes.convert(whole, np.int32)
        fraction = guess - whole - 0.5
        flip = classes = lanes.splat(np.int32(0), LANES)
        if fine:
            flip = lanes.reinterpret(fraction, np.int32) >> 31
            classes = lanes.convert(lanes.absolute(fraction) * (2.0 * contexts.fractions), np.int32)
            classes = lanes.minimum(classes, contexts.fractions - 1) * contexts.levels
        if not contexts.ahead:
            residuals.choose(coder, place, border, classes)
        known = lanes.mask_bits(given == HOLE) if predictor.holes and not coder.reading else 0
        residual = (given - predictor.origin - centre ^ flip) - flip
        size, holes = residuals.code(coder, residual, known, border.idle)
        residual, error = residuals.tokens.residual_of(size), lanes.convert(size, np.float32)
        if fine:
            residual = (residual ^ flip) - flip
            error = lanes.absolute(lanes.convert(residual, np.float32) - fraction)
        residuals.learn(place, error, holes | border.idle | border.no_west)
        marks.note(step, holes)
        given = prediction.settle(place, centre + residual, border, holes)
        lanes.store(tile, step % TILE * LANES, given)
        place, phase = history.after(place), phase + 1 if phase + 1 < marks.west else 0


@kernel(inline=False)
def _code_plainly(coder: Any, plane: Plane, origin: int, tokens: Tokens, ahead: int) -> None:
    """With lines of one value, the lanes are in the plane's own order and all lack a west."""
    for first in range(-ahead * LANES, len(plane), LANES):
        contexts, left = lanes.splat(np.int32(0), LANES), len(plane) - first - ahead * LANES
        if lanes.rarely(left < LANES):
            contexts -= lanes.convert(lanes.ramp(np.int32, LANES) >= left, np.int32)
        coder.choose(contexts)
        if first >= 0:
            size = tokens.size_of(take(plane, first) - origin)
            size = tokens.code_size(coder, coder.code(tokens.token_of(size)), size)
            if coder.reading:
                put(plane, first, tokens.residual_of(size) + origin)


@kernel
def code_plane(coder: Any, plane: Plane, fields: Fields, layout: Fields) -> None:
    wavefront, predictor, contexts, tokens = settings.settings_of(fields, len(plane))
    related = wavefront.west * contexts.fractions > 1 or predictor.anchored | predictor.holes
    if wavefront.width == 1 and not related:
        _code_plainly(coder, plane, predictor.origin, tokens, contexts.ahead)
        return
    buffer = held_at(coder.zeros(layout[settings.BYTES]), np.int32)
    ring, laps = layout[RING], layout[RING] + layout[LAPS]
    history = History(buffer[:ring], buffer[ring:laps], layout[GROUPS], layout)
    lags = wavefront.west, wavefront.north, contexts.first, contexts.second, contexts.third
    marks = wavefront.mark(buffer[laps:], predictor.holes, lags)
    weights, looks_down = lanes.scratch(np.float32, _MAX_WEIGHTS), 0
    for tap in range(wavefront.west * predictor.taps):
        looks_down |= fields[SETTINGS + 2 * tap] & 1
        weights[tap] = np.float32(fields[SETTINGS + 2 * tap + 1]) * settings.WEIGHT_UNIT
    prediction = Prediction(predictor, history, weights, looks_down)
    residuals = Residuals(contexts, tokens, history, predictor.holes)
    lines, tile = lanes.scratch(np.int32, _TILE_VALUES), lanes.scratch(np.int32, _TILE_VALUES)
    lines[:] = tile[:] = 0
    if contexts.ahead:
        residuals.choose(coder, (0, 0), marks.border(0, 1), 0)
    for first in range(0, layout[STEPS], TILE):
        if not coder.reading:
            wavefront.move(plane, first, lines, False)
            transpose(lines, LANES, TILE, tile)
        _code_tile(coder, residuals, prediction, marks, first, tile)
        if coder.reading:
            transpose(tile, TILE, LANES, lines)
            wavefront.move(plane, first, lines, True)
