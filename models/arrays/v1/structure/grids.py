"""A grid that floats lie on or near, and the place of a float among all floats."""

from typing import NamedTuple

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import DType, Keys, Values

FARTHEST = 2.0**62  # of the indices


def bits_of(values: Values) -> Keys:
    return values.view(f"i{values.itemsize}").astype(np.int64, copy=False)


def from_bits(bits: Keys, dtype: DType) -> Values:
    return bits.astype(f"i{dtype.itemsize}", copy=False).view(dtype)


def mirror(bits: Keys, size: int = 8) -> Keys:
    """Between a float's bits and its place among all floats of its size, either way."""
    return bits ^ (bits >> 63 & (1 << 8 * size - 1) - 1)


def places_of(values: Values) -> Keys:
    return mirror(bits_of(values), values.itemsize)


class Grid(NamedTuple):
    """The points `index * step / divisor + origin`, worked out in float64."""

    step: float = 1.0
    divisor: float = 1.0
    origin: float = 0.0

    def indices(self, values: Values) -> Keys:
        scaled = np.rint((values.astype(np.float64) - self.origin) * self.divisor / self.step)
        return np.fmin(np.fmax(scaled, -FARTHEST), FARTHEST).astype(np.int64)

    def points(self, indices: Keys, dtype: DType) -> Values:
        points = indices * self.step / self.divisor + self.origin
        # A NaN's sign depends on the CPU.
        return np.where(np.isnan(points), 0, points).astype(dtype)

    def code(self, channel: Channel) -> "Grid":
        settings = [
            code_float(channel, value) if code_flag(channel, value != usual) else usual
            for value, usual in zip(self, Grid(), strict=True)
        ]
        return Grid(*settings)
