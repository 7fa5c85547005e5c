"""The choices for a plane of keys or of floats, from its histogram and from samples."""

import functools
from dataclasses import dataclass

import numpy as np

from mixcode.models.arrays.planning.lossy.rounding import Dropped
from mixcode.models.arrays.planning.measures import is_numbered, patches, roughness
from mixcode.models.arrays.planning.methods import knots
from mixcode.models.arrays.planning.methods.search import MethodSearch
from mixcode.models.arrays.planning.structure.masks import find_mask
from mixcode.models.arrays.v1.domain import Domain, median
from mixcode.models.arrays.v1.engine.cells import INTEGERS, LARGEST, MANTISSA
from mixcode.models.arrays.v1.methods.dispatch import Method, MethodPlan
from mixcode.models.arrays.v1.methods.knots import Surface
from mixcode.models.arrays.v1.planner import FloatPlan, IntegerPlan, Planner
from mixcode.models.arrays.v1.structure.floats import keys_of
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of
from mixcode.models.arrays.v1.structure.integers import HIGHEST_ORDER
from mixcode.models.arrays.v1.types import Flags, Keys, Values
from mixcode.models.survey.estimates import total_log2
from mixcode.models.survey.grids import binary_grid, find_grid
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import places_in, sample_places
from mixcode.models.survey.steps import common_step, trend_lengths, wasted_bits_of


@dataclass
class IntegerSurvey(IntegerPlan):
    dropped: Dropped | None = None  # by rounding, from the column that this plane may be

    @functools.cached_property
    def surface(self) -> Surface | None:
        """One that beats the engines, for a column's own plane with few places masked."""
        domain, histogram = self.domain, self.histogram
        whole = domain.version > 1 and 16 * domain.count > 15 * domain.size >= 15 * knots.SHORTEST
        small = histogram.values[0] > -knots.LARGEST and histogram.values[-1] < knots.LARGEST
        if not (whole and small and len(histogram) > 8):
            return None
        surface, bits = knots.find_surface(self.values, domain, self.dropped)
        if surface and bits < MethodSearch(self.values, domain, INTEGERS, histogram).tried_bits():
            return surface
        return None

    @functools.cached_property
    def histogram(self) -> Histogram:
        return Histogram.of(self.domain.present(self.values))

    def mask(self) -> Flags | None:
        return None if self.surface else find_mask(self.values, self.domain, self.histogram)

    def origin_and_step(self) -> tuple[int, int]:
        """The origin is 0 or the least key, unless the usual ones are then too large for floats."""
        histogram = self.histogram
        least = int(histogram.values[0])
        span = int(histogram.values[-1]) - least
        if self.surface or span >> 63:
            return 0, 1
        step = common_step(histogram.values) if span else 0  # which stands for a constant
        if 0 <= 8 * least < span <= step << 32 and least % step == 0:
            return 0, step  # which keeps ratios as they are, for logarithms
        if span <= step << 32:
            return least, step
        usual = np.searchsorted(np.cumsum(histogram.counts), histogram.counts.sum() // 2)
        return int(histogram.values[usual]), step

    def scaled(self, keys: Keys, origin: int, step: int) -> IntegerPlan:
        plan = IntegerSurvey(self.planner, keys, self.domain)
        if step == 1:  # a shift makes no surface fit better
            plan.surface = self.surface
        plan.histogram = Histogram((self.histogram.values - origin) // step, self.histogram.counts)
        return plan

    def divisor(self) -> int:
        if self.surface:
            return 0
        rough = _rough_step(self.values, self.domain, self.histogram)
        return rough or local_step(self.values, self.domain)

    def difference_order(self) -> int:
        """How often to difference: once for a sorted or ticking series, and more for one so smooth
        that least squares would run out of precision."""
        domain, histogram = self.domain, self.histogram
        if self.surface or domain.count < 3 or len(histogram) < 3:
            return 0
        present = domain.present(self.values)
        window = min(HIGHEST_ORDER + 1, domain.count - 1)
        ends = places_in(domain.count, 512, window - 1)
        lengths = [0.0, *trend_lengths(present, ends, window - 1, 0.0)]
        steps = present[ends] - present[ends - 1]
        if (least := min(lengths[1:])) < lengths[1] - 14:
            return next(order for order in range(2, len(lengths)) if lengths[order] <= least + 4)
        tick = median(steps)
        ticks = np.count_nonzero(abs(steps - tick) <= abs(tick) >> 20) if tick else 0
        if 32 * np.count_nonzero(steps) < len(steps):  # too few changes in the sample to judge by
            steps = np.diff(present)
        fewer, more = sorted((np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)))
        if 64 * fewer > more and is_numbered(present, histogram):
            return 0
        erratic = window > 2 and lengths[2] > lengths[1]  # so sorted runs, not a smooth slope
        in_order = len(domain.strides) == 1 and fewer * (16 if erratic else 100) < more
        return int(in_order or ticks > 0.6 * len(ends))

    def difference_mask(self, order: int) -> Flags | None:
        """Differences of float keys leap where the exponent changes, which would upset the fit."""
        if order < 2 or not self.domain.may_nest:
            return None
        sizes = np.abs(self.values.astype(np.float64))
        return np.asarray(sizes > 2**16 * (median(sizes[sample_places(self.domain, 256)]) + 1))

    def is_verbatim(self) -> bool:
        """Whether an engine would save less than its settings cost."""
        domain, histogram = self.domain, self.histogram
        width = (int(histogram.values[-1]) - int(histogram.values[0])).bit_length()
        counted = (histogram.entropy() + len(histogram) * width) / domain.count
        predicted = roughness(patches(self.values, domain)) + 1
        return domain.count < 8 or domain.count * (width - min(counted, predicted)) < 64

    def method(self) -> MethodPlan:
        if self.surface:
            return MethodPlan(Method.KNOTS, settings=self.surface)
        return MethodSearch(self.values, self.domain, self.wasted_bits, self.histogram).plan()


def _rough_step(keys: Keys, domain: Domain, histogram: Histogram) -> int:
    """A step that most distances between keys are multiples of, or 0."""
    if len(histogram) < 64 or not domain.may_nest:
        return 0
    sample = keys[sample_places(domain, 384)]
    distances = np.diff(sample)
    distances = distances[distances != 0]
    shared = np.gcd(distances[:-2], distances[2:])
    if len(shared) < 32 or np.count_nonzero(shared == 1) > 0.45 * len(shared):
        return 0
    found = Histogram.of(shared)
    bits, distinct = roughness(patches(keys, domain)), np.unique(sample)
    best, most = 0, 0.4
    for step in found.values[np.argsort(-found.counts, kind="stable")[:4]].tolist():
        if 1 < step < 1 << 62 and step.bit_length() < bits - 1:
            remainders = Histogram.of(distinct % step)
            spent = (remainders.entropy() + 4 * len(remainders)) / len(distinct)
            saved = total_log2(np.array([step])) - spent
            if saved > most and 4 * len(remainders) < len(distinct):
                best, most = step, saved
    return best


def local_step(keys: Keys, domain: Domain) -> int:
    """A step between neighbours, as where each slice was packed from its own origin, or 0."""
    if domain.count < knots.SHORTEST or not domain.may_nest:
        return 0
    places = sample_places(domain, 256, 1)
    places = places if domain.mask is None else places[~domain.mask[places - 1]]
    distances = keys[places] - keys[places - 1]
    distances = distances[distances != 0]
    if len(distances) < 128:
        return 0
    step = int(median(np.gcd.reduce(distances[:120].reshape(-1, 8), axis=1)))
    held = 1 < step < 1 << 62 and 32 * np.count_nonzero(distances % step) < len(distances)
    return step if held and len(np.unique(distances)) > 16 else 0


def plan_floats(planner: Planner, values: Values, domain: Domain) -> FloatPlan:
    plan, present = FloatPlan(planner, values, domain), domain.present(values)
    finite = np.isfinite(present)
    whole = finite.all()
    if not (whole or (finite.any() and domain.may_nest)):
        return plan
    histogram = Histogram.of(present if whole else present[finite])
    if len(histogram) < 3:
        return plan
    plan.as_bits, plan.mask = False, find_mask(values, domain, histogram)
    if not whole:
        plan.mask = ~np.isfinite(values) | (False if plan.mask is None else plan.mask)
    if plan.mask is not None:
        domain = domain.without(plan.mask)
        histogram = Histogram.of(domain.present(values))
    _plan_finite(plan, domain, histogram)
    return plan


def _plan_finite(plan: FloatPlan, domain: Domain, histogram: Histogram) -> None:
    values, distinct = plan.values, histogram.values
    if values.itemsize == 8 and np.array_equal(single := distinct.astype(np.float32), distinct):
        plan.fits_float32, values, distinct = True, values.astype(np.float32), single
    plan.wasted_bits = wasted_bits = wasted_bits_of(bits_of(distinct.astype(np.float64)), MANTISSA)
    if domain.may_nest:
        plan.grid = _find_grid(values, domain, distinct, wasted_bits)
        plan.splits_signs = not plan.grid and _is_mirrored(distinct, wasted_bits)
    if plan.grid:
        return
    plan.is_huge = float(np.abs(distinct[[0, -1]]).max()) > LARGEST
    keys = keys_of(np.abs(values) if plan.splits_signs else values, wasted_bits)
    plan.keyed = keyed = IntegerSurvey(plan.planner, keys, domain, wasted_bits)
    if distinct.all() and not plan.splits_signs:  # or else it has counted both zeros as one
        keyed.histogram = Histogram(keys_of(distinct, wasted_bits), histogram.counts)


def _find_grid(values: Values, domain: Domain, distinct: Values, wasted_bits: int) -> Grid | None:
    spare = wasted_bits - (MANTISSA - np.finfo(values.dtype).nmant)
    if grid := find_grid(distinct, spare):
        return grid
    # Only integers can have a step taken out, so floats of like size become those.
    if domain.depth or not 0 < float(distinct[-1]) / 4 < float(distinct[0]):
        return None
    return binary_grid(distinct) if local_step(bits_of(values), domain) >> spare > 1 else None


def _is_mirrored(distinct: Values, wasted_bits: int) -> bool:
    """Whether many values occur with both signs, and are too long for that to be chance."""
    sample = distinct[places_in(len(distinct), 128)]
    places = np.searchsorted(distinct, -sample)
    twins = int(np.sum((distinct.take(places, mode="clip") == -sample) & (sample != 0)))
    long = MANTISSA - wasted_bits > len(distinct).bit_length() > 6
    return long and 6 * twins > len(sample)
