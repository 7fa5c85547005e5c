"""Fits the taps of one phase to a sample: forward selection under robust least squares."""

import math

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP, SQUARE, WIDEST, add_products
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.geometry import FIRST_TAP, LEVEL, TARGET, Geometry
from mixcode.models.fast_arrays.v1.engine.history import ACROSS
from mixcode.models.fast_arrays.v1.engine.settings import HOLE, WEIGHT_UNIT
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.survey.estimates import length_of
from mixcode.models.survey.selection import FACTORS, fill_weights, select

_LARGEST_WEIGHT, _FARTHEST = 2.0**14, 2.0**30
ROOM = 2048  # rows of a sample, at the most


@kernel
def gather_rows(
    plane: Plane, places: Fields, geometry: Geometry, origin: int, levelled: bool, rows: Floats
) -> None:
    """A tap that touches a hole is 0, as in the engine."""
    west, north, candidates = geometry.wavefront.west, geometry.wavefront.north, geometry.candidates
    for number in range(len(places)):
        place, row = places[number], rows[number]
        lanes.store(row, len(row) - GROUP, lanes.splat(0.0, GROUP))
        row[TARGET] = np.int32(plane[place] - plane[place - west])
        row[LEVEL] = np.int32(plane[place - west] - origin) * levelled
        for tap in range(len(candidates)):
            at = place - (candidates[tap] >> 1)
            own = lanes.load(plane, at, 0)
            other = lanes.load(plane, at - (west if candidates[tap] & 1 == ACROSS else north), 0)
            difference = lanes.select((own == HOLE) | (other == HOLE), 0, np.int32(own - other))
            lanes.store(row, FIRST_TAP + tap, difference)


@kernel(inline=False)
def _select(rows: Floats, trust: Floats, worthwhile: float, state: Floats, weights: Floats) -> None:
    """Take the most useful column for as long as it, or the next, saves enough bits a value."""
    width, moments = rows.shape[1], lanes.scratch(np.float64, SQUARE)
    moments[:] = 0.0
    for batch in range(0, len(rows), BATCH):
        add_products(moments, 0, width, rows, trust, batch, width, 1.0)
    order, savings = lanes.scratch(np.int64, WIDEST), lanes.scratch(np.float64, WIDEST)
    kept, owed = 0, 0.0
    for step in range(select(moments, 0, state, order[: len(state) - FACTORS], savings)):
        owed += worthwhile - savings[step]
        if owed > 2 * worthwhile:
            break
        if owed <= 0:
            kept, owed = step + 1, 0.0
    fill_weights(state, order[:kept], weights)


@kernel
def _residual(rows: Floats, number: int, weights: Floats) -> float:
    width, total = rows.shape[1], lanes.splat(0.0, GROUP)
    for at in range(0, width, GROUP):
        total += lanes.load(rows, number * width + at, GROUP) * lanes.load(weights, at, GROUP)
    return float(rows[number, TARGET] - lanes.total(total))


@kernel
def _roughness(rows: Floats, number: int) -> float:
    width, total = rows.shape[1], lanes.splat(0.0, GROUP)
    for at in range(0, width, GROUP):
        total += lanes.absolute(lanes.load(rows, number * width + at, GROUP))
    return float((lanes.total(total) - abs(rows[number, LEVEL])) / width)


@kernel
def fit_taps(rows: Floats, price: float, state: Floats, weights: Floats, out: Plane) -> None:
    """A row counts less where it is rough, and the second time where it was badly predicted."""
    trust, rough = lanes.scratch(np.float64, ROOM), lanes.scratch(np.float64, ROOM)
    lengths = relative = 0.0
    worthwhile, weights = price + 1.5 / (len(rows) + 1), weights[: rows.shape[1]]
    for number in range(len(rows)):
        rough[number] = _roughness(rows, number)
        lengths += length_of(rough[number])
    floor = exact.exp2(lengths / max(len(rows), 1)) / 8 + 0.25  # or a few calm rows would rule
    for number in range(len(rows)):
        trust[number] = 1.0 / ((rough[number] + floor) * (rough[number] + floor))
    _select(rows, trust, worthwhile, state, weights)
    for number in range(len(rows)):
        trust[number], rough[number] = (
            _residual(rows, number, weights),
            math.sqrt(rough[number] + 0.5),
        )
        relative += length_of(trust[number] * 2.0**20 / rough[number])
    usual = exact.exp2(relative / max(len(rows), 1) - 21)
    for number in range(len(rows)):
        expected = 3 * usual * rough[number] + 0.5
        trust[number] = 1.0 / (expected * expected + trust[number] * trust[number])
    _select(rows, trust, worthwhile, state, weights)
    for number in range(len(rows)):
        out[number] = _nearest_within(_residual(rows, number, weights), _FARTHEST)


@kernel
def _nearest_within(real: float, limit: float) -> int:
    return int(exact.nearest(lanes.minimum(lanes.maximum(real, -limit), limit)))


@kernel
def spell_taps(weights: Floats, geometry: Geometry, fields: Fields) -> tuple[int, int]:
    """From a widest row of weights for each phase, that of the level and the number of taps."""
    candidates, most, largest = geometry.candidates, 0, _LARGEST_WEIGHT / WEIGHT_UNIT
    for _ in range(2):  # the first round finds how many each phase is padded to
        for phase in range(geometry.wavefront.west):
            own, count = fields[2 * phase * most :], 0
            for tap in range(most):
                own[2 * tap], own[2 * tap + 1] = candidates[0], 0
            for tap in range(len(candidates)):
                weight = weights[phase * WIDEST + FIRST_TAP + tap] / WEIGHT_UNIT
                if abs(weight) > 0.5:
                    own[2 * count] = candidates[tap]
                    own[2 * count + 1], count = _nearest_within(weight, largest), count + 1
            most = max(most, count)
    return _nearest_within(weights[LEVEL] / WEIGHT_UNIT, largest), most
