"""The planner that `FastArrayModel` writes with."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel
from mixcode.models.arrays.planning.lossy.plans import field_tolerance
from mixcode.models.arrays.planning.lossy.rounding import round_plane
from mixcode.models.arrays.planning.methods import knots
from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.fast_arrays.planning import columns
from mixcode.models.fast_arrays.planning.columns import Column, Planning
from mixcode.models.fast_arrays.planning.rounding import round_in_place
from mixcode.models.fast_arrays.v1.code import Smooth, column_of
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.stages import INTERLEAVED, MAX_INTERLEAVED, Plan
from mixcode.models.survey.sampling import places_in

LEAST_HASTE = 0.015  # for version 2 where size matters most
_LONG_TABLE = 1000  # rows
_FEW_MISSES = 8  # of a surface: one key in so many
_UNLIKE = 5  # bits by which the steps down unlike columns differ


def _has_unlike_columns(numbers: np.ndarray) -> bool:
    """Whether a table's columns step by very different amounts, or end in different zeros."""
    if numbers.ndim != 2 or numbers.itemsize < 4:
        return False
    rows, width = numbers.shape
    if not 1 < width <= MAX_INTERLEAVED or rows < max(_LONG_TABLE, 16 * width):
        return False
    places = places_in(len(numbers), 31, 1)
    steps = np.sort(np.abs(numbers[places].astype(np.float64) - numbers[places - 1]), axis=0)[15]
    used = np.bitwise_or.reduce(numbers[places].view(f"i{numbers.itemsize}"), axis=0)
    sizes = np.frexp([np.nan_to_num(steps), used & -used])[1]
    return bool(np.ptp(sizes, axis=1).max() > _UNLIKE)


@kernel
def _seems_smooth(floats: np.ndarray, places: np.ndarray, lag: int, error: float) -> bool:
    """Whether most stretches at this lag that move are cubic, well within the error."""
    moving = cubic = 0
    for place in places:
        a, b, c = floats[place - 4 * lag], floats[place - 3 * lag], floats[place - 2 * lag]
        d, e = floats[place - lag], floats[place]
        moving += abs(e - a) > 0
        cubic += abs(a + e - 4 * (b + d) + 6 * c) < min(abs(e - a) / 128, error / 2)
    return 2 * cubic > max(moving, 8)


def _as_smooth(numbers: np.ndarray, tolerance: Tolerance) -> Smooth | None:
    """It rounds them in place, if it finds a surface that few keys miss."""
    values, error, shape = numbers.reshape(-1), tolerance.error, numbers.shape
    lag = 2 * math.prod(shape[shape.index(max(shape)) + 1 :])  # along the longest axis
    suited = error and not tolerance.relative and len(values) >= max(knots.SHORTEST, 4 * lag)
    if not (suited and values.dtype.char in "fd"):
        return None
    smooth = _seems_smooth(values, places_in(len(values), 32), lag, error)
    rounded = round_plane(values, tolerance) if smooth else None
    if not rounded or rounded.apart.mean() > 0.9 or np.abs(rounded.indices).max() > knots.LARGEST:
        return None
    domain = Domain(numbers.shape, rounded.apart if rounded.apart.any() else None)
    if not (surface := knots.find_surface(rounded.indices, domain, rounded.dropped(values))[0]):
        return None
    nearest, sides, _ = surface.rounded()
    misses = (rounded.indices - nearest) * sides
    misses[rounded.apart | rounded.missed | (np.abs(misses) >= -HOLE)] = HOLE
    if _FEW_MISSES * np.count_nonzero(domain.present(misses)) > domain.count:
        return None
    values[:], exactly = rounded.values, SamplePlanner(Tolerance())
    return Smooth(surface, misses.astype(np.int32), rounded.rounding.error, exactly)


@dataclass(frozen=True)
class SamplePlanner:
    tolerance: Tolerance
    haste: float = 0.0  # as `plan_plane` takes it

    def round_opaque(self, array: np.ndarray, members: list[Member]) -> None:
        SurveyPlanner(self.tolerance).round_opaque(array, members)

    def for_field(self, field: np.ndarray) -> "SamplePlanner":
        if not self.tolerance.lossy:
            return self
        own = Tolerance() if field.dtype.kind in "SU" else field_tolerance(field, self.tolerance)
        return SamplePlanner(own, self.haste)

    def repeats(self, strings: np.ndarray) -> tuple[np.ndarray, NDArray[np.int32]]:
        distinct, numbers = np.unique(strings.view(f"V{strings.itemsize}"), return_inverse=True)
        distinct = distinct if 3 * len(distinct) <= 2 * strings.size else distinct[:0]
        return distinct.view(strings.dtype), numbers.astype(np.int32).reshape(strings.shape)

    def plan(self, numbers: np.ndarray) -> Plan | Smooth:
        smooth = _as_smooth(numbers, self.tolerance) if self.haste else None  # not in version 1
        return smooth or self._stages(numbers)

    def _stages(self, numbers: np.ndarray) -> Plan:
        if _has_unlike_columns(numbers):
            apart = np.ascontiguousarray(numbers.T)
            members = tuple(map(self._stages, apart))
            numbers[...] = apart.T
            return Plan(np.array([INTERLEAVED, len(members)]), column_of(numbers), members)
        step = round_in_place(numbers.reshape(-1), self.tolerance) if self.tolerance.lossy else None
        column = Column(column_of(numbers), numbers.shape, haste=self.haste)
        floats = numbers.dtype.kind == "f" and numbers.itemsize >= 4
        plan: Planning = columns.plan_floats if floats else columns.plan_integers
        plan = partial(columns.plan_rounded, step=step) if step else plan
        return columns.plan_periodic(column, plan) or plan(column)
