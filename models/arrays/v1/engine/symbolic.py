"""Codes labels from 0 up, by binary decisions that halve the range of labels by weight."""

import numpy as np

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine import mixer
from mixcode.models.arrays.v1.engine.match_model import MATCH, MULTIPLIERS, NEAR, SHORT, MatchModel
from mixcode.models.arrays.v1.engine.mixer import CONTEXTS, HASH_FACTOR, BitCounter, Mixer
from mixcode.models.arrays.v1.engine.numeric import MASKED
from mixcode.models.arrays.v1.types import Bytes, Keys

MAX_SLOT_BITS = 18  # 2 MB, which mostly stay in the cache
HEAVIEST = 12  # of the labels' weights, which are powers of 4
LINE = 8  # slots
WIDE = 2 * NEAR
_NODE = 0x61C8_8646_80B5_83EB  # spreads consecutive nodes evenly
_JOIN = tuple(range(2 * NEAR))


@kernel
def _grow(totals: Keys, middles: Keys, children: Keys) -> None:
    """Each split comes nearest to halving its labels' weight. Node 0's upper child is the root."""
    for label in range(len(children)):
        low, high, node, side = 0, len(children), 0, 1
        while high - low > 1:
            if not children[node, side]:
                lighter = np.searchsorted(middles[low + 1 : high - 1], totals[low] + totals[high])
                children[node, side] = low + 1 + lighter
            node = children[node, side]
            low, high, side = (node, high, 1) if label >= node else (low, node, 0)


@native(boundscheck=False)
class SymbolicEngine:
    """A node is named by its split, the first label of its upper half, and a leaf by 0."""

    def __init__(self, borders: Bytes, matcher: MatchModel, weights: Keys, mixes: bool) -> None:
        self.borders, self.matcher, size = borders, matcher, len(weights)
        totals = np.concatenate(([0], np.cumsum(1 << 2 * weights)))
        self.children = np.zeros((size, 2), np.int64)
        _grow(totals, totals[:-1] + totals[1:], self.children)
        self.root = int(self.children[0, 1])
        # How many neighbours four of the contexts see.
        orders = [3, 6, 10, 16] if size <= 3 else [1, 2, 4, 8] if size <= 16 else [1, 2, 3, 5]
        self.orders = np.array([0, *orders, 0, 0, 0]) - 1
        bits = min((len(borders) * size.bit_length()).bit_length() + 1, MAX_SLOT_BITS)
        self.mixer = Mixer(bits, 64, prior_evidence=0.5)
        self.mixes, self.counter = mixes, BitCounter(size)
        self.sums = lanes.aligned(2 * NEAR + 1, np.int64)

    def run(self, channel: Channel, keys: Keys, start: int, stop: int) -> None:
        for index in range(start, stop):
            if lanes.load(self.borders, index, 0) == MASKED:
                self.matcher.skip(index)
                continue
            key = lanes.load(keys, index, 0)
            if self.mixes:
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
        hashes = mixer.hash_contexts(self.contexts(index, near) * 2 + matcher.failed)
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
