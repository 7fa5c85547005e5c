"""A cheap path through the matches of some bytes, at prices that are learned on the way."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import Bytes, at, word_at
from mixcode.models.fast_bytes.v2.code import FIELDS, LENGTH, RECENT, SOURCE, WIDTH, to_front

_CHUNK = 4096  # bytes between changes of the prices
_SLOTS = 2 * RECENT  # a position's distances: the recent ones, and one from each hash table
_STIR = 0x9E3779B97F4A7C15
# Of each hash: the bits of its table, and factors of two words that keep 3, 5, 8 or 16 bytes.
_HASHES = (14, _STIR << 40, 0), (16, _STIR << 24, 0), (18, _STIR, 0), (18, _STIR, _STIR**2)
_BITS, _FIRST, _SECOND = (np.array(_HASHES, object).T % 2**64).astype(np.uint64, order="C")
# Where the alphabets begin: three of literals, two of kinds, two of lengths, and of distances.
_KINDS, _LENGTHS, _OCTAVES = 768, 784, 848
_ALPHABETS = np.array([0, 256, 512, _KINDS, 776, _LENGTHS, 816, _OCTAVES, 880])
_LITERAL = RECENT + 1  # a kind
# A cost has sixteenths of a bit above its last step: a length in 5 bits, and then in 3 a match's
# slot or how many literals there are in a row.
_BIT, _NEVER = 1 << 12, 3 << 28
_RISE = 3 * _BIT // 2
# The prices of lengths gain that field, and those of distances their raw bits.
_STEPS = [_NEVER, _NEVER, *range(2 << 3, WIDTH << 3, 8)]
_ADDED = np.array([*_STEPS, *_STEPS, 0, *range(0, 31 * _BIT, _BIT)], np.int32)
_NEXT, _BOTH = (*range(1, WIDTH), WIDTH - 1), tuple(range(_SLOTS))


@native(boundscheck=False)
class Parser:
    def __init__(self, data: Bytes, depth: int) -> None:
        self.data, self.depth = np.pad(data, WIDTH), depth
        self.sequences = np.zeros((len(data) // 2 + 4 * WIDTH) * FIELDS, np.int32)
        self.tables = np.zeros((RECENT, 1 << min(len(data).bit_length(), 18)), np.uint32)
        self.counts, self.prices = np.zeros((2, _ALPHABETS[-1]), np.int32)
        self.keys, self.costs = np.zeros((2, _CHUNK + 2 * WIDTH), np.int32)
        self.found = np.arange(1, (_CHUNK + 1) * _SLOTS + 1, dtype=np.int32)
        self.start = self.size = self.count = 0

    def parse(self) -> int:
        """Gives the number of sequences."""
        for start in range(WIDTH, len(self.data) - WIDTH, _CHUNK):
            self.start, self.size = start, min(_CHUNK, len(self.data) - WIDTH - start)
            for number in range(RECENT):
                self._look_up(number, self.tables[number])
            self._price()
            self._search()
            self._take(self._turn_round())
            lanes.store(self.found, 0, lanes.load(self.found, self.size * _SLOTS, RECENT))
        return self.count + 1

    def _look_up(self, number: int, table: Any) -> None:
        """How far back each hash was last seen. An entry is a position above 8 more bits of it."""
        shift = np.uint64(56 - min(at(_BITS, number), bit_length(len(table)) - 1))
        for index in range(self.size):
            key = np.uint64(word_at(self.data, self.start + index)) * _FIRST[number]
            key += np.uint64(word_at(self.data, self.start + index + 8)) * _SECOND[number]
            lanes.store(self.keys, index, key >> shift)
        for index in range(self.size):
            lanes.prefetch(table, at(self.keys, index + WIDTH) >> 8)
            key, place = at(self.keys, index), self.start + index
            apart = (place - 1 << 8 | key & 255) - at(table, key >> 8) & 0xFFFFFFFF
            distance = lanes.select(apart & 255 == 0, apart >> 8, 0) + 1
            lanes.prefetch(self.data, place - distance)
            lanes.store(self.found, index * _SLOTS + RECENT + number, distance)
            lanes.store(table, key >> 8, place << 8 | key & 255)

    def _price(self) -> None:
        counts, prices = self.counts, self.prices
        for alphabet in range(len(_ALPHABETS) - 1):
            first, stop = _ALPHABETS[alphabet], _ALPHABETS[alphabet + 1]
            total = np.float32(counts[first:stop].sum() + 16 * (stop - first))
            for symbol in range(first, stop):  # a float's leading bits are about its logarithm
                odds = lanes.reinterpret(total / np.float32(at(counts, symbol) + 16), np.int32)
                lanes.store(prices, symbol, (odds >> 19) - 16 * 127 << 8)
                lanes.store(counts, symbol, at(counts, symbol) * 15 >> 4)
        lanes.store(prices, _LENGTHS, lanes.load(prices, _LENGTHS, 96) + lanes.load(_ADDED, 0, 96))

    def _literal(self, index: int, distance: int, run: int) -> int:
        """Where it is counted."""
        place, near = self.start + index, run < self.depth
        guess = at(self.data, place - distance) * near
        return int(256 * (near + int(run == 0)) + (at(self.data, place) - guess & 255))

    def _search(self) -> None:
        """The least cost of reaching each position. Steps start only where the next costs more."""
        costs, found = self.costs, self.found
        costs[:], costs[0], index = _NEVER, 0, 0
        while True:
            cost = at(costs, index)
            length, slot = cost >> 3 & 31, cost & 7
            run = lanes.select(length == 1, slot, 0)
            origin, slot = (index - length) * _SLOTS, slot - run
            distance, recent = at(found, origin + slot), lanes.load(found, origin, RECENT)
            lanes.store(found, index * _SLOTS, to_front(recent, slot, distance))
            if index == self.size:
                return
            kinds, byte = _KINDS + 8 * (run == 0), self._literal(index, distance, run)
            literal = at(self.prices, kinds + _LITERAL) + at(self.prices, byte) + min(9 + run, 15)
            if run == 7 and lanes.largest(lanes.load(found, index * _SLOTS + RECENT, RECENT)) == 1:
                index += 1  # amid noise, only a hash's hit is worth a look
                lanes.store(costs, index, min(at(costs, index), (cost & -256) + literal))
                continue
            self._offer(index, np.int32(cost & -256), kinds, np.int32(literal))
            least = lanes.load(costs, index + 1, WIDTH)
            rises = lanes.mask_bits(lanes.shuffle(least, least, _NEXT) - least > _RISE)
            index = min(index + bit_length(rises & -rises), self.size)

    def _first_slots(self, index: int) -> lanes.Lanes:
        """For each length from 1 on, the first slot whose match has it: about the cheapest."""
        place, slots, longest = self.start + index, lanes.splat(np.int8(0), WIDTH), 0
        for slot in range(index * _SLOTS, index * _SLOTS + _SLOTS):
            earlier = lanes.load(self.data, place - at(self.found, slot), WIDTH)
            unlike = lanes.mask_bits(lanes.load(self.data, place, WIDTH) != earlier) | 1 << 31
            longest = max(longest, bit_length(unlike & -unlike) - 1)
            slots += lanes.convert(lanes.ramp(np.int8, WIDTH) >= np.int8(longest), np.int8)
        return slots

    def _offer(self, index: int, cost: Any, kinds: int, literal: Any) -> None:
        prices, ramp, slots = self.prices, lanes.ramp(np.int32, 8), lanes.scratch(np.int8, WIDTH)
        hashed = lanes.convert(lanes.load(self.found, index * _SLOTS + RECENT, RECENT), np.float32)
        far = lanes.gather(prices, (lanes.reinterpret(hashed, np.int32) >> 23) + (_OCTAVES - 126))
        far += lanes.load(prices, kinds + RECENT, 0)
        sources = lanes.shuffle(lanes.load(prices, kinds, RECENT), far, _BOTH) + ramp
        lanes.store(slots, 0, self._first_slots(index))
        for length in range(1, WIDTH, 8):
            slot = lanes.convert(lanes.load(slots, length - 1, 8), np.int32)
            old = lanes.load(prices, _LENGTHS + length, 8)
            new = lanes.load(prices, _LENGTHS + WIDTH + length, 8)
            matches = lanes.permute(sources, slot & 7) + lanes.select(slot < RECENT, old, new)
            offers = lanes.select(ramp + np.int32(length) == 1, literal, _NEVER)
            offers = lanes.minimum(lanes.select(slot < _SLOTS, matches, _NEVER), offers) + cost
            least = lanes.minimum(lanes.load(self.costs, index + length, 8), offers)
            lanes.store(self.costs, index + length, least)

    def _turn_round(self) -> int:
        """Leave the step that follows in each cost of the cheapest path, and give the first."""
        index, step = self.size, 0
        while index:
            step, self.costs[index] = at(self.costs, index) & 255, step
            index -= step >> 3
        return step

    def _take(self, step: int) -> None:
        """Add the path's steps to the sequences, and to the counts."""
        counts, sequences, index = self.counts, self.sequences, 0
        while step:
            length, slot, first = step >> 3, step & 7, self.count * FIELDS
            distance, run = at(self.found, (index + length) * _SLOTS), at(sequences, first)
            counts[_KINDS + 8 * (run == 0) + (min(slot, RECENT) if length > 1 else _LITERAL)] += 64
            if length == 1:
                counts[self._literal(index, distance, run)] += 64
                sequences[first] += 1
            elif slot == run == 0 and first:
                sequences[first - FIELDS + LENGTH] += length
            else:
                counts[_LENGTHS + WIDTH * (slot >= RECENT) + length] += 64
                counts[_OCTAVES + bit_length(distance)] += 64 * (slot >= RECENT)
                sequences[first + LENGTH] = length
                sequences[first + SOURCE] = slot if slot < RECENT else distance + RECENT
                self.count += 1
            index, step = index + length, at(self.costs, index + length)
