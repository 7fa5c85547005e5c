"""The loop over a plane's steps."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.entropy.rans.workspace import held_at
from mixcode.models.fast_arrays.v1.engine.history import History
from mixcode.models.fast_arrays.v1.engine.settings import (
    GROUPS,
    LAPS,
    MAX_PHASES,
    MAX_TAPS,
    RING,
    SETTINGS,
    STEPS,
    WEIGHT_UNIT,
    settings_of,
)
from mixcode.models.fast_arrays.v1.engine.step import Border, Engine
from mixcode.models.fast_arrays.v1.engine.wavefront import (
    ACTIVE,
    HOLES,
    MARKS,
    NO_NORTH,
    NO_WEST,
    TILE,
    Wavefront,
    transpose,
)
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.plugin import TABLE_LANES as LANES

_MAX_WEIGHTS, _TILE_VALUES = MAX_PHASES * MAX_TAPS, TILE * LANES
_Back = tuple[int, int]  # steps and lanes


@kernel
def _mark(marks: Plane, step: int, mark: int) -> int:
    return int(np.int64(lanes.load(marks, step * MARKS + mark, 0)))


@kernel
def _holes_at(marks: Plane, step: int, back: _Back, lap: int) -> int:
    """The lanes whose neighbour so far back is a hole."""
    own, above = step - back[0], step - back[0] - lap
    upper = _mark(marks, own, HOLES) if own >= 0 else 0
    lower = _mark(marks, above, HOLES) if above >= 0 else 0
    return (upper << LANES | lower & (1 << LANES) - 1) << back[1] >> LANES


@kernel
def _border(marks: Plane, step: int, holes: int, near: tuple[_Back, ...], lap: int) -> Border:
    no_west, no_north, no_third = _mark(marks, step, NO_WEST), _mark(marks, step, NO_NORTH), 0
    if holes:
        no_west |= _holes_at(marks, step, near[0], lap)
        no_north |= _holes_at(marks, step, near[1], lap)
        no_third = _holes_at(marks, step, near[2], lap)
    return Border(~_mark(marks, step, ACTIVE), no_west, no_north, no_third)


@kernel
def _run_steps(
    coder: Any, plane: Plane, engine: Engine, wavefront: Wavefront, marks: Plane, ahead: bool
) -> None:
    lines, tile = lanes.scratch(np.int32, _TILE_VALUES), lanes.scratch(np.int32, _TILE_VALUES)
    lines[:] = 0
    contexts, lap = engine.contexts, wavefront.lap()
    near = (
        wavefront.locate(contexts.first),
        wavefront.locate(contexts.second),
        wavefront.locate(contexts.third),
    )
    nearest = wavefront.locate(wavefront.west), wavefront.locate(wavefront.north), near[2]
    steps, taps, any_holes = engine.layout[STEPS], engine.predictor.taps, engine.predictor.holes
    now = newest = tap = 0
    if ahead:
        engine.choose_ahead(coder, now, _border(marks, 0, any_holes, near, lap))
    for first in range(0, steps, TILE):
        if not coder.reading:
            wavefront.move(plane, first, lines, False)
            transpose(lines, LANES, TILE, tile)
        for step in range(first, min(first + TILE, steps)):
            if ahead:
                border = _border(marks, step + 1, any_holes, near, lap)
                engine.choose_ahead(coder, engine.history.after(now), border)
            border = _border(marks, step, any_holes, nearest, lap)
            values = lanes.load(tile, (step - first) * LANES, LANES)
            if any_holes | border.idle | border.no_west | border.no_north:
                values, holes = engine.step(coder, values, now, tap, border, ahead, True)
                lanes.store(marks, step * MARKS + HOLES, np.int32(holes))
            else:
                values, _ = engine.step(coder, values, now, tap, border, ahead, False)
            if coder.reading:
                lanes.store(tile, (step - first) * LANES, values)
            newest, now = engine.history.carry(now, newest), engine.history.after(now)
            tap = tap + taps if tap < (wavefront.west - 1) * taps else 0
        if coder.reading:
            transpose(tile, TILE, LANES, lines)
            wavefront.move(plane, first, lines, True)


@kernel
def buffer_size(layout: Fields) -> int:
    """In bytes."""
    return int(4 * (layout[RING] + layout[LAPS] + (layout[STEPS] + 1) * MARKS))


@kernel
def code_plane(coder: Any, plane: Plane, fields: Fields, layout: Fields) -> None:
    wavefront, predictor, contexts, tokens = settings_of(fields, len(plane))
    buffer = held_at(coder.zeros(buffer_size(layout)), np.int32)
    ring, laps = layout[RING], layout[RING] + layout[LAPS]
    history, marks = History(buffer[:ring], buffer[ring:laps], layout[GROUPS]), buffer[laps:]
    wavefront.mark(marks)
    weights = lanes.scratch(np.float32, _MAX_WEIGHTS)
    looks_down = 0
    for tap in range(wavefront.west * predictor.taps):
        looks_down |= fields[SETTINGS + 2 * tap] & 1
        weights[tap] = np.float32(fields[SETTINGS + 2 * tap + 1]) * WEIGHT_UNIT
    engine = Engine(predictor, contexts, tokens, history, layout, weights, looks_down)
    if contexts.ahead:
        _run_steps(coder, plane, engine, wavefront, marks, True)
    else:
        _run_steps(coder, plane, engine, wavefront, marks, False)
