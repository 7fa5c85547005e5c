"""Numbers values by a hash table, counts them, and measures how far back each one was last used."""

import numpy as np

from mixcode import kernel, lanes

Array = np.ndarray
_STIR = 0x2545F4914F6CDD1D
_PROBES = 8  # for each value, on average: values that collide more are given up on


@kernel
def _number(values: Array, slots: Array, distinct: Array, numbers: Array, probes: int) -> int:
    count, mask = 0, len(slots) - 1
    for index in range(len(values)):
        value = np.int64(values[index])
        slot = (value ^ value >> 32) * _STIR >> 36 & mask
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


def number_values(values: Array, most: int, probes: int = _PROBES) -> tuple[Array, Array]:
    """The distinct integers in order of first use, and each value's number as an int32.
    There are no distinct ones if they are over `most`, or if the probes ran out."""
    distinct, numbers = np.empty(most, values.dtype), np.empty(len(values), np.int32)
    slots = np.zeros(2 << most.bit_length(), np.int32)
    return distinct[: _number(values, slots, distinct, numbers, probes * len(values))], numbers


def tally(numbers: Array, count: int) -> Array:
    _tally(numbers, counts := np.zeros(count, np.int64))
    return counts


@kernel
def _tally(numbers: Array, counts: Array) -> None:
    for number in numbers:
        lanes.store(counts, number, lanes.load(counts, number, 0) + 1)


@kernel
def _measure_back(numbers: Array, latest: Array, distances: Array, in_runs: bool) -> None:
    distance = 0
    for index in range(len(numbers)):
        number = numbers[index]
        if not (in_runs and distance and numbers[index - distance] == number):
            distance = index + 1 - latest[number] if latest[number] else 0
        distances[index], latest[number] = distance, index + 1


def distances_back(numbers: Array, count: int, in_runs: bool = False) -> Array:
    """To the last use of the same number, or 0 for a first use. With `in_runs`, a distance is kept
    for as long as it holds."""
    distances = np.empty_like(numbers)
    _measure_back(numbers, np.zeros(count, numbers.dtype), distances, in_runs)
    return distances
