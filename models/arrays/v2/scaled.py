"""Floats that were shorter before they were multiplied or divided, as by a change of units."""

from dataclasses import dataclass

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import Planner
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Values


@dataclass(frozen=True)
class Scaling:
    factor: float = 1.0
    divides: bool = False

    def apply(self, short: Values) -> Values:
        scaled = short / self.factor if self.divides else short * self.factor
        return np.where(np.isnan(scaled), short, scaled)  # a new NaN's bits depend on the CPU


def code_scaled(
    channel: Channel,
    values: Values,
    short: Values,
    scaling: Scaling,
    domain: Domain,
    planner: Planner,
) -> Values:
    """The short floats, then how far each value's bits lie from those of the scaled one."""
    scaling = Scaling(code_float(channel, scaling.factor), code_flag(channel, scaling.divides))
    points = bits_of(scaling.apply(code_floats(channel, planner.floats(short, domain))))
    misses = code_integers(channel, bits_of(values) - points, domain.companion(points), planner)
    return from_bits(points + misses, values.dtype)
