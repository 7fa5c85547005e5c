"""The questions that version 2 adds to those of version 1, with the plainest answers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mixcode.models.arrays.v1 import planner as v1
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.types import Array, Keys, Values
from mixcode.models.arrays.v2.logarithms import Fit


class LaterMethod(IntEnum):
    """For a column's own plane of keys."""

    CONTOURS = 6
    KNOTS = 7


class Form(IntEnum):
    RELATIVE = 0
    SCALED = 1
    MEANS = 2


class Scaling(NamedTuple):
    factor: float | Values = 1.0  # for all values, or for each
    divides: bool = False

    def apply(self, short: Values) -> Values:
        scaled = short / self.factor if self.divides else short * self.factor
        return np.where(np.isnan(scaled), short, scaled)  # a new NaN's bits depend on the CPU


@dataclass
class NumberPlan(v1.NumberPlan):
    """If it is scaled or means, `floats` is the plan of the short floats."""

    form: Form | None = None  # if none of version 1
    relative: float = 0.0  # the quantizer's relative bound
    logarithms: Fit | None = None  # if the indices are coded as those, and so none is 0
    scaling: Scaling | None = None  # what leads from the short floats to the values
    counts: Keys | None = None  # that each slice's sums were divided by, but those under `mask`


class Planner(v1.Planner):
    def joins_fields(self, array: Array) -> bool:
        """Whether a record that version 1 takes as plain bytes is coded as runs of like fields."""
        return False

    def numbers(self, values: Array, domain: Domain) -> NumberPlan:
        return NumberPlan(self, values, domain)
