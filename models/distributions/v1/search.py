"""Coding a point of a grid under any CDF, by a search that both sides make alike.

The search strides outwards from the centre and then bisects, coding each comparison. So no support
is declared, an outlier costs the logarithm of its distance, and a CDF that is not quite monotonic
still decodes.
"""

from dataclasses import dataclass
from typing import Any

from mixcode import Channel, PredictionError, SymbolError, kernel, native
from mixcode.grid import step_of, value_at
from mixcode.plugin import by_class

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_FARTHEST = 2.0**61
_RAREST = 2.0**-32
_RESOLVED = 2.0**-48  # a smaller difference between values of a CDF is mostly rounding
_SLACK = 1e-6  # by which a CDF may overshoot


class Searched:
    """The base of a prediction with an `accuracy`, a `cdf` and a `locate`."""

    accuracy: Any

    def cdf(self, x: float) -> float:
        raise NotImplementedError

    def locate(self) -> tuple[float, float]:
        """Roughly the centre and the width. They affect only the time taken."""
        return 0.0, float(self.accuracy)

    def transmit(self, channel: Channel, value: Any) -> Any:
        step = 0 if channel.reading else step_of(self.accuracy, value)
        return value_at(self.accuracy, search(self, channel, step)[0])


@kernel
def search(distribution: Any, channel: "Channel | Unsent", step: int) -> tuple[int, float]:
    """Code a step of the grid. Gives it, and the probability that the search gave it."""
    low, high = _LOWEST, _HIGHEST
    if channel.gapless:
        low, high = step_limits(distribution.accuracy)
    return search_between(distribution, channel, step, low, high, 0.0, 1.0)


@kernel
def _real_limits(accuracy: float) -> tuple[int, int]:
    farthest = int(min(2.0**50, 1e308 / accuracy))
    return -farthest, farthest


@kernel
def _whole_limits(accuracy: int) -> tuple[int, int]:
    return -(_HIGHEST // accuracy) - (accuracy == 1), _HIGHEST // accuracy


@by_class
def step_limits(cls: type) -> Any:
    """`step_limits(accuracy)` bound the steps whose values lead back to them."""
    return _real_limits if cls is float else _whole_limits


@kernel
def search_between(
    distribution: Any,
    channel: "Channel | Unsent",
    step: int,
    low: int,
    high: int,
    below: float,
    above: float,
) -> tuple[int, float]:
    """`below` and `above` are the CDF at the ends."""
    if channel.gapless and not channel.reading and not low <= step <= high:
        raise SymbolError("is too far out on its grid for a stack")
    accuracy = distribution.accuracy
    middle, width = distribution.locate()
    centre = int(_clamped(middle / accuracy, -_FARTHEST, _FARTHEST))
    centre = min(max(centre, low + 1), high) if channel.gapless else centre
    stride = int(_clamped(width / accuracy, 1.0, _FARTHEST))
    probe, chance = centre, 1.0
    while low < high:
        edge = float(distribution.cdf((probe - 0.5) * accuracy))
        if not -_SLACK <= edge <= 1.0 + _SLACK:
            raise PredictionError("a CDF must give values from 0 to 1")
        edge = _clamped(edge, below, above)
        upper = (above - edge) / (above - below) if above - below > _RESOLVED else 0.5
        upper = _clamped(upper, _RAREST, 1.0 - _RAREST)
        if channel.bit(upper, step >= probe):
            low, below, chance = probe, edge, chance * upper
        else:
            high, above, chance = probe - 1, edge, chance * (1.0 - upper)
        jump = min(stride, max((high >> 1) - (low >> 1), 1))
        stride = min(2 * stride, int(_FARTHEST))
        probe = low + jump if low >= centre else high + 1 - jump
    return low, chance


@kernel
def _clamped(x: float, low: float, high: float) -> float:
    return min(x, high) if x > low else low


@native
@dataclass
class Unsent:
    """A channel for a search that is made only to learn its probability."""

    reading = gapless = False

    def bit(self, probability: float, bit: bool) -> bool:
        return bit
