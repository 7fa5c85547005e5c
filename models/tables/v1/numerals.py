"""Numbers, dates and the like that are held as strings, from their integer keys."""

from typing import Any

import numpy as np

from mixcode import DamagedError, kernel
from mixcode.models.tables.v1.cells import Keys
from mixcode.plugin import Strings

MAX_DECIMALS = 18
LONGEST_NUMERAL = 40  # a sign, 19 digits, a point and the decimals
MINUS, POINT, ZERO = b"-.0"


def fill_template(keys: Keys, pattern: Keys) -> Strings:
    """The pattern has each character's least byte, plus 256 times how far above it may lie. A key
    counts in those mixed radices."""
    data = np.empty(len(keys) * len(pattern), np.uint8)
    _fill(keys, pattern, data)
    return Strings(np.arange(len(keys) + 1, dtype=np.int64) * len(pattern), data)


@kernel
def _fill(keys: Keys, pattern: Keys, data: Any) -> None:
    for index in range(len(keys)):
        rest = np.uint64(keys[index])
        for place in range(len(pattern) - 1, -1, -1):
            radix, digit = np.uint64((pattern[place] >> 8 & 255) + 1), np.uint64(0)
            if radix == 10:  # the usual one, which needs no division
                rest, digit = divmod(rest, np.uint64(10))
            elif radix > 1:
                rest, digit = divmod(rest, radix)
            data[index * len(pattern) + place] = pattern[place] + np.int64(digit) & 255


def print_numerals(keys: Keys, misses: Keys | None, pattern: Keys) -> Strings:
    """The pattern is the keys' decimal places, the fewest that are printed, and then a prefix. A
    miss is the number of zeros that are printed beyond those that are needed."""
    offsets = np.zeros(len(keys) + 1, np.int64)
    data = np.empty(len(keys) * (len(pattern) + LONGEST_NUMERAL), np.uint8)
    _print(keys, np.zeros_like(keys) if misses is None else misses, pattern, offsets, data)
    return Strings(offsets, data[: offsets[-1]])


@kernel
def _print(keys: Keys, misses: Keys, pattern: Keys, offsets: Keys, data: Any) -> None:
    if len(pattern) < 2 or not 0 <= pattern[1] <= pattern[0] <= MAX_DECIMALS:
        raise DamagedError("a column's numerals are impossible")
    end, ten = 0, np.uint64(10)
    for index in range(len(keys)):
        for place in range(2, len(pattern)):
            data[end], end = pattern[place] & 255, end + 1
        data[end], end = MINUS, end + (keys[index] < 0)
        size, places = np.uint64(abs(keys[index])), pattern[0]
        while places > pattern[1] and size % ten == 0:
            size, places = size // ten, places - 1
        if not 0 <= misses[index] <= pattern[0] - places:
            raise DamagedError("a column's numerals are impossible")
        end = _print_digits(size, places, misses[index], data, end)
        offsets[index + 1] = end


@kernel
def _print_digits(size: Any, places: int, zeros: int, data: Any, start: int) -> int:
    digits, rest, ten = 0, size, np.uint64(10)
    while rest or digits <= places:
        digits, rest = digits + 1, rest // ten
    point = start + digits - places
    end = point + places + zeros + (places + zeros > 0)
    for place in range(end - 1, start - 1, -1):
        data[place] = POINT if place == point else ZERO
        if place != point and place < end - zeros:
            data[place], size = ZERO + np.int64(size % ten), size // ten
    return int(end)
