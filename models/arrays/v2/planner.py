"""The questions that version 2 adds to those of version 1, with the plainest answers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from mixcode.models.arrays.v1 import planner as v1
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.dispatch import MethodPlan
from mixcode.models.arrays.v1.methods.neighbourhood import Neighbourhood
from mixcode.models.arrays.v1.types import Keys, Values
from mixcode.models.arrays.v2.knots import Surface
from mixcode.models.arrays.v2.logarithms import LogarithmSettings
from mixcode.models.arrays.v2.scaled import Means, Scaling


class LaterMethod(IntEnum):
    """For a column's own plane of keys."""

    CONTOURS = 6
    KNOTS = 7


@dataclass(frozen=True)
class KnotPlan(MethodPlan):
    surface: Surface | None = None


@dataclass(frozen=True)
class NumberPlan(v1.NumberPlan):
    relative: float = 0.0  # the quantizer's relative bound, or 0 for none
    as_logarithms: bool = False  # of the indices, none of which is then 0
    scaling: Scaling | None = None  # without a quantizer: what leads from `short` to the values
    means: Means | None = None  # the same, in place of a scaling
    short: Values | None = None
    planner: "Planner | None" = None  # for the column's planes, in place of the one that was asked


class Planner(v1.Planner):
    def joins_fields(self, array: NDArray[Any]) -> bool:
        """Whether a record that version 1 takes as plain bytes is coded as runs of like fields."""
        return False

    def numbers(self, values: NDArray[Any], domain: Domain) -> NumberPlan:
        return NumberPlan(values)

    def logarithms(self, keys: Keys, domain: Domain, octave: int) -> LogarithmSettings:
        return LogarithmSettings(domain, octave, Neighbourhood(domain.strides))
