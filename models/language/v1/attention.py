"""Attention over keys and values of 8 bits, which lie in tiles as a matrix's weights do."""

import math
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.language.v1 import matrices
from mixcode.models.language.v1.checkpoint import Shape
from mixcode.models.language.v1.matrices import LINE, MAX_WEIGHT, ROWS, SUMS, TILE, quantize

_AHEAD = 3072  # bytes


def cache_size(shape: Shape, length: int) -> int:
    """For one stream."""
    slots = shape.layers * shape.shared_heads
    return slots * matrices.padded(length) * (shape.head + matrices.padded(shape.head) + 8)


@native(boundscheck=False)
class Cache:
    """A slot is one head of one layer of one stream."""

    def __init__(self, shape: Shape, streams: int, length: int) -> None:
        slots, self.length = streams * shape.layers * shape.shared_heads, matrices.padded(length)
        self.keys = lanes.aligned((slots, self.length * shape.head), np.int8)
        self.values = lanes.aligned((slots, self.length * matrices.padded(shape.head)), np.int8)
        self.key_units, self.value_units = np.zeros((2, slots, self.length), np.float32)
        self.turns = np.zeros((self.length, 2, shape.head // 2), np.float32)
        _fill_turns(np.array(shape.frequencies), self.turns)


@kernel
def _fill_turns(frequencies: Any, turns: Any) -> None:
    """The cosines and sines of the rotary embedding, by series and repeated rotation."""
    for index in range(len(frequencies)):
        step_cosine, step_sine, real, imaginary = 1.0, 0.0, 1.0, 0.0
        for power in range(1, 24):
            factor = frequencies[index] / power
            real, imaginary = -imaginary * factor, real * factor
            step_cosine, step_sine = step_cosine + real, step_sine + imaginary
        cosine, sine = 1.0, 0.0
        for position in range(len(turns)):
            turns[position, 0, index], turns[position, 1, index] = cosine, sine
            turned = cosine * step_cosine - sine * step_sine
            cosine, sine = turned, sine * step_cosine + cosine * step_sine


@native(boundscheck=False)
class Attention:
    """One thread's buffer. A row holds all queries, then the keys, and then the values."""

    def __init__(self, shape: Shape, cache: Cache) -> None:
        self.cache, self.head, self.layers = cache, shape.head, shape.layers
        self.heads, self.shared = shape.heads, shape.shared_heads
        self.sharpness = np.float32(matrices.LOG2_E / math.sqrt(shape.head))
        self.given = matrices.Activations(ROWS, max(cache.length, shape.head))
        self.scores = lanes.aligned((ROWS, cache.length), np.float32)
        self.totals = np.ones(ROWS, np.float32)
        self.whole = np.zeros(matrices.padded(shape.head), np.int16)

    def _part(self, row: Any, head: int) -> Any:
        return row[head * self.head : (head + 1) * self.head]

    def _slot(self, stream: int, layer: int, shared: int) -> int:
        return (stream * self.layers + layer) * self.shared + shared

    def remember(self, row: Any, stream: int, layer: int, position: int) -> None:
        """Rotate the row's queries and keys, and add its keys and values to the cache."""
        cache, half = self.cache, self.head // 2
        for head in range(self.heads + self.shared):
            _rotate(self._part(row, head), cache.turns[position], half)
        for shared in range(self.shared):
            slot = self._slot(stream, layer, shared)
            key = self._part(row, self.heads + shared)
            cache.key_units[slot, position] = quantize(key, MAX_WEIGHT, self.whole, 0)
            start = position // TILE * half * LINE + 2 * (position % TILE)
            for pair in range(half):
                two = lanes.convert(lanes.load(self.whole, 2 * pair, 2), np.int8)
                lanes.store(cache.keys[slot], start + pair * LINE, two)
            value = self._part(row, self.heads + self.shared + shared)
            cache.value_units[slot, position] = quantize(value, MAX_WEIGHT, self.whole, 0)
            start = (position >> 1) * LINE + (position & 1)
            for index in range(self.head):
                place = start + index // TILE * cache.length * TILE + 2 * (index % TILE)
                lanes.store(cache.values[slot], place, self.whole[index])

    def attend(self, row: Any, stream: int, layer: int, position: int) -> None:
        """Each head's result replaces its query."""
        group = self.heads // self.shared
        for shared in range(self.shared):
            slot = self._slot(stream, layer, shared)
            for first in range(shared * group, (shared + 1) * group, ROWS):
                count = min(ROWS, (shared + 1) * group - first)
                for index in range(count):
                    self.given.put(index, self._part(row, first + index))
                self._score(slot, count, position + 1)
                for index in range(count):
                    self._soften(slot, index, position + 1)
                self._gather(slot, count, position + 1, row[first * self.head :])

    def _score(self, slot: int, count: int, seen: int) -> None:
        sums, pairs = lanes.scratch(np.int32, SUMS), self.head // 2
        keys, units = self.cache.keys[slot], self.cache.key_units[slot]
        for first in range(0, seen, TILE):
            start = first * self.head
            self.given.products(0, keys, start, pairs, start + _AHEAD, LINE, sums)
            scale = lanes.load(units, first, TILE) * self.sharpness
            earlier = lanes.ramp(np.int32, TILE) < np.int32(seen - first)
            for index in range(count):
                own = self.given.scaled(index, sums) * scale
                lanes.store(self.scores[index], first, lanes.select(earlier, own, matrices.LOWEST))

    def _soften(self, slot: int, index: int, seen: int) -> None:
        """The weights take in the values' units, so that whole numbers can be summed."""
        scores, units = self.scores[index], self.cache.value_units[slot]
        highest, total = lanes.splat(matrices.LOWEST, TILE), lanes.splat(np.float32(0), TILE)
        for first in range(0, seen, TILE):
            highest = lanes.maximum(lanes.load(scores, first, TILE), highest)
        top = lanes.largest(highest)
        for first in range(0, seen, TILE):
            lanes.prefetch(self.cache.values[slot], index * seen + first)
            powers = lanes.maximum(lanes.load(scores, first, TILE) - top, -50.0)
            weights = matrices.power_of_two(powers)
            total += weights
            lanes.store(scores, first, weights * lanes.load(units, first, TILE))
        self.totals[index] = lanes.total(total)
        self.given.put(index, scores[:seen])

    def _gather(self, slot: int, count: int, seen: int, results: Any) -> None:
        sums, values = lanes.scratch(np.int32, SUMS), self.cache.values[slot]
        part = lanes.scratch(np.float32, TILE)
        for first in range(0, self.head, TILE):
            start = first * self.cache.length
            self.given.products(0, values, start, seen + 1 >> 1, start + _AHEAD, LINE, sums)
            for index in range(count):
                lanes.store(part, 0, self.given.scaled(index, sums) / self.totals[index])
                for lane in range(min(TILE, self.head - first)):
                    lanes.store(results, index * self.head + first + lane, part[lane])


@kernel
def _rotate(values: Any, turns: Any, half: int) -> None:
    for index in range(half):
        cosine, sine = lanes.load(turns, index, 0), lanes.load(turns, half + index, 0)
        first, second = lanes.load(values, index, 0), lanes.load(values, half + index, 0)
        lanes.store(values, index, first * cosine - second * sine)
        lanes.store(values, half + index, second * cosine + first * sine)
