"""`max_error`: moves each value to a point of a grid, and codes the point's index exactly.

The grid depends on the bound and the dtype alone, and a point stays where it is. So the error
does not grow when an array is decoded and encoded again, whatever else has changed in it.
"""

import functools
import math
import numbers
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.errors import ArgumentError, ArgumentTypeError, DamagedError
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_flag, code_float
from mixcode.models.arrays.fills import COMMON_FILLS, CUSTOMARY_FILLS, beside, stand_ins, suspects
from mixcode.models.arrays.floats import code_floats, write_near_grid
from mixcode.models.arrays.frame import Flags, Frame
from mixcode.models.arrays.grids import Grid
from mixcode.models.arrays.holes import MOST_SENTINELS, find_sentinels, repeated_values
from mixcode.models.arrays.integers import code_integers, code_mask
from mixcode.models.arrays.rounding import FloatRounding, IntegerRounding, Rounding
from mixcode.models.arrays.survey import Census

_ERROR_BITS = 12  # the bound is rounded down to this many, so that it is cheap to send
_FEW_VALUES = 16  # too few to tell a sentinel from the rest
_FEW_MISSES = 256  # up to one value in this many is cheaper as a hole than as a miss


@dataclass(frozen=True)
class Tolerance:
    error: float = 0.0
    exact: tuple[Any, ...] = ()
    cautious: bool = False  # `exact` may lack a fill value, and integers may be codes or dates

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
        entries = list(exact) if listed else np.ravel(exact).tolist()
        values = [entry for entry in entries if entry is not ...]
        if not all(isinstance(value, numbers.Complex) for value in values):
            raise ArgumentTypeError(f"exact must be a list of numbers, not {exact!r}")
        plain = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        return cls(error, plain, cautious=len(values) < len(entries))

    def for_parts(self, values: NDArray[Any]) -> "Tolerance":
        """For the real and imaginary parts. A number that is not finite must keep both."""
        odd = values[~np.isfinite(values)]
        if any(np.any(np.isfinite(part) & (part != 0)) for part in (odd.real, odd.imag)):
            return EXACTLY
        parts = (part for value in self.exact for part in (value.real, value.imag) if part)
        zero = (0,) if 0 in self.exact else ()  # any other value is told by a non-zero part
        error = self.error * 0.707  # just under the root of a half
        return replace(self, error=error, exact=(*parts, *zero))

    def listed(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """The exact values as this dtype holds them."""
        reals = [value.real for value in self.exact if not value.imag]
        if dtype.kind == "f":
            return np.array([value for value in reals if abs(value) < 2**1024], float).astype(dtype)
        limits = np.iinfo(dtype)
        fitting = [value for value in reals if limits.min <= value <= limits.max]
        return np.array([int(value) for value in fitting if value == int(value)], dtype)

    def guarded(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """The values that are neither lost nor gained."""
        listed = self.listed(dtype)
        return np.append(listed, _customary(dtype)) if self.cautious else listed


EXACTLY = Tolerance()
_COMMON = Tolerance(exact=COMMON_FILLS)


@functools.cache
def _customary(dtype: np.dtype[Any]) -> NDArray[Any]:
    """Also as they are after a time as float32."""
    fills = np.array(CUSTOMARY_FILLS, float)
    fills = np.append(fills, fills.astype(np.float32)).astype(dtype)
    return np.unique(fills[np.isfinite(fills)])


@dataclass(frozen=True)
class Rounded:
    """A plane as the decoder will have it."""

    error: float
    rounding: Rounding
    indices: Keys
    values: NDArray[Any]
    apart: Flags  # listed values, sentinels, and what is not finite
    missed: Flags  # the other values that are not their points

    def suits_misses(self) -> bool:
        """Whether many values miss their points, and few points are beyond the even grid."""
        count = np.count_nonzero(self.missed)
        if isinstance(self.rounding, IntegerRounding) or count * _FEW_MISSES <= len(self.values):
            return False
        return bool(4 * np.count_nonzero(np.abs(self.indices) > self.rounding.last) < count)


def code_exactly(channel: Channel, values: NDArray[Any], frame: Frame) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return code_floats(channel, values, frame)
    return code_integers(channel, values.astype(np.int64), frame).astype(values.dtype)


def code_numbers(
    channel: Channel, values: NDArray[Any], frame: Frame, tolerance: Tolerance
) -> NDArray[Any]:
    """Code a plane of integers or floats, and give it as the decoder will have it."""
    rounded = None if channel.reading else round_plane(values, tolerance)
    if rounded and rounded.suits_misses():
        # Holes among the data would spoil the predictions. A miss is nearly told by its index.
        code_flag(channel, False)
        grid = Grid(rounded.rounding.step)
        return write_near_grid(channel, rounded.values, frame, grid, _if_any(rounded.apart))
    if not code_flag(channel, rounded is not None):
        return code_exactly(channel, values, frame)
    rounding = _rounding(code_float(channel, rounded.error if rounded else 0.0), values.dtype)
    indices, holes = np.zeros(frame.size, np.int64), None
    if rounded:
        indices, values = rounded.indices, rounded.values
        holes = _if_any(rounded.apart | rounded.missed)
    holes = code_mask(channel, holes, frame)
    if holes is None:
        return rounding.points(code_integers(channel, indices, frame))
    exceptions = values[holes]
    exceptions = code_exactly(channel, exceptions, frame.listing(len(exceptions)))
    points = rounding.points(code_integers(channel, indices, frame.without(holes)) * ~holes)
    points[holes] = exceptions
    return points


def _if_any(holes: Flags) -> Flags | None:
    return holes if holes.any() else None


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
    if not len(finite) or (tolerance.cautious and dtype.kind != "f"):
        return lossless
    census = Census.of(finite)
    gaps = np.diff(census.values.astype(np.float64))
    if len(census) < _FEW_VALUES and (not len(gaps) or gaps.max() > 2 * error):
        return lossless
    if len(census) * 16 < len(values) and gaps.min() > 2 * error:
        return lossless
    # Once the rest is rounded its gaps are wide, and a sentinel stands out by being off the grid.
    often, room = repeated_values(census)
    rounding = _rounding(error, dtype)
    lone = _off_grid(census.values[often[room > 2 * error]], rounding)
    # A chunk may hold a common fill value only once.
    ends = census.values[[0, -1]][gaps[[0, -1]] > 2 * error]
    found = [find_sentinels(census), lone, ends[np.isin(ends, _COMMON.listed(dtype))]]
    if tolerance.cautious:
        others, guarded = suspects(census), tolerance.guarded(dtype)
        others = others[~np.isin(others, np.concatenate((guarded, *beside(guarded))))]
        found.append(_off_grid(others, rounding))
    return error, np.concatenate(found)


def _off_grid(values: NDArray[Any], rounding: Rounding) -> NDArray[Any]:
    """The first few that rounding would change."""
    return np.asarray(values[rounding.points(rounding.indices(values)) != values][:MOST_SENTINELS])


def round_plane(values: NDArray[Any], tolerance: Tolerance) -> Rounded | None:
    """None where the values are to stay as they are."""
    error, sentinels = _plan(values, tolerance)
    if not error:
        return None
    rounding, guarded = _rounding(error, values.dtype), tolerance.guarded(values.dtype)
    fills = np.append(tolerance.listed(values.dtype), sentinels[sentinels != 0])
    apart = ~np.isfinite(values) | np.isin(values, fills)
    indices = rounding.indices(np.where(apart, 0, values))
    points = rounding.points(indices)
    kept = apart | _among(values, guarded)
    moved = np.where(kept, values, points)
    mistaken = _among(points, guarded) & ~kept  # these would come to mean "missing"
    near = stand_ins(values[mistaken], points[mistaken], rounding, error)
    moved[mistaken] = np.where(np.isin(near, guarded), values[mistaken], near)
    bits = f"u{values.itemsize}"  # which tell −0.0 from 0.0
    missed = (moved.view(bits) != points.view(bits)) & ~apart
    return Rounded(error, rounding, indices, moved, apart, missed)


def _among(values: NDArray[Any], listed: NDArray[Any]) -> Flags:
    """Few of a long list lie within the values' range, and `isin` is slow for a long list."""
    if len(listed):
        numbers = values[~np.isnan(values)]
        listed = listed[(numbers.min() <= listed) & (listed <= numbers.max())]
    return np.isin(values, listed)
