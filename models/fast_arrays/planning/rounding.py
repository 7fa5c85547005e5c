"""The array model's rounding, without its sort and its many passes.

Sentinels are extreme or much repeated. So the extremes, a sample, and the repeated values with
their neighbours stand for the whole. A kernel then rounds nearly all values, and leaves the rest
to the array model.
"""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.arrays.planning.lossy.rounding import Rounding, round_plane
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.structure.quantizers import FloatQuantizer
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.v1.code import column_of
from mixcode.models.fast_arrays.v1.maps import put, take
from mixcode.models.fast_arrays.v1.syntax import Bits, Plane
from mixcode.models.survey.histogram import Histogram, finite_histogram
from mixcode.models.survey.numbering import number_values, tally
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.sentinels import APART, MAX_SENTINELS, often_from
from mixcode.plugin import TABLE_LANES as LANES

_MANY = 1 << 15  # values; fewer are sorted as quickly
_BUCKET_BITS = 13
_BUCKETS = 1 << _BUCKET_BITS
_TAIL = 6  # distinct values of the sample, at each end
_MOST_REPEATED, _MOST_IN_SAMPLE = 16, 48  # values that take two passes each; that show up twice
_TILE = 1024  # buckets are tallied late, since a load from a vector just stored is slow
_STIR = 0x9E3779B1 - 2**32


@kernel
def _note(places: Plane, count: int, first: int, chosen: Lanes) -> int:
    """Add the chosen lanes' places to a list."""
    members = lanes.mask_bits(chosen)
    while members:
        places[count] = first + exact.bit_length(members & -members) - 1
        count, members = count + 1, members & members - 1
    return count


@kernel
def _bucket(run: Lanes, like: Bits) -> Lanes:
    """The sign is left out, so that both zeros share one."""
    halves = lanes.convert(run << 1 ^ run << 1 >> 4 * like.itemsize, np.int32)
    return lanes.reinterpret(halves * _STIR, np.uint32) >> 32 - _BUCKET_BITS


@kernel
def _screen(values: Floats, bits: Bits, marks: Floats, places: Plane, loads: Plane) -> int:
    """List the places of values outside the first two marks, unless they are another mark.
    Tally the finite values in buckets, and the others in one more."""
    low, high, least, greatest, common = marks
    buckets, count = lanes.scratch(np.uint32, _TILE), 0
    for first in range(0, len(values), LANES):
        reals, run = take(values, first, np.nan), take(bits, first)
        finite = lanes.absolute(reals) < np.inf
        tails = ((reals < low) & (reals != least)) | ((reals > high) & (reals != greatest))
        count = _note(places, count, first, tails & finite & (reals != common))
        lanes.store(buckets, first % _TILE, lanes.select(finite, _bucket(run, bits), _BUCKETS))
        if (first + LANES) % _TILE == 0 or first + LANES >= len(values):
            for bucket in buckets[: first % _TILE + LANES]:
                loads[bucket] += 1
    return count


@kernel
def _elect(bits: Bits, bucket: int, leader: Bits) -> None:
    """As a rule a bucket's commonest value, by a majority vote in each lane."""
    leaders, votes = take(bits, 0), lanes.splat(np.int32(0), LANES)
    for first in range(0, len(bits), LANES):
        run = take(bits, first)
        inside = _bucket(run, bits) == bucket
        leaders = lanes.select(inside & (votes == 0), run, leaders)
        votes += lanes.select(inside, lanes.select(run == leaders, np.int32(1), np.int32(-1)), 0)
    surest = lanes.mask_bits(votes == lanes.largest(votes))
    leader[0] = lanes.lane(leaders, exact.bit_length(surest) - 1)


@kernel
def _surround(values: Floats, found: Floats, bits: Bits, loads: Plane) -> int:
    """Count the first value found, take it out of its bucket, and add the next below and above."""
    below = lanes.splat(lanes.convert(-np.inf, values.dtype), LANES)
    above, value, count = -below, found[0], 0
    for first in range(0, len(values), LANES):
        reals = take(values, first, np.nan)
        count += lanes.count_true(reals == value)
        below = lanes.maximum(lanes.select(reals < value, reals, -np.inf), below)
        above = lanes.minimum(lanes.select(reals > value, reals, np.inf), above)
    found[1], found[2] = lanes.largest(below), lanes.smallest(above)
    loads[lanes.lane(_bucket(take(bits, 0), bits), 0)] -= count
    return count


@kernel
def _in_zone(run: Lanes, zone: Bits) -> tuple[Lanes, Lanes]:
    """Which values lie in a whole cell of a zone beyond the even grid, and their points."""
    start, stop, width, sign = zone[0], zone[1], zone[2], -1 << 8 * zone.itemsize - 1
    beyond = lanes.convert((run & ~sign) - start, np.float64)
    first = lanes.floor((beyond + 0.5) * (1 / width)) * width
    inside = (first >= 0) & (first <= beyond) & (beyond < first + width)
    inside &= first + width <= stop - start
    middles = lanes.convert(lanes.select(inside, first, 0.0) + width // 2, zone.dtype)
    return inside, middles + start | run & sign


@kernel
def _round_plainly(
    values: Floats, grid: Floats, zones: Bits, kept: Floats, guarded: Floats, places: Plane
) -> int:
    """Round in place, by a step, a last index and a number whose addition makes a float whole.
    List the places of those that would become a guarded value, or lie in no zone."""
    count, step, last, rounder = 0, grid[0], grid[1], grid[2]
    for first in range(0, len(values), LANES):
        reals = take(values, first, np.nan)  # which is never listed
        indices = reals / step + rounder - rounder  # right at ties too, which are floats themselves
        points = indices * step + 0.0
        plain = (lanes.absolute(indices) < last) & (lanes.absolute(reals - points) * 2 <= step)
        for zone in zones:
            inside, far = _in_zone(lanes.reinterpret(reals, zones.dtype), zone)
            points = lanes.select(inside, lanes.reinterpret(far, values.dtype), points)
            plain |= inside
        stays = ~(lanes.absolute(reals) < np.inf)
        for value in kept:
            stays |= reals == value
        for value in guarded:
            plain &= points != value
        count = _note(places, count, first, ~(plain | stays))
        put(values, first, lanes.select(plain & ~stays, points, reals))
    return count


def _zones(quantizer: FloatQuantizer, sample: np.ndarray) -> Bits:
    """The start, stop and width of those that hold much of the sample."""
    sizes = column_of(np.abs(sample))
    if not len(sizes) or sizes.max() < quantizer.starts[0]:
        return np.zeros((0, 3), sizes.dtype)
    counts = np.bincount(np.searchsorted(quantizer.starts, sizes, "right"))[1:]
    used = np.flatnonzero(16 * counts > len(sample))
    zones = np.column_stack((quantizer.starts, quantizer.lasts + 1, quantizer.widths))[used]
    return zones[zones[:, 2] <= zones[:, 1]].astype(sizes.dtype)


def _outline(values: np.ndarray, places: Plane) -> tuple[Histogram | None, np.ndarray]:
    """A histogram that shows the sentinels, if few values are much repeated. Also those that are
    sentinels by the true gaps, which are less than the histogram's."""
    sample = finite_histogram(values[places_in(len(values))]) if len(values) >= _MANY else None
    if sample is None or len(sample) < 8 * _TAIL or (sample.counts > 1).sum() > _MOST_IN_SAMPLE:
        return None, values[:0]
    distinct, bits, loads = sample.values, column_of(values), np.zeros(_BUCKETS + 1, np.int32)
    marks = distinct[[_TAIL, -1 - _TAIL, 0, -1, int(sample.counts.argmax())]]
    tails = values[places[: _screen(values, bits, marks, places, loads)]]
    loads, total = loads[:-1], len(values) - loads.item(-1)
    found = np.empty((_MOST_REPEATED + 1, 3), values.dtype)
    often, counts = often_from(total, loads.max()), list[int]()
    while loads.item(fullest := int(loads.argmax())) >= often:
        _elect(bits, fullest, column_of(row := found[len(counts)]))
        is_new = np.isfinite(row[0]) and row[0] not in found[: len(counts), 0]
        if not is_new or len(counts) == _MOST_REPEATED:
            return None, values[:0]
        counts.append(_surround(values, row, column_of(row), loads))
    found = found[: len(counts)]
    # Each other value is taken as occurring once, which is as far from often as it needs to be.
    once = Histogram.of(np.concatenate((tails, distinct, found[np.isfinite(found)]))).values
    outline = Histogram(once, np.ones(len(once), np.int64))
    if not counts:
        return outline, values[:0]
    repeated = np.array(counts) >= often_from(total, max(counts))
    outline.counts[once.searchsorted(found[:, 0])] = np.where(repeated, counts, 1)
    usual = float(median(np.diff(distinct))) * len(distinct) / (total - sum(counts))
    clearance = np.abs(found[:, 1:].astype(np.float64) - found[:, :1]).min(axis=1) / (APART * usual)
    in_doubt = (repeated & (clearance > 1 / 2) & (clearance < 4)).any()  # as `usual` is a guess
    apart = found[repeated & (clearance > 1), 0]
    return (None, values[:0]) if in_doubt or len(apart) > MAX_SENTINELS else (outline, apart)


def _counted(values: np.ndarray) -> Histogram | None:
    """The whole histogram, by hashing where few values are distinct."""
    distinct, numbers = number_values(column_of(values), len(values) // 6)
    if not (finite := np.isfinite(distinct := distinct.view(values.dtype))).any():
        return finite_histogram(values)
    ordered, ranks = np.unique(distinct[finite], return_inverse=True)  # the zeros are one
    return Histogram(ordered, np.bincount(ranks, tally(numbers, len(finite))[finite]).astype(int))


def round_in_place(values: np.ndarray, tolerance: Tolerance) -> float | None:
    """Of a flat array. Gives the grid's step, if it has one."""
    rounding = Rounding.of(tolerance, values.dtype)
    if rounding is None:
        return None
    quantizer = rounding.quantizer
    if not isinstance(quantizer, FloatQuantizer) or values.itemsize < 4:
        if rounded := round_plane(values, tolerance):
            values[:] = rounded.values
        return None
    places = np.empty(len(values), np.int32)
    outline, apart = _outline(values, places)
    histogram = _counted(values) if outline is None else outline
    sentinels = rounding.sentinels(histogram, len(values) if outline is None else 0)
    if histogram is None or sentinels is None:
        return None
    sentinels, guarded = np.concatenate((sentinels, apart)), rounding.guarded
    low = np.float64(histogram.values.item(0) - quantizer.step)
    high = np.float64(histogram.values.item(-1) + quantizer.step)
    guarded = guarded[(low <= guarded) & (guarded <= high)]
    kept = np.concatenate((sentinels[sentinels != 0], guarded))
    some = values[places_in(len(values), 64)]
    zones = _zones(quantizer, some[np.isfinite(some) & (some != kept[:, None]).all(axis=0)])
    reach = 2 ** (np.finfo(values.dtype).nmant - 1)
    grid = np.array([quantizer.step, min(quantizer.last, reach), 3 * reach], values.dtype)
    count = _round_plainly(values, grid, zones, kept, guarded, places)
    if count:
        values[places[:count]] = rounding.apply(values[places[:count]], sentinels).values
    return quantizer.step
