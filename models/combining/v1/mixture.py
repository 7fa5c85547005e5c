"""Bayes mixtures: predict by every model, weighted by how well it has done."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentError, compiled, exact, kernel, lanes, native, plugin
from mixcode.models.combining.v1.members import Weighed, weight_path
from mixcode.models.combining.v1.posterior import Posterior, SharingPosterior
from mixcode.models.distributions.v1.blend import Blended, add_probabilities
from mixcode.plugin import PredictorBlueprint, chance_of_one, spread, surprisal, up_to, working_copy

# A smaller probability may have been rounded or raised, so the model is asked for it exactly.
_TRUSTED = 2.0**-20


class Mixture(Weighed, PredictorBlueprint):
    """Gives a sequence the prior-weighted sum of the probabilities that the models give it."""

    def _new_posterior(self) -> Posterior:
        return Posterior(self.prior)

    def start(self) -> Any:
        members = [working_copy(model) for model in self.models]
        posterior = compiled(self._new_posterior())
        if self.alphabet is None:
            return _OverGrid(members, posterior, self.accuracy)
        if self.alphabet > plugin.MAX_ALPHABET:
            raise ArgumentError(f"a mixture's alphabet is at most 2**24, not {self.alphabet}")
        if self.alphabet == 2:
            return _OverBits(members, posterior)
        return _OverSymbols(members, posterior, self.alphabet)

    def memory(self, count: int) -> int:
        return super().memory(count) + 8 * (len(self.models) + 1) * (self.alphabet or 0)

    def posterior(self, symbols: Any, every: int | None = None) -> NDArray[np.float64]:
        """Each model's probability after the symbols. With `every`, a row for the prior and one
        after every so many symbols."""
        return weight_path(
            self, symbols, every, lambda running, row: running.weights.write_probabilities(row)
        )


class Switching(Mixture):
    """A mixture over sequences of models, for data that changes.

    After each symbol the model in charge is drawn afresh from the prior with probability `rate`;
    by default 1 / (t + 1) after t symbols. Every model keeps learning from all the symbols.
    """

    def __init__(
        self,
        models: Iterable[Any] | None = None,
        prior: ArrayLike | None = None,
        rate: float | None = None,
    ) -> None:
        super().__init__(models, prior)
        if rate is not None and not (isinstance(rate, int | float | np.number) and 0 < rate <= 1):
            raise ArgumentError(f"rate must be above 0 and at most 1, not {rate!r}")
        self.rate = None if rate is None else float(rate)

    def _new_posterior(self) -> Posterior:
        return SharingPosterior(self.prior, self.rate or 0.0)

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | ({"rate": self.rate} if self.rate else {})


class _Mixing:
    """Subclasses predict, and remember the `chance` that each member gave each symbol."""

    def __init__(self, members: list[Any], weights: Posterior) -> None:
        self.members, self.weights = members, weights
        self.predicted = False

    def predict(self) -> Any:
        raise NotImplementedError

    def chance(self, index: int, symbol: Any) -> Any:
        """0 where the member must be asked."""
        return 0.0

    def mixed_chance(self, symbol: Any) -> Any:
        return 0.0

    def update(self, symbol: Any) -> None:
        if not self.predicted:
            self.predict()
        for index, member in enumerate(self.members):
            chance = self.chance(index, symbol)
            if lanes.rarely(chance < _TRUSTED):
                self.weights.penalise(index, surprisal(member, symbol))
            else:
                self.weights.multiply(index, chance)
            member.update(symbol)
        self.weights.settle()
        self.predicted = False

    def surprisal(self, symbol: Any) -> float:
        if self.predicted and self.mixed_chance(symbol) >= _TRUSTED:
            return -exact.log2(self.mixed_chance(symbol))
        bits = math.inf
        for index, member in enumerate(self.members):
            bits = add_probabilities(bits, self.weights.bits(index) + surprisal(member, symbol))
        return bits - self.weights.total_bits()


@native(boundscheck=False)
class _OverBits(_Mixing):
    def __init__(self, members: list[Any], weights: Posterior) -> None:
        super().__init__(members, weights)
        self.said = np.zeros((len(members), 2))
        self.mixed, self.pair = 0.5, np.zeros(2)

    def predict(self) -> float:
        zeros = ones = 0.0
        for index, member in enumerate(self.members):
            one, weight = chance_of_one(member, self.pair), self.weights.weight(index)
            self.said[index, 0], self.said[index, 1] = 1.0 - one, one
            zeros, ones = zeros + weight * (1.0 - one), ones + weight * one
        self.mixed, self.predicted = ones / (ones + zeros), True
        if lanes.rarely(self.mixed == 1.0) and zeros > 0.0:
            self.mixed = plugin.NEARLY_ONE
        return self.mixed

    def chance(self, index: int, symbol: Any) -> Any:
        return self.said[index, np.uint64(up_to(symbol, 1))]

    def mixed_chance(self, symbol: Any) -> Any:
        return self.mixed if up_to(symbol, 1) else 1.0 - self.mixed


@native(boundscheck=False)
class _OverSymbols(_Mixing):
    def __init__(self, members: list[Any], weights: Posterior, alphabet: int) -> None:
        super().__init__(members, weights)
        self.said, self.mixed = np.zeros((len(members), alphabet)), np.zeros(alphabet)

    def predict(self) -> Any:
        total = self.weights.total()
        self.mixed[:] = 0.0
        for index, member in enumerate(self.members):
            spread(member, self.said[index])
            _add_scaled(self.mixed, self.said[index], self.weights.weight(index) / total)
        self.predicted = True
        return self.mixed

    def chance(self, index: int, symbol: Any) -> Any:
        return self.said[index, up_to(symbol, len(self.mixed) - 1)]

    def mixed_chance(self, symbol: Any) -> Any:
        return self.mixed[up_to(symbol, len(self.mixed) - 1)]


@kernel
def _add_scaled(sums: NDArray[np.float64], terms: NDArray[np.float64], factor: float) -> None:
    for index in range(len(sums)):
        sums[index] += factor * terms[index]


@native(boundscheck=False)
class _OverGrid(_Mixing):
    def __init__(self, members: list[Any], weights: Posterior, accuracy: Any) -> None:
        super().__init__(members, weights)
        self.accuracy, self.row = accuracy, np.zeros(len(members))

    def predict(self) -> Any:
        for index in range(len(self.row)):
            self.row[index] = self.weights.weight(index)
        return Blended(self.members, self.row, self.accuracy)
