"""The planner that `ArrayModel` writes with."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import LimitError
from mixcode.dtypes import has_overlaps
from mixcode.models.arrays.planning.lossy import plans
from mixcode.models.arrays.planning.lossy.rounding import Dropped, round_plane
from mixcode.models.arrays.planning.methods.search import fit_logarithms
from mixcode.models.arrays.planning.structure import columns
from mixcode.models.arrays.planning.structure.floats import FloatSurvey
from mixcode.models.arrays.planning.structure.integers import IntegerSurvey
from mixcode.models.arrays.planning.structure.scaling import find_means, find_scaling, shortened
from mixcode.models.arrays.tolerance import EXACTLY, Tolerance
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import FloatPlan, IntegerPlan, Split
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.arrays.v1.types import Keys, Values
from mixcode.models.arrays.v2.logarithms import LogarithmSettings
from mixcode.models.arrays.v2.planner import NumberPlan, Planner
from mixcode.models.arrays.v2.records import MAX_RUNS, runs_of
from mixcode.plugin import DEFAULT_MEMORY_LIMIT

LEAST_RUN = 512  # bytes, on average, that repay a plane of their own


@dataclass(frozen=True)
class SurveyPlanner(Planner):
    """Chooses by surveys and trials of the values, and rounds them within the tolerance."""

    tolerance: Tolerance = EXACTLY
    dropped: Dropped | None = None  # what rounding took from each index of the column at hand

    def repeats_rows(self, array: NDArray[Any]) -> bool:
        return not self.tolerance.lossy and columns.has_repeated_rows(array)

    def uses(self, items: NDArray[Any]) -> Keys:
        return columns.uses_of(items)

    def check_strings(self, memory: int) -> None:
        if memory > DEFAULT_MEMORY_LIMIT:
            raise LimitError(
                "a string is too long to be read back within the default memory limit; "
                "pass its letters as an array of integers, or its bytes to mixcode.compress"
            )

    def round_opaque(self, array: NDArray[Any], members: list[Member]) -> None:
        if self.tolerance.lossy and not has_overlaps(array.dtype):
            planes = {offset for offset, dtype in members if dtype.base.kind != "V"}
            plans.round_within_bytes(array, planes, self.tolerance)

    def joins_fields(self, array: NDArray[Any]) -> bool:
        runs = len(runs_of(array.dtype))
        return runs <= MAX_RUNS and (runs == 1 or array.nbytes >= runs * LEAST_RUN)

    def for_field(self, field: NDArray[Any]) -> Planner:
        if not self.tolerance.lossy:
            return self
        return replace(self, tolerance=plans.field_tolerance(field, self.tolerance))

    def interleaving(self, series: NDArray[Any]) -> int:
        return columns.find_interleaving(series)

    def split(self, array: NDArray[Any]) -> Split:
        return columns.choose_split(array)

    def numbers(self, values: NDArray[Any], domain: Domain) -> NumberPlan:
        if rounded := round_plane(values, self.tolerance):
            planner = replace(self, dropped=rounded.dropped(values))
            return plans.plan_rounded(planner, rounded, domain)
        if values.dtype != np.float64 or not domain.later_methods:
            return NumberPlan(values)
        floats = FloatSurvey(self, values, domain)
        plain = floats.as_bits() or floats.fits_float32() or floats.grid()
        if found := not plain and find_scaling(values):
            return NumberPlan(values, scaling=found[0], short=shortened(values, *found))
        if averaged := not plain and find_means(floats):
            means, bits = averaged
            sums = shortened(values, means.scaling(len(values)), bits)
            return NumberPlan(values, means=means, short=sums)
        return NumberPlan(values, floats=floats)

    def logarithms(self, keys: Keys, domain: Domain, octave: int) -> LogarithmSettings:
        return fit_logarithms(keys, domain, octave)

    def floats(self, values: Values, domain: Domain) -> FloatPlan:
        return FloatSurvey(self, values, domain)

    def integers(self, keys: Keys, domain: Domain) -> IntegerPlan:
        return IntegerSurvey(self, keys, domain, self.dropped)
