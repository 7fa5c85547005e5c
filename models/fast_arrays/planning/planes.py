"""The engine's settings for a plane: its predictor, its tokens and the range of its contexts. One
kernel chooses them all on a sample. What takes the reader more time must save more bits."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, WIDEST
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.geometry import ROOM, Geometry, geometry_of
from mixcode.models.fast_arrays.planning.lengths import judge, ranked, shared_size
from mixcode.models.fast_arrays.planning.taps import fit_taps, gather_rows, spell_taps
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.settings import HOLE, MAX_PHASES, SETTINGS
from mixcode.models.fast_arrays.v1.stages import PLANE, STORED, Plan
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.survey.selection import new_state

_MOST_TAPS, _CALM = 10, 1.6  # below these bits, most rows of a sample are all zeros
_TAP_BITS, _TAP_TIME = 48, 0.012  # to send one, and the share of the length that it must save too
_HALVED = 256  # from so many picks on, half of them do unless the plane is calm
_RESIDUALS, _WEIGHTS, _STOPS = 5 * ROOM, MAX_PHASES * WIDEST, MAX_PHASES + 1
_INCOMPRESSIBLE = 31.5  # bits
_SERIES_RATE, _ROWS_RATE = 12, 32
_FRACTIONS, _FRACTIONS_BELOW = 4, 1.8  # classes, where a value takes less than these bits
_FITTED_CREDIT = 0.05  # bits that those classes will save, at the least
_LONG = 1 << 16  # bits that repay a second bank of states
_VALUES_PER_TOKEN = 600  # for which the tables of more direct tokens are repaid
_LOW = 2.0**-5  # the least error that has its own context
_FROM_MEDIAN, _FROM_LEAST, _FROM_WEST, _CLAMPED, _FITTED = range(5)  # the predictors
_ORIGIN, _LAGS, _AHEAD, _DIRECT = 7, 13, 16, 21  # places among the fields


@kernel(inline=False)
def _sample(plane: Plane, geometry: Geometry, stride: int, places: Fields, stops: Fields) -> int:
    """For each phase, whole batches of places with a west neighbour."""
    west, count, stops[0], places[:BATCH] = geometry.wavefront.west, 0, 0, len(plane) - 1
    for phase in range(west):
        for number in range(0, len(geometry.picks), stride):
            place = geometry.picks[number] + phase
            if plane[place] != HOLE and plane[place - west] != HOLE:
                places[count], count = place, count + 1
        stops[phase + 1] = count = count // BATCH * BATCH
    return max(count, BATCH)


@kernel
def _simplest(plane: Plane, geometry: Geometry, places: Fields, out: Plane) -> tuple[int, int]:
    """The best predictor that needs no fitting, and its origin; a row of residuals for each."""
    west, north, count = geometry.wavefront.west, geometry.wavefront.north, len(places)
    for number, place in enumerate(places):
        out[number] = plane[place]
    median, least = ranked(out[:count], 0.5), ranked(out[:count], 0.0)
    for number, place in enumerate(places):
        here, left, above = plane[place], plane[place - west], plane[place - north]
        rise, slope = np.int32(above - left), np.int32(above - plane[place - north - west])
        out[number], out[_FROM_LEAST * count + number] = here - median, here - least
        out[_FROM_WEST * count + number] = here - left
        out[_CLAMPED * count + number] = here - left - min(max(slope, min(rise, 0)), max(rise, 0))
    length, best = np.inf, 0
    for row in range(_CLAMPED if geometry.flat else _FITTED):
        own = judge(out[row * count : (row + 1) * count])
        length, best = (own, row) if own < length else (length, best)
    return best, least if best == _FROM_LEAST else median


@kernel
def _spell(fields: Fields, first: int, numbers: tuple[int, ...]) -> None:
    for index in range(len(numbers)):
        fields[first + index] = numbers[index]


@kernel
def _spell_contexts(fields: Fields, geometry: Geometry, sizes: Plane, best: int) -> None:
    """And the tokens, from the sample's residuals. The levels cover their sizes."""
    count, rate = geometry.wavefront.count, _SERIES_RATE if geometry.flat else _ROWS_RATE
    # From the west, the sample may have missed the steps down.
    length, signed = judge(sizes), int(best >= _FROM_WEST or ranked(sizes, 0.0) < 0)
    direct = settings.FEWEST_DIRECT if length > 9 else 4
    if length < 10 and judge(sizes, settings.MAX_DIRECT) < length - 0.05:
        direct = settings.MAX_DIRECT  # some residuals are far commoner than the next
    fine = best == _FITTED and length < _FRACTIONS_BELOW
    for index in range(len(sizes)):
        sizes[index] = min(abs(int(np.int64(sizes[index]))), 2**31 - 1)
    # Steps without raw bits are quicker, so tokens are direct up to nearly all the sizes.
    wide = exact.bit_length(ranked(sizes, 0.995) << signed)
    repaid = wide <= settings.MAX_DIRECT and count > _VALUES_PER_TOKEN << wide
    _spell(fields, _DIRECT, (max(direct, wide) if repaid else direct, signed))
    unit = 192 / rate * (1 + (signed and not fine)) * 2.0**-settings.LEAST_EXPONENT
    low = max(ranked(sizes, 0.125) / 2, _LOW if length < 4 else 0.25)
    high = max(ranked(sizes, 0.99), 4 * low, 1)
    lowest, highest = exact.bit_length(int(low / 2 * unit)), exact.bit_length(int(high * unit))
    ahead = int(len(geometry.early) > 0 and count * max(length, 2) > _LONG and not fine)
    lags, levels = geometry.early if ahead else geometry.near, highest - lowest + 1
    _spell(fields, _LAGS, (lags[0], lags[1], lags[2]))
    _spell(fields, _AHEAD, (ahead, rate, lowest, levels, _FRACTIONS if fine else 1))


@kernel
def _choose(
    plane: Plane, geometry: Geometry, holes: int, rows: Floats, state: Floats, fields: Fields
) -> int:
    """Fill in the stage's fields, and give their number."""
    front, west = geometry.wavefront, geometry.wavefront.west
    places, stops = lanes.scratch(np.int64, ROOM), lanes.scratch(np.int64, _STOPS)
    residuals, weights = lanes.scratch(np.int32, _RESIDUALS), lanes.scratch(np.float64, _WEIGHTS)
    count = _sample(plane, geometry, 1 + (len(geometry.picks) >= _HALVED), places, stops)
    best, origin = _simplest(plane, geometry, places[:count], residuals)
    sizes = residuals[best * count : (best + 1) * count]
    length, shared = judge(sizes), shared_size(plane, places[:count], west, front.north, origin)
    if length > _INCOMPRESSIBLE and not holes:
        fields[0] = STORED
        return 1
    if length < _CALM:
        count = _sample(plane, geometry, 1, places, stops)
    fitted, price = residuals[_FITTED * ROOM :], _TAP_TIME * length + _TAP_BITS * west / len(plane)
    for phase in range(west):
        first, stop = stops[phase], stops[phase + 1]
        gather_rows(plane, places[first:stop], geometry, rows)
        fit_taps(rows[: stop - first], price, state, weights[phase * WIDEST :], fitted[first:])
    taps = spell_taps(weights, geometry, fields[SETTINGS:])
    margin = -_FITTED_CREDIT if length < _FRACTIONS_BELOW else 0.02
    if best < _FROM_WEST:  # in noise, taps may seem to help, but edges and their noise cost more
        margin = 0.3
    if taps and judge(fitted[:count]) <= length - margin:
        best, sizes = _FITTED, fitted[:count]
    else:
        taps = int(best == _CLAMPED)
        for phase in range(west):
            _spell(fields, SETTINGS + 2 * phase, (2 * front.north, int(1 / settings.WEIGHT_UNIT)))
    _spell(fields, 0, (PLANE, front.width, front.skew, front.row, front.rows, west, front.north))
    _spell(
        fields, _ORIGIN, (origin, holes, int(best >= _FROM_WEST), int(best == _CLAMPED), 0, taps)
    )
    _spell_contexts(fields, geometry, sizes, best)
    if best < _FROM_WEST and not holes and shared < min(0.01 * length, 0.1):
        _spell(fields, 1, (1, 0, 1, 0, 1, 1))  # lines of one value, which is twice as quick
        _spell(fields, _LAGS, (2, 2, 2, fields[_AHEAD], 1, 0, 1, 1))
    return int(SETTINGS + 2 * west * taps)


def plan_plane(plane: Plane, shape: tuple[int, ...], holes: bool = False) -> Plan:
    geometry, width = geometry_of(shape)
    rows, state = np.empty((min(len(plane), ROOM), width)), new_state(width, _MOST_TAPS)
    fields = np.empty(SETTINGS + 2 * MAX_PHASES * _MOST_TAPS, np.int64)
    return Plan(fields[: _choose(plane, geometry, int(holes), rows, state, fields)], plane)
