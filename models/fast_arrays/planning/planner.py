"""The planner that `FastArrayModel` writes with."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays.planning.lossy.plans import field_tolerance
from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.fast_arrays.planning import columns
from mixcode.models.fast_arrays.planning.columns import Column, Planning
from mixcode.models.fast_arrays.planning.rounding import round_in_place
from mixcode.models.fast_arrays.v1.code import column_of
from mixcode.models.fast_arrays.v1.stages import INTERLEAVED, MAX_INTERLEAVED, Plan
from mixcode.models.survey.sampling import places_in

_LONG_TABLE = 1000  # rows
_UNLIKE = 5  # bits by which the steps down unlike columns differ


def _has_unlike_columns(numbers: NDArray[Any]) -> bool:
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


@dataclass(frozen=True)
class SamplePlanner:
    tolerance: Tolerance

    def round_opaque(self, array: NDArray[Any], members: list[Member]) -> None:
        SurveyPlanner(self.tolerance).round_opaque(array, members)

    def for_field(self, field: NDArray[Any]) -> "SamplePlanner":
        if not self.tolerance.lossy:
            return self
        text = field.dtype.kind in "SU"
        return SamplePlanner(Tolerance() if text else field_tolerance(field, self.tolerance))

    def repeats(self, strings: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
        distinct, numbers = np.unique(strings.view(f"V{strings.itemsize}"), return_inverse=True)
        distinct = distinct if 3 * len(distinct) <= 2 * strings.size else distinct[:0]
        return distinct.view(strings.dtype), numbers.astype(np.int32).reshape(strings.shape)

    def plan(self, numbers: NDArray[Any]) -> Plan:
        if _has_unlike_columns(numbers):
            apart = np.ascontiguousarray(numbers.T)
            members = tuple(map(self.plan, apart))
            numbers[...] = apart.T
            return Plan(np.array([INTERLEAVED, len(members)]), column_of(numbers), members)
        step = round_in_place(numbers.reshape(-1), self.tolerance) if self.tolerance.lossy else None
        column = Column(column_of(numbers), numbers.shape)
        floats = numbers.dtype.kind == "f" and numbers.itemsize >= 4
        plan: Planning = columns.plan_floats if floats else columns.plan_integers
        plan = functools.partial(columns.plan_rounded, step=step) if step else plan
        return columns.plan_periodic(column, plan) or plan(column)
