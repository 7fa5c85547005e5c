"""The questions that version 2 adds to those of version 1, with the plainest answers."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from mixcode.models.arrays.v1 import planner as v1
from mixcode.models.arrays.v1.domain import Domain


@dataclass(frozen=True)
class NumberPlan(v1.NumberPlan):
    relative: float = 0.0  # the quantizer's relative bound, or 0 for none
    octave_bits: int | None = None  # if given, indices are sent as floats with this mantissa


class Planner(v1.Planner):
    def joins_fields(self, array: NDArray[Any]) -> bool:
        """Whether a record that version 1 takes as plain bytes is coded as runs of like fields."""
        return False

    def numbers(self, values: NDArray[Any], domain: Domain) -> NumberPlan:
        return NumberPlan(values)
