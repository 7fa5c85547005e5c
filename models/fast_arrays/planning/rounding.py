"""The array model's rounding, without its sort and its many passes.

Sentinels are extreme or much repeated. So where a count shows that one value at most is repeated
much, the extremes and a sample stand for the whole. A kernel then rounds the values that are far
from all special ones, and leaves the rest to the array model.
"""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.arrays.planning.lossy.rounding import Rounding, round_plane
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.structure.quantizers import FloatQuantizer
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.keys import as_reals
from mixcode.models.fast_arrays.v1.code import column_of
from mixcode.models.fast_arrays.v1.maps import as_bits, put, take
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane
from mixcode.models.survey.histogram import Histogram, finite_histogram
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.sentinels import APART, often_from
from mixcode.plugin import TABLE_LANES as LANES

_MANY = 1 << 15  # values; fewer are sorted as quickly
_BUCKET_BITS = 12
_BUCKETS = 1 << _BUCKET_BITS
_TAIL = 12  # distinct values of the sample, at each end
_STIR = 0x9E3779B1 - 2**32


@kernel
def _note(places: Plane, count: int, first: int, chosen: Lanes, size: int) -> int:
    """Add the chosen lanes' places to a list."""
    members = lanes.mask_bits(chosen)
    while members:
        place = first + exact.bit_length(members & -members) - 1
        if place < size:
            places[count], count = place, count + 1
        members &= members - 1
    return count


@kernel
def _screen(values: Bits, common: int, limits: Floats, places: Plane, tallies: Plane) -> int:
    """List the places of values outside the first two limits or between the last two. Tally the
    common value, and the most that any other can occur."""
    buckets, count, commons = lanes.scratch(np.int32, _BUCKETS), 0, 0
    buckets[:] = 0
    low, high, below, above = limits[0], limits[1], limits[2], limits[3]
    for first in range(0, len(values) - LANES + 1, LANES):
        run = lanes.load(values, first, LANES)
        reals, others = as_reals(run, values), run != common
        apart = (reals < low) | (reals > high) | ((reals >= below) & (reals <= above))
        count = _note(places, count, first, apart & others, len(values))
        commons += LANES - lanes.count_true(others)
        halves = lanes.convert(run ^ run >> 4 * values.itemsize, np.int32)
        hashes = lanes.reinterpret(halves * _STIR, np.uint32) >> 32 - _BUCKET_BITS
        counted = lanes.mask_bits(others & (reals == reals))
        for lane in range(LANES if counted else 0):
            bucket = lanes.lane(hashes, lane)
            lanes.store(buckets, bucket, lanes.load(buckets, bucket, 0) + (counted >> lane & 1))
    for place in range(len(values) // LANES * LANES, len(values)):
        places[count], count = place, count + 1
    most = 0
    for tally in buckets:
        most = max(most, tally)
    tallies[0], tallies[1] = commons, most + LANES
    return count


@kernel
def _in_zone(run: Lanes, zone: Fields, sign: int) -> tuple[Lanes, Lanes]:
    """Which values lie in a whole cell of a zone beyond the even grid, and their points."""
    start, stop, width = zone[0], zone[1], zone[2]
    beyond = lanes.convert((run & ~sign) - start, np.float64)
    first = lanes.floor((beyond + 0.5) * (1 / width)) * width
    inside = (first >= 0) & (first <= beyond) & (beyond < first + width)
    inside &= first + width <= stop - start
    return inside, lanes.select(inside, first, 0.0) + width // 2


@kernel
def _round_plainly(
    values: Bits, step: float, last: int, zones: Fields, special: Bits, places: Plane
) -> int:
    """Round in place, and turn the first special value into the second. List the places of those
    that are left: they would become another special value, or lie on an edge or in no zone."""
    count, before, after, sign = 0, special[0], special[1], -1 << 8 * values.itemsize - 1
    for first in range(0, len(values), LANES):
        run = take(values, first)
        reals = as_reals(run, values)
        indices = exact.nearest(reals * (1 / step))
        plain = lanes.absolute(reals - indices * step) < step * (0.5 - 2.0**-20)
        plain &= lanes.absolute(indices) < last
        points = as_bits(indices * step + 0.0, values)
        for zone in zones:
            inside, beyond = _in_zone(run, zone, sign)
            far = lanes.convert(beyond, values.dtype) + zone[0] | run & sign
            plain, points = plain | inside, lanes.select(inside, far, points)
        for at in range(2, len(special)):
            plain &= points != special[at]
        count = _note(places, count, first, ~plain & (run != before), len(values))
        put(values, first, lanes.select(run == before, after, lanes.select(plain, points, run)))
    return count


def _zones(quantizer: FloatQuantizer, sample: np.ndarray) -> Fields:
    """The start, stop and width of those that hold much of the sample."""
    sizes = column_of(np.abs(sample))
    if not len(sizes) or sizes.max() < quantizer.starts[0]:
        return np.zeros((0, 3), np.int64)
    counts = np.bincount(np.searchsorted(quantizer.starts, sizes, "right"))[1:]
    used = np.flatnonzero(16 * counts > len(sample))
    return np.column_stack((quantizer.starts, quantizer.lasts + 1, quantizer.widths))[used]


def _outline(values: np.ndarray, places: Plane) -> tuple[Histogram | None, np.ndarray, bool]:
    """A histogram that shows the sentinels, and the commonest value. Also whether that is one by
    the true gaps, which are less than the histogram's."""
    sample, bits = values[places_in(len(values))], column_of(values)
    spellings = Histogram.of(column_of(sample))
    common = spellings.values[[spellings.counts.argmax()]]
    real, distinct = common.view(values.dtype), np.unique(sample[np.isfinite(sample)])
    if len(values) < _MANY or len(distinct) < 8 * _TAIL:
        return None, real, False
    at = int(np.searchsorted(distinct, real[0]))
    limits = distinct.take([_TAIL, len(distinct) - 1 - _TAIL, at - 1, at + 1], mode="clip")
    tallies = np.empty(2, np.int32)
    count = _screen(bits, common.item(), limits.astype(np.float64), places, tallies)
    commons, most = tallies.tolist()
    if most >= often_from(len(values), commons):
        return None, real, False
    # Each other value is taken as occurring once, which is as far from often as it needs to be.
    seen = np.concatenate((values[places[:count]], distinct))
    seen = np.unique(seen[np.isfinite(seen)])
    if commons < often_from(len(values), max(commons, most)) or not np.isfinite(real[0]):
        return Histogram(seen, np.ones(len(seen), np.int64)), real, False
    usual = float(median(np.diff(distinct))) * len(distinct) / (len(values) - commons)
    clearance = np.abs(seen[seen != real].astype(np.float64) - real).min()
    counts = np.where(seen == real, commons, 1)
    return Histogram(seen, counts), real, bool(clearance > APART * usual)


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
    outline, common, apart = _outline(values, places)
    histogram = finite_histogram(values) if outline is None else outline
    sentinels = rounding.sentinels(histogram, len(values) if outline is None else 0)
    if histogram is None or sentinels is None:
        return None
    sentinels = np.concatenate((sentinels, common[:apart]))
    special = np.concatenate((sentinels, rounding.guarded))
    low = histogram.values.item(0) - quantizer.step
    high = histogram.values.item(-1) + quantizer.step
    special = special[(np.float64(low) <= special) & (special <= np.float64(high))]
    special = quantizer.points(quantizer.indices(special)) if len(special) else special
    special = np.concatenate((common, rounding.apply(common, sentinels).values, special))
    some = values[places_in(len(values), 64)]
    zones = _zones(quantizer, some[np.isfinite(some) & (some != common)])
    bits = column_of(values)
    count = _round_plainly(bits, quantizer.step, quantizer.last, zones, column_of(special), places)
    if count:
        values[places[:count]] = rounding.apply(values[places[:count]], sentinels).values
    return quantizer.step
