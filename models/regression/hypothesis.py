"""Everything that a message sends before the targets, and the message's expected length."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mixcode.models.regression.descent import model_nats
from mixcode.models.regression.losses import Loss, MeanLoss, ScaleLoss, scale_factors
from mixcode.models.regression.moments import Moments, Points, Rows, taylor_moments
from mixcode.models.regression.noise import Noise
from mixcode.models.regression.perceptron import Floats, Integers, Perceptron


class Length(NamedTuple):
    """A message's length in nats, as its two parts."""

    model: float
    data: float

    @property
    def total(self) -> float:
        return self.model + self.data


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A network for the targets' mean, their noise, and perhaps a second network for its ln σ."""

    mean: Perceptron
    noise: Noise
    scale: Perceptron | None = None

    def rearranged(self, columns: Integers) -> "Hypothesis":
        scale = self.scale and self.scale.rearranged(columns)
        return Hypothesis(self.mean.rearranged(columns), self.noise, scale)

    def mean_loss(self, rows: Rows, targets: Floats) -> MeanLoss:
        if self.scale is None:
            return MeanLoss(targets, self.noise)
        return MeanLoss(targets, self.noise, scale_factors(Moments(self.scale, rows, None).mean))

    def scale_loss(self, rows: Rows, targets: Floats) -> ScaleLoss:
        moments = _moments(self.mean, rows, self.noise.mean_step)
        return ScaleLoss((moments.mean - targets) ** 2 + np.asarray(moments.variance), self.noise)

    def model_nats(self) -> float:
        scale = 0 if self.scale is None else model_nats(self.scale, self.noise.scale_step)
        return self.noise.side_nats() + model_nats(self.mean, self.noise.mean_step) + scale

    def data_nats(self, rows: Rows, targets: Floats, sharp: bool = False) -> float:
        """The targets' length by density × accuracy: over round-off, or at the weights if sharp."""
        noise = self.noise
        mean = _moments(self.mean, rows, None if sharp else noise.mean_step)
        if self.scale is None:
            return MeanLoss(targets, noise)(mean.mean, mean.variance).nats - noise.side_nats()
        # The two networks share no weight, so their round-offs are independent.
        scale = _moments(self.scale, rows, None if sharp else noise.scale_step)
        residuals = Points(mean.mean - targets, mean.variance)
        losses = [ScaleLoss(points**2, noise) for points in residuals.values]
        lengths = np.array([loss(scale.mean, scale.variance).nats for loss in losses])
        return float(residuals.average(lengths)) - noise.side_nats()

    def expected(self, rows: Rows, targets: Floats) -> Length:
        """L_E, by propagating means and variances."""
        return Length(self.model_nats(), self.data_nats(rows, targets))

    def taylor_excess(self, rows: Rows, targets: Floats) -> float:
        """L_E by the second-order Taylor formula, less L_E by propagation."""
        excess = _taylor_excess(self.mean, rows, self.mean_loss(rows, targets))
        if self.scale is not None:
            excess += _taylor_excess(self.scale, rows, self.scale_loss(rows, targets))
        return excess


def _taylor_excess(net: Perceptron, rows: Rows, loss: Loss) -> float:
    propagated = _moments(net, rows, loss.step)
    output, shift, variance = taylor_moments(net, rows, net.steps(loss.step) ** 2 / 12)
    costs = loss(output, variance)
    taylor = costs.nats + float(costs.by_mean @ shift)
    return taylor - loss(propagated.mean, propagated.variance).nats


def _moments(net: Perceptron, rows: Rows, step: float | None) -> Moments:
    return Moments(net, rows, None if step is None else net.steps(step) ** 2 / 12)
