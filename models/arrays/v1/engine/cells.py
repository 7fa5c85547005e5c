"""Cuts the keys into cells of equal width in value, a fraction of the scale. An integer is its own
key. A float's key is its float64 bits without the `wasted_bits` lowest, which are zero, and with a
negative number's inverted, so that keys are in the order of values."""

import numpy as np

from mixcode import Channel, DamagedError, exact, kernel, lanes, native
from mixcode.models.arrays.v1.types import Floats, Keys

INTEGERS = -1  # the `wasted_bits` of keys that are their own values
MANTISSA = 52  # bits of a float64
LARGEST = 2.0**490  # of values and scales, so that their squares are finite
FINEST = -490  # the exponent of the narrowest cell
_LARGEST_INTEGER = 2.0**63 - 2.0**10
_MAGNITUDE = (1 << 63) - 1
_FINENESS = 2  # a scale spans 4 to 8 cells, unless keys are further apart than that


@kernel
def exponent_of(x: float) -> int:
    return int((exact.float_bits(x) >> 52 & 0x7FF) - 1023)


@kernel
def value_of(key: int, wasted_bits: int) -> float:
    if wasted_bits == INTEGERS:
        return float(key)
    size = lanes.minimum(exact.bits_float((key ^ key >> 63) << wasted_bits & _MAGNITUDE), LARGEST)
    return float(lanes.select(key < 0, -size, size))


@kernel
def warp(value: float, shift: float) -> float:
    """What is predicted: the value, or given a shift the logarithm of their sum."""
    return exact.log2(lanes.maximum(value, 0.0) + shift) if shift else value


@kernel
def convert(keys: Keys, wasted_bits: int, shift: float, values: Floats) -> None:
    for index in range(len(keys)):
        values[index] = warp(value_of(keys[index], wasted_bits), shift)


def values_of(keys: Keys, wasted_bits: int) -> Floats:
    values = np.empty(len(keys))
    convert(keys, wasted_bits, 0.0, values)
    return values


@native(boundscheck=False)
class Cells:
    def __init__(self, wasted_bits: int) -> None:
        self.wasted_bits = wasted_bits
        self.largest = _LARGEST_INTEGER if wasted_bits == INTEGERS else LARGEST
        self.power = self.first = 0  # a cell is 2**power wide, and `first` holds the centre
        self.single = False  # whether a cell is as narrow as a key

    def value_of(self, key: int) -> float:
        return value_of(key, self.wasted_bits)

    def key_near(self, value: float) -> int:
        if self.wasted_bits == INTEGERS:
            return int(lanes.floor(value + 0.5))
        bits = exact.float_bits(value)
        rounded = (bits & _MAGNITUDE) + (1 << self.wasted_bits >> 1)
        return int(rounded >> self.wasted_bits ^ bits >> 63)

    def clamp(self, value: float) -> float:
        """NaN becomes the lowest value."""
        return float(lanes.minimum(lanes.maximum(value, -self.largest), self.largest))

    def unit(self, centre: float) -> int:
        """The exponent of the distance between keys near the centre."""
        if self.wasted_bits == INTEGERS:
            return 0
        return max(exponent_of(centre) - 52 + self.wasted_bits, FINEST)

    def place(self, centre: float, scale: float, unit: int) -> int:
        """Lay the cells out. Gives the centre's place in its cell, in sixteenths."""
        self.power = max(exponent_of(scale) - _FINENESS, unit)
        self.single = self.power == unit
        position = centre * exact.power_of_two(-self.power)
        whole = lanes.floor(position)
        # A key stands for the values that round to it, so its cell starts half a key nearer zero.
        half = 8 >> min(self.power - unit, 4)
        mirrored = (self.wasted_bits != INTEGERS) & (centre < 0.0)
        place = int((position - whole) * 16.0) + lanes.select(mirrored, -half, half)
        self.first = int(whole) + (place >> 4)
        return int(place & 15)

    def cell_of(self, key: int) -> int:
        """Counted from the centre's. Integers wrap, and distant floats saturate."""
        if self.wasted_bits == INTEGERS:
            return (key >> self.power) - self.first
        size = abs(self.value_of(key)) * exact.power_of_two(-self.power)
        return int((int(lanes.minimum(size, 2.0**60)) ^ key >> 63) - self.first)

    def is_alone(self, key: int) -> bool:
        """Whether no other key shares its cell."""
        if self.wasted_bits == INTEGERS:
            return self.single
        return (key ^ key >> 63) >> 52 - self.wasted_bits >= self.power + 1075 - self.wasted_bits

    def code_within(self, channel: Channel, cell: int, bits: int, key: int) -> int:
        """Which key it is, of those in the 2**bits cells from `cell` on."""
        if self.wasted_bits == INTEGERS:
            lowest = cell + self.first << self.power
            return int(lowest + channel.low_bits(key - lowest, min(self.power + bits, 64)))
        cell += self.first + channel.low_bits(self.cell_of(key) - cell, bits)
        sign, size, mantissa = cell >> 63, key ^ key >> 63, 52 - self.wasted_bits
        if cell == sign:  # next to zero, where a cell holds every lower exponent
            top = self.power + 1022
            exponent = top - channel.count(top - (size >> mantissa))
            if exponent < 0:
                raise DamagedError("a float's exponent is out of range")
            return int((exponent << mantissa | channel.low_bits(size, mantissa)) ^ sign)
        edge = (cell ^ sign) * exact.power_of_two(self.power)
        within = channel.low_bits(size, self.power - exponent_of(edge) + mantissa)
        return int((exact.float_bits(edge) >> self.wasted_bits) + within ^ sign)
