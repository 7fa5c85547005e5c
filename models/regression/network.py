"""The two-part network code: a small network, then the targets coded under it."""

import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError, Channel, round_to_grid
from mixcode.display import BLUE, ORANGE, Displayed, Rows
from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression import assessment
from mixcode.models.regression.assessment import Assessment, Conversion, Predictor, Weights, assess
from mixcode.models.regression.planning.objective.lengths import Length, LengthMeter
from mixcode.models.regression.planning.rounding import tuned
from mixcode.models.regression.planning.search.stages import Options, Progress, Search
from mixcode.models.regression.planning.survey import order_by_content, rearranged
from mixcode.models.regression.v1.base import RegressionCode, checked_key, real_array
from mixcode.models.regression.v1.message import Hypothesis, Message
from mixcode.models.regression.v1.noise import LN2
from mixcode.models.regression.v1.perceptron import Integers
from mixcode.plugin import default_fenv

_CHOSEN = "#b2182b"


class Size(NamedTuple):
    """The best message found with one number of hidden units."""

    hidden: int
    weights: int
    noise: str
    model_bits: float
    data_bits: float

    @property
    def expected_bits(self) -> float:
        return self.model_bits + self.data_bits


class Network(RegressionCode):
    """Codes one target for each row of `inputs`, to `accuracy`, by first sending a network.

    With no `accuracy`, the targets must be whole numbers.

    Encoding fits the network; decoding only reads it. A decoder needs the same `inputs`,
    `accuracy` and dither `key`. The other keywords steer the encoder's search: they can forbid
    units past `max_hidden`, Student's t noise, or noise that varies with the inputs; `effort`
    scales the bound on its work, and `seed` picks its random starts.
    """

    def __init__(
        self,
        inputs: ArrayLike,
        accuracy: float | None = None,
        *,
        max_hidden: int = Options.max_hidden,
        heavy_tails: bool = True,
        varying_noise: bool = True,
        effort: float = 1.0,
        seed: int = 0,
        key: int = 0,
    ) -> None:
        super().__init__(inputs, 1 if accuracy is None else accuracy)
        self._may_round = accuracy is not None
        self.options = Options(max_hidden, heavy_tails, varying_noise, effort, seed)
        self.key = checked_key(key)

    @default_fenv
    def fit(self, targets: ArrayLike, progress: Progress | None = None) -> "FittedNetwork":
        """Find the network with the shortest expected message, for targets rounded to the grid.

        `progress` is called with the share of the allowed work done, and the best size so far.
        """
        return FittedNetwork(self, self._rounded_steps(targets), progress)

    @default_fenv
    def assess(self, targets: ArrayLike, weights: Weights) -> Assessment:
        """L_E, and the best accuracy and the cost of each weight, for weights that you supply."""
        meter = LengthMeter(self.design, self._rounded_steps(targets))
        conversion = Conversion(self.standardiser, meter.scaling, self.accuracy)
        return assess(weights, conversion, meter, self.options.heavy_tails)

    def _rounded_steps(self, targets: ArrayLike) -> Integers:
        values = real_array(targets, "targets")
        values = values[:, 0] if values.shape[1:] == (1,) else values
        self._check_count(values)
        if not len(values):
            raise ArgumentError("there are no rows to fit")
        if not self._may_round and (values % 1).any():
            raise ArgumentError("the targets are not whole numbers: give an accuracy, such as 0.01")
        return self._steps(round_to_grid(values, self.accuracy))

    def _format(self) -> str:
        return f"network {self.key}"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        message = Message(self.design, self.key) if channel.reading else self._message(steps)
        message.code(channel, steps)

    def _message(self, steps: Integers) -> Message:
        return FittedNetwork(self, steps)._message(steps)


class FittedNetwork(Network, Displayed):
    """What `Network.fit` returns: a model that sends its own network, and predicts new rows.

    `expected_bits` is the mean length of a plainly rounded message over dither keys, and `sizes`
    lists it for every size tried. `sampled` says that it is a mean of real messages, because the
    formula fails on these targets. `complete` is False if the search ran out of `effort`.
    """

    def __init__(self, model: Network, steps: Integers, progress: Progress | None = None) -> None:
        self.inputs, self.accuracy, self.options = model.inputs, model.accuracy, model.options
        self.standardiser, self.design, self.key = model.standardiser, model.design, model.key
        self._meter, self._may_round = LengthMeter(self.design, steps), model._may_round
        self._tuned: dict[int, Hypothesis] = {}  # by key; shared with the copies that `start` makes
        self._conversion = Conversion(self.standardiser, self._meter.scaling, self.accuracy)
        order = order_by_content(self.design)
        search = Search(ordered := LengthMeter(self.design[order], steps), self.options, progress)
        ranked = ordered.ranked(search.run(), self.options.heavy_tails)
        best = next(iter(ranked))
        self.hypothesis, self.complete = rearranged(best, order.argsort()), search.complete
        self.sampled, chosen = ordered.by_formula(best) is None, _size(best, ranked[best])
        self.hidden, self.noise = chosen.hidden, chosen.noise
        self.expected_bits, self._plain = chosen.expected_bits, False
        shortest = {each.mean.hidden: each for each in reversed(ranked)}
        self.sizes = sorted(_size(each, ranked[each]) for each in shortest.values())

    @property
    @default_fenv
    def taylor_bits(self) -> float:
        """`expected_bits` with the round-off taken by the second-order formula instead."""
        return max(self.expected_bits + self._meter.taylor_excess(self.hypothesis) / LN2, 0.0)

    @property
    @default_fenv
    def weights(self) -> Weights:
        """The weights before rounding, in the units of the inputs and targets."""
        return self._conversion.raw(self.hypothesis.mean)

    @cached_property
    @default_fenv
    def predictor(self) -> Predictor:
        return Predictor(self.hypothesis, self._meter, self._conversion)

    @default_fenv
    def predict(self, inputs: ArrayLike) -> assessment.Prediction:
        """The mean and the standard deviation of the target for each new row."""
        return self.predictor.predict(inputs)

    @default_fenv
    def distribution(self, inputs: ArrayLike) -> Gaussian | StudentT:
        """A model that codes or measures the targets of new rows."""
        return self.predictor.distribution(inputs)

    def rounded(self, key: int = 0, plain: bool = False) -> Self:
        """This fit with another dither key; if `plain`, each weight goes to its nearest point."""
        other = copy.copy(self)
        other.key, other._plain = checked_key(key), plain
        return other

    def _table(self) -> tuple[Rows, str]:
        rows = [["hidden", "weights", "model", "data", "expected bits", "noise"]]
        for size in self.sizes:
            bits = map("{:,.1f}".format, (size.model_bits, size.data_bits, size.expected_bits))
            noise = size.noise + "  <- chosen" * (size.hidden == self.hidden)
            rows.append([str(size.hidden), str(size.weights), *bits, noise])
        return rows, ">>>>><"

    def draw_sizes(self, parts: Any, excess: Any) -> None:
        hidden, _, _, model, data = zip(*self.sizes, strict=True)
        total, least = np.add(model, data), self.expected_bits
        parts.plot(hidden, total, "o-", color="black", markersize=4, label="total")
        parts.fill_between(hidden, data, total, color=ORANGE, alpha=0.55, lw=0, label="model")
        parts.plot(hidden, data, "o-", color=BLUE, markersize=4, label="data")
        excess.bar(hidden, total - least, color="0.6")
        for axes, bits in (parts, least), (excess, 0):
            axes.plot(self.hidden, bits, "^", color=_CHOSEN, ms=9, clip_on=False, label="chosen")
            axes.locator_params(integer=True, min_n_ticks=1)  # the labels show no decimals
            axes.set(xlabel="hidden units", ylabel="bits")
        if total.max() > least + 200:
            excess.set_yscale("symlog", linthresh=10)
            excess.set_ylabel("bits (logarithmic above 10)")
        for axes in parts, excess:
            axes.yaxis.set_major_formatter("{x:,.0f}")
        excess.set(title="Extra length over the chosen size", ylim=(0, None))
        parts.set_title("Expected length")
        parts.legend(frameon=False)

    def _draw(self, figure: Any) -> None:
        self.draw_sizes(*figure.subplots(1, 2))

    def _message(self, steps: Integers) -> Message:
        if not self._plain and self.key not in self._tuned:
            self._tuned[self.key] = tuned(self.hypothesis, self._meter, self.key)
        sent = self.hypothesis if self._plain else self._tuned[self.key]
        return Message(self.design, self.key, self._meter.scaling, sent)


def _size(hypothesis: Hypothesis, length: Length) -> Size:
    noise = hypothesis.noise
    kind = f"Student t({noise.dof:g})" if noise.tail else "Gaussian"
    kind += "" if hypothesis.scale is None else ", varying"
    nets = [net for net in (hypothesis.mean, hypothesis.scale) if net is not None]
    weights = sum(int(net.live.sum()) for net in nets)
    return Size(hypothesis.mean.hidden, weights, kind, length.model / LN2, length.data / LN2)
