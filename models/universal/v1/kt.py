"""Predicting by counts: the Bayes mixture over all coins, or over all dice."""

from typing import Any

import numpy as np

from mixcode import exact, native
from mixcode.models.universal.v1.arguments import Shown, real_number, whole_number
from mixcode.plugin import MAX_ALPHABET, NEARLY_ONE, PredictorBlueprint, up_to


class KT(Shown, PredictorBlueprint):
    """Weighs each symbol by its count so far plus `strength`.

    A strength of ½ is the Krichevsky–Trofimov estimator, and 1 is Laplace's rule.
    """

    def __init__(self, strength: float = 0.5, alphabet: int = 2) -> None:
        self.strength = real_number("strength", strength, 1e-100, 1e100)
        self.alphabet = whole_number("alphabet", alphabet, 1, MAX_ALPHABET)

    def start(self) -> Any:
        if self.alphabet == 2:
            return _BitCounts(self.strength)
        return _SymbolCounts(self.strength, self.alphabet)

    def arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {} if self.strength == 0.5 else {"strength": self.strength}
        return arguments | ({} if self.alphabet == 2 else {"alphabet": self.alphabet})

    def memory(self, count: int) -> int:
        return 8 * self.alphabet


@native(boundscheck=False)
class _BitCounts:
    def __init__(self, strength: float) -> None:
        self.zeros = self.ones = strength

    def predict(self) -> float:
        return min(self.ones / (self.zeros + self.ones), NEARLY_ONE)

    def surprisal(self, symbol: Any) -> float:
        """Under a weak prior, 1 − `predict()` would keep few digits."""
        weight = self.ones if up_to(symbol, 1) else self.zeros
        return -exact.log2(weight / (self.zeros + self.ones))

    def update(self, symbol: Any) -> None:
        self.zeros += 1 - symbol
        self.ones += symbol


@native(boundscheck=False)
class _SymbolCounts:
    def __init__(self, strength: float, alphabet: int) -> None:
        self.weights = np.full(alphabet, strength)

    def predict(self) -> Any:
        return self.weights

    def update(self, symbol: Any) -> None:
        self.weights[up_to(symbol, len(self.weights) - 1)] += 1.0
