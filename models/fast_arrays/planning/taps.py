"""Fits the taps of one phase to a sample: forward selection under robust least squares."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP, SQUARE, WIDEST, add_products
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.geometry import FIRST_TAP, ROOM, TARGET, Geometry
from mixcode.models.fast_arrays.v1.engine.history import ACROSS
from mixcode.models.fast_arrays.v1.engine.settings import HOLE, WEIGHT_UNIT
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.survey.estimates import length_of
from mixcode.models.survey.selection import FACTORS, fill_weights, select

_LARGEST_WEIGHT, _FARTHEST = 2.0**14, 2.0**30
_FLOORS = 0.2, 1.5  # for each fit, as shares of the usual size


@kernel
def gather_rows(plane: Plane, places: Fields, geometry: Geometry, rows: Floats) -> None:
    """A tap that touches a hole is 0, as in the engine."""
    west, north, candidates = geometry.wavefront.west, geometry.wavefront.north, geometry.candidates
    for number in range(len(places)):
        place, row = places[number], rows[number]
        lanes.store(row, len(row) - GROUP, lanes.splat(0.0, GROUP))
        row[TARGET] = np.int32(plane[place] - plane[place - west])
        for tap in range(len(candidates)):
            at = place - (candidates[tap] >> 1)
            own = lanes.load(plane, at, 0)
            other = lanes.load(plane, at - (west if candidates[tap] & 1 == ACROSS else north), 0)
            difference = lanes.select((own == HOLE) | (other == HOLE), 0, np.int32(own - other))
            lanes.store(row, FIRST_TAP + tap, difference)


@kernel
def _moments(rows: Floats, sizes: Floats, share: float, moments: Floats) -> None:
    """A row counts less for a large size. A share of the usual size is added to each, or a few
    calm rows would rule."""
    width, lengths, moments[:] = rows.shape[1], 0.0, 0.0
    for size in sizes:
        lengths += length_of(size)
    floor = exact.exp2(lengths / max(len(rows), 1)) * share + 0.25
    for number, size in enumerate(sizes):
        sizes[number] = 1.0 / (size * size + floor * floor)
    for batch in range(0, len(rows), BATCH):
        add_products(moments, 0, width, rows, sizes, batch, width, 1.0)


@kernel
def fit_taps(rows: Floats, price: float, state: Floats, weights: Floats, out: Plane) -> None:
    """Take the most useful column for as long as it, or the next, saves enough bits a value. A row
    counts less where it is rough, and the second time where it was badly predicted."""
    sizes, moments = lanes.scratch(np.float64, ROOM), lanes.scratch(np.float64, SQUARE)
    order, savings = lanes.scratch(np.int64, WIDEST), lanes.scratch(np.float64, WIDEST)
    width, worthwhile = rows.shape[1], price + 1.5 / (len(rows) + 1)
    for number in range(len(rows)):
        total = lanes.splat(0.0, GROUP)
        for at in range(0, width, GROUP):
            total += lanes.absolute(lanes.load(rows, number * width + at, GROUP))
        sizes[number] = lanes.total(total) / width
    for share in _FLOORS:
        _moments(rows, sizes[: len(rows)], share, moments)
        kept, owed = 0, 0.0
        for step in range(select(moments, 0, state, order[: len(state) - FACTORS], savings)):
            owed += worthwhile - savings[step]
            if owed > 2 * worthwhile:
                break
            if owed <= 0:
                kept, owed = step + 1, 0.0
        fill_weights(state, order[:kept], weights[:width])
        for number in range(len(rows)):
            residual = rows[number, TARGET]
            for column in order[:kept]:
                residual -= rows[number, column] * weights[column]
            sizes[number], out[number] = residual, _nearest_within(residual, _FARTHEST)


@kernel
def _nearest_within(real: float, limit: float) -> int:
    return int(exact.nearest(lanes.minimum(lanes.maximum(real, -limit), limit)))


@kernel
def spell_taps(weights: Floats, geometry: Geometry, fields: Fields) -> int:
    """From a widest row of weights for each phase. Gives the number of taps in each."""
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
    return most
