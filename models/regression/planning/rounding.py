"""Choosing good points on the dithered grid, rather than the nearest. The decoder is the same."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from mixcode.models.regression.planning.objective.expected import mean_loss, scale_loss
from mixcode.models.regression.planning.objective.lengths import LengthMeter
from mixcode.models.regression.planning.search.descent import AnyLoss, Candidate, Workspace
from mixcode.models.regression.planning.search.pruning import pin
from mixcode.models.regression.v1.message import MEAN_STREAM, SCALE_STREAM, Hypothesis, dither
from mixcode.models.regression.v1.perceptron import Floats, Perceptron

_MEASURED_TARGETS = 2_000_000


def tuned(hypothesis: Hypothesis, meter: LengthMeter, key: int) -> Hypothesis:
    """Weights on the grid of `key` whose real message is no longer than plain rounding's."""
    rows, targets, result = meter.rows, meter.targets, hypothesis
    space = Workspace(rows)
    if result.scale is not None:
        scale = Candidate(space, result.scale, scale_loss(result, rows, targets), unrounded=True)
        result = replace(result, scale=_rounded(scale, key, SCALE_STREAM))
    mean = Candidate(space, result.mean, mean_loss(result, rows, targets), unrounded=True)
    result = replace(result, mean=_rounded(mean, key, MEAN_STREAM))
    result = min(hypothesis, result, key=lambda each: meter.real(each, key).total)
    return result if meter.by_formula(hypothesis) else _really_nudged(result, meter, key)


def _really_nudged(hypothesis: Hypothesis, meter: LengthMeter, key: int) -> Hypothesis:
    """Where densities mislead, judge each step of each weight by a real message."""
    steps = hypothesis.mean.steps(hypothesis.noise.mean_step)
    moves = [(index, sign) for index in np.flatnonzero(steps) for sign in (1, -1)]
    nats, failures = meter.real(hypothesis, key).total, 0
    allowed = _MEASURED_TARGETS // (len(meter.steps) + 5000)
    for index, sign in islice(cycle(moves), allowed):
        weights = hypothesis.mean.weights.copy()
        weights[index] += sign * steps[index]
        moved = replace(hypothesis, mean=replace(hypothesis.mean, weights=weights))
        failures += 1
        if (length := meter.real(moved, key).total) < nats:
            hypothesis, nats, failures = moved, length, 0
        if failures == len(moves):
            break
    return hypothesis


def _rounded(candidate: Candidate[AnyLoss], key: int, stream: int) -> Perceptron:
    net = candidate.net
    steps = net.steps(candidate.loss.step)[net.live]
    shifts = dither(key, stream, len(steps))
    plain = (np.rint(net.weights[net.live] / steps - shifts) + shifts) * steps
    starts = plain, _compensated(candidate, steps, shifts)
    candidates = [candidate.with_net(net.with_live_weights(weights)) for weights in starts]
    return min(candidates, key=lambda start: start.nats).net


def _compensated(candidate: Candidate[AnyLoss], steps: Floats, shifts: Floats) -> Floats:
    """Round the most sensitive weight first, and let those still free make up for it."""
    weights, covariance = candidate.net.weights[candidate.net.live], candidate.covariance()
    free = np.ones(len(weights), bool)
    while free.any():
        index = int(np.argmin(np.where(free, covariance.diagonal() / steps**2, np.inf)))
        step, shift = steps[index], shifts[index]
        pin(weights, covariance, index, (np.rint(weights[index] / step - shift) + shift) * step)
        free[index] = False
    return weights
