"""The expected length L_E of one network with its targets, and its descent to a minimum."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from mixcode.models.regression.losses import Loss
from mixcode.models.regression.moments import Moments, Rows
from mixcode.models.regression.perceptron import (
    COARSENESSES,
    INNER,
    SPREADS,
    Floats,
    Perceptron,
)

AnyLoss = TypeVar("AnyLoss", bound=Loss)

_SINGLE_PRECISION_STEP = 2e-4  # finer weights than this are lost in float32's own round-off
_MIN_DAMPING, _MAX_DAMPING = 1e-7, 1e3


def weight_nats(weights: Floats, priors: Floats, steps: Floats) -> Floats:
    """The mean length of each weight, sent with dither at its step under a Gaussian prior."""
    squares = (weights**2 + steps**2 / 12) / priors**2
    return np.log(math.sqrt(2 * math.pi) * priors / steps) + squares / 2


def model_nats(net: Perceptron, step: float) -> float:
    """The mean length of a network: its side information and its weights."""
    live = net.live
    weights = weight_nats(net.weights[live], net.priors[live], net.steps(step)[live])
    return net.side_nats() + float(weights.sum())


@dataclass(eq=False)
class Workspace:
    """The inputs, and a count of the arithmetic done on them.

    The count, in rough nanoseconds, bounds the search without making it depend on a clock.
    """

    rows: Rows
    single_precision: bool = True
    heavy_tails: bool = True
    work: float = 0.0

    def rows_for(self, step: float) -> Rows:
        coarse = self.single_precision and step > _SINGLE_PRECISION_STEP
        return self.rows.single if coarse else self.rows

    def charge(self, rows: Rows, fixed: float, per_row: float) -> None:
        self.work += fixed + per_row * rows.values.shape[1] * rows.values.itemsize / 4


class Trial(Generic[AnyLoss]):
    """A network under a loss, evaluated. If `sharp`, the outputs ignore the weights' round-off."""

    def __init__(
        self, space: Workspace, net: Perceptron, loss: AnyLoss, sharp: bool = False
    ) -> None:
        self.space, self.net, self.loss, self.sharp = space, net, loss, sharp
        rows = space.rows_for(loss.step)
        self.moments = Moments(net, rows, None if sharp else net.steps(loss.step) ** 2 / 12)
        self.costs = loss(self.moments.mean, self.moments.variance)
        self.nats = model_nats(net, loss.step) + self.costs.nats
        space.charge(rows, 60e3, (10 + 2 * net.hidden) * (1 if sharp else 3) + 0.3 * net.columns)

    def with_net(self, net: Perceptron) -> Self:
        return type(self)(self.space, net, self.loss, self.sharp)

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        """The derivatives of the targets' length by each weight and by its round-off variance."""
        return self.moments.backward(self.costs.by_mean, self.costs.by_variance)

    @property
    def gradient(self) -> Floats:
        """The derivative of L_E by each live weight."""
        return (self.slopes[0] + self.net.weights / self.net.priors**2)[self.net.live]

    @property
    def stiffness(self) -> Floats:
        """F for each weight: L_E is least when the weight is sent to an accuracy of √(12 / F)."""
        return np.asarray(2 * np.maximum(self.slopes[1], 0) + self.net.priors**-2)

    @cached_property
    def hessian(self) -> Floats:
        """The Gauss–Newton approximation, over the live weights."""
        hessian = self.moments.gauss_newton(self.costs.curvature)
        size = len(hessian)
        hessian.flat[:: size + 1] += self.net.priors[self.net.live] ** -2
        self.space.charge(self.moments.rows, 60e3 + 12 * size**2, 0.7 * size + 0.008 * size**2)
        return hessian

    def damped(self, damping: float) -> Floats:
        matrix = self.hessian.copy()
        matrix.flat[:: len(matrix) + 1] *= 1 + damping
        return matrix

    def covariance(self) -> Floats:
        """The inverse of the Hessian, damped by just more than the Hessian's own round-off."""
        return np.linalg.inv(self.damped(8 * float(np.finfo(self.moments.mean.dtype).eps)))

    def retuned(self) -> Self:
        """The same weights with the noise level, spreads and coarseness that suit them."""
        loss = self.loss.retuned(self.moments.mean, self.moments.variance)
        spreads = _best_spreads(self.net, self.loss.step)
        coarseness = self._best_coarseness(loss.step)
        if (loss, spreads, coarseness) == (self.loss, self.net.spreads, self.net.coarseness):
            return self
        net = replace(self.net, spreads=spreads, coarseness=coarseness)
        return type(self)(self.space, net, loss, self.sharp)

    def with_best_tail(self) -> Self:
        if not self.space.heavy_tails:
            return self
        loss = self.loss.with_best_tail(self.moments.mean, self.moments.variance)
        self.space.charge(self.space.rows, 500e3, 100)
        return type(self)(self.space, self.net, loss, self.sharp)

    def _best_coarseness(self, step: float) -> int:
        inner = self.net.live & (self.net.groups == INNER)
        if self.sharp or not inner.any():
            return self.net.coarseness
        # ½·F·ε²/12 − ln ε is equal at two neighbouring octaves when the finer is 0.68 of the best.
        best = math.sqrt(12 / float(self.stiffness[inner].mean()))
        return _clip(math.ceil(math.log2(0.68 * best / step)), COARSENESSES)


def _clip(value: int, allowed: range) -> int:
    return min(max(value, allowed[0]), allowed[-1])


def _best_spreads(net: Perceptron, step: float) -> tuple[int, ...]:
    sums = np.bincount(net.groups, net.weights**2 + net.steps(step) ** 2 / 12, 4).tolist()
    counts = np.bincount(net.groups, net.live, 4).tolist()
    # ln τ + ½·mean/τ² is equal at two neighbouring octaves when the lower is 0.735 of the best.
    spreads = [
        _clip(math.ceil(math.log2(0.735 * math.sqrt(total / count))), SPREADS) if count else 0
        for total, count in zip(sums[1:], counts[1:], strict=True)
    ]
    return (0, *spreads)


def descend(trial: Trial[AnyLoss], rounds: int, tolerance: float = 0.05) -> Trial[AnyLoss]:
    """Alternate the closed forms with damped Gauss–Newton steps until L_E stops falling."""
    damping, quiet = 1e-4, 0
    best = trial
    for _ in range(rounds):
        before = trial.nats
        trial, damping = _step(trial.retuned(), damping)
        best = trial if trial.nats < best.nats else best
        quiet = quiet + 1 if abs(before - trial.nats) < tolerance else 0
        if quiet == 2 or damping > _MAX_DAMPING:
            break
    return best


def _step(trial: Trial[AnyLoss], damping: float) -> tuple[Trial[AnyLoss], float]:
    weights, gradient = trial.net.weights[trial.net.live], trial.gradient
    while damping <= _MAX_DAMPING:
        move = np.linalg.solve(trial.damped(damping), gradient)
        if abs(move @ gradient) < 1e-3:
            break
        moved = trial.with_net(trial.net.with_live_weights(weights - move))
        if moved.nats < trial.nats:
            return moved, max(damping / 4, _MIN_DAMPING)
        damping *= 6
    return trial, damping
