"""Sets up the engines for a plane: the settings that both share, the numeric one's, and memory."""

from typing import NamedTuple

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.domain import Domain, around, earlier
from mixcode.models.arrays.v1.engine.cells import convert
from mixcode.models.arrays.v1.engine.least_squares import FIRST_TAP, WIDEST
from mixcode.models.arrays.v1.engine.match_model import NEAR, MatchModel
from mixcode.models.arrays.v1.engine.numeric import NumericEngine
from mixcode.models.arrays.v1.engine.scale_model import NEIGHBOURS
from mixcode.models.arrays.v1.syntax import code_flag, code_float, code_key, code_number, code_word
from mixcode.models.arrays.v1.types import Floats, Keys

MAX_STRIDES, LONGEST_STRIDE = 3, 4096  # of a series
OWN_CANDIDATES = 33, 31, 55, 63  # taps on offer in the plane itself, by its number of axes
LEAST_MEMORY, MEMORY = 7, 9  # log2 of the values that a fit remembers
SHORT_PLANE = 256  # too few values to repay a choice of taps


class Neighbourhood(NamedTuple):
    strides: tuple[int, ...] = (1,)  # a grid's own, or those found in a series
    order: int = 1  # how many keys make the context of a long match

    def code(self, channel: Channel, domain: Domain) -> "Neighbourhood":
        strides = domain.strides
        if len(strides) == 1:
            count = code_number(channel, len(self.strides) - 1, MAX_STRIDES - 1)
            given = (*self.strides[1:], 1, 1)[:count]
            strides = 1, *(code_number(channel, stride - 1, LONGEST_STRIDE) + 1 for stride in given)
        return Neighbourhood(strides, code_word(channel, self.order - 1, 4) + 1)

    def matcher(self, domain: Domain, keys: Keys | None, needed: bool = True) -> MatchModel:
        """Given the keys it knows them all, so that a trial may start anywhere."""
        offsets = earlier(self.strides, domain.size)[: 2 * NEAR]
        matcher = MatchModel(domain.size if needed else 1, offsets, domain.side_info, self.order)
        if needed and keys is not None:
            matcher.keys[matcher.margin :] = keys
        return matcher


class PlaneBuffer:
    """One run of memory: a margin, the reference planes from the oldest on, and the plane."""

    def __init__(self, domain: Domain, strides: tuple[int, ...]) -> None:
        self.size, self.references = domain.size, list(domain.references)
        own = earlier(strides, domain.size)
        steps = around(strides, domain.size)[: min(32 // max(len(self.references), 1), 13)]
        backs = [(number + 1) * domain.size for number in range(len(self.references))]
        borrowed = [step - back for step in steps for back in backs if step < domain.size]
        nearest = own[1 : OWN_CANDIDATES[len(strides) - 1]]
        in_line = range(-2, -10 if strides == domain.strides else -26, -1)
        self.candidates = list(dict.fromkeys([*nearest, *in_line, *borrowed]))
        self.neighbours = own[: NEIGHBOURS - len(borrowed[:6])] + borrowed[:6]
        self.origin = -min(self.candidates + self.neighbours)

    def values(self, anchor: float) -> Floats:
        values = self._joined([reference.values for reference in self.references])
        values[: self.origin] += anchor
        return values

    def residuals(self) -> Floats:
        return self._joined([reference.residuals for reference in self.references])

    def _joined(self, references: list[Floats]) -> Floats:
        joined = np.zeros(self.origin + self.size)
        for number, reference in enumerate(references):
            joined[self.origin - (number + 1) * self.size :][: self.size] = reference
        return joined


class NumericSettings:
    """A plane's numeric settings, and the engines made from them."""

    engine_class = NumericEngine

    def __init__(
        self, domain: Domain, wasted_bits: int, near: Neighbourhood, shift: float = 0.0
    ) -> None:
        self.domain, self.wasted_bits, self.neighbourhood = domain, wasted_bits, near
        self.buffer, self.borders = PlaneBuffer(domain, near.strides), domain.borders(near.strides)
        self.anchor = 0  # a middling key
        self.scale_exponent = 0  # of a usual residual
        self.taps = self.buffer.candidates[:2]
        self.memory, self.shift, self.guessing = MEMORY, shift, False

    @property
    def anchor_value(self) -> float:
        value = np.empty(1)
        self.convert(np.array([self.anchor]), value)
        return float(value[0])

    def convert(self, keys: Keys, values: Floats) -> None:
        """Give the keys as the engine predicts them."""
        convert(keys, self.wasted_bits, self.shift, values)

    def code(self, channel: Channel) -> None:
        self.anchor = code_key(channel, self.anchor)
        self.scale_exponent = code_key(channel, self.scale_exponent)
        self.guessing = code_flag(channel, self.guessing)
        self.shift = abs(code_float(channel, self.shift)) if code_flag(channel, self.shift) else 0.0
        if self.domain.count > SHORT_PLANE:
            self.memory = code_word(channel, self.memory - LEAST_MEMORY, 3) + LEAST_MEMORY
            candidates = self.buffer.candidates
            used = sum(1 << at for at, offset in enumerate(candidates) if offset in self.taps)
            used = code_word(channel, used, len(candidates))
            self.taps = [offset for at, offset in enumerate(candidates) if used >> at & 1]
        if len(self.taps) > WIDEST - FIRST_TAP or abs(self.scale_exponent) > 500:
            raise DamagedError("an array's predictor has impossible settings")

    def engine(self, keys: Keys | None = None, values: Floats | None = None) -> NumericEngine:
        """A fresh engine; for a trial, one that is given the keys and a buffer of their values."""
        values = self.buffer.values(self.anchor_value) if values is None else values
        matcher = self.neighbourhood.matcher(self.domain, keys, self.guessing)
        return self.engine_class(self, values, matcher)
