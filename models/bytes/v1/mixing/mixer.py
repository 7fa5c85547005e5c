"""What is mixed at each step, and how it learns."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import LANES, NO_LANE, ONE_HOT, at, one_hot, scramble, top_bits
from mixcode.models.bytes.v1.contexts import byte_context
from mixcode.models.bytes.v1.contexts.matches import MATCH_STATES
from mixcode.models.bytes.v1.mixing import slots
from mixcode.models.bytes.v1.mixing.rows import Rows
from mixcode.models.bytes.v1.mixing.softmax import GROUP, Softmax
from mixcode.models.bytes.v1.mixing.tree import INNER_NODE, MAX_NODES, Tree
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables

_FIXED_BIASES = 2  # by node, and by the expected lanes
_SET_BITS = 8  # each way of choosing weights has this many rows
_SET = 1 << _SET_BITS
_EXPECTED_INPUT = ONE_HOT * 128  # as an input, beside log counts of up to 255
_FIRST_WEIGHT = 1 / 16  # shared among the counted contexts
_HISTORY_SPACING = 1031  # rows; odd, so that contexts stay apart in a small table
_EXCLUSION = 30.0
_COUNT_DECAY = 400.0  # in 1/256 of a log count, for a lane that seemed certain and did not come
_SCHEDULE_STEPS = 256
_MEAN_ERROR_RATE = 1 / 16
_LEAST_SCALE, _SCALE_SLOPE = 0.0625, 1.75
_DECAY_STEPS = 30000.0  # steps after which the learning rates' boost has halved
_WEIGHT_BOOST, _BIAS_BOOST, _HISTORY_BOOST = 3.0, 2.0, 1.0


@kernel
def _key(ctx: Any, context: int, node: int) -> Any:
    return scramble(np.uint64(at(ctx, byte_context.HASHES + context)) + np.uint64(node))


@kernel
def _match_selector(state: int, lane: int, other: int, node: int) -> Any:
    """A weight row, by a match's state and whether the next expected byte agrees with it."""
    return (lanes.select(lane == NO_LANE, 0, 1 + state) * 2 + (lane == other)) * 2 + (node > 0)


@native(boundscheck=False)
class Mixer:
    """Logits are biases plus the weighted inputs: expected bytes and slots' log counts. The
    weights are a sum of selected rows, so each input's state can change the weight of all."""

    def __init__(self, plan: Plan, tables: Tables, count: type[int] = int) -> None:
        self.counted, self.direct = count(len(plan.counted)), count(len(plan.direct))
        self.expected_bytes, self.selectors = count(plan.expected_bytes), count(plan.selectors)
        self.history_length, self.row_bits = count(plan.history_length), tables.row_bits
        self.first_selector = count(1 + min(plan.expected_bytes, 2))  # after the node and matches
        self.tree = Tree(plan.depths)
        self.slots = slots.Slots(tables.buckets, self.counted)
        self.softmax = Softmax(count(-(-(self.expected_bytes + self.counted) // GROUP)))
        weight_rate, bias_rate, history_rate = plan.rates()
        sets, rows = self.first_selector + self.selectors + self.counted, 1 << self.row_bits
        self.weights = Rows(sets * _SET, count(sets), weight_rate)
        self.weights.table[:MAX_NODES, self.expected_bytes :] = _FIRST_WEIGHT / (self.counted + 1)
        self.biases = Rows(MAX_NODES + rows, count(_FIXED_BIASES + self.direct), bias_rate)
        self.biases.table[:MAX_NODES][self.tree.unused] = -_EXCLUSION
        self.history_biases = Rows(rows, count(self.history_length and self.counted), history_rate)
        self.error_threshold = np.float32(plan.error_threshold**2 / 1024)
        self.steps = 0
        self.error_sum, self.mean_error = 0.0, 0.5

    def prefetch(self, ctx: Any, node: int) -> None:
        for context in range(self.counted):
            self.slots.prefetch(_key(ctx, context, node))
        for turn in range(self.direct):
            self.biases.prefetch(self._bias_row(_key(ctx, self.counted + turn, node)))

    def predict(self, ctx: Any, node: int) -> lanes.Lanes:
        """The logits of the lanes of a node."""
        expected, weights, logits = self._from_matches(ctx, node)
        for turn in range(self.direct):
            key = _key(ctx, self.counted + turn, node)
            logits += self.biases.pick(_FIXED_BIASES + turn, self._bias_row(key))
            if turn < self.selectors:
                weights += self._weights(self.first_selector + turn, top_bits(key, _SET_BITS))

        history_base, setting = top_bits(scramble(node), 32), 3 * (node > 0) + (expected != NO_LANE)
        for context in range(self.counted):
            head, log_counts = self.slots.open(context, _key(ctx, context, node))
            inputs = lanes.convert(lanes.convert(log_counts, np.int32), np.float32)
            self.softmax.set_input(self.expected_bytes + context, inputs)
            choice = 6 * slots.confidence(head) + setting + (expected == slots.last_lane(head))
            weights += self._weights(self.first_selector + self.selectors + context, choice)
            if self.history_length:
                history = slots.history(head, self.history_length)
                row = history_base + context * _HISTORY_SPACING + history
                logits += self.history_biases.pick(context, row & (1 << self.row_bits) - 1)
        return self.softmax.weigh(weights, logits)

    def _from_matches(self, ctx: Any, node: int) -> tuple[int, lanes.Lanes, lanes.Lanes]:
        long = self._input_expected(0, node, at(ctx, byte_context.LONG))
        short, above = NO_LANE, NO_LANE
        excluded = at(ctx, byte_context.FLAG_MISS) != 0
        state = lanes.select(excluded, MATCH_STATES, at(ctx, byte_context.LONG_STATE))
        weights = self._weights(0, node)
        if self.expected_bytes > 2:
            above = self._input_expected(2, node, at(ctx, byte_context.ABOVE))
        if self.expected_bytes > 1:
            short = self._input_expected(1, node, at(ctx, byte_context.SHORT))
            selector = _match_selector(at(ctx, byte_context.SHORT_STATE), short, above, node)
            weights += self._weights(2, selector)
        weights += self._weights(1, _match_selector(state, long, short, node))

        logits = self.biases.pick(0, node)
        logits += self.biases.pick(1, self._bias_row(scramble(node << 10 | long << 5 | short)))
        if excluded:
            wrong = self.tree.lane(node, at(ctx, byte_context.FLAG_BYTE))
            if wrong != NO_LANE and self.tree.child(node, wrong) < INNER_NODE:
                logits -= one_hot(wrong) * _EXCLUSION
        return long, weights, logits

    def _input_expected(self, index: int, node: int, byte: int) -> int:
        lane = self.tree.lane(node, byte)
        self.softmax.set_input(index, lanes.load(_EXPECTED_INPUT, lane * LANES, LANES))
        return lane

    def _weights(self, turn: int, choice: int) -> lanes.Lanes:
        return self.weights.pick(turn, turn * _SET + choice)

    def _bias_row(self, key: Any) -> Any:
        return MAX_NODES + top_bits(key, self.row_bits)

    def learn(self, lane: int) -> None:
        if self.steps % _SCHEDULE_STEPS == 0:
            self._schedule_rates()
        self.steps += 1
        probabilities = lanes.load(self.softmax.probabilities, 0, LANES)
        error_size = np.float32(1) - lanes.load(self.softmax.probabilities, lane, 0)
        self.error_sum += error_size
        if error_size > self.error_threshold:
            error = one_hot(lane) - probabilities
            self.weights.learn(self.softmax.gradient(error))
            self.biases.learn(error)
            self.history_biases.learn(error)
        dither = top_bits(scramble(self.steps), 8)
        decay = lanes.convert(probabilities * _COUNT_DECAY, np.int32) + np.int32(dither) >> 8
        error_bin = int(error_size * np.float32(slots.ERROR_BINS))
        self.slots.learn(lane, error_bin, lanes.convert(decay, np.uint8), dither)

    def _schedule_rates(self) -> None:
        """Learn faster at first, and slower where most of what comes is noise."""
        decay = _DECAY_STEPS / (_DECAY_STEPS + self.steps)
        self.mean_error += (self.error_sum / _SCHEDULE_STEPS - self.mean_error) * _MEAN_ERROR_RATE
        self.error_sum = 0.0
        scale = min(1.0, _LEAST_SCALE + _SCALE_SLOPE * (1 - self.mean_error))
        self.weights.scale_rate(scale * (1 + _WEIGHT_BOOST * decay))
        self.biases.scale_rate(scale * (1 + _BIAS_BOOST * decay))
        self.history_biases.scale_rate(scale * (1 + _HISTORY_BOOST * decay))
