"""The coding loop, and what it mixes at each step."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.engine import slots
from mixcode.models.bytes.engine.basics import LANES, NO_LANE, at, one_hot, scramble, top_bits
from mixcode.models.bytes.engine.contexts import Contexts, features_of
from mixcode.models.bytes.engine.features import ABOVE, GUESSES, Features
from mixcode.models.bytes.engine.matches import MARGIN, TRUSTS, Gate, Match
from mixcode.models.bytes.engine.rows import Rows
from mixcode.models.bytes.engine.softmax import Softmax
from mixcode.models.bytes.engine.tree import MOST_PAGES, PAGE, Tree
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.tables import Tables

_SET_BITS = 8  # each way of choosing weights has this many rows
_SET = 1 << _SET_BITS
_FIXED_SETS = 3  # by page, and by each match
_FIXED_BIASES = 2  # by page, and by the guessed lanes
_GUESS_HEIGHT = 4.0
_LAST_HEIGHT = 0.5
_LEVEL_HEIGHT = 1 / 32
_FADING = 1.0
_RULED_OUT = 30.0
_FIRST_WEIGHT = 2.0
_WEIGHT_COOLING, _BIAS_COOLING, _HABIT_COOLING = (3, 30000), (1, 30000), (1, 30000)


@native(boundscheck=False)
class Mixer:
    """Codes bytes under one plan. Mixers of one block share its tables."""

    def __init__(self, plan: Plan, tables: Tables) -> None:
        names, counted = plan.counted + plan.direct, len(plan.counted)
        self.history = tables.history
        self.tree = Tree(plan.depths)
        wanted = features_of(names) | (plan.guesses > 2) << ABOVE
        self.features = Features(wanted, plan.delimiter, plan.stride, min(tables.row_bits + 3, 16))
        self.contexts = Contexts(names)
        self.long = Match(tables.history, tables.long_index, plan.long_match)
        self.short = Match(tables.history, tables.short_index, plan.short_match)
        self.gate = Gate(min(tables.row_bits + 2, 16), plan.boldness)
        self.slots = slots.Slots(tables.buckets, counted)
        self.guesses, self.direct, self.selectors = plan.guesses, len(plan.direct), plan.selectors
        self.softmax = Softmax(plan.guesses + counted)

        sets, self.row_bits = _FIXED_SETS + plan.selectors + counted, tables.row_bits
        rows, rates = MOST_PAGES + (1 << self.row_bits), plan.rates()
        self.weights = Rows(sets * _SET, sets, rates[0], *_WEIGHT_COOLING)
        self.weights.table[:MOST_PAGES, plan.guesses : plan.guesses + counted] = _FIRST_WEIGHT / (
            counted + 1
        )
        self.biases = Rows(rows, _FIXED_BIASES + self.direct, rates[1], *_BIAS_COOLING)
        self.biases.table[:MOST_PAGES][self.tree.unused] = -_RULED_OUT
        self.habits = Rows(1 << self.row_bits, counted, rates[2], *_HABIT_COOLING)
        self.tolerance = np.float32(plan.tolerance**2 / 1024)
        self.dice = np.uint64(1)

    def resume(self, position: int, distance: int) -> None:
        """Go on at a position after bytes that were coded otherwise, perhaps as a copy."""
        self.features.records.resume(position + MARGIN)
        if distance:
            self.long.resume(position + MARGIN - distance)

    def code(self, channel: Any, piece: Any, start: int) -> None:
        """Code the bytes that lie from `start` on in the block.

        A step is learned only when the next one's slots are on their way from memory.
        """
        index = page = 0
        lane, refuted = NO_LANE, False
        while True:
            byte = at(piece, min(index, len(piece) - 1))
            if (
                index < len(piece)
                and page == 0
                and self.gate.is_open(self.long, self.features.recent)
            ):
                refuted = self.gate.code(channel, self.long, byte != self.long.guess) != 0
                child = PAGE if refuted else self.long.guess
            else:
                child = PAGE
            if child == PAGE:
                self._request(page)
                if lane != NO_LANE:
                    self._learn(lane)
                if index == len(piece):
                    return
                logits = self._predict(page, refuted)
                lane = self.softmax.code(channel, logits, self.tree.lane(page, byte))
                child = self.tree.child(page, lane)
            if child < PAGE:
                lanes.store(piece, index, child)
                channel.advance()
                self._follow(MARGIN + start + index, child)
                index, page, refuted = index + 1, 0, False
            else:
                page = child - PAGE

    def _follow(self, position: int, byte: int) -> None:
        features = self.features
        lanes.store(self.history, position, byte)
        self.gate.learn(byte == self.long.guess)
        features.follow(self.history, position, byte)
        self.long.follow(position, byte, features.recent, features.older)
        if self.guesses > 1:
            self.short.follow(position, byte, features.recent, features.older)

    def _request(self, page: int) -> None:
        if page == 0:
            guesses = self.long.strength() << 16 | self.short.guess << 8 | self.long.guess
            lanes.store(self.features.values, GUESSES, guesses)
            self.contexts.refresh(self.features.values)
        for context in range(self.slots.count):
            self.slots.request(context, self.contexts.key(context, page))

    def _predict(self, page: int, refuted: bool) -> lanes.Lanes:
        guess, weights, logits = self._from_guesses(page, refuted)
        for turn in range(self.direct):
            key = self.contexts.key(self.slots.count + turn, page)
            logits += self._bias(_FIXED_BIASES + turn, key)
            if turn < self.selectors:
                weights += self._weights(_FIXED_SETS + turn, top_bits(key, _SET_BITS))

        habit = top_bits(scramble(page), 32)
        for context in range(self.slots.count):
            head, levels = self.slots.open(context)
            last = slots.last_lane(head)
            heights = lanes.convert(lanes.convert(levels, np.int32), np.float32) * _LEVEL_HEIGHT
            self.softmax.give(self.guesses + context, heights + one_hot(last) * _LAST_HEIGHT)
            agreement = lanes.select(guess == NO_LANE, 0, 1 + (guess == last))
            choice = (slots.confidence(head) * 3 + agreement) * 2 + (page > 0)
            weights += self._weights(_FIXED_SETS + self.selectors + context, choice)
            row = habit + context * 1031 + slots.recent_lanes(head) & (1 << self.row_bits) - 1
            logits += self.habits.pick(context, row)
        return self.softmax.weigh(weights, logits)

    def _from_guesses(self, page: int, refuted: bool) -> tuple[int, lanes.Lanes, lanes.Lanes]:
        long, short = self.tree.lane(page, self.long.guess), self.tree.lane(page, self.short.guess)
        above = self.tree.lane(page, at(self.features.values, ABOVE) & 255)
        self.softmax.give(0, one_hot(long) * _GUESS_HEIGHT)
        self.softmax.give(1, one_hot(short) * _GUESS_HEIGHT)
        self.softmax.give(2, one_hot(above) * _GUESS_HEIGHT)

        weights = self._weights(0, page)
        trust = lanes.select(refuted, TRUSTS, self.long.trust())
        weights += self._weights(1, self._standing(trust, long, short, page))
        weights += self._weights(2, self._standing(self.short.trust(), short, above, page))

        logits = self.biases.pick(0, page) + self._bias(1, scramble(page << 10 | long << 5 | short))
        if refuted and long != NO_LANE and self.tree.child(page, long) < PAGE:
            logits -= one_hot(long) * _RULED_OUT
        return long, weights, logits

    def _standing(self, trust: int, lane: int, other: int, page: int) -> Any:
        return (lanes.select(lane == NO_LANE, 0, 1 + trust) * 2 + (lane == other)) * 2 + (page > 0)

    def _weights(self, turn: int, choice: int) -> lanes.Lanes:
        return self.weights.pick(turn, turn * _SET + choice)

    def _bias(self, turn: int, key: Any) -> lanes.Lanes:
        return self.biases.pick(turn, MOST_PAGES + top_bits(key, self.row_bits))

    def _learn(self, lane: int) -> None:
        chances = lanes.load(self.softmax.chances, 0, LANES)
        surprise = np.float32(1) - lanes.load(self.softmax.chances, lane, 0)
        if surprise > self.tolerance:
            error = one_hot(lane) - chances
            self.weights.learn(self.softmax.gradient(error))
            self.biases.learn(error)
            self.habits.learn(error)
        self.dice = scramble(self.dice) + np.uint64(1)
        dither = top_bits(self.dice, 16)
        fading = lanes.convert(chances * (256 * _FADING), np.int32) + np.int32(dither >> 8) >> 8
        grade = int(surprise * np.float32(slots.SURPRISES))
        self.slots.learn(lane, grade, lanes.convert(fading, np.uint8), dither & 255)
