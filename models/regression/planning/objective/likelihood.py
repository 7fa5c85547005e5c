"""Lengths under a noise by its density, and the level that suits a σ."""

import math
from dataclasses import replace

import numpy as np

from mixcode.models.regression.v1.noise import LN2, TAILS, Noise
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


def noise_nats(noise: Noise) -> float:
    """The length of the level, the tail, and the flag for a scale network."""
    return math.log(noise.levels * 4 * (len(TAILS) - 1 if noise.tail else 1))
