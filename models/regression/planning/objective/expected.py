"""The expected length of a whole message, by formula."""

import math
from typing import NamedTuple

import numpy as np

from mixcode.models.regression.planning.objective.losses import (
    Loss,
    MeanLoss,
    ScaleLoss,
    noise_nats,
    scale_factors,
)
from mixcode.models.regression.planning.objective.moments import (
    Moments,
    Points,
    Rows,
    taylor_moments,
)
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import Floats, Perceptron


def weight_nats(weights: Floats, priors: Floats, steps: Floats) -> Floats:
    """The mean length of each weight, sent with dither at its step under a Gaussian prior."""
    squares = (weights**2 + steps**2 / 12) / priors**2
    return np.log(math.sqrt(2 * math.pi) * priors / steps) + squares / 2


def model_nats(net: Perceptron, step: float) -> float:
    """The mean length of a network: its side information and its weights."""
    live = net.live
    weights = weight_nats(net.weights[live], net.priors[live], net.steps(step)[live])
    return _side_nats(net) + float(weights.sum())


def _side_nats(net: Perceptron) -> float:
    """The length of the size, the masks, the priors and the step of W."""
    _, skips, outputs, inners = np.bincount(net.groups[net.live], minlength=4).tolist()
    size_bits = 2 * (net.hidden + 1).bit_length() - 1
    index_bits = 4 * ((skips > 0) + (outputs > 0) + 2 * (inners > 0))
    masks = _mask_nats(skips, net.columns - 1) + _mask_nats(inners, net.hidden * net.columns)
    return float((size_bits + index_bits) * math.log(2) + masks)


def _mask_nats(ones: int, size: int) -> float:
    """The length of a mask under the Krichevsky–Trofimov code."""
    counts = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5)
    return math.lgamma(size + 1) + math.log(math.pi) - counts


class Length(NamedTuple):
    """A message's length in nats, as its two parts."""

    model: float
    data: float

    @property
    def total(self) -> float:
        return self.model + self.data


def mean_loss(hypothesis: Hypothesis, rows: Rows, targets: Floats) -> MeanLoss:
    if hypothesis.scale is None:
        return MeanLoss(targets, hypothesis.noise)
    log_scales = Moments(hypothesis.scale, rows, None).mean
    return MeanLoss(targets, hypothesis.noise, scale_factors(log_scales))


def scale_loss(hypothesis: Hypothesis, rows: Rows, targets: Floats) -> ScaleLoss:
    moments = _moments(hypothesis.mean, rows, hypothesis.noise.mean_step)
    return ScaleLoss((moments.mean - targets) ** 2 + np.asarray(moments.variance), hypothesis.noise)


def _hypothesis_nats(hypothesis: Hypothesis) -> float:
    noise = hypothesis.noise
    scale = 0 if hypothesis.scale is None else model_nats(hypothesis.scale, noise.scale_step)
    return noise_nats(noise) + model_nats(hypothesis.mean, noise.mean_step) + scale


def data_nats(
    hypothesis: Hypothesis, rows: Rows, targets: Floats, unrounded: bool = False
) -> float:
    """The targets' length by density × accuracy: over round-off, or at the weights themselves."""
    noise = hypothesis.noise
    mean = _moments(hypothesis.mean, rows, None if unrounded else noise.mean_step)
    if hypothesis.scale is None:
        return MeanLoss(targets, noise)(mean.mean, mean.variance).nats - noise_nats(noise)
    # The two networks share no weight, so their round-offs are independent.
    scale = _moments(hypothesis.scale, rows, None if unrounded else noise.scale_step)
    residuals = Points(mean.mean - targets, mean.variance)
    losses = [ScaleLoss(points**2, noise) for points in residuals.values]
    lengths = np.array([loss(scale.mean, scale.variance).nats for loss in losses])
    return float(residuals.average(lengths)) - noise_nats(noise)


def expected_length(hypothesis: Hypothesis, rows: Rows, targets: Floats) -> Length:
    """L_E, by propagating means and variances."""
    return Length(_hypothesis_nats(hypothesis), data_nats(hypothesis, rows, targets))


def taylor_excess(hypothesis: Hypothesis, rows: Rows, targets: Floats) -> float:
    """L_E by the second-order Taylor formula, less L_E by propagation."""
    excess = _taylor_excess(hypothesis.mean, rows, mean_loss(hypothesis, rows, targets))
    if hypothesis.scale is not None:
        excess += _taylor_excess(hypothesis.scale, rows, scale_loss(hypothesis, rows, targets))
    return excess


def _taylor_excess(net: Perceptron, rows: Rows, loss: Loss) -> float:
    propagated = _moments(net, rows, loss.step)
    output, shift, variance = taylor_moments(net, rows, net.steps(loss.step) ** 2 / 12)
    costs = loss(output, variance)
    taylor = costs.nats + float(costs.by_mean @ shift)
    return taylor - loss(propagated.mean, propagated.variance).nats


def _moments(net: Perceptron, rows: Rows, step: float | None) -> Moments:
    return Moments(net, rows, None if step is None else net.steps(step) ** 2 / 12)
