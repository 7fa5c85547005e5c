"""Flips with a known probability."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from mixcode import kernel, native
from mixcode.fenv import default_fenv
from mixcode.models.distributions.v1.base import Elementwise, Series, Shape, numbers, within


class Coin(Elementwise):
    """Gives 1 with probability `theta`, and otherwise 0."""

    alphabet = 2

    @default_fenv
    def __init__(self, theta: ArrayLike) -> None:
        super().__init__(theta=within("theta", numbers("theta", theta), 0, 1, "from 0 to 1"))
        self.bare_prediction = None if self.shape else self.single()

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
