"""Floats that were shorter before a product or quotient, as by a change of units or a mean."""

from dataclasses import dataclass

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.planner import FloatPlan
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.structure.integers import code_exceptions, code_integers
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Flags, Keys, Values


@dataclass(frozen=True)
class Scaling:
    factor: float | Values = 1.0  # for all values, or for each
    divides: bool = False

    def apply(self, short: Values) -> Values:
        scaled = short / self.factor if self.divides else short * self.factor
        return np.where(np.isnan(scaled), short, scaled)  # a new NaN's bits depend on the CPU


@dataclass(frozen=True)
class Means:
    """Each slice along the first axis holds sums that were divided by a count of its own."""

    counts: Keys
    mask: Flags | None = None  # of the values that are no means

    def scaling(self, size: int) -> Scaling:
        return Scaling(np.repeat(self.counts.astype(np.float64), size // len(self.counts)), True)


def code_scaled(channel: Channel, values: Values, short: FloatPlan, scaling: Scaling) -> Values:
    factor = code_float(channel, float(scaling.factor))
    scaling = Scaling(factor, code_flag(channel, scaling.divides))
    return from_bits(_code_bits(channel, values, short, scaling), values.dtype)


def code_means(channel: Channel, values: Values, sums: FloatPlan, means: Means) -> Values:
    domain, planner = sums.domain, sums.planner
    counts = code_integers(channel, means.counts, domain.listing(len(means.counts)), planner)
    if counts.min() < 1:
        raise DamagedError("an array's means have a count below 1")
    mask, exceptions = code_exceptions(channel, means.mask, bits_of(values), domain, planner)
    sums = sums if mask is None else sums.without(mask)
    bits = _code_bits(channel, values, sums, Means(counts).scaling(domain.size))
    if mask is not None:
        bits[mask] = exceptions
    return from_bits(bits, values.dtype)


def _code_bits(channel: Channel, values: Values, short: FloatPlan, scaling: Scaling) -> Keys:
    """The short floats, then how far each value's bits lie from those of the scaled one."""
    points = bits_of(scaling.apply(code_floats(channel, short)))
    misses, domain = bits_of(values) - points, short.domain.companion(points)
    return points + code_integers(channel, misses, domain, short.planner)
