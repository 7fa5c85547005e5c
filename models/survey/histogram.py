"""A plane's distinct values, their counts and their ranks."""

from dataclasses import dataclass

import numpy as np

from mixcode.models.arrays.v1.types import Flags, Keys
from mixcode.models.survey.estimates import total_log2
from mixcode.models.survey.numbering import number_values

_TRUE = np.ones(1, bool)


@dataclass(frozen=True)
class Histogram:
    """The distinct values, in order, and how often each occurs."""

    values: np.ndarray
    counts: Keys

    @classmethod
    def of(cls, values: np.ndarray) -> "Histogram":
        least = min(int(values.min()), 0) if values.dtype == np.int64 else None
        if least is not None and int(values.max()) - least < 2 * len(values):
            counts = np.bincount(values - least if least else values)
            distinct = np.flatnonzero(counts)
            return cls(distinct + least, counts[distinct])
        ordered = np.sort(values)
        starts = np.concatenate((_TRUE, ordered[1:] != ordered[:-1], _TRUE)).nonzero()[0]
        return cls(ordered[starts[:-1]], starts[1:] - starts[:-1])

    def __len__(self) -> int:
        return len(self.values)

    def entropy(self) -> float:
        """Bits for all values, taken as independent with these frequencies."""
        return total_log2(self.counts.sum() / self.counts, self.counts)

    def ranks(self, keys: Keys, mask: Flags | None) -> Keys:
        """Each key's place among the values; anything in range under the mask."""
        if 0 <= self.values[0] <= self.values[-1] < 4 * len(keys):
            places = np.zeros(self.values[-1] + 1, np.int64)
            places[self.values] = np.arange(len(self))
            return places.take(keys, mode="clip")
        keys = keys if mask is None else np.where(mask, self.values[0], keys)
        _, numbers = number_values(np.concatenate((self.values, keys)), len(self), probes=len(self))
        return numbers[len(self) :].astype(np.int64)


def finite_histogram(values: np.ndarray) -> Histogram | None:
    finite = values if (kept := np.isfinite(values)).all() else values[kept]
    return Histogram.of(finite) if len(finite) else None
