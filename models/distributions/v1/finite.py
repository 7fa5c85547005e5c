"""`Categorical` and `Uniform` as components of a `Blend`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, exact, kernel, native
from mixcode.models.distributions.v1.base import Distribution, Series, Shape, column, frozen
from mixcode.models.distributions.v1.categorical import Categorical
from mixcode.models.distributions.v1.uniform import Uniform
from mixcode.plugin import Logits, Weights, default_fenv

_WIDEST_UNIFORM = 1 << 16  # that is spelled out as a row

Floats = NDArray[np.float64]
Finite = Categorical | Uniform


@kernel
def _spread_rows(like: Any, rows: Floats, probabilities: Floats) -> None:
    for index in range(len(rows)):
        like.__class__(rows[index]).spread(probabilities[index])


def _probabilities(component: Categorical) -> Floats:
    """A row for each of its rows, whatever its index."""
    component.check()
    rows = np.array(component.rows, np.float64, order="C")
    flat, probabilities = rows.reshape(-1, rows.shape[-1]), np.empty(rows.shape)
    like = (Logits if component.logits else Weights)(np.zeros(0))
    _spread_rows(like, flat, probabilities.reshape(flat.shape))
    return probabilities


@default_fenv
def merged(components: list[Any], weights: np.ndarray) -> Categorical | None:
    """The blend as rows of weights, if its symbols all count from 0 and are few."""
    if not all(isinstance(each, Finite) and each.alphabet for each in components):
        return None
    size = max(each.alphabet for each in components)
    spelled = [each.rows.shape[-1] for each in components if isinstance(each, Categorical)]
    if size > max([_WIDEST_UNIFORM, *spelled]):
        return None
    total: Any = 0.0
    shares = weights / weights.max(axis=-1, keepdims=True).astype(float)
    for number, component in enumerate(components):
        if isinstance(component, Uniform):
            own = component.checked_sizes()[..., None]
            rows = (np.arange(size) < own) / own
        else:
            rows = _probabilities(component)
            rows = rows if component.index is None else rows[component.index]
            rows = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, size - rows.shape[-1])])
        total = total + shares[..., number, None] * rows
    return Categorical(total)


class Stepped(Distribution):
    """A finite distribution by its CDF, to stand beside those over all whole numbers."""

    accuracy = 1

    @default_fenv
    def __init__(self, component: Any) -> None:
        self.shape = component.shape
        if isinstance(component, Uniform):
            chances, self._widths = np.ones((1, 1)), component.checked_sizes()
            self._offsets = np.zeros(())
            self._numbers: Any = np.zeros((), np.int64)
        else:
            chances, self._widths = _probabilities(component), np.ones(())
            every = np.arange(math.prod(chances.shape[:-1])).reshape(chances.shape[:-1])
            self._numbers = every if component.index is None else component.index.copy()
            offsets = np.broadcast_to(component.offset, every.shape).reshape(-1)
            self._offsets = offsets[self._numbers]
        if max(np.abs(self._offsets).max(initial=0), self._widths.max(initial=0)) > 2**52:
            raise ArgumentError("in a Blend, sizes and offsets may be 2**52 at most")
        self._chances = frozen(chances.reshape(-1, chances.shape[-1]))
        self._sums = frozen(self._chances.cumsum(axis=1))

    def single(self) -> Any:
        return self.series((1,), slice(0, 1)).predict()

    def series(self, shape: Shape, piece: slice) -> Any:
        places = (column(each, shape, piece, np.float64) for each in (self._offsets, self._widths))
        numbers = column(self._numbers, shape, piece, np.int64)
        return _Staircases(self._chances, self._sums, numbers, *places)


@native(boundscheck=False)
@dataclass
class _Staircase:
    """Each chance is shared by `width` whole numbers in a row."""

    chances: Floats
    sums: Floats
    offset: float
    width: float

    def cdf(self, x: float) -> float:
        place = min(max((x + 0.5 - self.offset) / self.width, 0.0), float(len(self.sums)))
        cell = min(int(place), len(self.sums) - 1)
        return float(self.sums[cell] - self.chances[cell] * (cell + 1 - place))

    def locate(self) -> tuple[float, float]:
        return self.offset, self.width * len(self.sums)

    def surprisal(self, value: Any) -> float:
        place = (value - self.offset) / self.width
        inside = 0 <= place < len(self.sums)
        return -exact.log2(self.chances[int(place)] / self.width) if inside else math.inf


@native(boundscheck=False)
class _Staircases(Series):
    def __init__(self, chances: Floats, sums: Floats, *columns: np.ndarray) -> None:
        super().__init__(len(columns[0]))
        self.chances, self.sums = chances, sums
        self.numbers, self.offsets, self.widths = columns

    def predict(self) -> Any:
        at = self.here()
        row = self.numbers[at]
        return _Staircase(self.chances[row], self.sums[row], self.offsets[at], self.widths[at])
