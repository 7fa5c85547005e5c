"""Matrix products in integers: weights of 8 bits, times activations of up to 16. Weights lie in
tiles of TILE outputs. For each two inputs, a tile has each output's two weights."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.language.v1.vectors import MAX_WEIGHT, quantize

TILE = 32
ROWS = 4  # that are multiplied at once
LINE = 2 * TILE
SUMS = ROWS * TILE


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
