"""The whole search: a network for the mean, then one for the noise if the two together pay."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from mixcode import ArgumentError
from mixcode.models.regression.planning.objective.lengths import LengthMeter
from mixcode.models.regression.planning.objective.losses import with_sigma
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.planning.search.sizing import SizeSearch
from mixcode.models.regression.planning.search.structure import regrown
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import MAX_HIDDEN, Perceptron

# The work allowed at effort 1, in the Workspace's units, and the share for the first stage.
_BASE_WORK, _WORK_PER_ROW = 0.95e9, 0.4e6
_FIRST_SHARE = 0.7
_PROMISE = 8.0  # nats by which a scale network may lose before the mean has been refitted to it

Progress = Callable[[float, int], None]  # the share of the allowed work done; the best size so far


@dataclass(frozen=True)
class Options:
    """What the search may try. None of it concerns the decoder."""

    max_hidden: int = MAX_HIDDEN
    heavy_tails: bool = True
    varying_noise: bool = True
    effort: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.max_hidden, Integral) and 0 <= self.max_hidden <= MAX_HIDDEN):
            raise ArgumentError(f"max_hidden must be 0 to {MAX_HIDDEN}, not {self.max_hidden!r}")
        if not (isinstance(self.effort, Real) and 0 < self.effort < math.inf):
            raise ArgumentError(f"effort must be a positive number, not {self.effort!r}")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise ArgumentError(f"seed must be a whole number from 0, not {self.seed!r}")


class Search:
    """Finds the best hypothesis for each number of hidden units."""

    def __init__(self, meter: LengthMeter, options: Options, progress: Progress | None) -> None:
        self.complete = True  # False if the work ran out while units were still paying
        self._meter, self._options, self._progress = meter, options, progress
        self._space = Workspace(meter.rows, heavy_tails=options.heavy_tails)
        self._budget = options.effort * (_BASE_WORK + _WORK_PER_ROW * len(meter.steps))
        self._rng = np.random.default_rng(options.seed)
        self._found: dict[tuple[int, bool], tuple[float, Hypothesis]] = {}

    def run(self) -> list[Hypothesis]:
        """The best found of each size, with steady noise and, where tried, with varying noise."""
        meter = self._meter
        start = Perceptron.constant(len(meter.rows.values), float(np.median(meter.targets)))
        candidate = Candidate(self._space, start, meter.first_loss())
        steady = SizeSearch(candidate.with_best_tail(), self._rng, self._report)
        steady.fit_linear()
        self._grow(steady, _FIRST_SHARE)
        if self._options.varying_noise:
            self._vary_noise()
        if not self.complete and self._best()[1].scale is None:
            self._grow(steady, 1.0)
        return [hypothesis for _, hypothesis in self._found.values()]

    def _best(self) -> tuple[float, Hypothesis]:
        return min(self._found.values(), key=lambda entry: entry[0])

    def _grow(self, steady: SizeSearch, share: float) -> None:
        self.complete = steady.grow(share * self._budget, self._options.max_hidden)
        self._keep(steady, None)

    def _vary_noise(self) -> None:
        """Add a network for ln σ, and refit the two networks in turn."""
        least, best = self._best()
        # A heavy tail may only be standing in for varying noise, and would hide it.
        light = replace(best.noise, tail=min(best.noise.tail, 2))
        current = self._refit_scale(replace(best, noise=light))
        if current and self._meter.expected(current).total < least + _PROMISE:
            current = self._refit_mean(current, every_size=False)
            current = self._refit_scale(current) or current
            if self._meter.expected(current).total < least + _PROMISE / 2:
                self._refit_mean(current, every_size=True)

    def _refit_scale(self, hypothesis: Hypothesis) -> Hypothesis | None:
        """The hypothesis with the best scale network that is not a constant, if there is one."""
        start = hypothesis.scale or Perceptron.constant(hypothesis.mean.columns)
        candidate = Candidate(self._space, start, self._meter.scale_loss(hypothesis))
        sizes = SizeSearch(candidate, self._rng, lambda _: self._report(hypothesis.mean.hidden))
        if hypothesis.scale is None:
            sizes.fit_linear()
        else:
            sizes.refit(regrown(candidate))
        sizes.grow(self._space.work + 0.08 * self._budget, self._options.max_hidden, patience=4)
        sizes.shrink()
        varying = [entry for entry in sizes.found.values() if entry[1].live[1:].any()]
        if not varying:
            return None
        _, scale, noise = min(varying, key=lambda entry: entry[0])
        # Trade σ against the network's offset, so that σ sets the right accuracy for the weights.
        variances = self._meter.mean_loss(Hypothesis(hypothesis.mean, noise, scale)).variances
        centred, weights = with_sigma(noise, np.mean(1 / variances) ** -0.5), scale.weights.copy()
        weights[0] += math.log(noise.sigma / centred.sigma)
        return Hypothesis(hypothesis.mean, centred, replace(scale, weights=weights))

    def _refit_mean(self, hypothesis: Hypothesis, every_size: bool) -> Hypothesis:
        candidate = Candidate(self._space, hypothesis.mean, self._meter.mean_loss(hypothesis))
        sizes = SizeSearch(candidate, self._rng, self._report)
        sizes.refit(candidate)
        if every_size:
            nets = {hidden: found.mean for (hidden, _), (_, found) in self._found.items()}
            for hidden in sorted(nets, key=lambda hidden: abs(hidden - candidate.net.hidden)):
                if self._space.work < self._budget:
                    sizes.refit(replace(candidate, net=nets[hidden]))
        else:
            sizes.grow(0.85 * self._budget, self._options.max_hidden, patience=3)
        self._keep(sizes, hypothesis.scale)
        return Hypothesis(sizes.best.net, sizes.best.loss.noise, hypothesis.scale)

    def _keep(self, sizes: SizeSearch, scale: Perceptron | None) -> None:
        sizes.shrink()
        for hidden, (_, net, noise) in sizes.found.items():
            hypothesis, kind = Hypothesis(net, noise, scale), (hidden, scale is not None)
            nats = self._meter.expected(hypothesis).total
            if kind not in self._found or nats < self._found[kind][0]:
                self._found[kind] = nats, hypothesis

    def _report(self, hidden: int) -> None:
        if self._progress:
            self._progress(min(self._space.work / self._budget, 1.0), hidden)
