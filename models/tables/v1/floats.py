"""Floats as integer keys, which keep their order, and misses, which make them exact again."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.tables.v1.cells import Keys

BITS, PLACES, DIGITS = range(3)  # keys count floats, decimal places or significant digits
MAX_PLACES, MAX_DIGITS = 22, 15

_POWERS = np.array([float(10**power) for power in range(MAX_PLACES + 1)])  # all exact
_LARGEST_KEY = 2.0**53


@kernel
def mirrored(number: Any, narrow: bool) -> Any:
    """Between a float's bits and its place among all floats of its width, either way."""
    sign = 31 if narrow else 63
    return number ^ -(number >> sign & 1) & ~(-1 << sign)


@kernel
def place_of(value: Any, narrow: bool) -> Any:
    short = np.int64(lanes.reinterpret(np.float32(value), np.int32))
    return mirrored(short if narrow else lanes.reinterpret(np.float64(value), np.int64), narrow)


@kernel
def _scaled(value: float, places: int) -> float:
    return float(value * _POWERS[places] if places >= 0 else value / _POWERS[-places])


@kernel
def key_of(value: float, form: int, count: int) -> int:
    """The nearest point's, or 0 if there is none."""
    places, size = count, abs(value)
    if form == DIGITS:
        places = MAX_PLACES
        while places > -MAX_PLACES and not _scaled(size, places) < _POWERS[count] - 0.5:
            places -= 1
    if not _scaled(size, places) < _LARGEST_KEY:
        return 0
    key = int(_scaled(size, places) + 0.5)
    if form == DIGITS:
        key += (MAX_PLACES - places) * 9 * int(_POWERS[count - 1])
    return -key if value < 0 else key


@kernel
def point_of(key: int, form: int, count: int) -> float:
    """Under DIGITS, each power of ten has as many keys as there are numbers of that many digits."""
    if form == PLACES:
        return float(key / _POWERS[count])
    least = int(_POWERS[count - 1])
    decade = min(max(abs(key) - least, 0) // (9 * least), 2 * MAX_PLACES)
    size = _scaled(float(abs(key) - decade * 9 * least), decade - MAX_PLACES)
    return -size if key < 0 else size


@kernel(inline=False)
def to_bits(keys: Keys, misses: Keys, form: int, count: int, narrow: bool) -> None:
    """In place. Each case has a loop of its own, so that it can run in vectors."""
    for index in range(len(keys) * (form == PLACES)):
        keys[index] = place_of(point_of(keys[index], PLACES, count), narrow)
    for index in range(len(keys) * (form == DIGITS)):
        keys[index] = place_of(point_of(keys[index], DIGITS, count), narrow)
    for index in range(len(keys)):
        keys[index] = mirrored(keys[index] + (misses[index] if len(misses) else 0), narrow)


def floats_of(keys: Keys, form: int, count: int, width: int) -> Any:
    to_bits(bits := keys.copy(), bits[:0], form, count, width == 4)
    return bits.astype(f"i{width}", copy=False).view(f"f{width}")
