"""Codes labels from 0 up, by binary decisions that halve the range of labels by weight."""

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, exact, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine.match_model import MATCH, MULTIPLIERS, NEAR, SHORT, MatchModel
from mixcode.models.arrays.v1.engine.mixer import (
    CONTEXTS,
    HASH_FACTOR,
    BitCounter,
    Mixer,
    hash_contexts,
)
from mixcode.models.arrays.v1.engine.numeric import MASKED
from mixcode.models.arrays.v1.types import Keys

MAX_SLOT_BITS = 18  # 2 MB, which mostly stay in the cache
LINE = 8  # slots
WIDE = 2 * NEAR
_NODE = 0x61C8_8646_80B5_83EB  # spreads consecutive nodes evenly
_JOIN = tuple(range(2 * NEAR))


@native(boundscheck=False)
class SymbolicEngine:
    """A node is named by its split, the first label of its upper half, and a leaf by 0.

    `orders` say how many neighbours four of the contexts see.
    """

    def __init__(
        self,
        borders: NDArray[np.uint8],
        matcher: MatchModel,
        root: int,
        children: Keys,
        orders: list[int],
        contextual: bool,
    ) -> None:
        self.borders, self.matcher = borders, matcher
        self.root, self.children = root, children
        self.orders = np.array([0, *orders, 0, 0, 0]) - 1
        bits = min((len(borders) * len(children).bit_length()).bit_length() + 1, MAX_SLOT_BITS)
        self.mixer = Mixer(bits, 64, prior_evidence=0.5)
        self.contextual, self.counter = contextual, BitCounter(len(children))
        self.sums = lanes.aligned(2 * NEAR + 1, np.int64)

    def run(self, channel: Channel, keys: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            if lanes.load(self.borders, index, 0) == MASKED:
                self.matcher.skip(index)
                continue
            key = lanes.load(keys, index, 0)
            if self.contextual:
                key = self.step(channel, index, key)
                self.matcher.update(index, key)
            else:
                key = self.step_alone(channel, key)
            if channel.reading:
                lanes.store(keys, index, key)

    def step_alone(self, channel: Channel, key: int) -> int:
        low, split = 0, self.root
        while split:
            bit = self.counter.decide(channel, split, key >= split)
            low = lanes.select(bit, split, low)
            split = lanes.load(self.children, 2 * split + bit, 0)
        return low

    def contexts(self, index: int, near: Lanes) -> Lanes:
        matcher = self.matcher
        both = lanes.shuffle(near, matcher.near(index, NEAR), _JOIN)
        lanes.store(self.sums, 1, lanes.running_total(both * lanes.load(MULTIPLIERS, 0, WIDE)))
        contexts = lanes.gather_around(self.sums, 1, self.orders, 0, CONTEXTS)
        if len(matcher.side_info):
            return lanes.with_lane(contexts, 5, matcher.short_context)
        return lanes.with_lane(contexts, 5, lanes.lane(near, 1))

    def step(self, channel: Channel, index: int, key: int) -> int:
        matcher = self.matcher
        near = matcher.near(index, 0)
        candidates = matcher.candidates(index, near)
        if matcher.continues(channel, index, candidates, key):
            return int(lanes.lane(candidates, MATCH))
        hashes = hash_contexts(self.contexts(index, near) * 2 + matcher.failed)
        side_flags = matcher.side_flags(index) << 16 | matcher.failed << 18
        length = exact.bit_length(matcher.length) << 16 | matcher.known << 24 | matcher.failed << 26
        confidence, known = (1 + matcher.confidence() // 2) * 8, matcher.known >> 1 << 2
        low, high, split = 0, len(self.children), self.root
        lines, path = hashes, 1
        while split:
            if path >= LINE:  # three decisions share a cache line for each context
                lines, path = hashes + split * _NODE, 1
            # Two contexts see only where the candidates lie, so what they learn suits every node.
            alive = lanes.mask_bits((candidates >= low) & (candidates < high))
            states = alive | lanes.mask_bits(candidates >= split) << 8
            asked = lanes.with_lane(lines, 6, (states & 0x1F1F | side_flags) * HASH_FACTOR)
            asked = lanes.with_lane(asked, 7, ~(states >> SHORT & 0x303 | length) * HASH_FACTOR)
            chosen = (alive >> MATCH & 1) * confidence + known + (alive & 3)
            paths = lanes.select(lanes.ramp(np.int64, CONTEXTS) < 6, path, 0)
            bit = self.mixer.decide(channel, asked, paths, chosen, 0.0, key >= split)
            path = 2 * path + bit
            low, high = lanes.select(bit, split, low), lanes.select(bit, high, split)
            split = lanes.load(self.children, 2 * split + bit, 0)
        return low
