"""The pass from values to a map's keys, which checks each against the reader's own arithmetic."""

from dataclasses import dataclass

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1 import maps
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.maps import RUN, Map, put, take
from mixcode.models.fast_arrays.v1.stages import MAPPED
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane

_LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Keyed:
    """A column as a map's keys and misses, and the patches for what those cannot hold."""

    fields: Fields
    keys: Plane
    holes: bool
    misses: Plane
    gaps: Plane
    patches: Bits


@kernel
def as_reals(run: Lanes, like: Bits) -> Lanes:
    if like.itemsize == 4:
        singles = lanes.reinterpret(lanes.convert(run, np.int32), np.float32)
        return lanes.convert(singles, np.float64)
    return lanes.reinterpret(lanes.convert(run, np.int64), np.float64)


@kernel
def nearest_keys(reals: Lanes) -> Lanes:
    """HOLE for what is out of range, or NaN."""
    reals = lanes.select(lanes.absolute(reals) < _LARGEST, exact.nearest(reals), HOLE)
    return lanes.convert(reals, np.int32)


@kernel
def _inverse(odd: int) -> int:
    """Modulo 2**32, by Newton's method."""
    inverse = odd
    for _ in range(4):
        inverse *= 2 - odd * inverse
    return inverse


@kernel
def _scaled_keys(mapping: Map, run: Lanes) -> Lanes:
    """The nearest key for a power of two. For any other step, only a multiple has a key."""
    step, distances = mapping.second, lanes.convert(run, np.int64) - mapping.first
    zeros = exact.bit_length(step & -step) - 1
    if step >> zeros > 1:
        keys = lanes.convert(distances >> zeros, np.int32) * _inverse(step >> zeros)
        points = lanes.convert(keys, np.int64) * step
        return lanes.select(points == distances, keys, HOLE)
    wide = distances + (step >> 1) >> zeros
    keys = lanes.convert(wide, np.int32)
    return lanes.select(lanes.convert(keys, np.int64) == wide, keys, HOLE)


@kernel
def _fixed_keys(mapping: Map, bits: Lanes) -> Lanes:
    rebased = (bits & _LARGEST) - (mapping.third << mapping.first)
    octaves = (bits & _LARGEST) >> mapping.first
    fits = (octaves >= mapping.third + 127) & (octaves < mapping.third + 127 + 30)
    sizes = lanes.reinterpret(lanes.select(fits, rebased << 23 - mapping.first, 0), np.float32)
    keys = lanes.convert(sizes, np.int32) ^ bits >> 31
    return lanes.select(octaves < mapping.third + 127 + 30, keys, HOLE)


@kernel
def _keys(mapping: Map, run: Lanes, like: Bits) -> Lanes:
    bits = lanes.convert(run, np.int32)
    if mapping.kind == maps.SCALED:
        return _scaled_keys(mapping, run)
    if mapping.kind == maps.ORDERED:
        return (bits & _LARGEST) >> exact.bit_length(mapping.second) - 1 ^ bits >> 31
    if mapping.kind == maps.GRID:
        step, divisor, origin = mapping.grid()
        return nearest_keys((as_reals(run, like) - origin) * (divisor / step))
    if mapping.kind == maps.FIXED:
        return _fixed_keys(mapping, bits)
    # WIDENED, by integers alone for a NaN. Its other bits are patched.
    reals = as_reals(run, like)
    odd = lanes.convert(lanes.convert(run, np.int64) >> 29, np.int32) & _LARGEST | 0x7F800000
    odd |= lanes.convert(lanes.convert(run, np.int64) >> 32, np.int32) & HOLE
    narrow = lanes.reinterpret(lanes.convert(reals, np.float32), np.int32)
    return lanes.select(reals == reals, narrow, odd)


@kernel
def _contract(
    fields: Fields, values: Bits, keys: Plane, misses: Plane, gaps: Plane, patches: Bits
) -> int:
    """Gives the number of patches, or -1 if they do not fit, and completes the fields."""
    mapping, like = maps.map_of(fields), values[:0]
    any_holes = missed = patched = after = 0
    for first in range(0, len(values), RUN):
        run, inside = take(values, first), (1 << min(len(values) - first, RUN)) - 1
        found = _keys(mapping, run, like)
        if mapping.holes > 1:
            # A product with a mask has zeros of both signs, and a patch for one is cheaper.
            unsigned = int((mapping.kind == maps.FIXED) | (mapping.kind == maps.ORDERED))
            found = lanes.select((run ^ mapping.fill) << unsigned == 0, HOLE, found)
        left = run - mapping.points(found, like)
        if mapping.kind == maps.FIXED:
            sent = ~(-1 << mapping.lacking(found)) << mapping.second
            left &= ~lanes.convert(lanes.select(found == HOLE, 0, sent), values.dtype)
        holes = lanes.mask_bits(found == HOLE) & inside
        if len(misses):
            narrow = lanes.convert(left, np.int32)
            if holes or inside != 255:
                for lane in range(min(len(values) - first, RUN)):
                    misses[missed] = lanes.lane(narrow, lane)
                    missed += not holes >> lane & 1
            else:
                lanes.store(misses, missed, narrow)
                missed += RUN
            left -= lanes.convert(lanes.select(found == HOLE, 0, narrow), values.dtype)
        put(keys, first, found)
        any_holes, wrong = any_holes | holes, lanes.mask_bits(left != 0) & inside
        while wrong:
            lane = exact.bit_length(wrong & -wrong) - 1
            if patched == len(gaps):
                return -1
            gaps[patched], patches[patched] = first + lane - after, lanes.lane(left, lane)
            patched, after, wrong = patched + 1, first + lane + 1, wrong & wrong - 1
    fields[5], fields[6], fields[7] = any_holes != 0, mapping.fill if any_holes else 0, missed
    return patched


def key_column(
    values: Bits,
    kind: int,
    numbers: tuple[int, int, int],
    fill: int | None,
    misses: bool = False,
    share: int = 1,
) -> Keyed | None:
    """None if more than one value in `share` needs a patch."""
    fields = np.array([MAPPED, kind, *numbers, 1 if fill is None else 2, fill or 0, 0], np.int64)
    count, most = len(values), len(values) // share
    keys, missed = np.empty(count, np.int32), np.empty(count if misses else 0, np.int32)
    gaps, patches = np.empty(most, np.int32), np.empty(most, values.dtype)
    patched = _contract(fields, values, keys, missed, gaps, patches)
    if patched < 0:
        return None
    holes, count = fields.item(5), fields.item(7)
    return Keyed(fields, keys, bool(holes), missed[:count], gaps[:patched], patches[:patched])
