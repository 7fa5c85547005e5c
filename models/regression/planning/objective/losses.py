"""The expected length of the targets, as a function of one network's output on each row."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mixcode.models.regression.planning.objective.moments import Points
from mixcode.models.regression.v1.noise import LN2, MAX_LOG_SCALE, Noise
from mixcode.models.regression.v1.perceptron import Floats

_MIN_SIGMA = 2.0**-30  # keeps the weights, counted in steps, well inside an int64


def with_sigma(noise: Noise, sigma: float) -> Noise:
    """The nearest level, but no less than the targets' rounding: there densities mislead."""
    sigma = max(sigma, math.sqrt(noise.rounding_variance), _MIN_SIGMA)
    level = min(max(round(math.log(2 / sigma) / noise.level_step), 0), noise.levels - 1)
    return noise if level == noise.level else replace(noise, level=level)


def residual_costs(noise: Noise, squares: Floats) -> tuple[Floats, Floats]:
    """For squared residuals z² in units of the scale: the nats beyond z = 0, and slope / z."""
    if not noise.tail:
        return squares / 2, np.ones_like(squares)
    dof = noise.dof
    ratio = 1 + squares * (1 / dof)
    return (dof + 1) / 2 * np.log(ratio), (1 + 1 / dof) / ratio


def peak_nats(noise: Noise, variances: Floats) -> float:
    """The length of all the targets if every residual were 0, by density × accuracy."""
    dof, width = noise.dof, math.log(2 * math.pi) / 2
    if noise.tail:
        width = math.log(dof * math.pi) / 2 + math.lgamma(dof / 2) - math.lgamma((dof + 1) / 2)
    log_scale = float(np.log(variances).sum()) / (2 * variances.size)
    return noise.count * (width + log_scale + noise.exponent * LN2)


class RowCosts(NamedTuple):
    """A length, and its derivatives by each row's mean and variance."""

    nats: float
    by_mean: Floats
    by_variance: Floats | None
    curvature: Floats  # a positive stand-in for the second derivative by the mean


def row_variances(noise: Noise, log_scales: Floats | None) -> Floats:
    """Each row's squared scale, given the scale network's outputs if there is one."""
    if log_scales is None:
        return noise.variances(None)
    return noise.variances(np.exp(np.clip(log_scales, -MAX_LOG_SCALE, MAX_LOG_SCALE)))


@dataclass(eq=False)
class MeanLoss:
    """For the network that predicts the targets. `log_scales` are the other one's outputs."""

    targets: Floats
    noise: Noise
    log_scales: Floats | None = None

    def __post_init__(self) -> None:
        self.step, self.variances = self.noise.mean_step, row_variances(self.noise, self.log_scales)
        self._precisions, self._peak = 1 / self.variances, peak_nats(self.noise, self.variances)

    def __call__(self, mean: Floats, variance: Floats | None) -> RowCosts:
        points = Points(mean - self.targets, None if variance is None else variance.astype(float))
        scaled = points.values * self._precisions
        costs, influence = residual_costs(self.noise, points.values * scaled)
        slopes = influence * scaled
        nats = self._peak + float(points.average(costs).sum())
        curvature = influence[0] * self._precisions
        return RowCosts(nats, points.average(slopes), points.variance_slope(slopes), curvature)

    def retuned(self, mean: Floats, variance: Floats | None) -> Self:
        """The loss with a noise level that suits these outputs better, or itself."""
        squares = (mean - self.targets) ** 2 + (0 if variance is None else variance)
        squares *= self._precisions
        _, influence = residual_costs(self.noise, squares)
        excess = float(influence @ squares) / len(squares)
        noise = with_sigma(self.noise, self.noise.sigma * math.sqrt(excess))
        return self if noise is self.noise else replace(self, noise=noise)


@dataclass(eq=False)
class ScaleLoss:
    """For the network that predicts ln σ, given the other one's mean squared residuals."""

    squares: Floats
    noise: Noise

    def __post_init__(self) -> None:
        self.step = self.noise.scale_step

    def __call__(self, mean: Floats, variance: Floats | None) -> RowCosts:
        noise = self.noise
        points = Points(mean.astype(float), None if variance is None else variance.astype(float))
        variances = row_variances(noise, points.values)
        squares = self.squares / variances
        costs, influence = residual_costs(noise, squares)
        costs = points.average(costs + np.log(variances) / 2)
        nats = peak_nats(noise, np.ones(1)) + float(costs.sum())
        share = 1 - noise.rounding_variance / variances  # of the variance that the network moves
        pull = influence * squares
        slopes = (1 - pull) * share
        # Midway between the observed and the expected information, which vanish in opposite cases.
        curvature = (pull[0] + 1) * share[0] / (1 + 3 / noise.dof)
        return RowCosts(nats, points.average(slopes), points.variance_slope(slopes), curvature)

    def retuned(self, mean: Floats, variance: Floats | None) -> Self:
        return self  # the network's offset does the level's work


Loss = MeanLoss | ScaleLoss  # `step` is the accuracy of the network's output layer
