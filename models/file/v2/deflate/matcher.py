"""A hash-chain matcher, which says what token a stream's encoder most likely chose next. Under the
right settings it agrees with zlib and gzip throughout."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import at, scramble, top_bits, word_at
from mixcode.models.file.v2.deflate.bits import SLACK
from mixcode.models.file.v2.deflate.block import LITERAL, LONGEST, SHORTEST, WINDOW

MAX_CHAIN = 4096
_RING = 2 * WINDOW - 1
_LONG = 6  # bytes in the second hash, whose chain skips to the candidates that can still win
_LONG_BITS = 15
_COLLISIONS = 8  # steps that the second chain may waste


class Settings(NamedTuple):
    chain: int = 128  # candidates that a search tries
    good: int = 8  # a length after which it tries a quarter as many
    nice: int = 128  # a length at which it stops
    lazy: int = 16  # a shorter match gives way to a longer one at the next byte
    inserted: int = LONGEST  # the inside of a longer match enters no chain
    shortest: int = SHORTEST
    reach: int = WINDOW - 262
    reach_of_three: int = 4096
    hash_bits: int = 15  # of three bytes; 0 for a hash of four
    tail: int = 0  # last bytes of a match that enter the chains all the same

    def is_possible(self) -> bool:
        within = min(self) >= 0 and max(self) <= WINDOW
        return within and self.chain <= MAX_CHAIN and self.hash_bits <= 16


@native(boundscheck=False)
class Chains:
    """For each position, the distance to the last with the same hash."""

    def __init__(self, bits: int) -> None:
        self.heads, self.links = np.zeros(1 << bits, np.uint32), np.zeros(_RING + 1, np.uint16)

    def insert(self, key: Any, place: int, base: int) -> int:
        distance = min(base + place - at(self.heads, key) & 0xFFFFFFFF, _RING)
        lanes.store(self.heads, key, base + place)
        lanes.store(self.links, place & _RING, distance)
        return int(distance)

    def link(self, place: int) -> int:
        return int(at(self.links, place & _RING))


@native(boundscheck=False)
class Matcher:
    def __init__(self) -> None:
        self.plain = np.zeros(SLACK, np.uint8)
        self.short, self.long = Chains(16), Chains(_LONG_BITS)
        self.depths = np.zeros(_RING + 1, np.uint16)  # how long the short chain was, by position
        self.base = _RING + 1  # each stream has its own positions, so no table is ever cleared
        self.next = 0  # to be inserted
        self.here = self.ahead = self.ahead_place = 0
        self.chain = self.good = self.nice = self.lazy = self.inserted = self.shortest = 0
        self.reach = self.reach_of_three = self.hash_bits = self.tail = 0

    def begin(self, settings: Any) -> None:
        """For another stream. The settings are an array."""
        self.base, self.next, self.ahead_place = self.base + self.next, 0, -1
        self.chain, self.good, self.nice = settings[0], settings[1], settings[2]
        self.lazy, self.inserted, self.shortest = settings[3], settings[4], settings[5]
        self.reach, self.reach_of_three, self.hash_bits = settings[6], settings[7], settings[8]
        self.tail = settings[9]

    def expect(self, place: int) -> int:
        """The likeliest token. It leaves the best match in `here`, or 0."""
        known = self.ahead_place == place
        self.here = self.ahead if known else self._search(place, SHORTEST - 1, self.chain)
        length = self.here >> 16
        if length < self.shortest or (length == 3 and self.here & 0xFFFF > self.reach_of_three):
            return LITERAL
        if length < self.lazy:
            self.ahead = self._search(place + 1, length, self.chain >> 2 * (length >= self.good))
            if self.ahead:
                self.ahead_place = place + 1
                return LITERAL
        return self.here if self.here else LITERAL

    def advance(self, place: int, token: int) -> int:
        length = token >> 16
        if length > max(self.inserted, 1):
            self.next = max(self.next, place + length - self.tail)
        return place + length

    def _insert_up_to(self, last: int) -> None:
        shift, mask = (self.hash_bits + 2) // 3, (1 << self.hash_bits) - 1
        for place in range(max(self.next, last - WINDOW), last + 1):
            word = word_at(self.plain, place)
            three = (word & 255) << 2 * shift ^ (word >> 8 & 255) << shift ^ word >> 16 & 255
            key = three & mask if self.hash_bits else top_bits(scramble(word << 32), 16)
            distance = self.short.insert(key, place, self.base)
            lanes.store(self.depths, place & _RING, at(self.depths, place - distance & _RING) + 1)
            key = top_bits(scramble(word << 64 - 8 * _LONG), _LONG_BITS)
            self.long.insert(key, place, self.base)
        self.next = max(self.next, last + 1)

    @kernel(inline=False)
    def _search(self, place: int, length: int, chain: int) -> int:
        """The first of the longest matches that beat `length`, or 0."""
        self._insert_up_to(place)
        # zlib never copies the first byte, and from the far end of its reach only at the first try.
        first = self.short.link(place)
        reach = min(self.reach - (first != self.reach), place - 1)
        if first > reach:
            return 0
        found = self._walk(self.long, place, max(length, _LONG - 1), self.nice, chain, reach, True)
        if found or length >= _LONG - 1:
            return found
        return self._walk(self.short, place, length, min(self.nice, _LONG - 1), chain, reach, False)

    def _walk(
        self, chains: Chains, place: int, best: int, nice: int, chain: int, reach: int, skips: bool
    ) -> int:
        plain, found, distance = self.plain, 0, chains.link(place)
        longest = min(LONGEST, len(plain) - SLACK - place)
        for _ in range(chain + _COLLISIONS * skips):
            if distance > reach or best >= longest:
                break
            source = place - distance
            if skips and self._is_deeper(place, source, chain):
                break
            if at(plain, source + best) == at(plain, place + best):
                length = min(self._common(place, source), longest)
                if length > best:
                    best, found = length, length << 16 | distance
                    if length >= nice:
                        break
            distance += chains.link(source)
        return found

    def _is_deeper(self, place: int, source: int, chain: int) -> bool:
        """Whether a walk along the short chain would have ended before it."""
        depth = at(self.depths, place & _RING) - at(self.depths, source & _RING) & 0xFFFF
        return bool(depth > chain and self._common(place, source) >= 4)

    def _common(self, place: int, source: int) -> int:
        for length in range(0, LONGEST, 32):
            ours = lanes.load(self.plain, place + length, 32)
            differences = lanes.mask_bits(ours != lanes.load(self.plain, source + length, 32))
            if differences:
                return int(length + bit_length(differences & -differences) - 1)
        return LONGEST

    @kernel(inline=False)
    def rank(self, place: int, length: int, wanted: int, by_distance: bool) -> int:
        """Of the matches of at least this length, counted from the nearest as 1: the number of the
        one at a distance, or the distance of the one with a number. 0 if there is none."""
        number, distance, long = 0, 0, length >= _LONG
        for _ in range(MAX_CHAIN):
            source = place - distance
            distance += self.long.link(source) if long else self.short.link(source)
            if distance > min(WINDOW, place):
                break
            if self._common(place, place - distance) >= length:
                number += 1
                if (distance if by_distance else number) >= wanted:
                    return (number if distance == wanted else 0) if by_distance else distance
        return 0
