"""The pass from values to a map's keys, which checks each against the reader's own arithmetic."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1 import maps
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.maps import Map, put, take
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane
from mixcode.plugin import TABLE_LANES as LANES

_LARGEST = 2**31 - 1


@kernel
def as_reals(run: Lanes, like: Bits) -> Lanes:
    if like.itemsize == 4:
        singles = lanes.reinterpret(lanes.convert(run, np.int32), np.float32)
        return lanes.convert(singles, np.float64)
    return lanes.reinterpret(lanes.convert(run, np.int64), np.float64)


@kernel
def _nearest_keys(reals: Lanes) -> Lanes:
    """HOLE for what is out of range, or NaN."""
    reals = lanes.select(lanes.absolute(reals) < _LARGEST, exact.nearest(reals), HOLE)
    return lanes.convert(reals, np.int32)


@kernel
def _scaled_keys(mapping: Map, run: Lanes) -> Lanes:
    """A shift is quicker than a product, and is exact however far the values lie."""
    step, distances = mapping.second, lanes.convert(run, np.int64) - mapping.first
    if step & step - 1:
        return _nearest_keys(lanes.convert(distances, np.float64) * (1 / step))
    wide = distances + (step >> 1) >> exact.bit_length(step) - 1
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
        return _nearest_keys((as_reals(run, like) - origin) * (divisor / step))
    if mapping.kind == maps.FIXED:
        return _fixed_keys(mapping, bits)
    # WIDENED. What a conversion does to a NaN depends on the CPU, so its payload is patched.
    reals, signs = as_reals(run, like), lanes.convert(run < 0, np.int32) << 31
    narrow = lanes.reinterpret(lanes.convert(reals, np.float32), np.int32)
    return lanes.select(reals == reals, narrow, signs | 0x7FC00000)


@kernel
def contract(
    fields: Fields, values: Bits, keys: Plane, misses: Plane, gaps: Plane, patches: Bits
) -> int:
    """Gives the number of patches, or -1 if they do not fit, and completes the fields."""
    mapping, like = maps.map_of(fields), values[:0]
    any_holes = missed = patched = after = 0
    for first in range(0, len(values), LANES):
        run, inside = take(values, first), (1 << min(len(values) - first, LANES)) - 1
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
            if holes or first + LANES > len(values):
                for lane in range(min(len(values) - first, LANES)):
                    misses[missed] = lanes.lane(narrow, lane)
                    missed += not holes >> lane & 1
            else:
                lanes.store(misses, missed, narrow)
                missed += LANES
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
