"""Float32 arithmetic on rows in a fixed order, and matrix products in integers: weights of 8 bits,
times activations of up to 16. Weights lie in tiles of TILE outputs. For each two inputs, a tile has
each output's two weights."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes

WIDTH = 16
LOG2_E = 1.4426950408889634
MAX_WEIGHT = 127
LOWEST = np.float32(-3e38)

_ROUNDER = 12582912.0  # 1.5 × 2²³: adding it leaves the nearest whole number in the low bits
_ROUNDER_BITS = 0x4B400000
TILE = 32
ROWS = 4  # that are multiplied at once
LINE = 2 * TILE
SUMS = ROWS * TILE


@kernel
def nearest(values: Lanes) -> Lanes:
    return lanes.reinterpret(values + _ROUNDER, np.int32) - _ROUNDER_BITS


@kernel
def power_of_two(exponents: Lanes) -> Lanes:
    """To 2 parts in 10⁵, by Taylor's series around the nearest whole exponent."""
    inside = lanes.minimum(lanes.maximum(exponents, -100.0), 100.0)
    rest = inside - ((inside + _ROUNDER) - _ROUNDER)
    series = 0.6931472 + rest * (0.2402265 + rest * (0.0557546 + rest * 0.0096181))
    bits = lanes.reinterpret(1.0 + rest * series, np.int32) + (nearest(inside) << 23)
    return lanes.reinterpret(bits, np.float32)


@kernel
def quantize(values: Any, limit: int, target: Any, start: int) -> Any:
    """Write whole numbers up to `limit`, padded with zeros to WIDTH lanes. Gives their unit."""
    sizes = lanes.splat(np.float32(1e-20), WIDTH)
    for at in range(0, len(values), WIDTH):
        sizes = lanes.maximum(lanes.absolute(lanes.load_padded(values, at, WIDTH, 0.0)), sizes)
    size = lanes.largest(sizes)
    scale = np.float32(limit) / size
    for at in range(0, len(values), WIDTH):
        whole = nearest(lanes.load_padded(values, at, WIDTH, 0.0) * scale)
        lanes.store(target, start + at, lanes.convert(whole, np.int16))
    return size / np.float32(limit)


@kernel
def gate(both: Any, half: int) -> None:
    """The first half becomes its SiLU, times the second."""
    for at in range(0, half, WIDTH):
        gates = lanes.load(both, at, WIDTH)
        opened = gates / (1.0 + power_of_two(gates * -LOG2_E))
        lanes.store(both, at, opened * lanes.load(both, half + at, WIDTH))


def padded(count: int, unit: int = TILE) -> int:
    return -(-count // unit) * unit


@native(boundscheck=False)
class Activations:
    """Rows of whole numbers, each with its unit."""

    def __init__(self, rows: int, width: int) -> None:
        self.stride = padded(width) + TILE
        self.values = lanes.aligned(padded(rows, ROWS) * self.stride, np.int16)
        self.pairs = self.values.view(np.int32)
        self.units = np.zeros(padded(rows, ROWS), np.float32)

    def put(self, row: int, values: Any) -> None:
        limit = min(32767, (2**31 - 1) // (MAX_WEIGHT * len(values)))  # so no sum overflows
        self.units[row] = quantize(values, limit, self.values, row * self.stride)

    def _times(self, row: int, pair: int, weights: Lanes) -> Lanes:
        two = lanes.splat(lanes.load(self.pairs, row * (self.stride >> 1) + pair, 0), TILE)
        return lanes.dot_pairs(weights, lanes.reinterpret(two, np.int16))

    def products(
        self, row: int, weights: Any, start: int, pairs: int, ahead: int, pace: int, sums: Any
    ) -> None:
        """Of ROWS rows with the tile at `start`. It fetches `pace` bytes a step from `ahead`."""
        first = second = third = fourth = lanes.splat(np.int32(0), TILE)
        for pair in range(pairs):
            lanes.prefetch(weights, ahead + pair * pace)
            line = lanes.convert(lanes.load(weights, start + pair * LINE, LINE), np.int16)
            first += self._times(row, pair, line)
            second += self._times(row + 1, pair, line)
            third += self._times(row + 2, pair, line)
            fourth += self._times(row + 3, pair, line)
        lanes.store(sums, 0, first)
        lanes.store(sums, TILE, second)
        lanes.store(sums, 2 * TILE, third)
        lanes.store(sums, 3 * TILE, fourth)

    def scaled(self, row: int, sums: Any) -> Lanes:
        """One row's part of what `products` gave."""
        whole = lanes.load(sums, row % ROWS * TILE, TILE)
        return lanes.convert(whole, np.float32) * lanes.load(self.units, row, 0)


@native(boundscheck=False)
class Matrix:
    def __init__(self, outputs: int, inputs: int) -> None:
        self.pairs = padded(inputs, 2) // 2
        self.weights = lanes.aligned(padded(outputs) * 2 * self.pairs, np.int8)
        self.units, self.biases = np.zeros((2, padded(outputs)), np.float32)

    def fill(self, first: int, rows: Any, buffer: Any) -> None:
        """Round the weights of the outputs from `first` on. `buffer` holds a row of int16."""
        for index in range(len(rows)):
            output = first + index
            self.units[output] = quantize(rows[index], MAX_WEIGHT, buffer, 0)
            start = output // TILE * self.pairs * LINE + 2 * (output % TILE)
            for pair in range(self.pairs):
                two = lanes.convert(lanes.load(buffer, 2 * pair, 2), np.int8)
                lanes.store(self.weights, start + pair * LINE, two)

    @kernel(inline=False)
    def multiply(self, given: Activations, count: int, results: Any, adding: bool) -> None:
        sums, size = lanes.scratch(np.int32, SUMS), self.pairs * LINE
        pace = -(-LINE // -(-count // ROWS))
        for tile in range(len(self.units) // TILE):
            units = lanes.load(self.units, tile * TILE, TILE)
            biases = lanes.load(self.biases, tile * TILE, TILE)
            for first in range(0, count, ROWS):
                ahead = (tile + 1) * size + first // ROWS * pace * self.pairs
                given.products(first, self.weights, tile * size, self.pairs, ahead, pace, sums)
                for row in range(first, min(first + ROWS, count)):
                    place = row * results.shape[1] + tile * TILE
                    result = given.scaled(row, sums) * units + biases
                    result = result + lanes.load(results, place, TILE) if adding else result
                    lanes.store(results, place, result)
