"""Finds the lag at which a column's values come round again."""

from mixcode import exact, kernel, lanes
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields

_BY_CHANCE = 0.1  # a share of the values
_TRIES, _RUN = 256, 16


@kernel
def _agreement(values: Bits, places: Fields, lag: int) -> float:
    """The share of the places whose value is the one at this lag."""
    equal = 0
    for place in places:
        equal += place < lag or values[place] == values[place - lag]
    return equal / len(places)


@kernel
def find_period(values: Bits, places: Fields, share: float = 0.97) -> int:
    """A lag at which this share of the values recur, but not next door, or 0. It looks where a
    change of value near the middle comes again."""
    probe, nearby = len(values) // 2, _agreement(values, places, 1)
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
            late = places[len(places) // 2 :]
            likely = _agreement(values, late[:8], lag) > 0.7
            if likely and _agreement(values, late, lag) > share:
                return int(lag)
            if not tries:
                return 0
    return 0
