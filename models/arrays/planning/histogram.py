"""A plane's distinct values, their counts and their ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel
from mixcode.models.arrays.planning.estimates import total_log2
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.types import Keys


@dataclass(frozen=True)
class Histogram:
    """The distinct values, in order, and how often each occurs."""

    values: NDArray[Any]
    counts: Keys

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Histogram":
        least = min(int(values.min()), 0) if values.dtype == np.int64 else None
        if least is not None and int(values.max()) - least < 2 * len(values):
            counts = np.bincount(values - least if least else values)
            distinct = np.flatnonzero(counts)
            return cls(distinct + least, counts[distinct])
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
    slot = ((key ^ key >> 32) * HASH_FACTOR >> 32) & (len(slots) - 1)
    while slots[slot] >= 0 and table[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _look_up(table: Keys, slots: Keys, keys: Keys, ranks: Keys) -> None:
    for rank in range(len(table)):
        slots[_slot_of(table, slots, table[rank])] = rank
    for index in range(len(keys)):
        ranks[index] = max(slots[_slot_of(table, slots, keys[index])], 0)
