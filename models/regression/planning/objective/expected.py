"""The expected length of a whole message, by formula."""

import math
from typing import NamedTuple

import numpy as np

from mixcode.models.regression.planning.objective.losses import MeanLoss, ScaleLoss, with_sigma
from mixcode.models.regression.planning.objective.moments import Moments, Points, Rows
from mixcode.models.regression.planning.survey import choose_scaling
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.noise import LN2, TAILS, Noise
from mixcode.models.regression.v1.perceptron import Floats, Integers, Perceptron


def weight_nats(weights: Floats | float, priors: Floats, steps: Floats) -> Floats:
    """The mean length of each weight, sent with dither at its step under a Gaussian prior."""
    squares = (weights**2 + steps**2 / 12) / priors**2
    return np.log(math.sqrt(2 * math.pi) * priors / steps) + squares / 2


def model_nats(net: Perceptron, step: float) -> float:
    """The mean length of a network: its size, priors, step of W, masks and weights."""
    live = net.live
    _, skips, outputs, inners = np.bincount(net.groups[live], minlength=4).tolist()
    size_bits = 2 * (net.hidden + 1).bit_length() - 1
    index_bits = 4 * ((skips > 0) + (outputs > 0) + 2 * (inners > 0))
    masks = _mask_nats(skips, net.columns - 1) + _mask_nats(inners, net.hidden * net.columns)
    weights = weight_nats(net.weights[live], net.priors[live], net.steps(step)[live])
    return float((size_bits + index_bits) * LN2 + masks + weights.sum())


def _mask_nats(ones: int, size: int) -> float:
    """The length of a mask under the Krichevsky–Trofimov code."""
    counts = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5)
    return math.lgamma(size + 1) + math.log(math.pi) - counts


def noise_nats(noise: Noise) -> float:
    """The length of the level, the tail, and the flag for a scale network."""
    return math.log(noise.levels * 4 * (len(TAILS) - 1 if noise.tail else 1))


class Length(NamedTuple):
    """A message's length in nats, as its two parts."""

    model: float
    data: float

    @property
    def total(self) -> float:
        return self.model + self.data


class Column:
    """Targets with their inputs. Its lengths take density × accuracy for a probability."""

    def __init__(self, design: Floats, steps: Integers) -> None:
        self.rows, self.steps, self.scaling = Rows(design), steps, choose_scaling(steps)
        self.targets = self.scaling.standard(steps)

    def first_loss(self) -> MeanLoss:
        noise = Noise(len(self.steps), self.scaling.exponent)
        return MeanLoss(self.targets, with_sigma(noise, 1))

    def mean_loss(self, hypothesis: Hypothesis) -> MeanLoss:
        scale = hypothesis.scale
        log_scales = None if scale is None else Moments(scale, self.rows).mean
        return MeanLoss(self.targets, hypothesis.noise, log_scales)

    def scale_loss(self, hypothesis: Hypothesis) -> ScaleLoss:
        mean, variance = self._outputs(hypothesis.mean, hypothesis.noise.mean_step)
        return ScaleLoss((mean - self.targets) ** 2 + variance, hypothesis.noise)

    def expected(self, hypothesis: Hypothesis) -> Length:
        """L_E, by propagating means and variances."""
        noise, scale = hypothesis.noise, hypothesis.scale
        model = self.scaling.bits * LN2 + noise_nats(noise)
        model += model_nats(hypothesis.mean, noise.mean_step)
        mean, variance = self._outputs(hypothesis.mean, noise.mean_step)
        if scale is None:
            return Length(model, MeanLoss(self.targets, noise)(mean, variance).nats)
        # The two networks share no weight, so their round-offs are independent.
        residuals = Points(mean - self.targets, variance)
        outputs = self._outputs(scale, noise.scale_step)
        data = np.array([ScaleLoss(each**2, noise)(*outputs).nats for each in residuals.values])
        return Length(model + model_nats(scale, noise.scale_step), float(residuals.average(data)))

    def taylor_excess(self, hypothesis: Hypothesis) -> float:
        """L_E by the second-order Taylor formula, less L_E by propagation."""
        excess, means = 0.0, (hypothesis.mean, self.mean_loss(hypothesis))
        for net, loss in means, (hypothesis.scale, self.scale_loss(hypothesis)):
            if net is not None:
                exact = Moments(net, self.rows)
                shift, variance = exact.taylor(net.round_off(loss.step))
                costs = loss(exact.mean, variance)
                excess += costs.nats + float(costs.by_mean @ shift)
                excess -= loss(*self._outputs(net, loss.step)).nats
        return excess

    def _outputs(self, net: Perceptron, step: float) -> tuple[Floats, Floats]:
        moments = Moments(net, self.rows, net.round_off(step))
        return moments.mean, np.asarray(moments.variance)
