"""The planner that `ArrayModel` writes with."""

from dataclasses import dataclass, replace

import numpy as np

from mixcode.dtypes import has_overlaps
from mixcode.models.arrays.planning.lossy import plans
from mixcode.models.arrays.planning.lossy.rounding import Dropped, round_plane
from mixcode.models.arrays.planning.structure import columns
from mixcode.models.arrays.planning.structure.planes import IntegerSurvey, plan_floats
from mixcode.models.arrays.planning.structure.scaling import plan_means, plan_scaled
from mixcode.models.arrays.tolerance import EXACTLY, Tolerance
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import IntegerPlan, NumberPlan, Planner
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.arrays.v1.structure.records import MAX_RUNS, runs_of
from mixcode.models.arrays.v1.types import Array, Keys

LEAST_RUN = 512  # bytes, on average, that repay a plane of their own


@dataclass(frozen=True)
class SurveyPlanner(Planner):
    """Chooses by surveys and trials of the values, and rounds them within the tolerance."""

    tolerance: Tolerance = EXACTLY
    dropped: Dropped | None = None  # what rounding took from each index of the column at hand

    interleaving = staticmethod(columns.find_interleaving)
    split = staticmethod(columns.choose_split)
    floats = plan_floats

    def repeats_rows(self, array: Array) -> bool:
        return not self.tolerance.lossy and columns.has_repeated_rows(array)

    def round_opaque(self, array: Array, members: list[Member]) -> None:
        if self.tolerance.lossy and not has_overlaps(array.dtype):
            planes = {offset for offset, dtype in members if dtype.base.kind != "V"}
            plans.round_within_bytes(array, planes, self.tolerance)

    def joins_fields(self, array: Array) -> bool:
        runs = len(runs_of(array.dtype))
        return runs <= MAX_RUNS and (runs == 1 or array.nbytes >= runs * LEAST_RUN)

    def for_field(self, field: Array) -> Planner:
        if not self.tolerance.lossy:
            return self
        return replace(self, tolerance=plans.field_tolerance(field, self.tolerance))

    def numbers(self, values: Array, domain: Domain) -> NumberPlan:
        if rounded := round_plane(values, self.tolerance):
            planner = replace(self, dropped=rounded.dropped(values))
            return plans.plan_rounded(NumberPlan(planner, rounded.values, domain), rounded)
        plan = NumberPlan(self, values, domain)
        if values.dtype != np.float64 or domain.version == 1:
            return plan
        plan.floats = floats = self.floats(values, domain)
        plain = floats.as_bits or floats.fits_float32 or floats.grid
        return plan if plain else plan_scaled(plan) or plan_means(plan, floats.mask) or plan

    def integers(self, keys: Keys, domain: Domain) -> IntegerPlan:
        return IntegerSurvey(self, keys, domain, dropped=self.dropped)
