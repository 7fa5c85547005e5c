"""A weighted sum of distributions on one grid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError, ModelError, PredictionError, compiled, exact, kernel, native
from mixcode.models.distributions.v1 import base
from mixcode.models.distributions.v1.base import Distribution, Series, Shape
from mixcode.models.distributions.v1.categorical import Categorical
from mixcode.models.distributions.v1.finite import Finite, Stepped, merged
from mixcode.models.distributions.v1.search import Searched
from mixcode.plugin import by_class, surprisal
from mixcode.protocol.predictions import unchanged


class Blend(Distribution):
    """`weights[..., k]` weighs `components[k]`; they need not sum to 1. A list of arrays is one
    array a component. Unlike a `Mixture`'s, the weights are given and nothing is learnt."""

    def __init__(self, components: Sequence[Distribution], weights: ArrayLike) -> None:
        self.components = list(components)
        parts = [getattr(each, "_rows", None) or each for each in self.components]
        accuracy = _common_accuracy(parts)
        self.weights = _as_weights(weights, len(self.components))
        shapes = {f"components[{k}]": each.shape for k, each in enumerate(self.components)}
        self.shape = base.broadcast(shapes | {"rows of weights": self.weights.shape[:-1]})
        self._rows = merged(parts, self.weights)
        if self._rows:
            self.alphabet = self._rows.alphabet
        else:
            self.accuracy = accuracy
            self._parts = [Stepped(each) if isinstance(each, Finite) else each for each in parts]

    def on_grid(self, accuracy: float) -> "Blend":
        if not all(hasattr(each, "on_grid") for each in self.components):
            return self
        return Blend([each.on_grid(accuracy) for each in self.components], self.weights)  # type: ignore[attr-defined]

    def start(self) -> Any:
        return self._rows.start() if self._rows else super().start()

    def pieces(self, shape: Shape) -> Iterator[tuple[slice, Any]]:
        self.require_fit(shape)
        return self._rows.pieces(shape) if self._rows else super().pieces(shape)

    @staticmethod
    @kernel
    def in_kernel(components: Any, weights: Any) -> Any:
        if len(components) != len(weights):
            raise PredictionError("a Blend needs one weight for each component")
        return Blended(components, weights, components[0].accuracy)

    def arguments(self) -> dict[str, Any] | None:
        return None if self.shape else {"components": self.components, "weights": self.weights}

    def single(self) -> Any:
        if self._rows:
            return self._rows.single()
        components = [compiled(each.single()) for each in self._parts]
        weights = base.frozen(self.weights.astype(np.float64).ravel())
        return Blended(components, weights, self.accuracy)

    def series(self, shape: Shape, piece: slice) -> Any:
        weights = np.moveaxis(self.weights, -1, 0)
        columns = [base.column(each, shape, piece, np.float64) for each in weights]
        components = [compiled(each.state(shape, piece)) for each in self._parts]
        return _Blends(components, base.frozen(np.stack(columns, axis=1)), self.accuracy)

    def __repr__(self) -> str:
        return f"Blend({self.components})"


def _common_accuracy(parts: list[Any]) -> float:
    if not parts:
        raise ArgumentError("a Blend needs at least one component")
    first = 0.0
    for index, component in enumerate(parts):
        accuracy = 1 if isinstance(component, Finite) else getattr(component, "accuracy", None)
        if not isinstance(component, Distribution) or accuracy is None:
            raise ModelError(
                f"components[{index}] is a {type(component).__name__}; a Blend takes Categorical, "
                "Uniform, and distributions that have an accuracy, such as Gaussian"
            )
        if accuracy != (first := first or accuracy):
            raise ArgumentError(
                f"components[{index}] has accuracy {accuracy}, but components[0] has {first}"
            )
    return first


def _as_weights(weights: Any, count: int) -> np.ndarray:
    listed = isinstance(weights, list | tuple) and len(weights) == count
    if listed and any(getattr(each, "ndim", 0) for each in weights):
        arrays = [base.numbers("weights", each) for each in weights]
        shape = base.broadcast({f"weights[{k}]": each.shape for k, each in enumerate(arrays)})
        weights = np.stack([np.broadcast_to(each, shape) for each in arrays], axis=-1)
    array = base.numbers("weights", weights)
    if array.shape[-1:] != (count,):
        raise ArgumentError(
            f"weights must have one entry a component on the last axis: {count} components, "
            f"but shape {array.shape}"
        )
    Categorical(array).check()
    return array.view()  # which keeps its shape


@kernel
def _predicted(predictor: Any) -> Any:
    return _prediction(predictor.predict())


@by_class
def _prediction(cls: type) -> Any:
    return unchanged if hasattr(cls, "cdf") else _predicted


@kernel
def _cdf(component: Any, x: float) -> float:
    return float(_prediction(component).cdf(x))


@kernel
def _locate(component: Any) -> Any:
    return _prediction(component).locate()


@kernel
def add_probabilities(bits: float, more_bits: float) -> float:
    """−log2(2**−bits + 2**−more_bits)."""
    least, most = min(bits, more_bits), max(bits, more_bits)
    if most == math.inf:
        return least
    return least - exact.log1p(exact.exp2(least - most)) * exact.LOG2_E


@native(boundscheck=False)
@dataclass
class Blended(Searched):
    """The components are predictions, or predictors that stand for their next one."""

    components: Any
    weights: Any
    accuracy: Any

    def cdf(self, x: float) -> float:
        heaviest, total, below = self.weights[self._heaviest()], 0.0, 0.0
        for index, component in enumerate(self.components):
            weight = self.weights[index] / heaviest
            if weight > 0.0:
                total += weight
                below += weight * _cdf(component, x)
        return below / total

    def locate(self) -> Any:
        for weight in self.weights:
            if not 0.0 <= weight < math.inf:
                raise PredictionError("weights must be finite and not negative")
        if self.weights[self._heaviest()] == 0.0:
            raise PredictionError("weights must not be all zero")
        return _locate(self.components[self._heaviest()])

    def surprisal(self, value: Any) -> float:
        self.locate()
        bits = total_bits = math.inf
        for index, component in enumerate(self.components):
            weight_bits = -exact.log2(float(self.weights[index]))
            total_bits = add_probabilities(total_bits, weight_bits)
            bits = add_probabilities(bits, weight_bits + surprisal(component, value))
        return bits - total_bits

    def _heaviest(self) -> int:
        heaviest = 0
        for index in range(1, len(self.weights)):
            heaviest = index if self.weights[index] > self.weights[heaviest] else heaviest
        return heaviest


@native(boundscheck=False)
class _Blends(Series):
    def __init__(self, components: list[Any], weights: np.ndarray, accuracy: float) -> None:
        super().__init__(len(weights))
        self.components, self.weights, self.accuracy = components, weights, accuracy

    def predict(self) -> Any:
        return Blended(self.components, self.weights[self.here()], self.accuracy)

    def update(self, symbol: Any) -> None:
        self.at += 1
        for component in self.components:
            component.update(symbol)
