"""Turns rounded values into plans, and rounds the fields that get no plane of their own."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from mixcode.models.arrays.planning.lossy.rounding import Rounded, round_plane
from mixcode.models.arrays.planning.methods.search import fit_logarithms
from mixcode.models.arrays.planning.structure.masks import find_mask
from mixcode.models.arrays.tolerance import EXACTLY, Tolerance
from mixcode.models.arrays.v1.methods.logarithms import OCTAVES
from mixcode.models.arrays.v1.methods.numeric import SHORT_PLANE
from mixcode.models.arrays.v1.planner import FloatPlan, Form, NumberPlan
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.arrays.v1.structure.members import as_numbers, flat_native
from mixcode.models.arrays.v1.structure.quantizers import FloatQuantizer, RelativeQuantizer
from mixcode.models.arrays.v1.types import Array, Flags, Keys
from mixcode.models.survey.histogram import Histogram

_FEW_MISSES = 256  # up to one value in this many is cheaper under the mask than as a miss


def plan_rounded(plan: NumberPlan, rounded: Rounded) -> NumberPlan:
    rounding, indices, mask = rounded.rounding, rounded.indices, rounded.apart | rounded.missed
    quantizer = rounding.quantizer
    if isinstance(quantizer, FloatQuantizer) and _suits_misses(rounded, quantizer):
        # A mask among the data would spoil the predictions. A miss is nearly told by its index.
        floats = FloatPlan(plan.planner, plan.values, plan.domain, False, rounded.apart)
        return replace(plan, floats=replace(floats, grid=Grid(quantizer.step)))
    if isinstance(quantizer, RelativeQuantizer) and _passes_zero(indices, mask, quantizer):
        plan.logarithms, mask = fit_logarithms, mask | (indices == 0)
        rest = plan.domain.without(mask)
        backgrounds = find_mask(indices, rest, Histogram.of(rest.present(indices)))
        mask = mask if backgrounds is None else mask | backgrounds
    plan.error, plan.relative = rounding.error, rounding.relative
    return replace(plan, form=Form.RELATIVE if plan.relative else None, indices=indices, mask=mask)


def _suits_misses(rounded: Rounded, quantizer: FloatQuantizer) -> bool:
    """Whether many values miss their points, and few points are beyond the even grid."""
    count = np.count_nonzero(rounded.missed)
    many = count * _FEW_MISSES > len(rounded.values)
    return bool(many and 4 * np.count_nonzero(np.abs(rounded.indices) > quantizer.last) < count)


def _passes_zero(indices: Keys, mask: Flags, quantizer: RelativeQuantizer) -> bool:
    """Whether the indices are logarithms of both signs, with no even cells to bridge them."""
    indices = indices[~mask & (indices != 0)]
    if not quantizer.octave or len(indices) <= SHORT_PLANE or not indices.min() < 0 < indices.max():
        return False
    sizes = np.abs(indices)
    bridged = 16 * np.count_nonzero(sizes < 2 * quantizer.first) > len(sizes)
    return not bridged and int(sizes.max() - sizes.min()) < OCTAVES * quantizer.octave


def field_tolerance(field: Array, tolerance: Tolerance) -> Tolerance:
    """What is allowed in `as_numbers(field)`."""
    numbers = as_numbers(field)
    if numbers is field:
        return tolerance
    return tolerance.for_parts(field) if numbers.dtype.kind == "f" else EXACTLY


def round_within_bytes(
    array: Array, planes: Container[int], tolerance: Tolerance, offset: int = 0
) -> None:
    """Round in place the fields that will be coded as plain bytes: those not at `planes`."""
    if array.dtype.names is not None:
        fields: Any = array.dtype.fields
        for name in array.dtype.names:
            round_within_bytes(array[name], planes, tolerance, offset + fields[name][1])
    elif offset not in planes and array.dtype.kind in "iufc" and array.size:
        numbers, allowed = as_numbers(array), field_tolerance(array, tolerance)
        if rounded := round_plane(flat_native(numbers), allowed):
            numbers[...] = rounded.values.reshape(numbers.shape)
