"""Finding the stretches that are already compressed."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import Bytes, at, word_at

CELL = 1024
_LAG = 4  # differences this far apart expose counters and loud samples
_LEAST_CELLS = 2

# Equal pairs in a cell, in sixteenths of what random bytes give. Noise starts below the first
# and lasts up to the second, so that a deflate stream's tables do not split it.
_STARTS, _ENDS = 19, 32
_RANDOM, _UNEVEN = 15, 17.25  # a mean above the second lets counts alone save 1%
IMPURE, PURE = 1, 2  # grades of noise: mixing still shortens the first a little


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
def _echoes(data: Any, start: int, stop: int, words: Any) -> int:
    """Whether a sampled six-byte word came before, as in headers. Then more are likely."""
    found = 0
    for first in range(start, min(stop, len(data) - 71), 64):
        chosen = lanes.mask_bits(lanes.load(data, first, 64) & 15 == 0)
        while chosen:
            word = word_at(data, first + bit_length(chosen & -chosen) - 1) << 16
            slot = (word >> 20 ^ word >> 32 ^ word >> 44) & len(words) - 1
            found, chosen = found | (at(words, slot) == word), chosen & chosen - 1
            lanes.store(words, slot, word)
    return found


@kernel
def _grade(data: Any, grades: Any, seen: Any, words: Any) -> None:
    limit, mean = _ENDS, float(_RANDOM)
    for cell in range(len(grades)):
        start, stop = cell * CELL, min(cell * CELL + CELL, len(data))
        pairs = _collisions(data, start, stop, 0, seen)
        noisy = pairs < limit
        if noisy and not (pairs == _RANDOM and limit == _ENDS and cell % 4):  # for speed
            noisy = _collisions(data, start, stop, _LAG, seen) < limit
            noisy = noisy and not _is_predictable(data, start, stop, seen)
        if noisy:
            mean = max(mean + (pairs - mean) / 8, _STARTS * _echoes(data, start, stop, words))
            grades[cell] = IMPURE if mean > _UNEVEN else PURE
        limit = _ENDS if noisy else _STARTS


def runs(values: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(pairwise(edges))


def grade_noise(data: Bytes) -> Bytes:
    """For each cell, its grade, or 0 if it is not noise."""
    grades = np.zeros(-(-len(data) // CELL), np.uint8)
    _grade(data, grades, np.zeros(256, np.uint16), np.zeros(4096, np.int64))
    for start, stop in runs(grades > 0):
        if stop - start < min(_LEAST_CELLS, len(grades)):
            grades[start:stop] = 0
    return grades


def find_noise(data: Bytes) -> NDArray[np.bool]:
    return grade_noise(data) > 0
