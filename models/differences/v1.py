"""How old values predict the new. It is specified in docs/spec/differences.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, exact, kernel
from mixcode.models.arrays.v1.structure.members import as_numbers, members_of
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.models.distributions.v1.shapes import LogisticBins
from mixcode.models.tensors.v1 import Values, read_values

ALONE, DIFFERENCES, RANKS, DENSITY = range(4)  # the last has a float's bits of fraction added
_EVEN = 3  # octaves above the differences' scale, up to which cells have one width
_QUARTERS = np.array([128, 152, 181, 215]) / 128  # of an octave
_STAYS_ZERO = 15 << 28  # of 2**32


def raw(values: Values) -> Values:
    return values.view(f"{'i' if values.itemsize in (1, 2, 4, 8) else 'V'}{values.itemsize}")


def fields(array: Values) -> Iterator[Values]:
    """Views as numbers. Text is bytes, and a bfloat16 passes for a float16."""
    elements = raw(array := np.atleast_1d(array.squeeze()))[..., None].view(np.uint8)
    for start, dtype in members_of(array[:0]):
        kind = f"V{dtype.base.itemsize}" if dtype.base.kind in "SU" else dtype.base
        kind = ("i1", "f2")[dtype.base.itemsize > 1] if dtype.base.isbuiltin == 2 else kind
        numbers = as_numbers(elements[..., start : start + dtype.itemsize].view(kind))
        yield np.atleast_1d(numbers.squeeze())


class Differences:
    """The reader. A writer has its own `alone` and `scales`, and gives each field's method."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def alone(self, values: Values) -> None:
        values[...] = 0
        read_values(self.channel, values, self.channel.count(0))

    def scales(self, new: Values, old: Values, fraction: int) -> Values:
        """Each row's and then each column's share of the differences' size, in quarter octaves."""
        return np.zeros(sum(new.shape), np.int16)

    @np.errstate(all="ignore")
    def code(self, new: Values, old: Values, methods: list[int]) -> None:
        for index, (field, before) in enumerate(zip(fields(new), fields(old), strict=True)):
            method = self.channel.count(methods[index] if methods else 0)
            native = field.dtype.newbyteorder("=")
            for part, last in zip(parts(field), parts(before), strict=True):
                part[...] = self._part(method, part.astype(native, "C"), last.astype(native, "C"))

    def _part(self, method: int, new: Values, old: Values) -> Values:
        if method == ALONE:
            self.alone(new)
        elif method == DIFFERENCES:
            return _ordered(self._difference(_ordered(new), _ordered(old)), new.dtype)
        elif method == RANKS:
            return self._ranks(new, old)
        elif new.dtype.kind == "f" and method - DENSITY <= np.finfo(new.dtype).nmant:
            self._density(new.reshape(len(new), -1), old.reshape(len(new), -1), method - DENSITY)
        else:
            raise DamagedError("an array's method is impossible")
        return new

    def _difference(self, new: Values, old: Values) -> Values:
        self.alone(differences := raw(new) - raw(old))
        return np.asarray(raw(old) + differences)

    def _ranks(self, new: Values, old: Values) -> Values:
        """Where values recur, as on a grid, each old one stands for its nearest among the new."""
        keys, ranks = np.unique(_ordered(new), return_inverse=True)
        keys = np.resize(keys, min(self.channel.count(len(keys) - 1) + 1, new.size))
        self.alone(distinct := _ordered(keys, new.dtype))
        above = _ordered(distinct)[:-1].searchsorted(_ordered(old))
        below = np.maximum(above - 1, 0)
        nearest = np.where(old - distinct[below] < distinct[above] - old, below, above)
        ranks = self._difference(ranks.astype(np.int32), nearest.astype(np.int32))
        return distinct.take(ranks, mode="clip")

    def _density(self, new: Values, old: Values, fraction: int) -> None:
        used = int(np.bitwise_or.reduce(raw(new), None)) | 1 << fraction
        wasted = min(self.channel.count((used & -used).bit_length() - 1), fraction)
        self.alone(scales := self.scales(new, old, fraction))
        bits, before = (raw(each).astype(np.int64) >> wasted for each in (new, old))
        mask = (1 << 8 * new.itemsize - 1 - wasted) - 1
        _code_all(self.channel, bits, before, scales, fraction - wasted, mask)
        raw(new)[...] = bits << wasted


def _ordered(values: Values, dtype: Any = None) -> Values:
    """Integers in the order of the values, or with a dtype, the values of such integers."""
    bits, floats = raw(values), (dtype or values.dtype).kind == "f"
    keys = bits ^ bits >> 8 * bits.itemsize - 1 & np.iinfo(bits.dtype).max if floats else values
    return np.asarray(keys.view(dtype or keys.dtype))


@kernel
def _cell(bits: int, exponent: int, fraction: int, mask: int) -> int:
    """From this exponent up a float is a cell. Below, cells keep that width, and so pass evenly
    through zero."""
    own = max(min((bits & mask) >> fraction, exponent), 1)
    return ((bits & mask) - (own - 1 << fraction) >> min(exponent - own, 63)) * (bits >> 63 | 1)


@kernel
def _code_float(channel: Channel, bits: int, old: int, scale: int, fraction: int, mask: int) -> Any:
    """Its cell, under a density around the old value, and then its place in the cell."""
    if old == 0 and channel.decide(_STAYS_ZERO, int(bits == 0)):
        return 0
    exponent = max((old & mask) >> fraction, (scale >> 2) + _EVEN, 1)
    spread = _QUARTERS[scale & 3] * exact.power_of_two(max((scale >> 2) - exponent + fraction, -20))
    density = LogisticBins(float(_cell(old, exponent, fraction, mask)), spread, 1)
    cell = density.transmit(channel, _cell(bits, exponent, fraction, mask))
    if cell == 0:
        size = exponent - channel.count(exponent - ((bits & mask) >> fraction)) << fraction
        return size | channel.low_bits(bits, fraction) | ~mask * channel.low_bits(bits < 0, 1)
    lacking = max(min(fraction + 1 - exact.bit_length(abs(cell)), exponent - 1), 0)
    size = abs(cell) << lacking | channel.low_bits(bits, lacking)
    return size + (exponent - 1 - lacking << fraction) | cell >> 63 & ~mask


@kernel
def _code_all(channel: Channel, new: Any, old: Any, scales: Any, fraction: int, mask: int) -> None:
    for row in range(len(new)):
        for at in range(new.shape[1]):
            scale = np.int64(scales[row]) + scales[len(new) + at]
            new[row, at] = _code_float(channel, new[row, at], old[row, at], scale, fraction, mask)
