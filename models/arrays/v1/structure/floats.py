"""Takes structure out of a plane of floats: a mask, a narrower type, a grid, and signs."""

from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import FloatPlan
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of, from_bits, mirror, places_of
from mixcode.models.arrays.v1.structure.integers import (
    code_differences,
    code_exceptions,
    code_integers,
)
from mixcode.models.arrays.v1.syntax import code_flag, code_number
from mixcode.models.arrays.v1.types import Keys, Values

MANTISSA = 52


def code_floats(channel: Channel, plan: FloatPlan) -> Values:
    """Code the floats that are present, bit for bit."""
    values, domain, planner = plan.values, plan.domain, plan.planner
    if code_flag(channel, plan.as_bits()):
        return from_bits(code_integers(channel, bits_of(values), domain, planner), values.dtype)
    mask, exceptions = code_exceptions(channel, plan.mask(), bits_of(values), domain, planner)
    if mask is None:
        return _code_finite(channel, plan)
    values = _code_finite(channel, plan.without(mask))
    values[mask] = from_bits(exceptions, values.dtype)
    return values


def _code_finite(channel: Channel, plan: FloatPlan) -> Values:
    values, domain, planner = plan.values, plan.domain, plan.planner
    if values.itemsize == 8 and code_flag(channel, plan.fits_float32()):
        return _code_finite(channel, plan.narrowed(values.astype(np.float32))).astype(np.float64)
    grid = plan.grid()
    if code_flag(channel, grid is not None):
        return _code_on_grid(channel, plan, (grid or Grid()).code(channel))
    if not code_flag(channel, plan.splits_signs()):
        return _code_keys(channel, plan)
    sizes = _code_keys(channel, planner.floats(np.abs(values), domain))
    signs = np.signbit(values).astype(np.int64)
    return np.where(code_integers(channel, signs, domain.companion(), planner), -sizes, sizes)


def _code_on_grid(channel: Channel, plan: FloatPlan, grid: Grid) -> Values:
    """Each value's nearest point, then how many floats it lies from there."""
    values, domain, planner = plan.values, plan.domain, plan.planner
    indices = np.zeros(domain.size, np.int64) if channel.reading else grid.indices(values)
    indices = code_integers(channel, indices, domain, planner)
    points = places_of(grid.points(indices, values.dtype))
    misses = code_integers(channel, places_of(values) - points, domain.companion(indices), planner)
    return from_bits(mirror(points + misses, values.itemsize), values.dtype)


def _code_keys(channel: Channel, plan: FloatPlan) -> Values:
    wasted_bits = MANTISSA - code_number(channel, MANTISSA - plan.wasted_bits(), MANTISSA)
    keys, dtype = keys_of(plan.values, wasted_bits), plan.values.dtype

    def code_table(channel: Channel, table: Keys, domain: Domain) -> Keys:
        listed = plan.planner.floats(_floats_of(table, wasted_bits, dtype), domain)
        return keys_of(code_floats(channel, listed), wasted_bits)

    if code_flag(channel, plan.is_huge()):
        keys = code_integers(channel, keys, plan.domain, plan.planner)
    else:
        keys = code_differences(channel, plan.keyed(keys, wasted_bits), wasted_bits, code_table)
    return _floats_of(keys, wasted_bits, dtype)


def keys_of(values: Values, wasted_bits: int) -> Keys:
    return places_of(values.astype(np.float64, copy=False)) >> wasted_bits


def _floats_of(keys: Keys, wasted_bits: int, dtype: np.dtype[Any]) -> Values:
    signs = keys >> 63
    return ((keys ^ signs) << wasted_bits | signs << 63).view(np.float64).astype(dtype, copy=False)
