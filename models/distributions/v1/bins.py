"""A symmetric density with a mean and a scale, cut into the bins of a grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, PredictionError, compiled, exact, kernel, lanes, native
from mixcode.grid import step_of, value_at
from mixcode.models.distributions.v1.search import Searched, search, search_between, step_limits
from mixcode.plugin import TOTAL, lazy

_NARROW = 1e-5  # below this share of the tail, density times width is the more exact
_HUGE = 1e300
_LARGEST_Z = 1e150  # its square is still a float

_ESCAPE = TOTAL - 1  # the one share that no bin has
_FINE_BITS = 7  # a scale spans 2**7 to 2**8 coded bins at most; finer bits are sent raw
_UNIT_BITS = 24  # places in a table are fixed-point numbers
_UNIT = 1 << _UNIT_BITS
_FAR = 2.0**60  # a place that is well off the table, and does not yet overflow
_GUIDE_BITS = 11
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
        # The first test is the quicker, and passes all but the largest of valid parameters.
        usual = (self.scale > 0.0) & (abs(self.mean) + self.scale < _HUGE) & (self.accuracy > 0)
        if lanes.rarely(not usual) and not (
            0.0 < self.scale < math.inf and abs(self.mean) < math.inf and self.accuracy > 0
        ):
            raise PredictionError("mean must be finite; scale and accuracy, finite and positive")
        return self.mean, self.scale

    def exact_cdf(self, z: float) -> float:
        tail = self._tail(min(abs(z), _LARGEST_Z))
        return tail if z < 0 else 1.0 - tail

    standard_cdf = exact_cdf

    def cdf(self, x: float) -> float:
        mean, scale = self.locate()
        return self.standard_cdf((x - mean) / scale)

    def surprisal(self, value: Any) -> float:
        mean, scale = self.locate()
        step_of(self.accuracy, value)
        distance, half = abs(value - mean), 0.5 * self.accuracy
        z = min(distance / scale, _LARGEST_Z)
        near = max(min((distance - half) / scale, _LARGEST_Z), -_LARGEST_Z)
        far = min((distance + half) / scale, _LARGEST_Z)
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
def _fill_cdf(shape: Any, values: NDArray[np.float64]) -> None:
    for index in range(len(values)):
        values[index] = shape.exact_cdf(index / shape.resolution - shape.reach)


class TabulatedBins(Bins):
    """A light-tailed shape, coded in one step from a table of its CDF.

    The table has `resolution` points to a unit of z, out to ±`reach`, where under half a share is
    left. Linear interpolation keeps it monotonic, and costs under 10**-5 bits a symbol. A value
    whose bin has no share is sent after an escape.
    """

    reach = 0
    resolution = 0
    core = 0  # within so many scales of the mean, every bin has a share

    @lazy
    def table(cls: Any) -> NDArray[np.uint32]:
        """The shares below each point; the last is repeated."""
        values = np.empty(2 * cls.reach * cls.resolution + 2)
        _fill_cdf(compiled(cls(0.0, 1.0, 1)), values)
        return np.asarray(np.rint(values * _ESCAPE), np.uint32)

    @lazy
    def guide(cls: Any) -> NDArray[np.int64]:
        """The table's inverse, for a first guess, which never affects the result."""
        points = np.arange(2**_GUIDE_BITS + 1) << _CELL_BITS
        places = np.interp(points, cls.table, np.arange(len(cls.table)))
        places[0], places[-1] = 2 * places[1] - places[2], 2 * places[-2] - places[-3]
        return np.asarray(places * _UNIT).astype(np.int64)

    def standard_cdf(self, z: float) -> float:
        place = min(max(z + self.reach, 0.0), 2.0 * self.reach) * self.resolution
        here, following = float(self.table[int(place)]), float(self.table[int(place) + 1])
        return (here + (following - here) * (place - int(place))) * (1.0 / _ESCAPE)

    def transmit(self, channel: Channel, value: Any) -> Any:
        frame = self._frame()
        if channel.gapless:
            step = 0 if channel.reading else step_of(self.accuracy, value)
            return value_at(self.accuracy, self._transmit_gaplessly(channel, step, frame))
        channel.witness(self.mean)
        channel.witness(self.scale)
        distance = 0
        if channel.reading:
            bin_, low, high = self._guess(channel.estimate(), frame)
            if lanes.rarely(not channel.holds(low, high)):
                bin_, low, high = self._find(channel.target(), frame)
        else:
            distance = _wrapping_sum(step_of(self.accuracy, value), -frame.centre)
            bin_, low, high = distance >> frame.shift, 0, 0
            if abs(float(bin_) * frame.pitch) < _FAR:
                low, high = self._edge(bin_, frame), self._edge(bin_ + 1, frame)
        if lanes.rarely(low == high):
            distance = _escape(channel, distance)
        else:
            channel.narrow(low, high)
            fine = channel.low_bits(distance, frame.shift) if lanes.rarely(frame.shift) else 0
            distance = (bin_ << frame.shift) | fine
        return value_at(self.accuracy, _wrapping_sum(frame.centre, distance))

    def _transmit_gaplessly(self, channel: Channel, step: int, frame: "_Frame") -> int:
        """An escape could spell any value, so here each tail has a share, and is searched."""
        highest = step_limits(self.accuracy)[1]
        extent = abs(float(frame.centre)) + 2.0**14 * exact.power_of_two(frame.shift)
        if lanes.rarely(extent > 0.5 * highest):
            return search(self, channel, step)[0]
        distance = _wrapping_sum(step, -frame.centre)
        bin_, low, high = distance >> frame.shift, 0, 0
        if channel.reading:
            bin_, low, high = self._find(min(max(channel.target(), 1), _ESCAPE - 1), frame)
        elif abs(float(bin_) * frame.pitch) < _FAR:
            low, high = self._edge(bin_, frame), self._edge(bin_ + 1, frame)
        start, low = frame.origin + bin_ * frame.pitch, max(low, 1)
        inside = low < high and start + frame.pitch > self._place(-self.core)
        inside = inside and start <= self._place(self.core) and channel.holds(low, high)
        if lanes.rarely(not inside):
            return self._transmit_tail(channel, step, frame)
        channel.narrow(low, high)
        fine = channel.low_bits(distance, frame.shift) if frame.shift else 0
        return int(frame.centre + (bin_ << frame.shift | fine))

    def _place(self, z: int) -> int:
        return (self.reach + z) * self.resolution * _UNIT

    def _transmit_tail(self, channel: Channel, step: int, frame: "_Frame") -> int:
        first = (self._place(-self.core) - frame.origin) // frame.pitch
        stop = (self._place(self.core) - frame.origin) // frame.pitch + 1
        start, end = max(self._edge(first, frame), 1), self._edge(stop, frame)
        upper = channel.target() >= end if channel.reading else step > frame.centre
        channel.narrow(end if upper else 0, TOTAL if upper else start)
        low, high = step_limits(self.accuracy)
        low = frame.centre + (stop << frame.shift) if upper else low
        high = high if upper else frame.centre + (first << frame.shift) - 1
        below, above = (end / _ESCAPE, 1.0) if upper else (0.0, start / _ESCAPE)
        return search_between(self, channel, step, low, high, below, above)[0]

    def _frame(self) -> "_Frame":
        mean, scale = self.locate()
        if self.accuracy != 1:
            mean, scale = mean / self.accuracy, scale / self.accuracy
        mean = lanes.minimum(lanes.maximum(mean, -(2.0**62)), 2.0**62)
        scale = lanes.minimum(lanes.maximum(scale, 2.0**-24), 2.0**60)
        shift = max((exact.float_bits(scale) >> 52) - 1023 - _FINE_BITS, 0)
        centre, places_a_step = int(mean), self.resolution * _UNIT / scale
        origin = self.reach * self.resolution * _UNIT - (mean - centre + 0.5) * places_a_step
        pitch = places_a_step * exact.power_of_two(shift)
        return _Frame(centre, shift, int(origin), int(pitch), int(2.0**64 / pitch))

    def _edge(self, bin_: int, frame: "_Frame") -> int:
        last = 2 * self.reach * self.resolution * _UNIT
        place = lanes.minimum(lanes.maximum(frame.origin + bin_ * frame.pitch, 0), last)
        return _interpolated(self.table, place, _UNIT_BITS)

    def _guess(self, point: int, frame: "_Frame") -> tuple[int, int, int]:
        place = _interpolated(self.guide, point, _CELL_BITS)
        bin_ = lanes.mulhi(place - frame.origin, frame.inverse_pitch)
        return bin_, self._edge(bin_, frame), self._edge(bin_ + 1, frame)

    def _find(self, point: int, frame: "_Frame") -> tuple[int, int, int]:
        """The bin that holds a point, and its share; an empty one for the escape."""
        if point == _ESCAPE:
            return 0, 0, 0
        bin_, low, high = self._guess(point, frame)
        while point < low:
            bin_ -= 1
            low, high = self._edge(bin_, frame), low
        while point >= high:
            bin_ += 1
            low, high = high, self._edge(bin_ + 1, frame)
        return bin_, low, high


@native
@dataclass
class _Frame:
    """Bin b holds the 2**shift steps from `centre + (b << shift)` on, and starts at the place
    `origin + b * pitch` in the table."""

    centre: int
    shift: int
    origin: int
    pitch: int
    inverse_pitch: int


@kernel
def _interpolated(table: np.ndarray, place: int, fraction_bits: int) -> int:
    index, fraction = place >> fraction_bits, place & ((1 << fraction_bits) - 1)
    here = np.int64(lanes.load(table, index, 0))
    following = np.int64(lanes.load(table, index + 1, 0))
    return int(here + ((following - here) * fraction >> fraction_bits))


@kernel
def _wrapping_sum(a: int, b: int) -> int:
    return int(np.int64(np.uint64(a) + np.uint64(b)))


@kernel
def _escape(channel: Channel, distance: int) -> int:
    channel.narrow(_ESCAPE, TOTAL)
    sign = -channel.low_bits(distance < 0, 1)
    length = channel.count(exact.bit_length(distance ^ sign))
    if length > 63:
        raise DamagedError("an escaped value is longer than 63 bits")
    return int(channel.low_bits(distance ^ sign, length) ^ sign)
