"""Finding the stretches that are already compressed."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.models.bytes.v1.basics import at

CELL = 1024
_LAG = 4  # differences this far apart expose counters and loud samples
_LEAST_CELLS = 2

# Equal pairs in a cell, in sixteenths of what random bytes give. Noise starts below the first
# and lasts up to the second, so that a deflate stream's tables do not split it.
_STARTS, _ENDS = 19, 32


@kernel
def _collisions(data: Any, start: int, stop: int, lag: int, seen: Any) -> int:
    """Among the bytes, or with a lag among their differences."""
    lanes.store(seen, 0, lanes.splat(np.uint16(0), 256))
    pairs = 0
    for index in range(start + lag, stop):
        value = at(data, index) - (at(data, index - lag) if lag else 0) & 255
        pairs += at(seen, value)
        lanes.store(seen, value, at(seen, value) + 1)
    count = max(stop - start - lag, 2)
    return int(max(pairs - count // 16, 0) * 16 * 512 // (count * (count - 1)))


@kernel
def _is_predictable(data: Any, start: int, stop: int, followers: Any) -> bool:
    """Whether bytes tend to be followed by what followed them last."""
    hits = 0
    for index in range(start + 1, stop):
        hits += at(followers, at(data, index - 1)) == at(data, index)
        lanes.store(followers, at(data, index - 1), at(data, index))
    return hits > CELL // 24


@kernel
def _mark(data: Any, noisy: Any, seen: Any) -> None:
    limit = _ENDS
    for cell in range(len(noisy)):
        start, stop = cell * CELL, min(cell * CELL + CELL, len(data))
        flat = True
        for lag in range(0, 2 * _LAG, _LAG):
            flat = flat and _collisions(data, start, stop, lag, seen) < limit
        noisy[cell] = flat and not _is_predictable(data, start, stop, seen)
        limit = _ENDS if noisy[cell] else _STARTS


def runs(values: NDArray[Any]) -> list[tuple[int, int]]:
    """The start and stop of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(pairwise(edges))


def find_noise(data: NDArray[np.uint8]) -> NDArray[np.bool]:
    """For each cell, whether it is best stored as it is."""
    noisy = np.zeros(-(-len(data) // CELL), bool)
    _mark(data, noisy, np.zeros(256, np.uint16))
    for start, stop in runs(noisy):
        if stop - start < min(_LEAST_CELLS, len(noisy)):
            noisy[start:stop] = False
    return noisy
