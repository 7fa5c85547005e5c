"""The quantizers of `max_error`. Every point is a value of the dtype, and lies in its own cell.

The points depend on the bound and the dtype alone, and a point stays where it is. So the error
does not grow when an array is decoded and encoded again, whatever else has changed in it.
"""

import math
from typing import Any

import numpy as np

from mixcode import DamagedError
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.types import Array, DType, Flags, Keys

_STEP_BITS = 9  # a short step keeps its multiples exact, and costs under 0.006 bits a value


class Zones:
    """Cuts whole numbers into cells. A zone is a run of cells of one odd width, and is listed as
    its first and last number, that width, and its first cell."""

    def __init__(self, zones: list[tuple[int, int, int, int]], dtype: type) -> None:
        self.starts, self.lasts, self.widths, self.firsts = np.array(zones, dtype).T.copy()

    def cells(self, numbers: Array) -> Array:
        zone = _zones_of(numbers, self.starts)
        return np.asarray(self.firsts[zone] + (numbers - self.starts[zone]) // self.widths[zone])

    def middles(self, cells: Array) -> Array:
        zone = _zones_of(cells, self.firsts)
        width = self.widths[zone]
        start = self.starts[zone] + (cells - self.firsts[zone]) * width
        return np.asarray(start + np.minimum(width // 2, self.lasts[zone] - start))


def _zones_of(numbers: Array, starts: Array) -> Any:
    """The zone of each number; a scalar if they share one, which is quicker to index by."""
    if numbers.size:
        low, high = np.searchsorted(starts, (numbers.min(), numbers.max()), "right")
        if low == high:
            return low - 1
    return np.searchsorted(starts, numbers, "right") - 1


class IntegerQuantizer:
    """Multiples of 2⌊error⌋ + 1, and the ends of the dtype's range in place of those beyond."""

    def __init__(self, error: float, dtype: DType) -> None:
        self.dtype, self.limits = dtype, np.iinfo(dtype)
        self.reach = min(int(error), 1 << 61)
        self.step = 2 * self.reach + 1

    def indices(self, values: Array) -> Keys:
        wide = values if self.dtype == np.uint64 else values.astype(np.int64)
        quotients, remainders = np.divmod(wide, self.step)
        return np.asarray(quotients.astype(np.int64) + (remainders > self.reach))

    def points(self, indices: Keys) -> Array:
        points = (indices * self.step).astype(self.dtype)
        points[indices > self.limits.max // self.step] = self.limits.max
        points[indices < -(-self.limits.min // self.step)] = self.limits.min
        return points


def _where(flags: Flags) -> Flags | slice:
    return slice(None) if flags.all() else flags


class FloatQuantizer(Zones):
    """Multiples of a step just under twice the error, as far out as the dtype holds them exactly.
    Beyond that edge, each zone of one exponent has cells of an odd number of floats."""

    def __init__(self, error: float, dtype: DType) -> None:
        self.dtype, info = dtype, np.finfo(dtype)
        largest, mantissa = float(info.max), int(info.nmant)
        error = min(error, largest / 8)
        unit = math.ldexp(1.0, math.frexp(error)[1] + 1 - _STEP_BITS)
        unit = max(unit, 2 * float(info.smallest_subnormal))
        units = math.floor(2 * error / unit)
        self.step = units * unit
        self.last = min(2**mantissa // units, math.floor(min(largest / self.step, 2.0**62))) - 1
        edge = np.array([(self.last + 0.5) * self.step], dtype)
        start, end = int(bits_of(edge)[0]), int(bits_of(np.array([np.inf], dtype))[0])
        zones, index = [], self.last + 1
        while start < end:
            spacing = math.ldexp(float(info.smallest_subnormal), max((start >> mantissa) - 1, 0))
            width = 2 * math.floor(error / spacing) + 1
            stop = end if width == 1 else (start >> mantissa) + 1 << mantissa
            zones.append((start, stop - 1, width, index))
            start, index = stop, index - (start - stop) // width
        super().__init__(zones, np.int64)

    def indices(self, values: Array) -> Keys:
        nearest = np.divide(values, self.step, dtype=np.float64)
        np.rint(nearest, out=nearest)
        if self.dtype.itemsize == 8:  # where the quotient's own rounding may pick the wrong side
            missed = values - nearest * self.step
            nearest += np.sign(missed) * (np.abs(missed) > self.step / 2)
        indices = np.asarray(nearest.astype(np.int64))
        edge = (self.last + 0.5) * self.step
        if not -edge < float(values.min(initial=0)) <= float(values.max(initial=0)) < edge:
            outer = _where(~(np.abs(values, dtype=np.float64) < edge))
            sizes = self.cells(bits_of(np.abs(values[outer])))
            indices[outer] = np.where(values[outer] < 0, -sizes, sizes)
        return indices

    def points(self, indices: Keys) -> Array:
        points = np.multiply(indices, self.step, out=np.empty(indices.shape, self.dtype))
        if not -self.last <= indices.min(initial=0) <= indices.max(initial=0) <= self.last:
            outer = _where(np.abs(indices) > self.last)
            far = from_bits(self.middles(np.abs(indices[outer])), self.dtype)
            points[outer] = np.where(indices[outer] < 0, -far, far)
        return points


Quantizer = IntegerQuantizer | FloatQuantizer


def quantizer_for(error: float, dtype: DType) -> Quantizer:
    if not error >= (1 if dtype.kind != "f" else float(np.finfo(dtype).smallest_subnormal)):
        raise DamagedError("an array's error bound is impossibly small")
    return (FloatQuantizer if dtype.kind == "f" else IntegerQuantizer)(error, dtype)
