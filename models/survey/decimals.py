"""How many decimal places floats have."""

import numpy as np

from mixcode import exact, kernel
from mixcode.models.arrays.v1.types import Floats, Keys, Values

MAX_DECIMALS = 22  # higher powers of ten are not exact
_CLEAR = 0.4  # of a place: if rounding may move a float further, it is a decimal only by chance


@kernel
def _tally(reals: Floats, single: bool, counts: Keys) -> int:
    epsilon, power = 2.0**-23 if single else 2.0**-52, 1.0
    for places in range(MAX_DECIMALS + 1):
        hits = near = 0
        for real in reals:
            slack, index = 2 * epsilon * abs(real * power), exact.nearest(real * power)
            point = np.float64(np.float32(index / power)) if single else index / power
            hits += (point == real) & (slack < _CLEAR)
            near += (abs(real * power - index) <= slack) & (slack < _CLEAR)
        counts[0, places], counts[1, places], power = hits, near, power * 10.0
        if hits == len(reals):
            return places + 1
    return MAX_DECIMALS + 1


def tally_decimals(sample: Values) -> list[list[int]]:
    """How many are decimals exactly, and how many within their rounding, for each number of
    places up to the first that holds them all."""
    counts = np.empty((2, MAX_DECIMALS + 1), np.int64)
    tried = _tally(sample.astype(np.float64), sample.itemsize == 4, counts)
    return list(counts[:, :tried].tolist())
