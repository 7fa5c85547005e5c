"""Takes structure out of a plane of floats: holes, a narrower type, a grid, and signs."""

import functools
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.engine.cells import LARGEST
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_flag, code_number
from mixcode.models.arrays.frame import Flags, Frame
from mixcode.models.arrays.grids import (
    Grid,
    Values,
    bits_of,
    find_grid,
    from_bits,
    mirror,
    places_of,
)
from mixcode.models.arrays.holes import find_holes
from mixcode.models.arrays.integers import (
    code_holes,
    code_integers,
    code_trend,
    take_census,
)
from mixcode.models.arrays.survey import Census

MANTISSA = 52


def code_floats(channel: Channel, values: Values, frame: Frame) -> Values:
    """Code the floats that are present, bit for bit."""
    census, holes = (None, None) if channel.reading else _survey(values, frame)
    as_bits = not channel.reading and (census is None or len(census) < 3)
    if code_flag(channel, as_bits):
        return from_bits(code_integers(channel, bits_of(values), frame), values.dtype)
    holes, exceptions = code_holes(channel, holes, bits_of(values), frame)
    if holes is None:
        return _code_finite(channel, values, frame, census)
    frame = frame.without(holes)
    values = _code_finite(channel, values, frame, take_census(channel, values, frame))
    values[holes] = from_bits(exceptions, values.dtype)
    return values


def write_near_grid(
    channel: Channel, values: Values, frame: Frame, grid: Grid, holes: Flags | None
) -> Values:
    """Answer `code_floats` without a survey, for a grid and holes that the writer knows."""
    code_flag(channel, False)  # not as bits
    holes, _ = code_holes(channel, holes, bits_of(values), frame)
    if values.itemsize == 8:
        code_flag(channel, False)  # not as float32
    code_flag(channel, True)
    _code_on_grid(
        channel, values, frame if holes is None else frame.without(holes), grid.code(channel)
    )
    return values


def _survey(values: Values, frame: Frame) -> tuple[Census | None, Flags | None]:
    """A census of the finite values, and where the others and any fill values lie."""
    present = frame.present(values)
    finite = np.isfinite(present)
    complete = bool(finite.all())
    if not finite.any() or not (complete or frame.may_nest):
        return None, None
    census = Census.of(present if complete else present[finite])
    holes = find_holes(values, frame, census)
    if not complete:
        holes = ~np.isfinite(values) if holes is None else holes | ~np.isfinite(values)
    return census, holes


def _code_finite(channel: Channel, values: Values, frame: Frame, census: Census | None) -> Values:
    narrowed = census and Census(census.values.astype(np.float32), census.counts)
    fits = census and narrowed and np.array_equal(narrowed.values, census.values)
    if values.itemsize == 8 and code_flag(channel, fits):
        return _code_finite(channel, values.astype(np.float32), frame, narrowed).astype(np.float64)
    drop = _unused_bits(census) if census else 0
    grid = find_grid(census, drop) if census and frame.may_nest else None
    if code_flag(channel, grid is not None):
        return _code_on_grid(channel, values, frame, (grid or Grid()).code(channel))

    if not code_flag(channel, census and frame.may_nest and _is_mirrored(census, drop)):
        return _code_keys(channel, values, frame, census, drop)
    sizes = np.abs(values)
    sizes = _code_keys(channel, sizes, frame, take_census(channel, sizes, frame), drop)
    signs = np.signbit(values).astype(np.int64)
    return np.where(code_integers(channel, signs, frame.beside()), -sizes, sizes)


def _is_mirrored(census: Census, drop: int) -> bool:
    """Whether many values occur with both signs, and are too long for that to be chance."""
    sample = census.values[Frame((len(census),)).sample(128)]
    places = np.searchsorted(census.values, -sample)
    twins = int(np.sum((census.values.take(places, mode="clip") == -sample) & (sample != 0)))
    long = MANTISSA - drop > len(census).bit_length() > 6
    return long and 6 * twins > len(sample)


def _code_keys(
    channel: Channel, values: Values, frame: Frame, census: Census | None, drop: int
) -> Values:
    drop = MANTISSA - code_number(channel, MANTISSA - drop, MANTISSA)
    keys = _keys_of(values, drop)
    if code_flag(channel, census and float(np.abs(census.values[[0, -1]]).max()) > LARGEST):
        return _floats_of(code_integers(channel, keys, frame), drop, values.dtype)
    code_table = functools.partial(_code_table, drop, values.dtype)
    if census and census.values.all():  # or else it has counted both zeros as one
        census = Census(_keys_of(census.values, drop), census.counts)
    else:
        census = take_census(channel, keys, frame)
    keys = code_trend(channel, keys, frame, drop, census, code_table)
    return _floats_of(keys, drop, values.dtype)


def _code_on_grid(channel: Channel, values: Values, frame: Frame, grid: Grid) -> Values:
    """Each value's nearest point, then how many floats it lies from there."""
    blank = np.zeros(frame.size, np.int64)
    indices = code_integers(channel, blank if channel.reading else grid.indices(values), frame)
    points = places_of(grid.points(indices, values.dtype))
    misses = code_integers(channel, places_of(values) - points, frame.beside(indices))
    return from_bits(mirror(points + misses, values.itemsize), values.dtype)


def _code_table(
    drop: int, dtype: np.dtype[Any], channel: Channel, keys: Keys, frame: Frame
) -> Keys:
    return _keys_of(code_floats(channel, _floats_of(keys, drop, dtype), frame), drop)


def _unused_bits(census: Census) -> int:
    """How many of the lowest mantissa bits are zero in every value, as a float64."""
    used = int(np.bitwise_or.reduce(bits_of(census.values.astype(np.float64)))) | 1 << MANTISSA
    return (used & -used).bit_length() - 1


def _keys_of(values: Values, drop: int) -> Keys:
    return places_of(values.astype(np.float64, copy=False)) >> drop


def _floats_of(keys: Keys, drop: int, dtype: np.dtype[Any]) -> Values:
    signs = keys >> 63
    return ((keys ^ signs) << drop | signs << 63).view(np.float64).astype(dtype, copy=False)
