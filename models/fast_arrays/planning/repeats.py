"""The passes that find a column's repeated values."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane

_PROBES = 8  # for each value, on average: values that collide more are given up on
_PERIODIC, _BY_CHANCE = 0.97, 0.1  # shares of the values
_TRIES, _RUN = 256, 16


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


@kernel
def _agreement(values: Bits, places: Fields, lag: int) -> float:
    """The share of the places whose value is the one at this lag."""
    equal = 0
    for place in places:
        equal += place < lag or values[place] == values[place - lag]
    return equal / len(places)


@kernel
def find_period(values: Bits, places: Fields) -> int:
    """A lag at which far more values recur than next door, or 0. It looks for the places where a
    change of value near the middle comes again."""
    probe, nearby = len(values) // 2, _agreement(values, places, 1)
    if nearby > _PERIODIC - _BY_CHANCE:
        return 0
    while probe < len(values) - 2 and values[probe] == values[probe + 1]:
        probe += 1
    own, following, tries = values[probe], values[probe + 1], _TRIES
    for first in range(probe - _RUN, -1, -_RUN):
        found = lanes.mask_bits(
            (lanes.load(values, first, _RUN) == own)
            & (lanes.load(values, first + 1, _RUN) == following)
        )
        while found:
            lane = exact.bit_length(found) - 1
            lag, found, tries = probe - first - lane, found ^ 1 << lane, tries - 1
            late = places[len(places) // 2 :]
            if (
                _agreement(values, late[:8], lag) > 0.7
                and _agreement(values, late, lag) > _PERIODIC
            ):
                return int(lag)
            if not tries:
                return 0
    return 0
