"""Choosing good points on the dithered grid, rather than the nearest. The decoder is the same."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from mixcode.models.regression.descent import AnyLoss, Trial, Workspace
from mixcode.models.regression.hypothesis import Hypothesis
from mixcode.models.regression.lengths import Yardstick
from mixcode.models.regression.message import MEAN_STREAM, SCALE_STREAM, dither
from mixcode.models.regression.perceptron import Floats, Perceptron
from mixcode.models.regression.pruning import pin

_PASSES = 4
_MEASURED_TARGETS = 2_000_000


def tuned(hypothesis: Hypothesis, yardstick: Yardstick, key: int) -> Hypothesis:
    """Weights on the grid of `key` whose real message is no longer than plain rounding's."""
    rows, targets, result = yardstick.rows, yardstick.targets, hypothesis
    space = Workspace(rows)
    if result.scale is not None:
        scale = Trial(space, result.scale, result.scale_loss(rows, targets), sharp=True)
        result = replace(result, scale=_rounded(scale, key, SCALE_STREAM))
    mean = Trial(space, result.mean, result.mean_loss(rows, targets), sharp=True)
    result = replace(result, mean=_rounded(mean, key, MEAN_STREAM))
    result = min(hypothesis, result, key=lambda candidate: yardstick.real(candidate, key).total)
    return result if yardstick.by_formula(hypothesis) else _really_nudged(result, yardstick, key)


def _really_nudged(hypothesis: Hypothesis, yardstick: Yardstick, key: int) -> Hypothesis:
    """Where densities mislead, judge each step of each weight by a real message."""
    steps = hypothesis.mean.steps(hypothesis.noise.mean_step)
    moves = [(index, sign) for index in np.flatnonzero(steps) for sign in (1, -1)]
    nats, failures = yardstick.real(hypothesis, key).total, 0
    allowed = _MEASURED_TARGETS // (len(yardstick.steps) + 5000)
    for index, sign in islice(cycle(moves), allowed):
        weights = hypothesis.mean.weights.copy()
        weights[index] += sign * steps[index]
        moved = replace(hypothesis, mean=replace(hypothesis.mean, weights=weights))
        failures += 1
        if (length := yardstick.real(moved, key).total) < nats:
            hypothesis, nats, failures = moved, length, 0
        if failures == len(moves):
            break
    return hypothesis


def _rounded(trial: Trial[AnyLoss], key: int, stream: int) -> Perceptron:
    net = trial.net
    steps = net.steps(trial.loss.step)[net.live]
    shifts = dither(key, stream, len(steps))
    plain = (np.rint(net.weights[net.live] / steps - shifts) + shifts) * steps
    starts = plain, _compensated(trial, steps, shifts)
    trials = [trial.with_net(net.with_live_weights(weights)) for weights in starts]
    return _nudged(min(trials, key=lambda start: start.nats), steps).net


def _compensated(trial: Trial[AnyLoss], steps: Floats, shifts: Floats) -> Floats:
    """Round the most sensitive weight first, and let those still free make up for it."""
    weights, covariance = trial.net.weights[trial.net.live], trial.covariance()
    free = np.ones(len(weights), bool)
    while free.any():
        index = int(np.argmin(np.where(free, covariance.diagonal() / steps**2, np.inf)))
        value = (np.rint(weights[index] / steps[index] - shifts[index]) + shifts[index]) * steps[
            index
        ]
        pin(weights, covariance, index, value)
        free[index] = False
    return weights


def _nudged(trial: Trial[AnyLoss], steps: Floats) -> Trial[AnyLoss]:
    """Move single weights by one step downhill while that shortens the message."""
    stiffness = trial.hessian.diagonal()
    for _ in range(_PASSES):
        start = trial
        for index, step in enumerate(steps):
            slope = trial.gradient[index]
            if abs(slope) > stiffness[index] * step / 4:  # half of what the quadratic model asks
                weights = trial.net.weights[trial.net.live]
                weights[index] -= np.copysign(step, slope)
                moved = trial.with_net(trial.net.with_live_weights(weights))
                trial = moved if moved.nats < trial.nats else trial
        if trial is start:
            break
    return trial
