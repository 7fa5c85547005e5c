"""The choices for a plane of floats, from its histogram."""

import functools

import numpy as np

from mixcode.models.arrays.planning.structure.integers import IntegerSurvey, local_step
from mixcode.models.arrays.planning.structure.masks import find_mask
from mixcode.models.arrays.v1.engine.cells import LARGEST
from mixcode.models.arrays.v1.planner import FloatPlan, IntegerPlan
from mixcode.models.arrays.v1.structure.floats import MANTISSA, keys_of
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of
from mixcode.models.arrays.v1.types import Flags, Keys, Values
from mixcode.models.survey.grids import binary_grid, find_grid
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.steps import wasted_bits_of


class FloatSurvey(FloatPlan):
    @functools.cached_property
    def histogram(self) -> Histogram:
        """Of the finite values."""
        present = self.domain.present(self.values)
        return Histogram.of(present if self._all_finite else present[np.isfinite(present)])

    @functools.cached_property
    def _all_finite(self) -> bool:
        return bool(np.isfinite(self.domain.present(self.values)).all())

    def as_bits(self) -> bool:
        if not self._all_finite:
            some_finite = np.isfinite(self.domain.present(self.values)).any()
            if not (some_finite and self.domain.may_nest):
                return True
        return len(self.histogram) < 3

    def mask(self) -> Flags | None:
        fills = find_mask(self.values, self.domain, self.histogram)
        if self._all_finite:
            return fills
        others: Flags = ~np.isfinite(self.values)
        return others if fills is None else fills | others

    def fits_float32(self) -> bool:
        return np.array_equal(self.histogram.values.astype(np.float32), self.histogram.values)

    def narrowed(self, values: Values) -> FloatPlan:
        plan = FloatSurvey(self.planner, values, self.domain)
        plan.histogram = Histogram(self.histogram.values.astype(np.float32), self.histogram.counts)
        return plan

    def grid(self) -> Grid | None:
        return self._grid if self.domain.may_nest else None

    @functools.cached_property
    def _grid(self) -> Grid | None:
        spare = self._wasted_bits - (MANTISSA - np.finfo(self.values.dtype).nmant)
        if grid := find_grid(self.histogram.values, spare):
            return grid
        # Only integers can have a step taken out, so floats of like size become those.
        ends = self.histogram.values[[0, -1]].astype(np.float64)
        if self.domain.depth or not 0 < ends[1] / 4 < ends[0]:
            return None
        step = local_step(bits_of(self.values), self.domain)
        return binary_grid(self.histogram.values) if step >> spare > 1 else None

    def splits_signs(self) -> bool:
        return self.domain.may_nest and _is_mirrored(self.histogram, self._wasted_bits)

    def wasted_bits(self) -> int:
        return self._wasted_bits

    @functools.cached_property
    def _wasted_bits(self) -> int:
        return wasted_bits_of(bits_of(self.histogram.values.astype(np.float64)), MANTISSA)

    def is_huge(self) -> bool:
        return float(np.abs(self.histogram.values[[0, -1]]).max()) > LARGEST

    def keyed(self, keys: Keys, wasted_bits: int) -> IntegerPlan:
        plan, own = IntegerSurvey(self.planner, keys, self.domain), self.histogram
        if own.values.all():  # or else it has counted both zeros as one
            plan.histogram = Histogram(keys_of(own.values, wasted_bits), own.counts)
        return plan


def _is_mirrored(histogram: Histogram, wasted_bits: int) -> bool:
    """Whether many values occur with both signs, and are too long for that to be chance."""
    sample = histogram.values[places_in(len(histogram), 128)]
    places = np.searchsorted(histogram.values, -sample)
    twins = int(np.sum((histogram.values.take(places, mode="clip") == -sample) & (sample != 0)))
    long = MANTISSA - wasted_bits > len(histogram).bit_length() > 6
    return long and 6 * twins > len(sample)
