"""Codes a plane as a surface through a few knots, and how far each key lies from that surface.

A linear surface suits a grid that was enlarged by interpolation. A cubic one suits a field so
smooth that rounding is all its noise: the surface tells which way each value was rounded.
"""

import math
from typing import NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, native
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.engine.mixer import BitCounter
from mixcode.models.arrays.v1.engine.numeric import Outliers
from mixcode.models.arrays.v1.syntax import code_flag, code_number
from mixcode.models.arrays.v1.types import NO_KEYS, Bytes, Floats, Keys

MAX_FRACTION_BITS, HIGHEST_ORDER = 24, 3
MARGINS = 32  # half octaves of the surface's distance from halfway between two keys


class Axis(NamedTuple):
    """Place 0 lies `phase` places into the first interval. A spacing of 1 interpolates nothing."""

    length: int
    spacing: int = 1
    phase: int = 0
    cubic: bool = False

    @property
    def knots(self) -> int:
        if self.spacing == 1:
            return self.length
        return (self.length - 1 + self.phase) // self.spacing + (4 if self.cubic else 2)

    def basis(self) -> tuple[Keys, list[Floats]]:
        """Each place's first knot, and the B-spline's weights from that knot on."""
        firsts, within = np.divmod(np.arange(self.length) + self.phase, self.spacing)
        ahead = within / self.spacing
        behind = 1 - ahead
        if not self.cubic:
            return firsts, [behind, ahead]
        outer = [each * each * each / 6 for each in (behind, ahead)]
        inner = [each * each * (each / 2 - 1) + 2 / 3 for each in (ahead, behind)]
        return firsts, [outer[0], *inner, outer[1]]

    def code(self, channel: Channel) -> "Axis":
        spacing = code_number(channel, self.spacing - 1, self.length) + 1
        phase = code_number(channel, self.phase, spacing - 1)
        axis = Axis(self.length, spacing, phase, spacing > 1 and code_flag(channel, self.cubic))
        if axis.knots > axis.length:
            raise DamagedError("an array's surface has more knots than places")
        return axis


class Surface(NamedTuple):
    axes: tuple[Axis, ...]
    fraction_bits: int = 0  # of the knots
    order: int = 0  # of the knots' differences along every axis
    differences: Keys = NO_KEYS

    def code(self, channel: Channel, domain: Domain, code_list: CodePlane) -> "Surface":
        axes = tuple(axis.code(channel) for axis in self.axes)
        fraction_bits = code_number(channel, self.fraction_bits, MAX_FRACTION_BITS)
        order = code_number(channel, self.order, HIGHEST_ORDER)
        shape = tuple(axis.knots for axis in axes)
        given = np.resize(self.differences, math.prod(shape))
        differences = code_list(channel, given, Domain(shape, depth=domain.depth + 1))
        return Surface(axes, fraction_bits, order, differences.reshape(shape))

    def heights(self, rows: slice) -> Floats:
        knots, (first, *others) = self.differences, self.axes
        for number in list(range(knots.ndim)) * self.order:
            knots = knots.cumsum(number)
        heights: Floats = (knots if first.spacing > 1 else knots[rows]) / (1 << self.fraction_bits)
        places = range(first.phase, first.phase + first.length)[rows]
        first = first._replace(length=len(places), phase=places.start)
        for number, axis in enumerate((first, *others)):
            if axis.spacing > 1:
                heights = _interpolate(heights, axis, number)
        return heights.ravel()

    def rounded(self, rows: slice = slice(None)) -> tuple[Keys, Keys, Bytes]:
        """The nearest keys, the sides (±1) to which the surface leans, and its margins."""
        heights = np.clip(self.heights(rows), -(2.0**62), 2.0**62)
        nearest = np.floor(heights + 0.5)
        leans = heights - nearest
        room = 0.5 - np.abs(leans)
        margins = np.clip(1022 - ((room * room).view(np.int64) >> 52), 0, MARGINS - 1)
        return nearest.astype(np.int64), np.where(leans < 0, -1, 1), margins.astype(np.uint8)


def _interpolate(knots: Floats, axis: Axis, number: int) -> Floats:
    firsts, weights = axis.basis()
    shape = (-1,) + (1,) * (knots.ndim - 1 - number)
    heights = knots.take(firsts, number) * weights[0].reshape(shape)
    for step, weight in enumerate(weights[1:], 1):
        heights += knots.take(firsts + step, number) * weight.reshape(shape)
    return heights


@native
class MissEngine:
    """Codes how many keys each lies from the nearest one, towards the side leant to: mostly 0."""

    def __init__(self, margins: Bytes, row: int) -> None:
        self.margins, self.row = margins, row
        self.counter, self.outliers = BitCounter(2 * 9 * MARGINS), Outliers()

    def run(self, channel: Channel, misses: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            if self.margins[index] == MARGINS:  # masked
                continue
            west = self.kind(misses[index - 1]) if index else 0
            north = self.kind(misses[index - self.row]) if index >= self.row else 0
            node, miss = 2 * ((3 * west + north) * MARGINS + self.margins[index]), misses[index]
            if not self.counter.decide(channel, node, miss != 0):
                miss = 0
            elif not self.counter.decide(channel, node + 1, miss != 1):
                miss = 1
            else:
                miss = self.outliers.code(channel, miss)
            misses[index] = miss

    def kind(self, miss: int) -> int:
        return miss if 0 <= miss <= 1 else 2
