"""The expected length L_E of one network with its targets, and its descent to a minimum."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from mixcode.models.regression.planning.objective.expected import model_nats
from mixcode.models.regression.planning.objective.losses import Loss
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.v1 import perceptron
from mixcode.models.regression.v1.perceptron import Floats, Perceptron

AnyLoss = TypeVar("AnyLoss", bound=Loss)

_SINGLE_PRECISION_STEP = 2e-4  # finer weights than this are lost in float32's own round-off
_MIN_DAMPING, _MAX_DAMPING = 1e-7, 1e3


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


class Candidate(Generic[AnyLoss]):
    """A network under a loss, evaluated. If `unrounded`, the weights have no round-off."""

    def __init__(
        self, space: Workspace, net: Perceptron, loss: AnyLoss, unrounded: bool = False
    ) -> None:
        self.space, self.net, self.loss, self.unrounded = space, net, loss, unrounded
        rows = space.rows_for(loss.step)
        self.moments = Moments(net, rows, None if unrounded else net.steps(loss.step) ** 2 / 12)
        self.costs = loss(self.moments.mean, self.moments.variance)
        self.nats = model_nats(net, loss.step) + self.costs.nats
        points = 1 if unrounded else 3
        space.charge(rows, 60e3, (10 + 2 * net.hidden) * points + 0.3 * net.columns)

    def with_net(self, net: Perceptron) -> Self:
        return type(self)(self.space, net, self.loss, self.unrounded)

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
        """The same weights with the noise level, priors and step of W that suit them."""
        loss = self.loss.retuned(self.moments.mean, self.moments.variance)
        log_priors = _best_log_priors(self.net, self.loss.step)
        inner_shift = self._best_inner_shift(loss.step)
        same = (log_priors, inner_shift) == (self.net.log_priors, self.net.inner_shift)
        if same and loss is self.loss:
            return self
        net = replace(self.net, log_priors=log_priors, inner_shift=inner_shift)
        return type(self)(self.space, net, loss, self.unrounded)

    def with_best_tail(self) -> Self:
        if not self.space.heavy_tails:
            return self
        loss = self.loss.with_best_tail(self.moments.mean, self.moments.variance)
        self.space.charge(self.space.rows, 500e3, 100)
        return type(self)(self.space, self.net, loss, self.unrounded)

    def _best_inner_shift(self, step: float) -> int:
        inner = self.net.live & (self.net.groups == perceptron.INNER)
        if self.unrounded or not inner.any():
            return self.net.inner_shift
        # ½·F·ε²/12 − ln ε is equal at two neighbouring octaves when the finer is 0.68 of the best.
        best = math.sqrt(12 / float(self.information[inner].mean()))
        return _clip(math.ceil(math.log2(0.68 * best / step)), perceptron.INNER_SHIFTS)


def _clip(value: int, allowed: range) -> int:
    return min(max(value, allowed[0]), allowed[-1])


def _best_log_priors(net: Perceptron, step: float) -> tuple[int, ...]:
    sums = np.bincount(net.groups, net.weights**2 + net.steps(step) ** 2 / 12, 4).tolist()
    counts = np.bincount(net.groups, net.live, 4).tolist()
    # ln τ + ½·mean/τ² is equal at two neighbouring octaves when the lower is 0.735 of the best.
    log_priors = [
        _clip(math.ceil(math.log2(0.735 * math.sqrt(total / count))), perceptron.LOG_PRIORS)
        if count
        else 0
        for total, count in zip(sums[1:], counts[1:], strict=True)
    ]
    return (0, *log_priors)


def descend(
    candidate: Candidate[AnyLoss], rounds: int, tolerance: float = 0.05
) -> Candidate[AnyLoss]:
    """Alternate the closed forms with damped Gauss–Newton steps until L_E stops falling."""
    damping, quiet = 1e-4, 0
    best = candidate
    for _ in range(rounds):
        before = candidate.nats
        candidate, damping = _step(candidate.retuned(), damping)
        best = candidate if candidate.nats < best.nats else best
        quiet = quiet + 1 if abs(before - candidate.nats) < tolerance else 0
        if quiet == 2 or damping > _MAX_DAMPING:
            break
    return best


def _step(candidate: Candidate[AnyLoss], damping: float) -> tuple[Candidate[AnyLoss], float]:
    weights, gradient = candidate.net.weights[candidate.net.live], candidate.gradient
    while damping <= _MAX_DAMPING:
        move = np.linalg.solve(candidate.damped(damping), gradient)
        if abs(move @ gradient) < 1e-3:
            break
        moved = candidate.with_net(candidate.net.with_live_weights(weights - move))
        if moved.nats < candidate.nats:
            return moved, max(damping / 4, _MIN_DAMPING)
        damping *= 6
    return candidate, damping
