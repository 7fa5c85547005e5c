"""The encoder's measurements of a plane. They only steer choices, and every choice is sent.

They are exact arithmetic in a fixed order all the same, so that every CPU writes the same bytes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, kernel
from mixcode.models.arrays.engine.cells import FINEST, INTEGERS, values_of
from mixcode.models.arrays.engine.centre import Floats
from mixcode.models.arrays.engine.mixer import SCRAMBLE, rough_log2
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Frame

SAMPLE = 1024


@kernel
def _total_log2(values: Floats, weights: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += exact.log2(values[index]) * weights[index]
    return total


@kernel
def _total_length(residuals: Floats) -> float:
    total = 0.0
    for residual in residuals:
        total += rough_log2(1.0 + 2.0 * abs(residual))
    return total


def total_log2(values: NDArray[Any], weights: NDArray[Any] | None = None) -> float:
    weights = np.ones(values.size) if weights is None else weights.astype(np.float64)
    return _total_log2(values.astype(np.float64).ravel(), weights)


def mean_length(residuals: NDArray[Any]) -> float:
    """About how many bits a residual has, sign included."""
    return _total_length(residuals.astype(np.float64).ravel()) / max(residuals.size, 1)


def middle(values: NDArray[Any]) -> Any:
    return np.sort(values)[len(values) // 2]


@dataclass(frozen=True)
class Census:
    """The distinct values, in order, and how often each occurs."""

    values: NDArray[Any]
    counts: Keys

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Census":
        if values.dtype == np.int64 and 0 <= values.min() <= values.max() < 2 * len(values):
            counts = np.bincount(values)
            distinct = np.flatnonzero(counts)
            return cls(distinct, counts[distinct])
        ordered = np.sort(values)
        starts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
        return cls(ordered[starts[:-1]], starts[1:] - starts[:-1])

    def __len__(self) -> int:
        return len(self.values)

    def entropy(self) -> float:
        """Bits for all values, taken as independent with these frequencies."""
        return total_log2(self.counts.sum() / self.counts, self.counts)

    def ranks(self, keys: Keys) -> Keys:
        """Each key's place among the values; anything in range for other keys."""
        if 0 <= self.values[0] <= self.values[-1] < 4 * len(keys):
            places = np.zeros(self.values[-1] + 1, np.int64)
            places[self.values] = np.arange(len(self))
            return places.take(keys, mode="clip")
        ranks = np.empty_like(keys)
        _look_up(self.values, np.full(4 << len(self).bit_length(), -1), keys, ranks)
        return ranks


@kernel
def _slot_of(table: Keys, slots: Keys, key: int) -> int:
    slot = ((key ^ key >> 32) * SCRAMBLE >> 32) & (len(slots) - 1)
    while slots[slot] >= 0 and table[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _look_up(table: Keys, slots: Keys, keys: Keys, ranks: Keys) -> None:
    for rank in range(len(table)):
        slots[_slot_of(table, slots, table[rank])] = rank
    for index in range(len(keys)):
        ranks[index] = max(slots[_slot_of(table, slots, keys[index])], 0)


def patches(keys: Keys, frame: Frame) -> Keys:
    """Sampled keys, with rows for their west, second west, north and north-west neighbours."""
    row = frame.strides[1] if len(frame.strides) > 1 else 1
    places = frame.sample(SAMPLE, row + 1) - np.array([[0], [1], [2], [row], [row + 1]])
    if frame.holes is not None:
        whole = ~frame.holes[places].any(axis=0)
        if np.count_nonzero(whole) * 8 < places.shape[1]:
            return patches(frame.present(keys), Frame((frame.count,)))
        places = places[:, whole]
    return np.asarray(keys[places])


def roughness(patch: Keys, drop: int = INTEGERS) -> float:
    """About the bits per value that the best of a few simple predictors leaves."""
    if not patch.size:
        return 0.0
    values = patch if drop == INTEGERS else values_of(patch.ravel(), drop).reshape(patch.shape)
    here, west, far_west, north, corner = values
    guesses = middle(here), west, 2 * west - far_west, north, west + north - corner
    if drop == INTEGERS:
        return min(mean_length(here - guess) for guess in guesses)
    size, keys = np.abs(here) + 2.0**FINEST, float(3 << 52 - drop) / 2  # about, from 0 to a size
    return min(
        mean_length((here - guess) / np.maximum(size, abs(guess) / 16) * keys) for guess in guesses
    )


@kernel
def _repeated_share(keys: Keys, shift: int, seen: Keys) -> float:
    window, run, windows, repeats = 0, 0, 1, 0
    for index in range(1, len(keys)):
        key, run = keys[index], run + 1
        if key != keys[index - 1]:
            window, run = (window << shift) + ((key ^ key >> 32) + run) * SCRAMBLE, 0
            scrambled = (window ^ window >> 32) * SCRAMBLE
            if scrambled >> 60 == 0:  # one window in 16, and always the same ones
                slot = scrambled >> 32 & len(seen) - 1
                windows, repeats = windows + 1, repeats + (seen[slot] == scrambled)
                seen[slot] = scrambled
    return repeats / (windows + 4)


def repeated_share(present: Keys, entropy: float, bits: int) -> float:
    """How many windows came before, of those with enough changes to hold about these bits."""
    seen = np.zeros(1 << max(len(present).bit_length() - 3, 0), np.int64)
    return _repeated_share(present, min(int((entropy + 1) * 64 / bits), 32), seen)


def recurs(census: Census, patch: Keys, roughness: float) -> bool:
    """Whether exact values come back more often than their neighbours' spread would explain."""
    if not patch.size:
        return False
    here, west, _, north, _ = patch
    copies = max(np.count_nonzero(here == west), np.count_nonzero(here == north)) / len(here)
    popular = roughness > 8 and census.counts.max() > 0.01 * census.counts.sum()
    return bool(popular or copies > min(0.02 + 3 / (1 << int(roughness)), 0.45))


def follows_tags(keys: Keys, frame: Frame) -> bool:
    """Whether equal tags mostly go with equal keys."""
    if not len(frame.tags):
        return False
    places = frame.sample(SAMPLE)
    places = places[np.argsort(frame.tags[places], kind="stable")]
    paired = np.diff(frame.tags[places]) == 0
    agreeing = np.count_nonzero(paired & (np.diff(keys[places]) == 0))
    return bool(5 * agreeing > 2 * np.count_nonzero(paired) + 200)


def is_numbered(present: Keys, census: Census) -> bool:
    """Whether the keys are codes that were given out in order of first use."""
    if present[0] or census.values[-1] != len(census) - 1:
        return False
    return bool(np.diff(np.maximum.accumulate(present)).max() == 1)


def informs(clues: Keys, ranks: Keys) -> float:
    """About the bits that knowing a clue saves on each rank, if the pairs were learnt for free."""
    unrelated = ranks[np.arange(len(ranks)) * 7919 % len(ranks)]
    chance, real = (Census.of(clues * SCRAMBLE + each).entropy() for each in (unrelated, ranks))
    return (chance - real) / len(ranks)
