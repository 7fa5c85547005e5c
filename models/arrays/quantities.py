"""Sets up the numeric engine for a plane: chooses and sends its settings, and lays out memory."""

import math
from typing import Any

import numpy as np

from mixcode import Channel, compiled, kernel
from mixcode.errors import DamagedError
from mixcode.models.arrays import survey, taps
from mixcode.models.arrays.engine.cells import FINEST, Cells, convert, values_of
from mixcode.models.arrays.engine.centre import FIRST_TAP, WIDEST, Centre, Floats
from mixcode.models.arrays.engine.guesses import Guesses
from mixcode.models.arrays.engine.numeric import Numeric
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.engine.spread import NEIGHBOURS, Spread
from mixcode.models.arrays.fields import code_flag, code_float, code_key, code_word
from mixcode.models.arrays.frame import Flags, Frame, Side, around, earlier
from mixcode.models.arrays.neighbourhood import Neighbourhood

OWN_CANDIDATES = 33, 31, 55, 63  # taps on offer in the plane itself, by its number of axes
LEAST_MEMORY, MEMORY = 7, 9  # log2 of the values that a fit remembers
SHORT_PLANE = 256  # too few values to repay a choice of taps


class Layout:
    """One run of memory: a margin, the side planes from the oldest on, and the plane itself."""

    def __init__(self, frame: Frame, strides: tuple[int, ...]) -> None:
        self.size, self.sides = frame.size, list(frame.sides)
        own = earlier(strides, frame.size)
        steps = around(strides, frame.size)[: min(32 // max(len(self.sides), 1), 13)]
        backs = [(number + 1) * frame.size for number in range(len(self.sides))]
        borrowed = [step - back for step in steps for back in backs if step < frame.size]
        nearest = own[1 : OWN_CANDIDATES[len(strides) - 1]]
        in_line = range(-2, -10 if strides == frame.strides else -26, -1)
        self.candidates = list(dict.fromkeys([*nearest, *in_line, *borrowed]))
        self.neighbours = own[: NEIGHBOURS - len(borrowed[:6])] + borrowed[:6]
        self.origin = -min(self.candidates + self.neighbours)

    def values(self, anchor: float) -> Floats:
        values = self._joined([side.values for side in self.sides])
        values[: self.origin] += anchor
        return values

    def errors(self) -> Floats:
        return self._joined([side.errors for side in self.sides])

    def _joined(self, sides: list[Floats]) -> Floats:
        joined = np.zeros(self.origin + self.size)
        for number, side in enumerate(sides):
            joined[self.origin - (number + 1) * self.size :][: self.size] = side
        return joined


class Quantities:
    """A plane's numeric settings, and the engines made from them."""

    def __init__(self, frame: Frame, drop: int, neighbourhood: Neighbourhood) -> None:
        self.frame, self.drop, self.neighbourhood = frame, drop, neighbourhood
        self.layout = Layout(frame, neighbourhood.strides)
        self.roles = frame.roles(neighbourhood.strides)
        self.anchor = 0  # a middling key
        self.typical = 0  # the exponent of a usual error
        self.taps = self.layout.candidates[:2]
        self.memory, self.shift, self.guessing = MEMORY, 0.0, False
        self._known = np.zeros(0)  # all the values, for trials

    @property
    def _anchor_value(self) -> float:
        return float(values_of(np.array([self.anchor]), self.drop, self.shift)[0])

    def choose(self, keys: Keys, shift: float) -> "Quantities":
        frame, layout = self.frame, self.layout
        places = frame.sample(taps.SAMPLE)
        self.anchor, self.shift = int(survey.middle(keys[places])), shift
        anchor = self._anchor_value
        self._known = layout.values(anchor)
        own = self._known[layout.origin :]
        convert(keys, self.drop, shift, own)
        if frame.holes is not None:
            _bridge(own, frame.holes, anchor)
        steps = np.abs(own[places] - own[places - 1])
        usual = max(float(survey.middle(steps[steps > 0])) if steps.any() else 1.0, 2.0**FINEST)
        self.typical = math.frexp(usual)[1] - 1
        if frame.count > SHORT_PLANE:
            inside = places[(self.roles[places] == 0) & (places >= -min(layout.neighbours[:8]))]
            places = (inside if 4 * len(inside) > len(places) else places) + layout.origin
            self.taps, saved = taps.choose_taps(
                self._known, places, layout.candidates, anchor, usual
            )
            self.typical = max(self.typical - int(saved), FINEST)
            wide, series = (
                FIRST_TAP + len(self.taps) > WIDEST // 2,
                len(self.neighbourhood.strides) == 1,
            )
            self.memory = MEMORY + wide - series
        return self

    def code(self, channel: Channel) -> None:
        self._known = np.zeros(0)
        self.anchor, self.typical = code_key(channel, self.anchor), code_key(channel, self.typical)
        self.guessing = code_flag(channel, self.guessing)
        self.shift = abs(code_float(channel, self.shift)) if code_flag(channel, self.shift) else 0.0
        if self.frame.count > SHORT_PLANE:
            self.memory = code_word(channel, self.memory - LEAST_MEMORY, 3) + LEAST_MEMORY
            candidates = self.layout.candidates
            used = sum(1 << at for at, offset in enumerate(candidates) if offset in self.taps)
            used = code_word(channel, used, len(candidates))
            self.taps = [offset for at, offset in enumerate(candidates) if used >> at & 1]
        if len(self.taps) > WIDEST - FIRST_TAP or abs(self.typical) > 500:
            raise DamagedError("an array's predictor has impossible settings")

    def engine(self, keys: Keys | None = None) -> Any:
        """A fresh engine; for a trial, one that is given the keys."""
        frame, layout, anchor = self.frame, self.layout, self._anchor_value
        recall = self.neighbourhood.recall(frame, keys, self.guessing)
        engine = Numeric(
            layout.values(anchor) if keys is None else self._known,
            layout.errors(),
            layout.origin,
            self.roles,
            Cells(self.drop),
            Centre(self.taps, anchor, self.memory),
            Spread(layout.neighbours, math.ldexp(1.0, self.typical)),
            Guesses(frame.size * self.guessing, recall),
            self.guessing,
            self.shift,
        )
        return compiled(engine)

    def side(self, engine: Any) -> Side:
        origin = self.layout.origin
        return Side(engine.values[origin:] - self._anchor_value, engine.errors[origin:].copy())


@kernel
def _bridge(values: Floats, holes: Flags, latest: float) -> None:
    """Give each hole the last value before it."""
    for index in range(len(values)):
        latest = latest if holes[index] else values[index]
        values[index] = latest
