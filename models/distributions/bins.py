"""A symmetric density with a mean and a scale, cut into the bins of a grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import DamagedError, PredictionError, compiled, exact, kernel, lanes
from mixcode.grid import step_of, value_at
from mixcode.models.distributions.search import Searched
from mixcode.plugin import TOTAL, lazy

_NARROW = 1e-5  # below this share of the tail, density times width is the more exact
_LARGEST_Z = 1e150  # its square is still a float

_ESCAPE = TOTAL - 1  # the one share that no bin has
_FINE_BITS = 7  # a scale spans 2**7 to 2**8 coded bins at most; finer bits are sent raw
_GUIDE_BITS = 12
_CELL_BITS = 32 - _GUIDE_BITS


@dataclass
class Bins(Searched):
    """Subclasses give the standard shape, for z >= 0, in natural logarithms."""

    mean: float
    scale: float
    accuracy: Any

    def log_density(self, z: float) -> float:
        raise NotImplementedError

    def log_tail(self, z: float) -> float:
        raise NotImplementedError

    def locate(self) -> tuple[float, float]:
        if not (0.0 < self.scale < math.inf and abs(self.mean) < math.inf and self.accuracy > 0):
            raise PredictionError("mean must be finite; scale and accuracy, finite and positive")
        return self.mean, self.scale

    def exact_cdf(self, z: float) -> float:
        tail = self._tail(min(abs(z), _LARGEST_Z))
        return tail if z < 0 else 1.0 - tail

    def standard_cdf(self, z: float) -> float:
        return self.exact_cdf(z)

    def cdf(self, x: float) -> float:
        mean, scale = self.locate()
        return self.standard_cdf((x - mean) / scale)

    def surprisal(self, value: Any) -> float:
        mean, scale = self.locate()
        step_of(self.accuracy, value)
        z = min(abs(value - mean) / scale, _LARGEST_Z)
        near = _standardised(abs(value - mean) - 0.5 * self.accuracy, scale)
        far = _standardised(abs(value - mean) + 0.5 * self.accuracy, scale)
        if near < 0.0:
            log_side, outside = 0.0, self._tail(-near) + self._tail(far)
        else:
            log_side = self.log_tail(near)
            outside = exact.exp(self.log_tail(far) - log_side)
        if 1.0 - outside > _NARROW:
            return -(log_side + exact.log1p(-outside)) * exact.LOG2_E
        return exact.log2(scale) - exact.log2(self.accuracy) - self.log_density(z) * exact.LOG2_E

    def _tail(self, z: float) -> float:
        return float(exact.exp(self.log_tail(z)))


@kernel
def _standardised(distance: float, scale: float) -> float:
    return max(min(distance / scale, _LARGEST_Z), -_LARGEST_Z)


@kernel
def _fill_cdf(shape: Any, values: NDArray[np.float64]) -> None:
    for index in range(len(values)):
        values[index] = shape.exact_cdf(index / shape.resolution - shape.reach)


class TabulatedBins(Bins):
    """A light-tailed shape, coded in one step from a table of its CDF.

    The table has `resolution` points to a unit of z, out to ±`reach`, where less than one share is
    left. Linear interpolation keeps it monotonic, and costs under 10**-5 bits a symbol. A value
    whose bin has no share is sent after an escape.
    """

    reach = 0
    resolution = 0

    @lazy
    def table(cls: Any) -> NDArray[np.float64]:
        """In shares, rounded so that differences are exact; the last point is repeated."""
        values = np.empty(2 * cls.reach * cls.resolution + 2)
        _fill_cdf(compiled(cls(0.0, 1.0, 1)), values)
        values[0], values[-2:] = 0.0, 1.0
        return np.maximum.accumulate(np.rint(values * (_ESCAPE * 2.0**16)) / 2.0**16)

    @lazy
    def guide(cls: Any) -> NDArray[np.float64]:
        """The table's inverse, for a first guess, which never affects the result."""
        points = np.arange(2**_GUIDE_BITS + 1) * 2.0**_CELL_BITS
        places = np.interp(points, cls.table, np.arange(len(cls.table)))
        places[0], places[-1] = 2 * places[1] - places[2], 2 * places[-2] - places[-3]
        return np.asarray(places)

    def _shares_below(self, place: float) -> float:
        last = 2.0 * self.reach * self.resolution
        return _interpolated(self.table, lanes.minimum(lanes.maximum(place, 0.0), last))

    def standard_cdf(self, z: float) -> float:
        return self._shares_below((z + self.reach) * self.resolution) * (1.0 / _ESCAPE)

    def transmit(self, channel: Any, value: Any) -> Any:
        centre, shift, origin, pitch = self._frame()
        channel.witness(self.mean)
        channel.witness(self.scale)
        distance = 0
        if channel.reading:
            bin_, low, high = self._find(channel.target(), origin, pitch)
        else:
            distance = _wrapping_sum(step_of(self.accuracy, value), -centre)
            bin_ = float(distance >> shift)
            low, high = self._edge(bin_, origin, pitch), self._edge(bin_ + 1.0, origin, pitch)
        if low == high:
            distance = _escape(channel, distance)
        else:
            channel.narrow(low, high)
            distance = (int(bin_) << shift) | channel.raw(distance, shift)
        return value_at(self.accuracy, _wrapping_sum(centre, distance))

    def _frame(self) -> tuple[int, int, float, float]:
        """Bin b holds the 2**shift steps from `centre + (b << shift)` on, and starts at the place
        `origin + b * pitch` in the table."""
        mean, scale = self.locate()
        if self.accuracy != 1:
            mean, scale = mean / self.accuracy, scale / self.accuracy
        mean = lanes.minimum(lanes.maximum(mean, -(2.0**62)), 2.0**62)
        scale = lanes.minimum(lanes.maximum(scale, 2.0**-30), 2.0**60)
        shift = max((exact.float_bits(scale) >> 52) - 1023 - _FINE_BITS, 0)
        centre, places_a_step = int(mean), self.resolution / scale
        origin = self.reach * self.resolution - (mean - centre + 0.5) * places_a_step
        return centre, shift, origin, places_a_step * exact.power_of_two(shift)

    def _edge(self, bin_: float, origin: float, pitch: float) -> int:
        return int(self._shares_below(origin + bin_ * pitch))

    def _find(self, point: int, origin: float, pitch: float) -> tuple[float, int, int]:
        """The bin that holds a point, and its share; an empty one for the escape."""
        if point == _ESCAPE:
            return 0.0, 0, 0
        place = _interpolated(self.guide, point * 2.0**-_CELL_BITS)
        bin_ = lanes.floor((place - origin) * (1.0 / pitch))
        low, high = self._edge(bin_, origin, pitch), self._edge(bin_ + 1.0, origin, pitch)
        while point < low:
            bin_ -= 1.0
            low, high = self._edge(bin_, origin, pitch), low
        while point >= high:
            bin_ += 1.0
            low, high = high, self._edge(bin_ + 1.0, origin, pitch)
        return bin_, low, high


@kernel
def _interpolated(table: NDArray[np.float64], place: float) -> float:
    index = int(place)
    here, following = lanes.load(table, index, 0), lanes.load(table, index + 1, 0)
    return float(here + (following - here) * (place - index))


@kernel
def _wrapping_sum(a: int, b: int) -> int:
    return int(np.int64(np.uint64(a) + np.uint64(b)))


@kernel
def _escape(channel: Any, distance: int) -> int:
    channel.narrow(_ESCAPE, TOTAL)
    sign = -channel.raw(distance < 0, 1)
    length = channel.count(exact.bit_length(distance ^ sign))
    if length > 63:
        raise DamagedError("an escaped value is longer than 63 bits")
    return int(channel.raw(distance ^ sign, length) ^ sign)
