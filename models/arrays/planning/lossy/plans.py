"""Turns rounded values into plans, and rounds the fields that get no plane of their own."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays.planning.lossy.rounding import Rounded, round_plane
from mixcode.models.arrays.planning.structure.masks import find_mask
from mixcode.models.arrays.tolerance import EXACTLY, Tolerance
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.numeric import SHORT_PLANE
from mixcode.models.arrays.v1.planner import FloatPlan
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.arrays.v1.structure.members import as_numbers, flat_native
from mixcode.models.arrays.v1.structure.quantizers import FloatQuantizer
from mixcode.models.arrays.v1.types import Flags
from mixcode.models.arrays.v2.logarithms import OCTAVES
from mixcode.models.arrays.v2.planner import NumberPlan, Planner
from mixcode.models.arrays.v2.quantizers import RelativeQuantizer
from mixcode.models.survey.histogram import Histogram


@dataclass
class _NearGrid(FloatPlan):
    """For floats whose grid and mask are known without a survey."""

    known_grid: Grid
    known_mask: Flags | None

    def as_bits(self) -> bool:
        return False

    def mask(self) -> Flags | None:
        return self.known_mask

    def without(self, mask: Flags) -> FloatPlan:
        return replace(self, domain=self.domain.without(mask))

    def grid(self) -> Grid:
        return self.known_grid


def plan_rounded(planner: Planner, rounded: Rounded, domain: Domain) -> NumberPlan:
    if isinstance(rounded.quantizer, FloatQuantizer) and rounded.suits_misses():
        # A mask among the data would spoil the predictions. A miss is nearly told by its index.
        grid, mask = Grid(rounded.quantizer.step), _if_any(rounded.apart)
        floats = _NearGrid(planner, rounded.values, domain, grid, mask)
        return NumberPlan(rounded.values, floats=floats)
    mask, signed = rounded.apart | rounded.missed, _passes_zero(rounded)
    if signed:
        mask |= rounded.indices == 0
        rest = domain.without(mask)
        backgrounds = find_mask(rounded.indices, rest, Histogram.of(rest.present(rounded.indices)))
        mask = mask if backgrounds is None else mask | backgrounds
    return NumberPlan(
        rounded.values,
        rounded.error,
        rounded.indices,
        _if_any(mask),
        relative=rounded.relative,
        as_logarithms=signed,
        planner=planner,
    )


def _passes_zero(rounded: Rounded) -> bool:
    """Whether the indices are logarithms of both signs, with no even cells to bridge them."""
    quantizer = rounded.quantizer
    if not isinstance(quantizer, RelativeQuantizer) or not quantizer.octave:
        return False
    indices = rounded.indices[~(rounded.apart | rounded.missed) & (rounded.indices != 0)]
    if len(indices) <= SHORT_PLANE or not indices.min() < 0 < indices.max():
        return False
    sizes = np.abs(indices)
    bridged = 16 * np.count_nonzero(sizes < 2 * quantizer.first) > len(sizes)
    return not bridged and int(sizes.max() - sizes.min()) < OCTAVES * quantizer.octave


def _if_any(mask: Flags) -> Flags | None:
    return mask if mask.any() else None


def field_tolerance(field: NDArray[Any], tolerance: Tolerance) -> Tolerance:
    """What is allowed in `as_numbers(field)`."""
    numbers = as_numbers(field)
    if numbers is field:
        return tolerance
    return tolerance.for_parts(field) if numbers.dtype.kind == "f" else EXACTLY


def round_within_bytes(
    array: NDArray[Any], planes: Container[int], tolerance: Tolerance, offset: int = 0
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
