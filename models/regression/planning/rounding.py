"""Choosing good points on the dithered grid, rather than the nearest. The decoder is the same."""

from dataclasses import replace

import numpy as np

from mixcode.models.regression.planning.objective.lengths import LengthMeter
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.planning.search.structure import pin
from mixcode.models.regression.v1.message import MEAN_STREAM, SCALE_STREAM, Hypothesis, dither
from mixcode.models.regression.v1.perceptron import Perceptron


def tuned(hypothesis: Hypothesis, meter: LengthMeter, key: int) -> Hypothesis:
    """Weights on the grid of `key` whose real message is no longer than plain rounding's."""
    space, result = Workspace(meter.rows), hypothesis
    if result.scale is not None:
        scale = Candidate(space, result.scale, meter.scale_loss(result), unrounded=True)
        result = replace(result, scale=_rounded(scale, key, SCALE_STREAM))
    mean = Candidate(space, result.mean, meter.mean_loss(result), unrounded=True)
    result = replace(result, mean=_rounded(mean, key, MEAN_STREAM))
    return min(hypothesis, result, key=lambda each: meter.real(each, key).total)


def _rounded(candidate: Candidate, key: int, stream: int) -> Perceptron:
    """Round the most sensitive weight first, and let those still free make up for it."""
    net, covariance = candidate.net, candidate.covariance()
    weights, steps = net.weights[net.live], net.steps(candidate.loss.step)[net.live]
    shifts, free = dither(key, stream, len(steps)), np.ones(len(steps), bool)
    while free.any():
        index = int(np.argmin(np.where(free, covariance.diagonal() / steps**2, np.inf)))
        step, shift = steps[index], shifts[index]
        pin(weights, covariance, index, (np.rint(weights[index] / step - shift) + shift) * step)
        free[index] = False
    return net.with_live_weights(weights)
