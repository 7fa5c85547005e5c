"""Takes structure out of a plane of floats: a mask, a narrower type, a grid, and signs."""

from dataclasses import replace
from functools import partial

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.cells import MANTISSA
from mixcode.models.arrays.v1.planner import FloatPlan, IntegerPlan
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of, from_bits, mirror, places_of
from mixcode.models.arrays.v1.structure.integers import code_apart, code_differences, code_integers
from mixcode.models.arrays.v1.syntax import code_flag, code_number
from mixcode.models.arrays.v1.types import DType, Keys, Values


def code_floats(channel: Channel, plan: FloatPlan) -> Values:
    """Code the floats that are present, bit for bit."""
    values, domain, planner = plan.values, plan.domain, plan.planner
    if code_flag(channel, plan.as_bits):
        return from_bits(code_integers(channel, bits_of(values), domain, planner), values.dtype)
    return code_apart(channel, plan, plan.mask, partial(_code_finite, channel, plan))


def _code_finite(channel: Channel, plan: FloatPlan, domain: Domain) -> Values:
    values, planner, plan = plan.values, plan.planner, replace(plan, domain=domain)
    if values.itemsize == 8 and code_flag(channel, plan.fits_float32):
        return _code_finite(channel, replace(plan, values=values.astype("f4")), domain).astype("f8")
    if code_flag(channel, plan.grid):
        return _code_on_grid(channel, plan, (plan.grid or Grid()).code(channel))
    if not code_flag(channel, plan.splits_signs):
        return _code_keys(channel, plan)
    sizes = _code_keys(channel, replace(plan, values=np.abs(values)))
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
    wasted_bits = MANTISSA - code_number(channel, MANTISSA - plan.wasted_bits, MANTISSA)
    planner, values, domain = plan.planner, plan.values, plan.domain
    keyed = plan.keyed or IntegerPlan(planner, keys_of(values, wasted_bits), domain, wasted_bits)

    def code_table(channel: Channel, table: Keys, domain: Domain) -> Keys:
        listed = planner.floats(_floats_of(table, wasted_bits, values.dtype), domain)
        return keys_of(code_floats(channel, listed), wasted_bits)

    if code_flag(channel, plan.is_huge):
        keys = code_integers(channel, keyed.values, domain, planner)
    else:
        keys = code_differences(channel, keyed, code_table)
    return _floats_of(keys, wasted_bits, values.dtype)


def keys_of(values: Values, wasted_bits: int) -> Keys:
    return places_of(values.astype(np.float64, copy=False)) >> wasted_bits


def _floats_of(keys: Keys, wasted_bits: int, dtype: DType) -> Values:
    signs = keys >> 63
    return ((keys ^ signs) << wasted_bits | signs << 63).view(np.float64).astype(dtype, copy=False)
