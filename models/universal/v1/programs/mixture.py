"""The mixture over programs, each with the prior weight 2**−length."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import compiled, exact, kernel, native, start
from mixcode.models.distributions.v1.base import frozen
from mixcode.models.distributions.v1.blend import add_probabilities
from mixcode.models.universal.v1.arguments import Shown, whole_number
from mixcode.models.universal.v1.programs import language
from mixcode.models.universal.v1.programs.generators import Generators
from mixcode.models.universal.v1.programs.language import Generator, Program
from mixcode.plugin import NEARLY_ONE, PredictorBlueprint, Trial, default_fenv, up_to

Floats = NDArray[np.float64]
MAX_BITS = 24  # each further bit nearly doubles the work for every flip

# A program sleeps if it is this many bits behind the best at a review. Weights only fall, so
# while the total stays above _LOWEST_TOTAL, sleepers cannot change a chance that is _TRUSTED.
_ASLEEP_BITS = 320.0
_LOWEST_TOTAL = 2.0**-128
_TRUSTED = 2.0**-100
_NEGLIGIBLE = 2.0**-900  # weights stay out of the subnormals, which are slow
_REVIEW_EVERY = 1024


class Programs(Shown, PredictorBlueprint):
    """Mixes all programs of at most `max_bits` bits in a language of simple bit generators.

    Its code is never longer than any program's length plus that program's own code.
    """

    alphabet = 2

    def __init__(self, max_bits: int = 16) -> None:
        self.max_bits = whole_number("max_bits", max_bits, language.SHORTEST, MAX_BITS)

    @property
    def programs(self) -> tuple[Program, ...]:
        """Shortest first. Each has its `code` and a `text` that says what it does."""
        return language.programs(self.max_bits)

    def start(self) -> Any:
        mixing = compiled(_Mixing(*_columns(self.max_bits)))
        mixing.review()
        return mixing

    @default_fenv
    def posterior(self, symbols: Any) -> Floats:
        """The probability of each of the `programs` after the symbols."""
        running, probabilities = start(self), np.empty(len(self.programs))
        running.code(compiled(Trial()), symbols)
        running.write_posterior(probabilities)
        return probabilities

    def arguments(self) -> dict[str, Any]:
        return {"max_bits": self.max_bits}

    def memory(self, count: int) -> int:
        return (2 << 20) + (8 << self.max_bits)  # mostly the listing, in Python objects


@functools.lru_cache(4)
def _columns(max_bits: int) -> tuple[Any, ...]:
    """The distinct generators; each program's generator; and its length, its noise, and the bits
    that a right and a wrong guess cost it."""
    programs = language.programs(max_bits)
    generators = sorted({program.generator for program in programs})
    places = {generator: place for place, generator in enumerate(generators)}
    uses = np.array([places[program.generator] for program in programs], np.uint32)
    lengths, noises = [len(each.code) for each in programs], [each.noise for each in programs]
    costs = [(-exact.log2(1.0 - noise), -exact.log2(noise)) for noise in noises]
    return generators, frozen(uses), frozen(np.array([lengths, noises, *zip(*costs, strict=True)]))


@native(boundscheck=False)
class _Mixing:
    """The generators' counts of mistakes give every program's weight exactly, at any time. Between
    reviews, only the weights of the programs that are `awake` are kept, by multiplication."""

    def __init__(self, generators: list[Generator], uses: NDArray[np.uint32], rows: Floats) -> None:
        self.generators, self.uses = Generators(generators), uses
        self.lengths, self.noises, self.hit_bits, self.miss_bits = rows
        self.awake, self.awake_count = np.zeros(len(uses), np.uint32), 0
        self.weights, self.said = np.zeros((2, len(uses)))  # of those awake
        self.zeros = self.ones = 0.0

    def predict(self) -> float:
        return min(max(self.ones / (self.zeros + self.ones), _NEGLIGIBLE), NEARLY_ONE)

    def surprisal(self, symbol: Any) -> float:
        bit = up_to(symbol, 1)
        chance = (self.ones if bit else self.zeros) / (self.zeros + self.ones)
        return -exact.log2(chance) if chance >= _TRUSTED else self._exact_surprisal(bit)

    def update(self, symbol: Any) -> None:
        self._learn(int(symbol != 0))

    @kernel(inline=False)
    def _learn(self, bit: int) -> None:
        self.generators.update(bit)
        total = self.ones if bit else self.zeros
        if total < _LOWEST_TOTAL or self.generators.seen % _REVIEW_EVERY == 0:
            self.review()
            return
        for slot in range(self.awake_count):
            weight = self.weights[slot] * abs(self.said[slot] - (1 - bit))
            self.weights[slot] = weight if weight > _NEGLIGIBLE else 0.0
        self._mix()

    @kernel(inline=False)
    def review(self) -> None:
        """Wake exactly the programs that are near the best, whose weight becomes 1."""
        best = math.inf
        for program in range(len(self.uses)):
            self.said[program] = self._bits(program)
            best = min(best, self.said[program])
        self.awake_count = 0
        for program in range(len(self.uses)):
            if self.said[program] - best < _ASLEEP_BITS:
                self.awake[self.awake_count] = program
                self.weights[self.awake_count] = exact.exp2(best - self.said[program])
                self.awake_count += 1
        self._mix()

    def _mix(self) -> None:
        zeros = ones = 0.0
        for slot in range(self.awake_count):
            self.said[slot] = said = self._chance_of_one(self.awake[slot])
            zeros += self.weights[slot] * (1.0 - said)
            ones += self.weights[slot] * said
        self.zeros, self.ones = zeros, ones

    def _chance_of_one(self, program: Any) -> float:
        return self.generators.chance_of_one(self.uses[program], self.noises[program])

    def _bits(self, program: int) -> Any:
        """The program's length, plus its own code for the flips so far."""
        scored = self.generators.scored(self.uses[program])
        misses = self.generators.misses[self.uses[program]]
        tosses = self.generators.seen - scored
        bits = self.lengths[program] + tosses + (scored - misses) * self.hit_bits[program]
        return bits + misses * self.miss_bits[program] if misses else bits

    @kernel(inline=False)
    def _total_bits(self) -> float:
        total = math.inf
        for program in range(len(self.uses)):
            total = add_probabilities(total, self._bits(program))
        return total

    @kernel(inline=False)
    def _exact_surprisal(self, bit: int) -> float:
        after = math.inf
        for program in range(len(self.uses)):
            chance = abs(self._chance_of_one(program) - (1 - bit))
            after = add_probabilities(after, self._bits(program) - exact.log2(chance))
        return after - self._total_bits()

    def write_posterior(self, probabilities: Floats) -> None:
        total = self._total_bits()
        for program in range(len(probabilities)):
            probabilities[program] = exact.exp2(total - self._bits(program))
