"""A writer's choices: the scaled code's settings, an array's method, and narrow floats' points."""

from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace as Cells
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from mixcode import Channel
from mixcode.entropy.writer import new_writer
from mixcode.models.arrays.planning.lossy.rounding import Rounding, shortened
from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.tolerance import EXACTLY, Tolerance
from mixcode.models.arrays.v1.code import ArrayCode
from mixcode.models.fast_arrays.planning.planner import LEAST_HASTE, SamplePlanner
from mixcode.models.fast_arrays.v1.code import code_array
from mixcode.models.survey.histogram import finite_histogram
from mixcode.models.survey.trials import Code, coded_bits
from mixcode.models.tensors import v1
from mixcode.models.tensors.v1 import MIXED, SCALED, TWO_PART, Values

_SAMPLE, _TABLES_COST = 4096, 2000  # keys; and the bits that scales must save
_START = 512  # bits of the rANS states, which are not worth mixing kilobytes for
_UNMIXED = 256  # bytes of noise, for each byte of the small arrays after it that is not mixed


def _plan(bits: Values) -> tuple[tuple[int, ...], Values | None]:
    used = int(np.bitwise_or.reduce(bits, None)) % 2 ** (8 * bits.itemsize - 1)
    keys = v1.keys_of(bits, wasted := max((used & -used).bit_length() - 1, 0))
    sample, shift, least = np.sort(keys.ravel()[:: keys.size // _SAMPLE | 1]), 0, 0
    if bits.itemsize > 1 and len(sizes := sample[sample > 1]):
        spread = int(sizes[3 * len(sizes) // 4] - sizes[len(sizes) // 4])
        shift = max(spread.bit_length() - 1 - keys.size.bit_length() // 6, 0)
        least = int(sample[len(sample) // 1024])
        least = least if least > 1 else int((keys - 2).min()) + 2  # common zeros stand alone
    while (int(keys.max()) >> shift) - (floor := max((least >> shift) - 1, 0)) >= v1.SYMBOLS:
        shift += 1
    small = int((keys * ((heads := keys >> shift) <= floor)).max()).bit_length()
    spread = np.maximum(sample >> shift, floor).std() * (min(keys.shape) >= 16)
    scales = _scales(np.maximum(heads, floor) - floor, spread) if spread else None
    return (wasted, shift, floor, small), scales


def _scales(symbols: Values, spread: float) -> Values | None:
    """A float's key is about its logarithm, so a line's mean symbol tells its scale."""
    scales, saved = [], 0.0
    for axis in 1, 0:
        means = symbols.sum(axis, np.uint32) / (symbols.shape[axis] * spread)
        saved += (gain := max(means.var() * symbols.size - 4 * len(means), 0))  # less their cost
        steps = np.rint(5 * (means - np.median(means))).clip(-23, 23) * (gain > 0)
        scales.append((steps - steps.min()).astype(np.uint8))
    return np.concatenate(scales)[:, None] if saved > _TABLES_COST else None


@np.errstate(all="ignore")
def write_two_part(channel: Channel, values: Values, bounds: Tolerance = EXACTLY) -> None:
    code_array(channel, values, SamplePlanner(bounds.for_array(values.dtype), LEAST_HASTE))


WRITERS: dict[int, Code] = {
    MIXED: lambda channel, values: ArrayCode(SurveyPlanner()).code(channel, values),
    TWO_PART: write_two_part,
    SCALED: lambda channel, values: v1.code_scaled(channel, values, _plan),
}


def _length(excerpts: list[Values], method: int) -> int:
    return sum(coded_bits(WRITERS[method], each) for each in excerpts)


class Trials:
    """For the arrays of a block. Mixing is slow even to try, so what it did for noise is kept."""

    def __init__(self, level: int) -> None:
        self._level, self._futile, self._spare = level, set[Any](), 0

    def write(self, channel: Channel, values: Values) -> None:
        """A method, and the values by it."""
        rows = values.reshape(-1, values.shape[-1])[:, : 1 << 16]
        bands = np.array_split(rows, min((rows.size >> 16) + 1, len(rows)))
        method = self.choose([bands[len(bands) // 2]], values.nbytes)[0]
        WRITERS[channel.count(method)](channel, values)

    def choose(self, excerpts: list[Values], size: int) -> tuple[int, int]:
        """For `size` bytes: the method, and the excerpts' bits, or 0 if they are like noise."""
        method, least, first, noise = TWO_PART, _length(excerpts, TWO_PART), excerpts[0], False
        if first.itemsize in (1, 2, 4) and (scaled := _length(excerpts, SCALED)) < 1.01 * least:
            least, method = min((least, method), (scaled, SCALED))
            noise = scaled < 8 * len(excerpts) * len(zlib_ng.compress(first.tobytes(), 2))
        kind, hasty = (first.dtype, first.size.bit_length() // 2), self._level <= 6
        if hasty and size <= self._spare:
            self._spare -= size
        elif self._level and not (noise and kind in self._futile):
            mixed = _length([first] if noise else excerpts, MIXED)
            rival = _length([first], method) - _START * (size > 4 * _START) if noise else least
            # Where there is order, mixing learns more from the whole than from excerpts.
            if mixed < rival * (0.99 if hasty else 1) or not (noise or first.nbytes == size):
                return MIXED, mixed * (not noise)
            self._futile |= {kind} if noise else set()
        self._spare += noise * size // _UNMIXED
        return method, least * (not noise)


def _cells(values: Any, limits: Any, tolerance: Tolerance) -> Any:
    """For all of a type's values: the point, which is its own too, and what stands in for that."""
    sizes, ranks = np.unique(np.where(np.isfinite(values), abs(values), 1), return_inverse=True)
    # A caller may check the bounds in bfloat16, which has 8 bits.
    reach = np.maximum(shortened(tolerance.error, 8), shortened(tolerance.relative, 8) * sizes)
    farthest = sizes.searchsorted(sizes + reach, "right") - 1
    stops, points = (sizes - reach).searchsorted(sizes, "right"), np.arange(len(sizes))
    first = (normal := sizes.searchsorted(float(limits.smallest_normal))) * (not tolerance.error)
    while first < len(sizes):
        point = farthest[first] if first else 0
        points[first : stops[point]], first = point, stops[point]
    beside = np.clip(np.arange(len(sizes)), points - 1, np.maximum(points + 1, normal))
    zero = 0.0 if tolerance.error else -0.0  # adding the first makes all zeros one
    return (np.copysign(sizes[each[ranks]], values) + zero for each in (points, beside))


@np.errstate(all="ignore")
def round_narrow(narrow: Any, tolerance: Tolerance) -> None:
    dtype, bits = narrow.dtype, narrow.view(f"u{narrow.itemsize}")
    rounding = Rounding.of(tolerance, np.dtype(np.float32))
    if not (rounding and (histogram := finite_histogram(narrow.astype(np.float32).ravel()))):
        return
    values = (every := np.arange(256**dtype.itemsize, dtype=bits.dtype)).view(dtype).astype(float)
    points, beside = _cells(values, import_module("ml_dtypes").finfo(dtype), tolerance)
    own: Any = Cells(indices=lambda v: v.astype(dtype).view(bits.dtype), points=points.take)
    if (sentinels := replace(rounding, quantizer=own).sentinels(histogram, bits.size)) is not None:
        guarded = rounding.guarded.astype(dtype).astype(float)
        moved = np.where(np.isin(points, guarded), beside, points)
        # These types hold no 999 or 9999, so either end may be a fill value.
        kept = np.isin(values, np.concatenate((guarded, sentinels, histogram.values[[0, -1]])))
        kept |= ~np.isfinite(values) | np.isin(moved, guarded)
        bits[...] = np.where(kept, every, own.indices(moved))[bits]


def round_array(values: Values, tolerance: Tolerance) -> None:
    if values.dtype.isbuiltin == 2:
        round_narrow(values, tolerance)
    else:
        write_two_part(new_writer(), values, tolerance)  # which rounds in place
