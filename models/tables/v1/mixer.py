"""The adaptive code of a column: the byte model's softmax and slots, over a tree of its values."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes, native
from mixcode.exact import bit_length
from mixcode.lanes import Lanes
from mixcode.models.bytes.v1.basics import LANES, at, one_hot, scramble, top_bits
from mixcode.models.bytes.v1.mixing import slots
from mixcode.models.bytes.v1.mixing.rows import Rows
from mixcode.models.bytes.v1.mixing.softmax import GROUP, Softmax
from mixcode.models.tables.v1 import neighbours
from mixcode.models.tables.v1.cells import Codes, Keys
from mixcode.models.tables.v1.neighbours import FEATURES, GROUPED, GUESSED, LAST, Neighbours, log2

LEAF = 0  # the root is no node's child
LABELS, ORDERED, FRESH = range(3)  # codes in no order, in their values', or as they first appear
MAX_CONTEXTS = 8

_FIXED_INPUTS, _FIXED_SETS, _SET = 8, 3, 128
_UNIT = 28.0  # of an input, to a bit, as in the slots
_HOT = 80.0
_EXCLUDED = -4000.0
_FIRST_WEIGHT = 1 / _UNIT  # shared among the contexts
_RATE, _BOOST, _DECAY_STEPS = 2.0**-20, 5.0, 1000.0
_COUNT_DECAY = 320.0
_SCHEDULE_STEPS = 64


@native(boundscheck=False)
class CountTree:
    """Up to 16 branches a node, numbered breadth first. A branch holds the codes from its start up
    to its stop, and how many of those are left."""

    def __init__(self, counts: Keys) -> None:
        # All but the lowest nodes have 16 branches, and those have two or more.
        shape = len(counts) * 3 // 5 + 2, LANES
        self.starts, self.stops, self.left, self.children = lanes.aligned((4, *shape), np.int32)
        self.below = np.append(0, counts.cumsum())
        self.nodes = 1

    def build(self) -> None:
        self.starts[0, 0], self.stops[0, 0], node = 0, len(self.below) - 1, 0
        while node < self.nodes:
            self._split(node, at(self.starts, node * LANES), at(self.stops, node * LANES))
            node += 1

    def _split(self, node: int, start: int, end: int) -> None:
        for lane in range(LANES):
            stop = self._stop(start, end, LANES - lane)
            self.starts[node, lane], self.stops[node, lane] = start, stop
            self.left[node, lane] = self.below[stop] - self.below[start]
            if stop - start > 1:
                self.children[node, lane] = self.nodes
                self.starts[self.nodes, 0], self.stops[self.nodes, 0] = start, stop
                self.nodes += 1
            start = stop

    def _stop(self, start: int, end: int, branches: int) -> Any:
        """A branch takes an even share of the count that remains, and leaves each other a code."""
        if end - start <= branches:
            return min(start + 1, end)
        goal = self.below[start] + (self.below[end] - self.below[start]) // branches
        stops = self.below[start + 2 : end - branches + 2]
        return start + 1 + np.searchsorted(stops, goal, side="right")


@kernel
def _hot(starts: Lanes, stops: Lanes, code: int) -> Lanes:
    inside = (starts <= np.int32(code)) & (stops > np.int32(code))
    return lanes.select(inside, np.float32(_HOT), np.float32(0))


@kernel
def _nearness(starts: Lanes, stops: Lanes, centre: int, scale: Any) -> Lanes:
    """The logarithm of each branch's mean density, under 1 / (scale + distance)²."""
    low = lanes.convert(starts - np.int32(centre), np.float32) - 0.5
    high = lanes.convert(stops - np.int32(centre), np.float32) - 0.5
    before, after = scale + lanes.absolute(low), scale + lanes.absolute(high)
    around = (low < 0.0) & (high > 0.0)
    mass = lanes.select(around, lanes.absolute(low) * after + high * before, np.float32(1))
    room = lanes.select(around, (high - low) * scale, np.float32(1)) * before * after
    logarithm = log2(mass) - log2(room)
    return (logarithm - lanes.largest(logarithm)) * _UNIT


@native(boundscheck=False)
class CodeMixer:
    """A branch's logit is the logarithm of its count, plus the weighted inputs."""

    def __init__(
        self, tree: CountTree, near: Neighbours, order: int, masks: list[int], bits: int
    ) -> None:
        self.tree, self.neighbours, self.order, self.contexts = tree, near, order, len(masks)
        used = np.array(masks, np.int64)[:, None] >> np.arange(FEATURES) & 1
        odd = np.arange(1, 2 * used.size, 2, dtype=np.uint64).reshape(used.shape)
        stirred = (odd * np.uint64(0x9E3779B97F4A7C15)) ** np.uint64(3) >> np.uint64(32)
        self.multipliers = (stirred | np.uint64(1)).astype(np.uint32) * used.astype(np.uint32)
        self.hashes = np.zeros(MAX_CONTEXTS, np.int64)
        self.slots = slots.Slots(lanes.aligned(slots.BUCKET_BYTES << bits, np.uint8), len(masks))
        self.softmax = Softmax(-(-(_FIXED_INPUTS + len(masks)) // GROUP))
        sets = _FIXED_SETS + len(masks)
        self.weights = Rows(sets * _SET, sets, _RATE)
        self.weights.table[:_SET, _FIXED_INPUTS:] = _FIRST_WEIGHT / (len(masks) + 1)
        self.steps = self.fresh = 0

    def code(self, channel: Channel, codes: Codes, start: int, stop: int) -> None:
        for row in range(start, stop):
            features = lanes.reinterpret(self.neighbours.prepare(codes, row), np.uint32)
            for context in range(self.contexts):
                mixed = features * lanes.load(self.multipliers, context * FEATURES, FEATURES)
                self.hashes[context] = (np.int64(lanes.total(mixed)) << 3 | context) << 24
            code = self._descend(channel, at(codes, row))
            lanes.store(codes, row, code)
            self.neighbours.update(codes, row, code)
            self.fresh = max(self.fresh, code)

    def _descend(self, channel: Channel, code: int) -> Any:
        tree, node, depth = self.tree, 0, 0
        while True:
            starts = lanes.load(tree.starts, node * LANES, LANES)
            stops = lanes.load(tree.stops, node * LANES, LANES)
            left = lanes.load(tree.left, node * LANES, LANES)
            possible = left > 0
            if self.order == FRESH:
                possible &= starts <= np.int32(self.fresh + 1)
            choices = lanes.mask_bits(possible)
            lane = bit_length(choices) - 1
            if choices & choices - 1:
                logits = self._predict(node, depth, starts, stops, left)
                logits = lanes.select(possible, logits, np.float32(_EXCLUDED))
                lane = self.softmax.code(channel, logits, lanes.count_true(stops <= np.int32(code)))
                self._learn(lane)
            if not choices >> max(lane, 0) & 1:
                raise DamagedError("a column has more of a value than it said")
            place = node * LANES + lane
            lanes.store(tree.left, place, at(tree.left, place) - 1)
            node, depth = at(tree.children, place), depth + 1
            if node == LEAF:
                return at(tree.starts, place)

    def _key(self, context: int, node: int) -> Any:
        key = scramble(at(self.hashes, context) + node)
        return scramble(key ^ key >> np.uint64(32))

    def _weights(self, turn: int, choice: int) -> Lanes:
        return self.weights.pick(turn, turn * _SET + choice)

    def _predict(self, node: int, depth: int, starts: Lanes, stops: Lanes, left: Lanes) -> Lanes:
        for context in range(self.contexts):
            self.slots.prefetch(self._key(context, node))
        prior = log2(lanes.convert(left, np.float32) + 0.01)
        prior -= lanes.largest(prior)
        self.softmax.set_input(0, lanes.maximum(prior, -8.0) * (_UNIT / 2))
        weights = self._from_neighbours(depth, starts, stops)
        for context in range(self.contexts):
            head, log_counts = self.slots.open(context, self._key(context, node))
            inputs = lanes.convert(lanes.convert(log_counts, np.int32), np.float32)
            self.softmax.set_input(_FIXED_INPUTS + context, inputs)
            weights += self._weights(_FIXED_SETS + context, 2 * slots.confidence(head) + (node > 0))
        return self.softmax.weigh(weights, prior)

    def _from_neighbours(self, depth: int, starts: Lanes, stops: Lanes) -> Lanes:
        """Set their inputs, and give the weights that their state selects."""
        near, softmax = self.neighbours, self.softmax
        last = at(near.centres, LAST)
        softmax.set_input(1, _hot(starts, stops, last))
        softmax.set_input(2, _hot(starts, stops, near.matched))
        softmax.set_input(3, _hot(starts, stops, at(near.centres, GROUPED)))
        if self.order == ORDERED:
            above = starts > np.int32(last)
            softmax.set_input(4, lanes.select(above, np.float32(_HOT / 2), np.float32(0)))
            for which in range(3):
                centre, scale = at(near.centres, which), lanes.load(near.scales, which, 0)
                softmax.set_input(5 + which, _nearness(starts, stops, centre, scale))
        else:
            softmax.set_input(4, _hot(starts, stops, self.fresh + 1))
            softmax.set_input(5, _hot(starts, stops, last + 1))
        low, high = lanes.lane(starts, 0), lanes.lane(stops, 15)
        holds = 2 * (low <= last < high) + (low <= at(near.centres, GUESSED) < high)
        weights = self._weights(0, 4 * min(depth, 7) + holds)
        changed = at(near.features, neighbours.CHANGED) & 1
        recent = (near.repeats & 7) * 8 + 4 * changed
        weights += self._weights(1, recent + 2 * (last == 0) + (depth > 0))
        matching = min(bit_length(near.length), 7) * 8 + 4 * (low <= near.matched < high)
        return weights + self._weights(2, matching + 2 * (near.matched == last) + near.unknown)

    def _learn(self, lane: int) -> None:
        if self.steps % _SCHEDULE_STEPS == 0:
            self.weights.scale_rate(0.7 + _BOOST * _DECAY_STEPS / (_DECAY_STEPS + self.steps))
        self.steps += 1
        probabilities = lanes.load(self.softmax.probabilities, 0, LANES)
        error = np.float32(1) - lanes.load(self.softmax.probabilities, lane, 0)
        if error > 0.002:
            self.weights.learn(self.softmax.gradient(one_hot(lane) - probabilities))
        dither = top_bits(scramble(self.steps), 8)
        decay = lanes.convert(probabilities * _COUNT_DECAY, np.int32) + np.int32(dither) >> 8
        error_bin = int(error * np.float32(slots.ERROR_BINS))
        self.slots.learn(lane, error_bin, lanes.convert(decay, np.uint8), dither)
