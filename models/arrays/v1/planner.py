"""The questions that the format leaves to the writer. Every answer is sent in the stream.

These classes give the plainest valid answers, without looking at the values. A reader uses them as
placeholders, which the stream overrules. A writer overrides them to compress well.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.cells import INTEGERS
from mixcode.models.arrays.v1.methods.dispatch import MethodPlan
from mixcode.models.arrays.v1.methods.logarithms import Fit
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.arrays.v1.structure.members import Member
from mixcode.models.arrays.v1.types import Array, Flags, Keys, Values


class Split(IntEnum):
    WHOLE = 0
    COLUMNS = 1  # along the last axis
    ROWS = 2  # along the first


class Form(IntEnum):
    """Of a column, in version 2."""

    RELATIVE = 0
    SCALED = 1
    MEANS = 2


class Scaling(NamedTuple):
    factor: float | Values = 1.0  # for all values, or for each
    divides: bool = False

    def apply(self, short: Values) -> Values:
        scaled = short / self.factor if self.divides else short * self.factor
        return np.where(np.isnan(scaled), short, scaled)  # a new NaN's bits depend on the CPU


class Planner:
    """The choices for an array, and the source of a plan for each of its planes."""

    def repeats_rows(self, array: Array) -> bool:
        return False

    def joins_fields(self, array: Array) -> bool:
        """Whether a record that version 1 takes as plain bytes is coded as runs of like fields."""
        return False

    def round_opaque(self, array: Array, members: list[Member]) -> None:
        """May round in place the numbers that lie within members of plain bytes."""

    def for_field(self, field: Array) -> "Planner":
        """The planner of this field's columns."""
        return self

    def interleaving(self, series: Array) -> int:
        """How many series take turns in this one."""
        return 1

    def split(self, array: Array) -> Split:
        return Split.WHOLE

    def numbers(self, values: Array, domain: Domain) -> "NumberPlan":
        return NumberPlan(self, values, domain)

    def floats(self, values: Values, domain: Domain) -> "FloatPlan":
        return FloatPlan(self, values, domain)

    def integers(self, keys: Keys, domain: Domain) -> "IntegerPlan":
        return IntegerPlan(self, keys, domain)


@dataclass
class Plan:
    """A plane, and the planner of those that describe it."""

    planner: Planner
    values: Array
    domain: Domain


@dataclass
class IntegerPlan(Plan):
    """The choices for keys, in the order in which they are asked for."""

    wasted_bits: int = INTEGERS  # of floats' keys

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

    def method(self) -> MethodPlan:
        return MethodPlan()


@dataclass
class FloatPlan(Plan):
    """The choices for floats, in the order in which they are sent."""

    as_bits: bool = True  # the floats' bits are coded as integers
    mask: Flags | None = None  # the floats that are listed apart, with all that are not finite
    fits_float32: bool = False
    grid: Grid | None = None
    splits_signs: bool = False
    wasted_bits: int = 0  # the lowest mantissa bits that are zero in every value, as a float64
    is_huge: bool = True  # the keys are coded as integers, as those beyond LARGEST must be
    keyed: IntegerPlan | None = None  # or else by this plan, if not by the plainest


@dataclass
class NumberPlan(Plan):
    """A column as the reader is to have it, and whether it is sent as a quantizer's indices."""

    error: float = 0.0  # the quantizer's bound, or 0 for none
    indices: Keys | None = None
    mask: Flags | None = None  # the values that are not their indices' points
    floats: FloatPlan | None = None  # in place of the planner's own; if scaled, of the short floats
    form: Form | None = None  # if none of version 1
    relative: float = 0.0  # the quantizer's relative bound
    logarithms: Fit | None = None  # if the indices are coded as those, and so none is 0
    scaling: Scaling | None = None  # what leads from the short floats to the values
    counts: Keys | None = None  # that each slice's sums were divided by, but those under `mask`
