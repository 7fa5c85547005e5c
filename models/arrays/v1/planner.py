"""The questions that the format leaves to the writer. Every answer is sent in the stream.

These classes give the plainest valid answers, without looking at the values. A reader uses them as
placeholders, which the stream overrules. A writer overrides them to compress well.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.dispatch import MethodPlan
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.arrays.v1.types import Flags, Keys, Values


class Split(IntEnum):
    WHOLE = 0
    COLUMNS = 1  # along the last axis
    ROWS = 2  # along the first


class Planner:
    """The choices for an array, and the source of a plan for each of its planes."""

    def repeats_rows(self, array: NDArray[Any]) -> bool:
        return False

    def uses(self, items: NDArray[Any]) -> Keys:
        """For each string or row 0 if it is new, or else which new one it repeats, from 1."""
        return np.zeros(len(items), np.int64)

    def check_strings(self, memory: int) -> None:
        """May refuse strings that a reader needs this many bytes for."""

    def round_opaque(self, array: NDArray[Any], members: list[Member]) -> None:
        """May round in place the numbers that lie within members of plain bytes."""

    def for_field(self, field: NDArray[Any]) -> "Planner":
        """The planner of this field's columns."""
        return self

    def interleaving(self, series: NDArray[Any]) -> int:
        """How many series take turns in this one."""
        return 1

    def split(self, array: NDArray[Any]) -> Split:
        return Split.WHOLE

    def numbers(self, values: NDArray[Any], domain: Domain) -> "NumberPlan":
        return NumberPlan(values)

    def floats(self, values: Values, domain: Domain) -> "FloatPlan":
        return FloatPlan(self, values, domain)

    def integers(self, keys: Keys, domain: Domain) -> "IntegerPlan":
        return IntegerPlan(self, keys, domain)


@dataclass
class IntegerPlan:
    """A plane of keys, and the choices for it in the order in which they are asked for."""

    planner: Planner
    keys: Keys
    domain: Domain

    def mask(self) -> Flags | None:
        """The places whose keys are listed apart."""
        return None

    def origin_and_step(self) -> tuple[int, int]:
        """The step divides every key's distance from the origin, or is 0 if they all equal it."""
        return 0, 1

    def scaled(self, keys: Keys, origin: int, step: int) -> "IntegerPlan":
        """The plan for what is left once these are taken out."""
        return self.planner.integers(keys, self.domain)

    def divisor(self) -> int:
        """Unless 0, keys are coded as quotients and remainders by it."""
        return 0

    def difference_order(self) -> int:
        return 0

    def difference_mask(self, order: int) -> Flags | None:
        """As `mask`, where the keys are differences of this order."""
        return None

    def is_verbatim(self) -> bool:
        """Whether a short plane is written out at a fixed width."""
        return False

    def method(self, wasted_bits: int) -> MethodPlan:
        return MethodPlan()


@dataclass
class FloatPlan:
    """A plane of floats, and the choices for it in the order in which they are asked for."""

    planner: Planner
    values: Values
    domain: Domain

    def as_bits(self) -> bool:
        """Whether the floats' bits are coded as integers."""
        return True

    def mask(self) -> Flags | None:
        """The places whose floats are listed apart, with all that are not finite."""
        return None

    def without(self, mask: Flags) -> "FloatPlan":
        return self.planner.floats(self.values, self.domain.without(mask))

    def fits_float32(self) -> bool:
        return False

    def narrowed(self, values: Values) -> "FloatPlan":
        """The plan for the same values as float32."""
        return self.planner.floats(values, self.domain)

    def grid(self) -> Grid | None:
        return None

    def splits_signs(self) -> bool:
        return False

    def wasted_bits(self) -> int:
        """How many of the lowest mantissa bits are zero in every value, as a float64."""
        return 0

    def is_huge(self) -> bool:
        """Whether the keys are coded as integers, as those of values beyond LARGEST must be."""
        return True

    def keyed(self, keys: Keys, wasted_bits: int) -> IntegerPlan:
        """The plan for the values' keys."""
        return self.planner.integers(keys, self.domain)


@dataclass(frozen=True)
class NumberPlan:
    """A column as the reader is to have it, and whether it is sent as a quantizer's indices."""

    values: NDArray[Any]
    error: float = 0.0  # the quantizer's bound, or 0 for none
    indices: Keys | None = None
    mask: Flags | None = None  # the values that are not their indices' points
    floats: FloatPlan | None = None  # without a quantizer: in place of the planner's own
