"""The search over sizes of one network: L_E alone says which is best."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mixcode.models.regression.planning.search import structure
from mixcode.models.regression.planning.search.descent import Candidate, descend
from mixcode.models.regression.v1.noise import Noise
from mixcode.models.regression.v1.perceptron import Perceptron

# Units to add to the best network on each try since it last improved. Pairs find the bumps that
# no single unit can make.
_ADDITIONS = (1, 2, 1, 2, 1, 3)
_REGROWTHS = 12
_REAL_GAIN = 1.0  # nats; a smaller gain is kept, but does not prolong the search
# Dropping a unit at a greater loss, in nats, is not worth a refit. The loss from dropping one of
# two near twins, which a refit does win back, grows with the rows.
_HOPELESS, _HOPELESS_PER_ROW = 300.0, 0.1
_SURE_GAIN = 60.0  # nats a unit; after such a gain, several units are added at once

Report = Callable[[int], None]  # is told the best size so far


class SizeSearch:
    """The best network found of each size."""

    def __init__(self, start: Candidate, rng: np.random.Generator, report: Report) -> None:
        self.best, self._rng, self._report = start, rng, report
        self.found: dict[int, tuple[float, Perceptron, Noise]] = {}
        self._tolerance = 0.1 + len(start.moments.mean) * 5e-5
        self._record(start)

    def refit(self, candidate: Candidate) -> Candidate:
        """Fit and prune a network, and keep it if it is the best of its size."""
        candidate = structure.prune(descend(candidate, 10, self._tolerance), self._tolerance)
        candidate = descend(candidate.with_best_tail(), 20, self._tolerance)
        self._record(candidate)
        return candidate

    def fit_linear(self) -> None:
        """Try the models without hidden units, starting from a constant."""
        constant = self.refit(self.best)
        # The sparse and the full model are separate minima: approach from both ends.
        for room in 1, structure.MAX_REGROWN:
            linear = constant
            for _ in range(_REGROWTHS):
                last, linear = linear, self.refit(structure.regrown(linear, room))
                if linear.nats > last.nats - _REAL_GAIN:
                    break

    def grow(self, budget: float, max_hidden: int, patience: int = len(_ADDITIONS)) -> bool:
        """Add units while that pays. False if it still paid when the work reached `budget`."""
        failures, stride = 0, 1
        # A larger network has more local minima, so it gets more tries.
        while failures < patience * (1 + self.best.net.hidden // 4) and self.best.net.columns > 1:
            start, addition = self.best, _ADDITIONS[failures % len(_ADDITIONS)]
            count = min(max(stride, addition), max_hidden - start.net.hidden)
            if count <= 0:
                break
            if start.space.work > budget:
                return failures > 1
            # New units find their place with every weight free and exact, and then pay.
            grown = structure.regrown(structure.with_new_units(start, count, self._rng))
            grown = self.refit(replace(descend(grown, 25, 3 * self._tolerance), unrounded=False))
            if start.net.hidden:
                self._drop_unit(grown)
            gain = start.nats - self.best.nats
            failures = 0 if gain > _REAL_GAIN else failures + 1
            stride = 1 + self.best.net.hidden // 4 if gain > _SURE_GAIN * count else 1
        return True

    def shrink(self) -> None:
        """Drop whole units while that pays."""
        while self.best.net.hidden and self._drop_unit(self.best) is self.best:
            pass

    def _drop_unit(self, candidate: Candidate) -> Candidate:
        smaller, rows = structure.without_weakest_unit(candidate), len(candidate.moments.mean)
        hopeless = smaller.nats > candidate.nats + _HOPELESS + _HOPELESS_PER_ROW * rows
        return smaller if hopeless else self.refit(smaller)

    def _record(self, candidate: Candidate) -> None:
        hidden = candidate.net.hidden
        if hidden not in self.found or candidate.nats < self.found[hidden][0]:
            self.found[hidden] = candidate.nats, candidate.net, candidate.loss.noise
        if candidate.nats < self.best.nats:
            self.best = candidate
        self._report(self.best.net.hidden)
