"""Finds the lag at which a column's values come round again."""

import numpy as np

from mixcode import exact, kernel, lanes

_BY_CHANCE = 0.1  # a share of the values
_PLACES, _TRIES, _RUN = 256, 256, 16


@kernel
def _agreement(values: np.ndarray, first: int, count: int, lag: int) -> float:
    """The share of some places, spread with no period, whose value is the one at this lag."""
    equal = 0
    for number in range(first, first + count):
        place = (1024 * number + 633 * number % 1024) * len(values) // (1024 * _PLACES)
        equal += place < lag or values[place] == values[place - lag]
    return equal / count


@kernel
def find_period(values: np.ndarray, share: float = 0.97) -> int:
    """A lag at which this share of the values recur, but not next door, or 0. It looks where a
    change of value near the middle comes again."""
    probe, late, nearby = len(values) // 2, _PLACES // 2, _agreement(values, 0, _PLACES, 1)
    if nearby > share - _BY_CHANCE:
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
            likely = _agreement(values, late, 8, lag) > 0.7
            if likely and _agreement(values, late, _PLACES - late, lag) > share:
                return int(lag)
            if not tries:
                return 0
    return 0
