"""What is mixed at each step, and how it learns."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.engine import sights, slots
from mixcode.models.bytes.engine.basics import (
    LANES,
    NO_LANE,
    ONE_HOT,
    at,
    one_hot,
    scramble,
    top_bits,
)
from mixcode.models.bytes.engine.matches import TRUSTS
from mixcode.models.bytes.engine.rows import Rows
from mixcode.models.bytes.engine.shape import FIXED_BIASES, Shape
from mixcode.models.bytes.engine.softmax import Softmax
from mixcode.models.bytes.engine.tree import MOST_PAGES, PAGE, Tree
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.tables import Tables

_SET_BITS = 8  # each way of choosing weights has this many rows
_SET = 1 << _SET_BITS
_GUESSED = ONE_HOT * 128  # as an input, beside levels of up to 255
_FIRST_WEIGHT = 1 / 16  # shared among the counted contexts
_HABIT_SPACING = 1031  # rows; odd, so that contexts stay apart in a small table
_RULED_OUT = 30.0
_FADING = 400.0  # in 1/256 of a level, for a lane that was thought certain and did not come
_COOLING_STEPS = 256
_NOISE_RATE = 1 / 16
_LEAST_EASE, _EASE_SLOPE = 0.0625, 1.75
_PATIENCE = 30000.0  # steps after which the extra haste has halved
_WEIGHT_HASTE, _BIAS_HASTE, _HABIT_HASTE = 3.0, 2.0, 1.0


@kernel
def _standing(trust: int, lane: int, other: int, page: int) -> Any:
    """How a guess stands: its match's record, and whether the next guess agrees."""
    return (lanes.select(lane == NO_LANE, 0, 1 + trust) * 2 + (lane == other)) * 2 + (page > 0)


@native(boundscheck=False)
class Network:
    """Logits are biases, plus habits, plus the weighted guesses and slots' levels. The weights
    are themselves a sum of rows, so each input's state can change how far all are trusted."""

    def __init__(self, plan: Plan, shape: Shape, tables: Tables) -> None:
        self.guesses, self.counted, self.direct, self.selectors, self.habit_lanes = shape[:5]
        self.first_selector = shape.fixed_sets
        self.row_bits = tables.row_bits
        self.tree = Tree(plan.depths)
        self.slots = slots.Slots(tables.buckets, shape.counted)
        self.softmax = Softmax(shape.groups)
        weight_rate, bias_rate, habit_rate = plan.rates()
        self.weights = Rows(shape.sets * _SET, shape.sets, weight_rate)
        self.weights.table[:MOST_PAGES, shape.guesses :] = _FIRST_WEIGHT / (shape.counted + 1)
        self.biases = Rows(MOST_PAGES + (1 << self.row_bits), shape.biases, bias_rate)
        self.biases.table[:MOST_PAGES][self.tree.unused] = -_RULED_OUT
        self.habits = Rows(1 << self.row_bits, shape.habits, habit_rate)
        self.tolerance = np.float32(plan.tolerance**2 / 1024)
        self.steps = 0
        self.surprises, self.noise = 0.0, 0.5

    def request(self, sight: Any, page: int) -> None:
        for context in range(self.counted):
            self.slots.request(sights.key(sight, context, page))
        for turn in range(self.direct):
            self.biases.request(self._bias_row(sights.key(sight, self.counted + turn, page)))

    def predict(self, sight: Any, page: int) -> lanes.Lanes:
        """The logits of the lanes of a page."""
        guess, weights, logits = self._from_guesses(sight, page)
        for turn in range(self.direct):
            key = sights.key(sight, self.counted + turn, page)
            logits += self.biases.pick(FIXED_BIASES + turn, self._bias_row(key))
            if turn < self.selectors:
                weights += self._weights(self.first_selector + turn, top_bits(key, _SET_BITS))

        habit, setting = top_bits(scramble(page), 32), 3 * (page > 0) + (guess != NO_LANE)
        for context in range(self.counted):
            head, levels = self.slots.open(context, sights.key(sight, context, page))
            heights = lanes.convert(lanes.convert(levels, np.int32), np.float32)
            self.softmax.give(self.guesses + context, heights)
            choice = 6 * slots.confidence(head) + setting + (guess == slots.last_lane(head))
            weights += self._weights(self.first_selector + self.selectors + context, choice)
            if self.habit_lanes:
                row = habit + context * _HABIT_SPACING + slots.recent_lanes(head, self.habit_lanes)
                logits += self.habits.pick(context, row & (1 << self.row_bits) - 1)
        return self.softmax.weigh(weights, logits)

    def _from_guesses(self, sight: Any, page: int) -> tuple[int, lanes.Lanes, lanes.Lanes]:
        long, short, above = self._guess(0, page, at(sight, sights.LONG)), NO_LANE, NO_LANE
        refuted = at(sight, sights.RISK) != 0
        trust = lanes.select(refuted, TRUSTS, at(sight, sights.LONG_TRUST))
        weights = self._weights(0, page)
        if self.guesses > 2:
            above = self._guess(2, page, at(sight, sights.ABOVE))
        if self.guesses > 1:
            short = self._guess(1, page, at(sight, sights.SHORT))
            standing = _standing(at(sight, sights.SHORT_TRUST), short, above, page)
            weights += self._weights(2, standing)
        weights += self._weights(1, _standing(trust, long, short, page))

        logits = self.biases.pick(0, page)
        logits += self.biases.pick(1, self._bias_row(scramble(page << 10 | long << 5 | short)))
        if refuted:
            wrong = self.tree.lane(page, at(sight, sights.FLAGGED))
            if wrong != NO_LANE and self.tree.child(page, wrong) < PAGE:
                logits -= one_hot(wrong) * _RULED_OUT
        return long, weights, logits

    def _guess(self, index: int, page: int, byte: int) -> int:
        lane = self.tree.lane(page, byte)
        self.softmax.give(index, lanes.load(_GUESSED, lane * LANES, LANES))
        return lane

    def _weights(self, turn: int, choice: int) -> lanes.Lanes:
        return self.weights.pick(turn, turn * _SET + choice)

    def _bias_row(self, key: Any) -> Any:
        return MOST_PAGES + top_bits(key, self.row_bits)

    def learn(self, lane: int) -> None:
        if self.steps % _COOLING_STEPS == 0:
            self._cool()
        self.steps += 1
        chances = lanes.load(self.softmax.chances, 0, LANES)
        surprise = np.float32(1) - lanes.load(self.softmax.chances, lane, 0)
        self.surprises += surprise
        if surprise > self.tolerance:
            error = one_hot(lane) - chances
            self.weights.learn(self.softmax.gradient(error))
            self.biases.learn(error)
            self.habits.learn(error)
        dither = top_bits(scramble(self.steps), 8)
        fading = lanes.convert(chances * _FADING, np.int32) + np.int32(dither) >> 8
        grade = int(surprise * np.float32(slots.SURPRISES))
        self.slots.learn(lane, grade, lanes.convert(fading, np.uint8), dither)

    def _cool(self) -> None:
        """Learn faster at first, and slower where most of what comes is noise."""
        youth = _PATIENCE / (_PATIENCE + self.steps)
        self.noise += (self.surprises / _COOLING_STEPS - self.noise) * _NOISE_RATE
        self.surprises = 0.0
        ease = min(1.0, _LEAST_EASE + _EASE_SLOPE * (1 - self.noise))
        self.weights.hasten(ease * (1 + _WEIGHT_HASTE * youth))
        self.biases.hasten(ease * (1 + _BIAS_HASTE * youth))
        self.habits.hasten(ease * (1 + _HABIT_HASTE * youth))
