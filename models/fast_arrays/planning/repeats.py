"""The passes that find a column's repeated values."""

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.fast_arrays.v1.syntax import Bits, Plane

_PROBES = 8  # for each value, on average: values that collide more are given up on


@kernel
def _number(values: Bits, slots: Plane, distinct: Bits, numbers: Plane) -> int:
    count, probes, mask = 0, _PROBES * len(values), len(slots) - 1
    for index in range(len(values)):
        value = np.int64(values[index])
        slot = (value ^ value >> 32) * HASH_FACTOR >> 36 & mask
        number = lanes.load(slots, slot, 0)
        while number and lanes.load(distinct, number - 1, 0) != value:
            slot, probes = slot + 1 & mask, probes - 1
            number = lanes.load(slots, slot, 0)
        if not number:
            if count == len(distinct):
                return 0
            distinct[count], slots[slot] = value, count + 1
            count = number = count + 1
        if probes < 0:
            return 0
        numbers[index] = number - 1
    return count


def number_values(values: Bits, most: int) -> tuple[Bits, Plane] | None:
    """The distinct values in order of first use, and each value's number. None if over `most`."""
    distinct, numbers = np.empty(most, values.dtype), np.empty(len(values), np.int32)
    count = _number(values, np.zeros(4 << most.bit_length(), np.int32), distinct, numbers)
    return (distinct[:count], numbers) if count else None


@kernel
def _measure_back(numbers: Plane, latest: Plane, distances: Plane) -> None:
    for index in range(len(numbers)):
        before = latest[numbers[index]]
        distances[index] = index + 1 - before if before else 0
        latest[numbers[index]] = index + 1


def distances_back(numbers: Plane, count: int) -> Plane:
    """To the last use of the same number, or 0 for a first use."""
    distances = np.empty_like(numbers)
    _measure_back(numbers, np.zeros(count, np.int32), distances)
    return distances
