"""Logistic mixing: a softmax of the members' weighted log-probabilities."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, compiled, exact, kernel, lanes, native
from mixcode.models.combining.v1.members import Weighed, weight_path
from mixcode.plugin import MAX_ALPHABET, PredictorBlueprint, spread, up_to, working_copy

_LANES = 16
_DOUBT = 2.0**-24  # spread over each member's symbols, so that its zero rules nothing out
_LOWEST, _PADDING = -60.0, -1e30  # logits: below the largest, and of a lane past the alphabet
_FIRST_VARIANCE = 1.0
_EARLY_FORGETTING, _HEAD_START, _LEAST_FORGETTING = 3.0, 8.0, 2.0**-11
_SQRT_HALF_BITS = np.int32(0x3F3504F3)
_LOG_SERIES = tuple(2 / n * exact.LOG2_E for n in (7, 5, 3, 1))
_EXP_SERIES = 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0


@kernel
def _log2(x: lanes.Lanes) -> lanes.Lanes:
    """In float32, as `_exp2` is, which makes them several times as fast as `exact`'s."""
    bits = lanes.reinterpret(x, np.int32)
    exponent = bits - _SQRT_HALF_BITS >> 23
    fraction = lanes.reinterpret(bits - (exponent << 23), np.float32)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    series = exact.polynomial(ratio * ratio, _LOG_SERIES)
    return lanes.convert(exponent, np.float32) + ratio * series


@kernel
def _exp2(x: lanes.Lanes) -> lanes.Lanes:
    whole = lanes.floor(x + 0.5)
    power = lanes.reinterpret(lanes.convert(whole, np.int32) + 127 << 23, np.float32)
    return exact.polynomial((x - whole) * exact.LN2, _EXP_SERIES) * power


class GeometricMixture(Weighed, PredictorBlueprint):
    """Multiplies the models' probabilities, each raised to a weight that is learnt on the way.

    It can beat all of them, if they know different things. A model abstains by being uniform.
    """

    def __init__(self, models: Iterable[Any] | None = None) -> None:
        super().__init__(models)
        if self.alphabet is None or self.alphabet > MAX_ALPHABET:
            raise ArgumentError(
                f"GeometricMixture needs an alphabet of at most 2**24, not {self.support}"
            )

    def start(self) -> Any:
        return _Multiplying([working_copy(model) for model in self.models], self.alphabet)

    def memory(self, count: int) -> int:
        size, width = len(self.models), int(self.alphabet) + _LANES
        return super().memory(count) + 16 * (size + 1) * width + 8 * size**2

    def weights(self, symbols: Any, every: int | None = None) -> NDArray[np.float64]:
        """Each model's weight after the symbols: 1 takes it at its word, and 0 ignores it. With
        `every`, a row for the start and one after every so many symbols."""
        return weight_path(self, symbols, every, lambda run, row: np.copyto(row, run.pool.weights))


@native(boundscheck=False)
class _Multiplying:
    """Only this loop over the members runs as Python if one of them does."""

    def __init__(self, members: list[Any], alphabet: int) -> None:
        self.members, self.pool = members, compiled(_Pool(len(members), alphabet))
        self.said, self.mixed = np.zeros((len(members), alphabet)), np.zeros(alphabet)
        self.predicted = False

    def predict(self) -> Any:
        if not self.predicted:
            for index, member in enumerate(self.members):
                spread(member, self.said[index])
            self.pool.mix(self.said, self.mixed)
            self.predicted = True
        return self.mixed

    def update(self, symbol: Any) -> None:
        self.predict()
        self.pool.learn(symbol)
        for member in self.members:
            member.update(symbol)
        self.predicted = False


@native(boundscheck=False)
class _Pool:
    """The weights learn by the online Newton step. `covariance` is the inverse of the sum of the
    gradients' outer products, so it needs no learning rate."""

    def __init__(self, count: int, alphabet: int) -> None:
        self.alphabet, width = alphabet, -(-alphabet // _LANES) * _LANES
        self.logs = lanes.aligned((count, width), np.float32)
        self.odds = lanes.aligned(width, np.float32)
        self.padding = np.where(np.arange(width) < alphabet, 0.0, _PADDING).astype(np.float32)
        self.weights, self.covariance = np.full(count, 1 / count), np.eye(count) * _FIRST_VARIANCE
        self.gradient, self.step = np.zeros(count), np.zeros(count)
        self.total, self.seen = 1.0, 0

    def mix(self, said: Any, mixed: Any) -> None:
        width, floor = len(self.odds), _DOUBT / self.alphabet
        tops = lanes.splat(np.float32(_PADDING), _LANES)
        for start in range(0, width, _LANES):
            logits = lanes.load(self.padding, start, _LANES)
            for index in range(len(self.weights)):
                chances = lanes.load_padded(said, index * self.alphabet + start, _LANES, 0.0)
                logs = _log2(lanes.convert(chances + floor, np.float32))
                lanes.store(self.logs, index * width + start, logs)
                logits += logs * np.float32(self.weights[index])
            lanes.store(self.odds, start, logits)
            tops = lanes.maximum(tops, logits)
        top, totals = lanes.largest(tops), lanes.splat(np.float32(0), _LANES)
        for start in range(0, width, _LANES):
            odds = _exp2(lanes.maximum(lanes.load(self.odds, start, _LANES) - top, _LOWEST))
            lanes.store(self.odds, start, odds)
            totals += odds
        self.total = np.float64(lanes.total(totals))
        scale = 1.0 / self.total
        for symbol in range(len(mixed)):
            lanes.store(mixed, symbol, lanes.load(self.odds, symbol, 0) * scale)

    def learn(self, symbol: Any) -> None:
        came = up_to(symbol, self.alphabet - 1)
        for index in range(len(self.weights)):
            self.gradient[index] = self._advantage(index, self.logs[index, came]) * exact.LN2
        self._forget()
        # A mixture that did worse than guessing is far out, where the loss is nearly straight.
        excess = exact.log(self.total / (self.odds[came] * self.alphabet))
        self._newton_step(1.0 / (1.0 + max(excess, 0.0)))

    def _advantage(self, index: int, came: Any) -> Any:
        """A member's log-probability of what came, less its mean under the mixture."""
        width, sums = len(self.odds), lanes.splat(np.float32(0), _LANES)
        for start in range(0, width, _LANES):
            logs = lanes.load(self.logs, index * width + start, _LANES)
            sums += (came - logs) * lanes.load(self.odds, start, _LANES)
        return lanes.total(sums) / self.total

    def _forget(self) -> None:
        """Fast at first, while the gradients are those of bad weights. An abstainer's variance
        stops growing where it began."""
        rate = max(_EARLY_FORGETTING / (self.seen + _HEAD_START), _LEAST_FORGETTING)
        self.seen += 1
        for index in range(len(self.weights)):
            if self.covariance[index, index] < _FIRST_VARIANCE:
                for other in range(len(self.weights)):
                    self.covariance[index, other] *= 1.0 + rate / 2
                    self.covariance[other, index] *= 1.0 + rate / 2

    def _newton_step(self, bend: float) -> None:
        """Adds `bend` times the outer product, by the Sherman–Morrison formula."""
        count, curvature = len(self.weights), 0.0
        for index in range(count):
            self.step[index] = 0.0
            for other in range(count):
                self.step[index] += self.covariance[index, other] * self.gradient[other]
            curvature += self.step[index] * self.gradient[index]
        damping = 1.0 / (1.0 + bend * abs(curvature))
        shrink = bend * damping
        for index in range(count):
            self.weights[index] += self.step[index] * damping
            for other in range(count):
                self.covariance[index, other] -= self.step[index] * self.step[other] * shrink
