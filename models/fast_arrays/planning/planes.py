"""A plane's settings: its predictor or lags, its tokens and the range of its contexts, all chosen
on a sample. What takes the reader more time must save more bits."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, WIDEST
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning import plain
from mixcode.models.fast_arrays.planning.geometry import ROOM, Geometry, geometry_of
from mixcode.models.fast_arrays.planning.lengths import judge, ranked
from mixcode.models.fast_arrays.planning.taps import fit_taps, gather_rows, spell_taps
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.settings import HOLE, MAX_PHASES, SETTINGS
from mixcode.models.fast_arrays.v1.stages import MAX_LAGS, PLANE, STORED, SUMMED, Plan
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.selection import new_state

_MOST_TAPS, _CALM = 10, 1.6  # below these bits, most rows of a sample are all zeros
_TAP_BITS, _TAP_TIME = 48, 0.012  # to send one, and the share of the length that it must save too
_HALVED = 256  # from so many picks on, half of them do unless the plane is calm
_RESIDUALS, _WEIGHTS, _STOPS = 5 * ROOM, MAX_PHASES * WIDEST, MAX_PHASES + 1
_INCOMPRESSIBLE = 31.5  # bits
_SERIES_RATE, _ROWS_RATE = 12, 32
_FRACTIONS, _FRACTIONS_BELOW = 4, 1.8  # classes, where a value takes less than these bits
_FITTED_CREDIT, _FRACTIONS_SAVE = 0.05, 0.2  # bits that those will save: at the least, as a rule
_LONG = 1 << 16  # bits that repay a second bank of states
_VALUES_PER_TOKEN, _TABLES = 60, 8  # that repay a direct token in each table; tables, as a rule
_ENGINE_BITS = 1000  # of its settings and tables
_LEAST_PRICE, _FOR_HOLES = 0.015, 0.08  # shares, for its time: without haste; more with holes
_TAPS_GAIN, _TAPS_SHARE = 1.5, 0.2  # taps seldom save more on the best lags
_LOW = 2.0**-5  # the least error that has its own context
_FROM_MEDIAN, _FROM_LEAST, _FROM_WEST, _CLAMPED, _FITTED = range(5)  # the predictors
_ORIGIN, _HOLES, _LAGS, _AHEAD, _DIRECT = 7, 8, 13, 16, 21  # places among the fields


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


@kernel(inline=False)
def _spell_tokens(fields: Fields, values_per_table: int, sizes: Plane, signed: int) -> None:
    """From the sample's residuals, which it turns into their sizes."""
    length = judge(sizes)
    direct = settings.FEWEST_DIRECT if length > 9 else 4
    if length < 10 and judge(sizes, settings.MAX_DIRECT) < length - 0.05:
        direct = settings.MAX_DIRECT  # some residuals are far commoner than the next
    for index in range(len(sizes)):
        sizes[index] = min(abs(int(np.int64(sizes[index]))), 2**31 - 1)
    # Steps without raw bits are quicker, so tokens are direct beyond nearly all the sizes.
    wide = exact.bit_length(ranked(sizes, 0.99) << signed) + 1
    if wide <= settings.MAX_DIRECT + 2:
        repaid = exact.bit_length(values_per_table // _VALUES_PER_TOKEN) - 1
        direct = max(direct, min(wide, repaid, settings.MAX_DIRECT))
    _spell(fields, _DIRECT, (direct, signed))


@kernel
def _spell_contexts(fields: Fields, geometry: Geometry, sizes: Plane, best: int) -> None:
    """And the tokens, from the sample's residuals. The levels cover their sizes."""
    count, rate = geometry.wavefront.count, _SERIES_RATE if geometry.flat else _ROWS_RATE
    # From the west, the sample may have missed the steps down.
    length, signed = judge(sizes), int(best >= _FROM_WEST or ranked(sizes, 0.0) < 0)
    fine = best == _FITTED and length < _FRACTIONS_BELOW
    _spell_tokens(fields, count // _TABLES, sizes, signed)
    unit = 192 / rate * (1 + (signed and not fine)) * 2.0**-settings.LEAST_EXPONENT
    low = max(ranked(sizes, 0.125) / 2, _LOW if length < 4 else 0.25)
    high = max(ranked(sizes, 0.99), 4 * low, 1)
    lowest, highest = exact.bit_length(int(low / 2 * unit)), exact.bit_length(int(high * unit))
    ahead = int(len(geometry.early) > 0 and count * max(length, 2) > _LONG and not fine)
    lags, levels = geometry.early if ahead else geometry.near, highest - lowest + 1
    _spell(fields, _LAGS, (lags[0], lags[1], lags[2]))
    _spell(fields, _AHEAD, (ahead, rate, lowest, levels, _FRACTIONS if fine else 1))


@kernel
def _choose_engine(
    plane: Plane, geometry: Geometry, rival: float, rows: Floats, state: Floats, fields: Fields
) -> int:
    """Gives the number of its fields, or 0 unless a value takes fewer bits than `rival`."""
    front, west = geometry.wavefront, geometry.wavefront.west
    places, stops = lanes.scratch(np.int64, ROOM), lanes.scratch(np.int64, _STOPS)
    residuals, weights = lanes.scratch(np.int32, _RESIDUALS), lanes.scratch(np.float64, _WEIGHTS)
    count = _sample(plane, geometry, 1 + (len(geometry.picks) >= _HALVED), places, stops)
    best, origin = _simplest(plane, geometry, places[:count], residuals)
    sizes = residuals[best * count : (best + 1) * count]
    length = judge(sizes)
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
        best, sizes, length = _FITTED, fitted[:count], judge(fitted[:count])
    else:
        taps = int(best == _CLAMPED)
        for phase in range(west):
            _spell(fields, SETTINGS + 2 * phase, (2 * front.north, int(1 / settings.WEIGHT_UNIT)))
    _spell(fields, 0, (PLANE, front.width, front.skew, front.row, front.rows, west, front.north))
    _spell(fields, _ORIGIN, (origin, 0, int(best >= _FROM_WEST), int(best == _CLAMPED), 0, taps))
    _spell_contexts(fields, geometry, sizes, best)
    length -= _FRACTIONS_SAVE * (best == _FITTED and length < _FRACTIONS_BELOW)
    return int(SETTINGS + 2 * west * taps) if length < rival else 0


@kernel
def _choose_plain(
    plane: Plane, geometry: Geometry, fields: Fields, lags: Fields, bits: Floats
) -> int:
    """Gives the number of lags. Notes the bits of a value, and how many contexts would save."""
    sample = lanes.scratch(np.int32, ROOM)[: len(geometry.spread)]
    order, origin = plain.choose_lags(plane, geometry, lags, sample)
    bits[0], bits[1] = judge(sample), plain.context_saving(plane, geometry, lags[:order], sample)
    _spell(fields, 0, (PLANE, 1, 0, 1, 0, 1, 1, origin, 0, 0, 0, 0, 0, 2, 2, 2))
    _spell(fields, _AHEAD, (int(len(plane) * max(bits[0], 2) > _LONG), 1, 0, 1, 1))
    _spell_tokens(fields, len(plane), sample, int(order > 0 or ranked(sample, 0.0) < 0))
    return int(order)


def plan_plane(plane: Plane, shape: tuple[int, ...], holes: bool = False, haste: float = 0) -> Plan:
    """`haste` is the share of the length that the engine must save, as it is slower to read.
    With none, the plan keeps to version 1, which has no lags."""
    (geometry, width), room = geometry_of(shape), np.empty(MAX_LAGS if haste else 0, np.int64)
    own, bits = np.empty(SETTINGS, np.int64), np.empty(2)
    lags = room[: _choose_plain(plane, geometry, own, room, bits)]
    length, price = bits.item(0), haste + _FOR_HOLES * holes if haste else _LEAST_PRICE
    rival = (length - _ENGINE_BITS / len(plane)) / (1 + price) + (0 if holes else bits.item(1))
    if holes:  # which cost the engine next to nothing
        rival /= (np.count_nonzero(plane[places_in(len(plane), 255)] != HOLE) + 1) / 256
    hoped = length - min(_TAPS_GAIN, _TAPS_SHARE * length)
    if holes or not haste or length < _FRACTIONS_BELOW or hoped < rival:
        rows, state = np.empty((min(len(plane), ROOM), width)), new_state(width, _MOST_TAPS)
        fields = np.empty(SETTINGS + 2 * MAX_PHASES * _MOST_TAPS, np.int64)
        if count := _choose_engine(plane, geometry, float(rival), rows, state, fields):
            fields[_HOLES] = holes
            return Plan(fields[:count], plane)
    if length > _INCOMPRESSIBLE:
        return Plan(np.array([STORED]), plane)
    if not len(lags):
        return Plan(own, plane)
    plain.take_differences(plane, lags, steps := np.empty_like(plane))
    return Plan(np.array([SUMMED, plane.item(0), *lags.tolist()]), plane, (Plan(own, steps),))
