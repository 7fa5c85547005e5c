"""`max_error`: moves each value to a point of a grid, and codes the point's index exactly.

The grid depends on the bound and the dtype alone, and a point stays where it is. So the error
does not grow when an array is decoded and encoded again, whatever else has changed in it.
"""

import math
import numbers
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.errors import ArgumentError, ArgumentTypeError, DamagedError
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_flag, code_float
from mixcode.models.arrays.floats import code_floats
from mixcode.models.arrays.frame import Flags, Frame
from mixcode.models.arrays.holes import MOST_SENTINELS, find_sentinels, repeated_values
from mixcode.models.arrays.integers import code_integers, code_mask
from mixcode.models.arrays.rounding import FloatRounding, IntegerRounding, Rounding
from mixcode.models.arrays.survey import Census

_ERROR_BITS = 12  # the bound is rounded down to this many, so that it is cheap to send
_FEW_VALUES = 16  # too few to tell a sentinel from the rest


@dataclass(frozen=True)
class Tolerance:
    error: float = 0.0
    exact: tuple[Any, ...] = ()

    @classmethod
    def of(cls, max_error: Any, exact: Any) -> "Tolerance":
        """From a user's arguments, checked."""
        if isinstance(max_error, bool) or not isinstance(max_error, numbers.Real | None):
            raise ArgumentTypeError(f"max_error must be a number or None, not {max_error!r}")
        given: Any = max_error.item() if isinstance(max_error, np.generic) else max_error or 0
        if not 0 <= given < math.inf:
            raise ArgumentError(f"max_error must be finite and not negative, not {max_error!r}")
        error = float(min(given, sys.float_info.max))
        error = math.nextafter(error, 0) if error > given else error  # a long integer may round up
        listed = isinstance(exact, list | tuple | set | frozenset)
        values = list(exact) if listed else np.ravel(exact).tolist()
        if not all(isinstance(value, numbers.Complex) for value in values):
            raise ArgumentTypeError(f"exact must be a list of numbers, not {exact!r}")
        return cls(error, tuple(v.item() if isinstance(v, np.generic) else v for v in values))

    def for_parts(self, values: NDArray[Any]) -> "Tolerance":
        """For the real and imaginary parts. A number that is not finite must keep both."""
        odd = values[~np.isfinite(values)]
        if any(np.any(np.isfinite(part) & (part != 0)) for part in (odd.real, odd.imag)):
            return EXACTLY
        parts = (part for value in self.exact for part in (value.real, value.imag) if part)
        zero = (0,) if 0 in self.exact else ()  # any other value is told by a non-zero part
        return Tolerance(self.error * 0.707, (*parts, *zero))  # just under the root of a half

    def listed(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """The exact values as this dtype holds them."""
        reals = [value.real for value in self.exact if not value.imag]
        if dtype.kind == "f":
            return np.array([value for value in reals if abs(value) < 2**1024], float).astype(dtype)
        limits = np.iinfo(dtype)
        fitting = [value for value in reals if limits.min <= value <= limits.max]
        return np.array([int(value) for value in fitting if value == int(value)], dtype)


EXACTLY = Tolerance()
_NINES = [(10**digits - 1) / 10**places for digits in range(2, 9) for places in range(digits - 1)]
_CUSTOMARY = Tolerance(exact=(*_NINES, *(-fill for fill in _NINES), 32767, -32767, -32768, 65535))


def code_exactly(channel: Any, values: NDArray[Any], frame: Frame) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return code_floats(channel, values, frame)
    return code_integers(channel, values.astype(np.int64), frame).astype(values.dtype)


def code_numbers(
    channel: Any, values: NDArray[Any], frame: Frame, tolerance: Tolerance
) -> NDArray[Any]:
    """Code a plane of integers or floats, and give it as the decoder will have it."""
    error, sentinels = (0.0, values[:0]) if channel.reading else _plan(values, tolerance)
    if not code_flag(channel, error):
        return code_exactly(channel, values, frame)
    rounding = _rounding(code_float(channel, error), values.dtype)
    indices, holes = np.zeros(frame.size, np.int64), None
    if not channel.reading:
        indices, values, holes = _round(values, rounding, sentinels, tolerance.listed(values.dtype))
    holes = code_mask(channel, holes, frame)
    if holes is None:
        return rounding.points(code_integers(channel, indices, frame))
    exceptions = values[holes]
    exceptions = code_exactly(channel, exceptions, frame.listing(len(exceptions)))
    points = rounding.points(code_integers(channel, indices, frame.without(holes)) * ~holes)
    points[holes] = exceptions
    return points


def _rounding(error: float, dtype: np.dtype[Any]) -> Rounding:
    if not error >= (1 if dtype.kind != "f" else float(np.finfo(dtype).smallest_subnormal)):
        raise DamagedError("an array's error bound is impossibly small")
    return (FloatRounding if dtype.kind == "f" else IntegerRounding)(error, dtype)


def _plan(values: NDArray[Any], tolerance: Tolerance) -> tuple[float, NDArray[Any]]:
    """The bound to use, or 0 where rounding would gain nothing, and the sentinels."""
    dtype, lossless = values.dtype, (0.0, values[:0])
    fraction, exponent = math.frexp(tolerance.error)
    error = math.ldexp(math.floor(fraction * 2**_ERROR_BITS), exponent - _ERROR_BITS)
    if error < (float(np.finfo(dtype).smallest_normal) / 1024 if dtype.kind == "f" else 1):
        return lossless
    finite = values[np.isfinite(values)]
    if not len(finite):
        return lossless
    census = Census.of(finite)
    gaps = np.diff(census.values.astype(np.float64))
    if len(census) < _FEW_VALUES and (not len(gaps) or gaps.max() > 2 * error):
        return lossless
    if len(census) * 16 < len(values) and gaps.min() > 2 * error:
        return lossless
    # Once the rest is rounded its gaps are wide, and a sentinel stands out by being off the grid.
    often, room = repeated_values(census)
    lone, rounding = census.values[often[room > 2 * error]], _rounding(error, dtype)
    lone = lone[rounding.points(rounding.indices(lone)) != lone]
    # A chunk may hold a customary fill value only once.
    ends = census.values[[0, -1]][gaps[[0, -1]] > 2 * error]
    ends = ends[np.isin(ends, _CUSTOMARY.listed(dtype))]
    return error, np.union1d(find_sentinels(census), np.append(lone[:MOST_SENTINELS], ends))


def _round(
    values: NDArray[Any], rounding: Rounding, sentinels: NDArray[Any], listed: NDArray[Any]
) -> tuple[Keys, NDArray[Any], Flags | None]:
    """The indices; the values with what is to stand where the point will not do; and where."""
    holes = ~np.isfinite(values)
    holes |= np.isin(values, np.concatenate((listed, sentinels[sentinels != 0])))
    indices = rounding.indices(np.where(holes, 0, values))
    if len(listed):  # a value must not turn into one that means "missing", so it stops just short
        points = rounding.points(indices)
        mistaken = np.isin(points, listed) & ~holes
        near, own = points[mistaken], values[mistaken]
        if values.dtype.kind == "f":
            short = np.nextafter(near, own)
        else:
            short = np.where(own > near, near + 1, near - 1)
        values = values.copy()
        values[mistaken] = np.where(np.isin(short, listed), own, short)
        holes |= mistaken
    return indices, values, holes if holes.any() else None
