"""Networks of rectified units, trained a step at a time in float32, in a fixed order."""

import hashlib
import math
from itertools import pairwise
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes

WIDTH = 16  # lanes, and rows in a batch
_TILE = 8  # rows that are multiplied at once
_LEAST_SQUARE = np.float32(0.01)  # of a gradient; smaller ones take smaller steps


def padded(units: int) -> int:
    """With room for one more, which is always 1."""
    return units // WIDTH * WIDTH + WIDTH


def uniform_draws(seed: str, count: int) -> Any:
    """With a mean of 0 and a variance of 1."""
    draws = np.frombuffer(hashlib.shake_128(seed.encode()).digest(2 * count), "<i2")
    return draws * (math.sqrt(3) / 32768)


@kernel
def _term(left: Any, place: int, right: Lanes) -> Lanes:
    return right * lanes.load(left, place, 0)


@kernel(inline=False)
def _multiply(left: Any, down: int, across: int, rows: int, right: Any, results: Any) -> None:
    """`left` is read with these strides, so it can stand for its transpose."""
    terms, width = right.shape
    for row in range(0, rows, _TILE):
        for column in range(0, width, WIDTH):
            a = b = c = d = e = f = g = h = lanes.splat(np.float32(0), WIDTH)
            for term in range(terms):
                line = lanes.load(right, term * width + column, WIDTH)
                at = row * down + term * across
                a, b = a + _term(left, at, line), b + _term(left, at + down, line)
                c, d = c + _term(left, at + 2 * down, line), d + _term(left, at + 3 * down, line)
                e, f = e + _term(left, at + 4 * down, line), f + _term(left, at + 5 * down, line)
                g, h = g + _term(left, at + 6 * down, line), h + _term(left, at + 7 * down, line)
            for index, sums in enumerate((a, b, c, d, e, f, g, h)):
                lanes.store(results, (row + index) * width + column, sums)


@native(boundscheck=False)
class Layer:
    def __init__(self, inputs: int, units: int, hidden: bool, seed: str) -> None:
        """The last layer starts at zero, so that the first prediction is even."""
        shape, self.units = (padded(inputs), padded(units)), units
        matrices = lanes.aligned((4, *shape), np.float32)
        self.weights, self.averaged, self.squares, self.gradient = matrices
        draws = uniform_draws(seed, inputs * units) * math.sqrt(hidden / max(inputs, 1))
        self.weights[:inputs, :units] = self.averaged[:inputs, :units] = draws.reshape(-1, units)
        self.outputs, self.errors = lanes.aligned((2, WIDTH, shape[1]), np.float32)
        self.turned = lanes.aligned((shape[1], WIDTH), np.float32)
        self.returned = lanes.aligned((shape[0], WIDTH), np.float32)
        self.pace = np.float32(1 / math.sqrt(inputs + 16))

    def rectify(self, rows: int) -> None:
        for place in range(0, rows * self.outputs.shape[1], WIDTH):
            outputs = lanes.load(self.outputs, place, WIDTH)
            lanes.store(self.outputs, place, lanes.maximum(outputs, 0.0))
        for row in range(rows):
            self.outputs[row, self.units] = 1.0

    def pass_back(self, below: Any) -> None:
        """Give the layer below its errors."""
        for row in range(WIDTH):
            for unit in range(len(self.turned)):
                self.turned[unit, row] = self.errors[row, unit]
        _multiply(self.weights, len(self.turned), 1, len(self.weights), self.turned, self.returned)
        for row in range(WIDTH):
            for unit in range(below.units):
                active, error = below.outputs[row, unit] > 0, self.returned[unit, row]
                below.errors[row, unit] = lanes.select(active, error, np.float32(0))

    def prune(self, inputs: int, rate: float) -> None:
        """Shrink an input's weights the faster the smaller they are, so that useless ones go."""
        width, unit = self.weights.shape[1], float(self.pace) * float(self.pace)
        for first in range(0, inputs * width, width):
            squares = lanes.splat(np.float32(0), WIDTH)
            for place in range(first, first + width, WIDTH):
                weights = lanes.load(self.weights, place, WIDTH)
                squares += weights * weights
            size = float(lanes.total(squares)) / (self.units * unit)
            kept = np.float32(max(1 - rate / (size + 0.003), 0.0))
            for place in range(first, first + width, WIDTH):
                lanes.store(self.weights, place, lanes.load(self.weights, place, WIDTH) * kept)

    def learn(self, inputs: Any, rates: Any) -> None:
        """By RMSProp. `rates` are those of learning, decay, the squares and the average."""
        _multiply(inputs, 1, inputs.shape[1], inputs.shape[1], self.errors, self.gradient)
        rate, kept = rates[0] * self.pace, np.float32(1) - rates[1]
        squaring, averaging = rates[2], rates[3]
        for place in range(0, self.weights.size, WIDTH):
            slope = lanes.load(self.gradient, place, WIDTH)
            square = lanes.load(self.squares, place, WIDTH)
            square += (slope * slope + _LEAST_SQUARE - square) * squaring
            step = slope * rate / lanes.sqrt(square)
            weights = lanes.load(self.weights, place, WIDTH) * kept - step
            averaged = lanes.load(self.averaged, place, WIDTH)
            lanes.store(self.squares, place, square)
            lanes.store(self.weights, place, weights)
            lanes.store(self.averaged, place, averaged + (weights - averaged) * averaging)


@native(boundscheck=False)
class Net:
    def __init__(self, inputs: int, hidden: tuple[int, ...], outputs: int, number: int) -> None:
        sizes = list(pairwise((inputs, *hidden, outputs)))
        self.layers = [
            Layer(*pair, depth < len(hidden), f"{number} {depth}")
            for depth, pair in enumerate(sizes)
        ]
        self.outputs, self.errors = self.layers[-1].outputs, self.layers[-1].errors

    def run(self, batch: Any, learning: bool) -> None:
        """Unless learning, the first row alone counts, and goes through the averaged weights."""
        inputs, rows = batch, WIDTH if learning else _TILE
        for depth in range(len(self.layers)):
            layer = self.layers[depth]
            weights = layer.weights if learning else layer.averaged
            _multiply(inputs, inputs.shape[1], 1, rows, weights, layer.outputs)
            if depth + 1 < len(self.layers):
                layer.rectify(rows)
            inputs = layer.outputs

    def learn(self, batch: Any, rates: Any) -> None:
        """From the `errors` of the outputs."""
        for depth in range(len(self.layers) - 1, 0, -1):
            self.layers[depth].pass_back(self.layers[depth - 1])
            self.layers[depth].learn(self.layers[depth - 1].outputs, rates)
        self.layers[0].learn(batch, rates)
