"""Normalised maximum likelihood for flips: the count of ones, then their order.

The best coin's probability depends only on the count k of n. So the count is sent with the weight
C(n, k) · max P(x | θ), whose sum over k is the normaliser Z, and all orders are equally likely.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, ArgumentTypeError, Channel, exact, kernel, lanes, native
from mixcode.models.distributions.v1.base import frozen
from mixcode.models.distributions.v1.blend import add_probabilities
from mixcode.models.distributions.v1.coin import Coin
from mixcode.models.universal.v1.arguments import Shown, real_number
from mixcode.plugin import default_fenv

# Stirling's series, to the terms below, is good to 1e-15 from here on.
_SERIES_FROM = 256
_E_DIGITS, _E_SCALE = 2718281828459045235360287, 10**24  # whole numbers divide alike on any CPU
_FACTORIAL_EXCESS = np.array(
    [math.factorial(k) * _E_DIGITS**k / (k * _E_SCALE) ** k for k in range(_SERIES_FROM)]
)
_DECISION_BITS = 20.0


class NML(Shown):
    """The code whose worst regret against the best coin is least, for the length it is given.

    The coins are all θ from 0 to 1, or else those listed, as numbers or as `Coin`s.
    """

    alphabet = 2
    dtype = np.uint8

    @default_fenv
    def __init__(self, coins: Iterable[Any] | None = None) -> None:
        self.coins = None if coins is None else _thetas(coins)

    def start(self) -> Any:
        return _CountThenOrder(self.coins or [])

    @default_fenv
    def complexity(self, flips: int) -> float:
        """log2 Z: the regret in bits, which is the same for every sequence of that length."""
        if not isinstance(flips, int | np.integer) or not 0 <= flips < 2**53:
            raise ArgumentError(f"flips must be a whole number, not negative: {flips!r}")
        return -_mass_bits(0, int(flips) + 1, int(flips), self.start().costs)

    def arguments(self) -> dict[str, Any]:
        return {} if self.coins is None else {"coins": self.coins}

    def memory(self, count: int) -> int:
        return count


def _thetas(coins: Any) -> list[float]:
    if isinstance(coins, str) or not isinstance(coins, Iterable):
        raise ArgumentTypeError(f"coins must be a list, not a {type(coins).__name__}")
    thetas = [
        real_number(f"coins[{index}]", coin.theta if isinstance(coin, Coin) else coin, 0, 1)
        for index, coin in enumerate(coins)
    ]
    if not thetas:
        raise ArgumentError("NML needs at least one coin: the list is empty")
    return thetas


@native(boundscheck=False)
class _CountThenOrder:
    def __init__(self, thetas: list[float]) -> None:
        costs = [(-exact.log1p(-theta) * exact.LOG2_E, -exact.log2(theta)) for theta in thetas]
        self.costs = frozen(np.reshape(costs, (-1, 2)))  # of a 0 and a 1 under each coin, in bits

    def code(self, channel: Channel, symbols: Any) -> None:
        ones = 0
        if not channel.reading:
            for symbol in symbols:
                ones += symbol != 0
        ones = channel.code(_Count(len(symbols), self.costs), ones, "count")
        for index in range(len(symbols)):
            symbols[index] = channel.code(ones / (len(symbols) - index), symbols[index])
            ones -= symbols[index] != 0


@native(boundscheck=False)
@dataclass
class _Count:
    """The distribution of the count. It is coded by bisection, and so needs no table."""

    flips: int
    costs: NDArray[np.float64]  # no rows stands for all coins

    def transmit(self, channel: Channel, ones: Any) -> int:
        if not channel.reading and _misfit(ones, self.flips, self.costs) == math.inf:
            channel.impossible()
        low, high = 0, self.flips + 1
        while high - low > 1:
            middle = (low + high) // 2
            below = _mass_bits(low, middle, self.flips, self.costs)
            above = _mass_bits(middle, high, self.flips, self.costs)
            rare_bits = max(below, above) - add_probabilities(below, above)
            rare_is_above = above > below
            if _code_rarity(channel, rare_bits, (ones >= middle) == rare_is_above) == rare_is_above:
                low = middle
            else:
                high = middle
        return low

    def surprisal(self, ones: Any) -> float:
        fitted = exact.log2(_fitted_chance(ones, self.flips))
        complexity = -_mass_bits(0, self.flips + 1, self.flips, self.costs)
        return complexity - fitted + _misfit(ones, self.flips, self.costs)


@kernel
def _code_rarity(channel: Channel, bits: float, happens: bool) -> bool:
    """Code whether an event of probability 2**−bits happens. The coder would cap its cost at 32
    bits, so a rarer one takes several decisions, and the message is as long as its ideal."""
    if bits == math.inf:
        return False
    while True:
        step = min(bits, _DECISION_BITS)
        if not channel.bit(exact.exp2(-step), int(happens)):
            return False
        bits -= step
        if bits <= 0.0:
            return True


@kernel(inline=False)
def _mass_bits(low: int, high: int, flips: int, costs: NDArray[np.float64]) -> float:
    """−log2 of the summed weight of the counts from `low` up to `high`."""
    mass, least = 0.0, math.inf  # the sum is mass · 2**−least, which cannot underflow
    for ones in range(low, high):
        weight = _fitted_chance(ones, flips)
        misfit = _misfit(ones, flips, costs) if len(costs) else 0.0
        if misfit == least:
            mass += weight
        elif misfit < least:
            mass, least = mass * exact.exp2(misfit - least) + weight, misfit
        else:
            mass += weight * exact.exp2(least - misfit)
    return least - exact.log2(mass)


@kernel
def _fitted_chance(ones: int, flips: int) -> float:
    """The probability of the count under the coin θ = ones / flips."""
    return _factorial_excess(flips) / (_factorial_excess(ones) * _factorial_excess(flips - ones))


@kernel
def _factorial_excess(k: int) -> float:
    """k! / (k / e)**k."""
    if k < _SERIES_FROM:
        return float(_FACTORIAL_EXCESS[k])
    x = 1.0 / k
    series = 1.0 + x * (1 / 12 + x * (1 / 288 - x * (139 / 51840 + x * (571 / 2488320))))
    return float(lanes.sqrt(2.0 * math.pi * k)) * series


@kernel(inline=False)
def _misfit(ones: int, flips: int, costs: NDArray[np.float64]) -> float:
    """How many bits more the best listed coin takes than the coin θ = ones / flips."""
    if not (len(costs) and flips):
        return 0.0
    zeros, least = flips - ones, math.inf
    for coin in range(len(costs)):
        least = min(least, _times(zeros, costs[coin, 0]) + _times(ones, costs[coin, 1]))
    return least + _times(zeros, exact.log2(zeros / flips)) + _times(ones, exact.log2(ones / flips))


@kernel
def _times(count: int, bits: float) -> float:
    """What never happens costs nothing, even at an infinite price."""
    return count * bits if count else 0.0
