"""Measured values repeat: they are rounded unevenly, or some are customary."""

import math

import numpy as np

from mixcode import native

_MOST = 1024  # distinct values; later ones are not remembered


@native(boundscheck=False)
class Repeats:
    """A value so far has a weight: its share of the rows, times how much likelier it is in this
    row than it has been on average. `share` is how much of the forecast they take."""

    def __init__(self, unit: float) -> None:
        self.values, self.counts, self.usual, self.ages = np.zeros((4, _MOST))
        self.sums = np.zeros(_MOST + 1)  # of the weights of the values below
        self.size, self.rows, self.unit, self.rate, self.share = 0, 0, unit, 0.1, 0.0

    def weigh(self, mean: float, scale: float) -> None:
        """By Student's t with 4 degrees of freedom."""
        for index in range(self.size):
            z = (self.values[index] - mean) / scale
            spread = 1 + min(0.25 * z * z, 1e18)
            density = 0.375 / (scale * spread * spread * math.sqrt(spread))
            weight = self.counts[index] / self.rows * density / self.usual[index]
            self.sums[index + 1] = self.sums[index] + weight
            self.ages[index] += 1
            self.usual[index] += (density - self.usual[index]) / self.ages[index]
        total = self.rate * self.sums[self.size]
        self.share = total / (total + 1 - self.rate)

    def below(self, x: float) -> float:
        """Their part of the CDF."""
        return float(self.share * self.sums[self._place(x)] / max(self.sums[self.size], 1e-300))

    def learn(self, value: float, chance: float) -> None:
        """`chance` is the value's under the networks alone."""
        own = self.below(value + 0.5) - self.below(value - 0.5)
        blame = own / (own + (1 - self.share) * chance)
        self.rows += 1
        self.rate += (blame - self.share) / min(8 + 0.25 * self.rows, 100)
        self.rate = min(max(self.rate, 0.001), 0.995)
        place = self._place(value)
        if place < self.size and self.values[place] == value:
            self.counts[place] += 1
        elif self.size < _MOST:
            self._insert(place, value)

    def _insert(self, place: int, value: float) -> None:
        for column in self.values, self.counts, self.usual, self.ages:
            for index in range(self.size, place, -1):
                column[index] = column[index - 1]
        self.values[place], self.counts[place] = value, 1
        self.usual[place], self.ages[place] = 0.3 / self.unit, 8
        self.size += 1

    def _place(self, x: float) -> int:
        """How many values lie below."""
        low, high = 0, self.size
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.values[middle] < x else (low, middle)
        return low
