"""From the networks' means and scales to a value's code."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, exact, kernel, native
from mixcode.models.distributions.v1.search import Searched, Unsent, search
from mixcode.models.distributions.v1.shapes import GaussianBins
from mixcode.models.regression.v1.learning.switching import Switcher
from mixcode.models.regression.v1.linear import Posterior

_MAX_REPEATS = 1024  # distinct values; later ones are not remembered
_ECHOES = np.array([0.0, 0.45, 0.95])  # shares of its last error by which a guess is corrected
_MEMORIES = np.array([400.0, 24.0])  # rows, of a scale
_SCALES, _SHAPES = 4, 2  # steady or as the networks say, by each memory; Gaussian or Student's t
_FROM_SIZE = np.array([1.2533, 1.0])  # a shape's scale over its mean absolute value
_NEGLIGIBLE = 1e-5
_TINY = 1e-30
MAX_LINEAR = 256  # inputs, for the exact linear model


@native(boundscheck=False)
class Repeats:
    """Measured values repeat: they are rounded unevenly, or some are customary.

    A value so far has a weight: its share of the rows, times how much likelier it is in this row
    than it has been on average. `share` is how much of the forecast they take.
    """

    def __init__(self, unit: float) -> None:
        self.values, self.counts, self.usual, self.ages = np.zeros((4, _MAX_REPEATS))
        self.sums = np.zeros(_MAX_REPEATS + 1)  # of the weights of the values below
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
        elif self.size < _MAX_REPEATS:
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
        return int(np.searchsorted(self.values[: self.size], x))


@kernel
def _cdf(shape: int, z: float) -> float:
    if not shape:
        return float(GaussianBins(0.0, 1.0, 1).standard_cdf(z))
    sine = min(max(z, -1e9), 1e9) / math.sqrt(4 + min(z * z, 1e18))  # with 4 degrees of freedom
    return 0.5 + sine * (0.75 - 0.25 * sine * sine)


@native(boundscheck=False)
@dataclass
class _Forecast(Searched):
    """In steps of the grid."""

    weights: NDArray[np.float64]
    means: NDArray[np.float64]
    scales: NDArray[np.float64]
    repeats: Repeats
    accuracy: int

    def own_cdf(self, expert: int, x: float) -> float:
        return _cdf(expert % _SHAPES, (x - self.means[expert]) / self.scales[expert])

    def cdf(self, x: float) -> float:
        below = total = 0.0
        for expert in range(len(self.weights)):
            if self.weights[expert] > _NEGLIGIBLE or expert == 1:  # which has heavy tails
                below += self.weights[expert] * self.own_cdf(expert, x)
                total += self.weights[expert]
        return (1 - self.repeats.share) * below / total + self.repeats.below(x)

    def locate(self) -> tuple[float, float]:
        best = self.weights.argmax()
        return self.means[best], self.scales[best]

    def surprisal(self, value: Any) -> float:
        return -exact.log2(search(self, Unsent(), value)[1])


@native(boundscheck=False)
class Values:
    """The guesses are the exact linear model's, each network's, the mean of all networks but the
    first, and the mean of that and the linear one. An expert is a guess, an echo, a scale and a
    shape."""

    outputs = 2

    def __init__(self, linear: NDArray[np.float64], unit: float, nets: int) -> None:
        self.posterior, self.unit, self.nets = Posterior(linear, unit), unit, nets
        self.repeats = Repeats(unit)
        self.guesses, self.last_errors = np.zeros((2, nets + 3))
        self.sizes = np.full((len(self.guesses) * len(_ECHOES), _SCALES), 0.7)
        prior = np.ones((len(self.guesses), len(_ECHOES), _SCALES * _SHAPES))
        prior[:, 0] *= 4
        prior[[0, -2, -1]] *= nets
        self.switcher = Switcher(prior.ravel())
        self.means, self.scales = np.zeros((2, prior.size))
        self.usual_log_scale = 0.0

    def code(self, channel: Channel, nets: Any, row: int, steps: int) -> int:
        centre, inflation = self.posterior.project(row)
        log_scale = self._guess(nets, centre)
        self.usual_log_scale += (log_scale - self.usual_log_scale) / min(row + 1, 30)
        factor = exact.exp(min(max(log_scale - self.usual_log_scale, -4.0), 4.0))
        for expert in range(len(self.means)):
            guess, scale = expert // (_SCALES * _SHAPES), expert // _SHAPES % _SCALES
            size = self.sizes[guess, scale] * (factor if scale % 2 else 1.0) * self.unit
            self.means[expert] = self._corrected(guess) * self.unit
            self.scales[expert] = max(size * _FROM_SIZE[expert % _SHAPES], 0.01)
        forecast = _Forecast(self.switcher.weights, self.means, self.scales, self.repeats, 1)
        self.repeats.weigh(*forecast.locate())
        steps = channel.code(forecast, steps)
        for expert in range(len(self.means)):
            chance = forecast.own_cdf(expert, steps + 0.5) - forecast.own_cdf(expert, steps - 0.5)
            self.switcher.chances[expert] = max(chance, _TINY * (1 + expert % _SHAPES))
        self.repeats.learn(float(steps), self.switcher.update())
        self._learn(steps / self.unit, factor, row)
        self.posterior.learn(steps / self.unit - centre, inflation)
        return int(steps)

    def _guess(self, nets: Any, linear: float) -> float:
        """Gives the logarithm of the networks' scale."""
        mean = log_scale = 0.0
        for number in range(self.nets):
            outputs, share = nets[number].outputs[0], (number > 0) / (self.nets - 1)
            self.guesses[1 + number] = outputs[0]
            mean, log_scale = mean + share * outputs[0], log_scale + share * outputs[1]
        self.guesses[0], self.guesses[-2], self.guesses[-1] = linear, mean, (linear + mean) / 2
        return log_scale

    def _corrected(self, index: int) -> float:
        guess = index // len(_ECHOES)
        return float(self.guesses[guess] + _ECHOES[index % len(_ECHOES)] * self.last_errors[guess])

    def _learn(self, value: float, factor: float, row: int) -> None:
        for guess in range(len(self.sizes)):
            for scale in range(_SCALES):
                size = self.sizes[guess, scale]
                error = abs(value - self._corrected(guess)) / (factor if scale % 2 else 1.0)
                rate = 1 / min(2 + row / 3, _MEMORIES[scale // 2])
                self.sizes[guess, scale] += (min(error, 6 * size + 1 / self.unit) - size) * rate
        for guess in range(len(self.guesses)):
            self.last_errors[guess] = value - self.guesses[guess]

    def coarseness(self) -> float:
        """Up to 1. Where the networks leave little to explain, they must train more finely."""
        return min(float(self.sizes[(self.nets + 1) * len(_ECHOES), 0]) / 0.3, 1.0)

    def find_errors(self, outputs: Any, steps: int, errors: Any) -> None:
        """Of Student's t, so that an outlier pulls little."""
        scale = exact.exp(min(max(outputs[1], -12.0), 6.0)) + 0.3 / self.unit
        z = (outputs[0] - steps / self.unit) / scale
        pull = z * 7 / (6 + z * z)
        errors[0], errors[1] = pull, 0.5 * (1 - pull * z)
