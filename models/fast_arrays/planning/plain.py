"""A plane as its differences at a few lags, in its own order and under one table. That is read in
half the engine's time."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.fast_arrays.planning.geometry import ROOM, Geometry
from mixcode.models.fast_arrays.planning.lengths import judge, ranked
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.plugin import TABLE_LANES as LANES

_LAG_BITS, _LAG_SHARE = 0.03, 0.02  # that a lag must save


@kernel(inline=False)
def _sampled(plane: Plane, places: Fields, back: int, lags: Fields, out: Plane) -> int:
    """The differences so far before the places, less their median, which it gives. Values that
    often rest on a floor far below are counted from there."""
    out[:] = 0
    for subset in range(1 << len(lags)):
        distance, sign = back, 1
        for number, lag in enumerate(lags):
            if subset >> number & 1:
                distance, sign = distance + lag, -sign
        for number, place in enumerate(places):
            out[number] += sign * lanes.load(plane, max(place - distance, 0), 0)
    median, least = ranked(out, 0.5), ranked(out, 0.0)
    origin = least if not len(lags) and HOLE < least == ranked(out, 0.05) < median - 64 else median
    for number in range(len(out)):
        out[number] -= origin
    return int(origin)


@kernel
def choose_lags(plane: Plane, geometry: Geometry, lags: Fields, sample: Plane) -> tuple[int, int]:
    """Add the best lag while one helps. Gives their number and the origin, with the residuals."""
    places, count = geometry.spread, 0
    _sampled(plane, places, 0, lags[:0], sample)
    shortest = judge(sample)
    while count < len(lags):
        best, shortest = 0, shortest * (1 - _LAG_SHARE) - _LAG_BITS
        for lag in geometry.strides:
            lags[count] = lag
            _sampled(plane, places, 0, lags[: count + 1], sample)
            length = judge(sample)
            best, shortest = (lag, length) if length < shortest else (best, shortest)
        if not best:
            break
        lags[count], count = best, count + 1
    return count, _sampled(plane, places, 0, lags[:count], sample)


@kernel
def context_saving(plane: Plane, geometry: Geometry, lags: Fields, sample: Plane) -> float:
    """About the bits that contexts save, by how residuals' sizes correlate with two neighbours'."""
    count, own, near, owns, nears, both = len(sample), 0, 0, 0, 0, 0
    wests, norths = lanes.scratch(np.int32, ROOM)[:count], lanes.scratch(np.int32, ROOM)[:count]
    _sampled(plane, geometry.spread, geometry.wavefront.west, lags, wests)
    _sampled(plane, geometry.spread, geometry.wavefront.north, lags, norths)
    for at in range(count):
        x = exact.bit_length(abs(np.int64(sample[at])))
        y = exact.bit_length(abs(np.int64(wests[at])) + abs(np.int64(norths[at])))
        own, near, owns, nears, both = own + x, near + y, owns + x * x, nears + y * y, both + x * y
    spreads = float(count * owns - own * own) * (count * nears - near * near)
    shared = float(count * both - own * near)
    return -0.5 * float(rough_log2(1.001 - shared * shared / spreads)) if spreads else 0.0


@kernel
def take_differences(plane: Plane, lags: Fields, steps: Plane) -> None:
    """What `SUMMED` undoes, given the first value as its start. From the end, as it is in place."""
    values, start = plane, plane[0]
    for number in range(len(lags)):
        lag = lags[-1 - number]
        stop = lag + (len(plane) - lag) % LANES
        for first in range(len(plane) - LANES, stop - 1, -LANES):
            before = lanes.load(values, first - lag, LANES)
            lanes.store(steps, first, lanes.load(values, first, LANES) - before)
        for at in range(stop - 1, -1, -1):
            steps[at] = values[at] - (values[at - lag] if at >= lag else start)
        values, start = steps, np.int32(0)
