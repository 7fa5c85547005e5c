"""Flips with a known probability."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from mixcode import Channel, kernel, native
from mixcode.models.distributions.v1.base import Elementwise, Rule, Series, Shape, parameter
from mixcode.plugin import Batch, Direct, default_fenv, range_check

_IN_RANGE = range_check((0, 1))


@native(boundscheck=False)
class _Flips(Direct):
    def code(self, channel: Channel, batch: Batch, symbols: NDArray[Any]) -> None:
        thetas = batch.reals(0)
        for index in range(len(symbols)):
            symbols[index] = channel.code(thetas[index], symbols[index])


class Coin(Elementwise):
    """Gives 1 with probability `theta`, and otherwise 0."""

    alphabet, direct, theta = 2, _Flips, parameter("theta")
    rules: Mapping[str, Rule] = {"theta": Rule(0, 1, "from 0 to 1")}

    def __init__(self, theta: ArrayLike) -> None:
        self.parameters = given = (theta,)
        if not ((type(theta) is float and 0.0 < theta <= 1.0) or _IN_RANGE(given)):
            self._check(_IN_RANGE)

    @staticmethod
    @kernel
    def in_kernel(theta: float) -> float:
        return float(theta)

    def single(self) -> float:
        return float(self.scalars()[0])

    def series(self, shape: Shape, piece: slice) -> Any:
        return _Coins(*self.columns(shape, piece))


@native(boundscheck=False)
class _Coins(Series):
    def __init__(self, thetas: NDArray[Any]) -> None:
        super().__init__(len(thetas))
        self.thetas = thetas

    def predict(self) -> Any:
        return self.thetas[self.here()]


@default_fenv
def nine_coins() -> list[Coin]:
    """The coins 0.1, 0.2, ..., 0.9."""
    return [Coin(tenths / 10) for tenths in range(1, 10)]
