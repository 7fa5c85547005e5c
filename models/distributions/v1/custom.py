"""A distribution from a user's own CDF."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentTypeError, exact, kernel, native
from mixcode.grid import checked_accuracy, step_of
from mixcode.models.distributions.v1 import base
from mixcode.models.distributions.v1.base import Elementwise, Rule, Series, Shape
from mixcode.models.distributions.v1.search import Searched, Unsent, search

_RESOLVED = 2.0**-40  # a smaller difference between two values of a CDF has too few digits


class FromCDF(Elementwise):
    """`cdf(x, *parameters)` on a grid, with parameters that broadcast against the symbols.

    `cdf` may also be an object with that method, such as a frozen SciPy distribution. A native
    one, without parameters, runs compiled.
    """

    def __init__(self, cdf: Any, *parameters: ArrayLike, accuracy: float = 1) -> None:
        if not callable(getattr(cdf, "cdf", cdf)):
            raise ArgumentTypeError(f"cdf must be a function or have a `cdf` method, not {cdf!r}")
        self.source, self.accuracy = cdf, checked_accuracy(accuracy)
        anything = Rule(-math.inf, math.inf, "")
        self.rules = {f"parameters[{index}]": anything for index in range(len(parameters))}
        self.parameters = tuple(map(base.numbers, self.rules, parameters))
        base.broadcast({name: array.shape for name, array in self.arrays.items()})

    @staticmethod
    @kernel
    def in_kernel(cdf: Any, accuracy: float = 1) -> Any:
        return _Bins(cdf, accuracy)

    def on_grid(self, accuracy: float) -> "FromCDF":
        return FromCDF(self.source, *self.parameters, accuracy=accuracy)

    def arguments(self) -> None:
        return None  # a file never names code

    def single(self) -> Any:
        if hasattr(self.source, "cdf") and not self.parameters:
            return _Bins(self.source, self.accuracy)
        return self.bins(self.scalars())

    def bins(self, parameters: list[Any]) -> Any:
        return _Bins(_Call(getattr(self.source, "cdf", self.source), parameters), self.accuracy)

    def series(self, shape: Shape, piece: slice) -> Any:
        return _Calls(self.bins, self.columns(shape, piece, None))


@dataclass
class _Call:
    function: Callable[..., Any]
    parameters: list[Any]

    def cdf(self, x: float) -> float:
        return float(self.function(x, *self.parameters))


class _Calls(Series):
    def __init__(self, bins: Callable[[list[Any]], Any], columns: list[NDArray[Any]]) -> None:
        super().__init__(len(columns[0]))
        self.bins, self.columns = bins, columns

    def predict(self) -> Any:
        return self.bins([each[self.here()].item() for each in self.columns])


@native(boundscheck=False)
@dataclass
class _Bins(Searched):
    source: Any
    accuracy: Any

    def cdf(self, x: float) -> float:
        return float(self.source.cdf(x))

    def surprisal(self, value: Any) -> float:
        """Where the CDF cannot resolve a bin, its probability is the one that the search gives."""
        step = step_of(self.accuracy, value)
        mass = self.cdf((step + 0.5) * self.accuracy) - self.cdf((step - 0.5) * self.accuracy)
        return -exact.log2(mass if mass > _RESOLVED else search(self, Unsent(), step)[1])
