"""The expected length L_E of one network with its targets, and its descent to a minimum."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixcode.models.regression.planning.objective.lengths import model_nats, noise_nats
from mixcode.models.regression.planning.objective.losses import Loss
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.v1 import perceptron
from mixcode.models.regression.v1.noise import TAILS
from mixcode.models.regression.v1.perceptron import Floats, Perceptron

_SINGLE_PRECISION_STEP = 2e-4  # finer weights than this are lost in float32's own round-off
_MIN_DAMPING, _MAX_DAMPING = 1e-7, 1e3


@dataclass(eq=False)
class Workspace:
    """The inputs, and a count of the arithmetic done on them. The count, in rough nanoseconds,
    bounds the search without making it depend on a clock."""

    rows: Rows
    single_precision: bool = True
    heavy_tails: bool = True
    work: float = 0.0

    def charge(self, rows: Rows, fixed: float, per_row: float) -> None:
        self.work += fixed + per_row * rows.values.shape[1] * rows.values.itemsize / 4


@dataclass(eq=False)
class Candidate:
    """A network under a loss, evaluated. If `unrounded`, the weights have no round-off."""

    space: Workspace
    net: Perceptron
    loss: Loss
    unrounded: bool = False

    def __post_init__(self) -> None:
        space, net, step = self.space, self.net, self.loss.step
        coarse = space.single_precision and step > _SINGLE_PRECISION_STEP
        rows = space.rows.single if coarse else space.rows
        self.moments = Moments(net, rows, None if self.unrounded else net.round_off(step))
        self.costs = self.loss(self.moments.mean, self.moments.variance)
        self.nats = noise_nats(self.loss.noise) + model_nats(net, step) + self.costs.nats
        points = 1 if self.unrounded else 3
        space.charge(rows, 60e3, (10 + 2 * net.hidden) * points + 0.3 * net.columns)

    def with_weights(self, live: Floats) -> Self:
        return replace(self, net=self.net.with_live_weights(live))

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        """The derivatives of the targets' length by each weight and by its round-off variance."""
        return self.moments.backward(self.costs.by_mean, self.costs.by_variance)

    @property
    def gradient(self) -> Floats:
        """The derivative of L_E by each live weight."""
        return (self.slopes[0] + self.net.weights / self.net.priors**2)[self.net.live]

    @property
    def information(self) -> Floats:
        """F for each weight: L_E is least when the weight is sent to an accuracy of √(12 / F)."""
        return np.asarray(2 * np.maximum(self.slopes[1], 0) + self.net.priors**-2)

    @cached_property
    def hessian(self) -> Floats:
        """The Gauss–Newton approximation, over the live weights."""
        hessian = np.diag(self.net.priors[self.net.live] ** -2)
        roots, size = np.sqrt(self.costs.curvature).astype(self.moments.mean.dtype), len(hessian)
        for jacobian in self.moments.jacobians(roots):
            hessian += jacobian @ jacobian.T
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
        """The same weights with the noise level, priors and step of W that suit them."""
        loss = self.loss.retuned(self.moments.mean, self.moments.variance)
        log_priors = _best_log_priors(self.net, self.loss.step)
        inner_shift = self._best_inner_shift(loss.step)
        same = (log_priors, inner_shift) == (self.net.log_priors, self.net.inner_shift)
        if same and loss is self.loss:
            return self
        net = replace(self.net, log_priors=log_priors, inner_shift=inner_shift)
        return replace(self, net=net, loss=loss)

    def with_best_tail(self) -> Self:
        if not self.space.heavy_tails:
            return self
        self.space.charge(self.space.rows, 500e3, 100)
        tried = [self._with_tail(self.loss, self.loss.noise.tail)]
        for direction in 1, -1:
            nats, loss = tried[0]
            while 0 <= (tail := loss.noise.tail + direction) < len(TAILS):
                tried.append(self._with_tail(loss, tail))
                if tried[-1][0] > nats:  # the length has one minimum along the tails
                    break
                nats, loss = tried[-1]
        _, loss = min(tried, key=lambda each: each[0] + noise_nats(each[1].noise))
        return replace(self, loss=loss)

    def _with_tail(self, loss: Loss, tail: int) -> tuple[float, Loss]:
        """At its best level. Gives the targets' length too."""
        outputs = self.moments.mean, self.moments.variance
        loss = replace(loss, noise=replace(loss.noise, tail=tail))
        for _ in range(20):
            last, loss = loss, loss.retuned(*outputs)
            if loss is last:
                break
        return loss(*outputs).nats, loss

    def _best_inner_shift(self, step: float) -> int:
        inner = self.net.live & (self.net.groups == perceptron.INNER)
        if self.unrounded or not inner.any():
            return self.net.inner_shift
        # ½·F·ε²/12 − ln ε is equal at two neighbouring octaves when the finer is 0.68 of the best.
        best = math.sqrt(12 / float(self.information[inner].mean()))
        return _octave(0.68 * best / step, perceptron.INNER_SHIFTS)


def _octave(least: float, allowed: range) -> int:
    return min(max(math.ceil(math.log2(least)), allowed[0]), allowed[-1])


def _best_log_priors(net: Perceptron, step: float) -> tuple[int, ...]:
    sums = np.bincount(net.groups, net.weights**2 + net.round_off(step), 4)
    counts = np.bincount(net.groups, net.live, 4)
    means = np.divide(sums, counts, out=np.ones(4), where=counts > 0)[1:].tolist()
    # ln τ + ½·mean/τ² is equal at two neighbouring octaves when the lower is 0.735 of the best.
    return 0, *(_octave(0.735 * math.sqrt(mean), perceptron.LOG_PRIORS) for mean in means)


def descend(candidate: Candidate, rounds: int, tolerance: float) -> Candidate:
    """Alternate the closed forms with damped Gauss–Newton steps until L_E stops falling."""
    best, damping, quiet = candidate, 1e-4, 0
    for _ in range(rounds):
        before = candidate.nats
        candidate, damping = _step(candidate.retuned(), damping)
        best = candidate if candidate.nats < best.nats else best
        quiet = quiet + 1 if abs(before - candidate.nats) < tolerance else 0
        if quiet == 2 or damping > _MAX_DAMPING:
            break
    return best


def _step(candidate: Candidate, damping: float) -> tuple[Candidate, float]:
    weights, gradient = candidate.net.weights[candidate.net.live], candidate.gradient
    while damping <= _MAX_DAMPING:
        move = np.linalg.solve(candidate.damped(damping), gradient)
        if abs(move @ gradient) < 1e-3:
            break
        moved = candidate.with_weights(weights - move)
        if moved.nats < candidate.nats:
            return moved, max(damping / 4, _MIN_DAMPING)
        damping *= 6
    return candidate, damping
