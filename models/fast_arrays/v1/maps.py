"""From a plane of keys to the bits of the values that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane, require
from mixcode.plugin import TABLE_LANES as LANES

# The kinds of map, and their three numbers.
SCALED = 0  # origin + step · key
ORDERED = 1  # a float32 or the like, from its place among all that are multiples of a step
GRID = 2  # key · step / divisor + origin, of float64s whose bits are given, less those of 1, 1, 0
WIDENED = 3  # the float64 of a float32's bits
TABLE = 4  # the entry of a table, whose length is given
FIXED = 5  # a float32 or the like in fixed point: its mantissa's bits, the wasted ones, and a bias

_RUN = 8  # values that take their misses together
ONE = 1023 << 52
_SIGN = -(2**31)


@native(boundscheck=False)
@dataclass(frozen=True)
class Map:
    kind: int
    first: int
    second: int
    third: int
    holes: int  # 1: the key HOLE stands for the fill
    fill: int
    misses: int  # unless 0, so many are added to the points that are not holes

    def points(self, keys: Lanes, table: Bits) -> Lanes:
        """The bits, in the table's dtype."""
        dtype = table.dtype
        if self.kind == SCALED:
            points = lanes.convert(keys, dtype) * self.second + self.first
        elif self.kind == ORDERED:
            points = lanes.convert((keys ^ keys >> 31) * self.second | keys & _SIGN, dtype)
        elif self.kind == GRID:
            points = as_bits(self.grid_points(keys), table)
        elif self.kind == WIDENED:
            points = lanes.convert(_widened(keys), dtype)
        elif self.kind == TABLE:
            points = lanes.gather(table, lanes.minimum(lanes.maximum(keys, 0), len(table) - 1))
        else:
            points = lanes.convert(self.truncated(keys), dtype)
        return lanes.select(keys == HOLE, self.fill, points) if self.holes else points

    def grid(self) -> tuple[float, float, float]:
        step = lanes.reinterpret(self.first ^ ONE, np.float64)
        divisor = lanes.reinterpret(self.second ^ ONE, np.float64)
        return step, divisor, lanes.reinterpret(self.third, np.float64)

    def grid_points(self, keys: Lanes) -> Lanes:
        step, divisor, origin = self.grid()
        points = lanes.convert(keys, np.float64) * step
        return (points / divisor if self.second else points) + origin

    def truncated(self, keys: Lanes) -> Lanes:
        sizes = keys ^ keys >> 31
        bits = lanes.reinterpret(lanes.convert(sizes, np.float32), np.int32)
        bits = (bits >> 23 - self.first) + (self.third << self.first)
        return lanes.select(sizes == 0, 0, bits) | keys & _SIGN

    def lacking(self, keys: Lanes) -> Lanes:
        """How many bits each float has below its fixed point, without the wasted ones."""
        sizes = keys ^ keys >> 31
        octaves = lanes.reinterpret(lanes.convert(sizes, np.float32), np.int32) >> 23
        widths = lanes.maximum(127 + self.first - self.second - octaves, 0)
        return lanes.select(sizes == 0, 31 - self.second, widths)


@kernel
def map_of(fields: Fields) -> Map:
    return Map(fields[1], fields[2], fields[3], fields[4], fields[5], fields[6], fields[7])


@kernel
def _check(mapping: Map) -> None:
    step, divisor, origin = mapping.grid()
    finite = abs(step) < np.inf and 0 < abs(divisor) < np.inf and abs(origin) < np.inf
    require(SCALED <= mapping.kind <= FIXED and (mapping.kind != GRID or finite))
    require(mapping.kind != FIXED or 0 <= mapping.second <= mapping.first <= 23)


@kernel
def as_bits(reals: Lanes, like: Bits) -> Lanes:
    """Float64s rounded to floats as wide as this column's values."""
    if like.itemsize == 4:
        narrow = lanes.reinterpret(lanes.convert(reals, np.float32), np.int32)
        return lanes.convert(narrow, like.dtype)
    return lanes.convert(lanes.reinterpret(reals, np.int64), like.dtype)


@kernel
def _widened(bits: Lanes) -> Lanes:
    """What a conversion does to a NaN depends on the CPU."""
    single = lanes.reinterpret(bits, np.float32)
    wide = lanes.reinterpret(lanes.convert(single, np.float64), np.int64)
    odd = lanes.convert(bits, np.int64) << 29 | 0x7FF << 52
    return lanes.select(bits & 0x7FFFFFFF > 0x7F800000, odd, wide)


@kernel
def take(values: Bits, first: int, padding: float = 0) -> Lanes:
    """A value for each lane."""
    if lanes.rarely(first + LANES > len(values)):
        return lanes.load_padded(values, first, LANES, padding)
    return lanes.load(values, first, LANES)


@kernel
def put(values: Bits, first: int, run: Lanes, width: int = LANES) -> None:
    """As much of a run as fits."""
    if lanes.rarely(first + width > len(values)):
        for lane in range(len(values) - first):
            values[first + lane] = lanes.lane(run, lane)
    else:
        lanes.store(values, first, run)


@kernel
def expand(fields: Fields, keys: Plane, table: Bits, misses: Plane, values: Bits) -> None:
    """The keys may lie at the end of the values' own memory. Holes take no misses."""
    mapping, taken = map_of(fields), 0
    _check(mapping)
    spread = mapping.holes and len(misses)
    for first in range(0, 0 if spread else len(values), LANES):
        points = mapping.points(take(keys, first), table)
        if len(misses):
            points += lanes.convert(take(misses, first), values.dtype)
        put(values, first, points)
    for first in range(0, len(values) if spread else 0, _RUN):
        run = lanes.load_padded(keys, first, _RUN, 0)
        ones, due = lanes.convert(run != HOLE, np.int32), lanes.load_padded(misses, taken, _RUN, 0)
        due = lanes.select(run != HOLE, lanes.permute(due, lanes.running_total(ones) - ones), 0)
        put(values, first, mapping.points(run, table) + lanes.convert(due, values.dtype), _RUN)
        taken += lanes.count_true(run != HOLE)


@kernel
def fine_calls(count: int) -> int:
    return 2 * (count // LANES + 1)


@kernel
def code_fine_bits(coder: Any, fields: Fields, keys: Plane, values: Plane) -> None:
    """For a FIXED map, in place of `expand`: each float's bits below the fixed point."""
    mapping = map_of(fields)
    _check(mapping)
    for first in range(0, len(values), LANES):
        run = given = take(keys, first, HOLE)
        if not coder.reading:
            given = take(values, first) >> mapping.second
        fine = coder.low_bits(given, lanes.select(run == HOLE, 0, mapping.lacking(run)))
        if coder.reading:
            run = lanes.select(run == HOLE, mapping.fill, mapping.truncated(run))
            put(values, first, run | fine << mapping.second)
