"""The mean and variance of a network's output when its weights are rounded, and derivatives.

Only training uses these, so they are free to call BLAS and NumPy's tanh. Arrays hold one row of
the table in each position of their last axis, and have the precision of the `Rows` passed in.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixcode.models.regression.v1.perceptron import Floats, Perceptron
from mixcode.plugin import pieces

# The three-point Gauss–Hermite rule. Unlike a series in the variance it is bounded, so the
# optimiser cannot exploit it.
_NODES = np.array([0, 1, -1], np.float32)
_SHARES = np.array([4, 1, 1], np.float32)  # in sixths, which single precision holds exactly
_TINY_VARIANCE = 1e-30
_JACOBIAN_CELLS = 1 << 18  # a slice of the Jacobian stays in the cache


@dataclass(frozen=True, eq=False)
class Rows:
    """Standardised inputs, shaped (columns, rows)."""

    values: Floats

    @cached_property
    def squares(self) -> Floats:
        return self.values**2

    @cached_property
    def single(self) -> "Rows":
        return Rows(self.values.astype(np.float32))


class Points:
    """Points that stand for a distribution, along a new first axis: one if it has no variance."""

    def __init__(self, mean: Floats, variance: Floats | None) -> None:
        self.reach = None if variance is None else np.sqrt(3 * variance + _TINY_VARIANCE)
        if self.reach is None:
            self.values = mean[None]
        else:
            self.values = np.multiply.outer(_NODES, self.reach)
            self.values += mean

    def average(self, values: Floats) -> Floats:
        """The expectation of a function, from its values at the points."""
        if self.reach is None:
            return np.asarray(values[0])
        total = _SHARES.astype(values.dtype) @ values.reshape(3, -1)
        total *= 1 / 6
        return total.reshape(values.shape[1:])

    def variance_slope(self, slopes: Floats) -> Floats | None:
        """The expectation's derivative by the variance, from the function's slopes."""
        return None if self.reach is None else (slopes[1] - slopes[2]) / (4 * self.reach)


class Moments:
    """A forward pass in which every quantity has a mean and a variance. `round_off` is the variance
    of each weight; None takes the weights as exact."""

    def __init__(self, net: Perceptron, rows: Rows, round_off: Floats | None = None) -> None:
        self.net, self.rows = net, rows
        precision = rows.values.dtype
        direct, self._output, inner = net.split(net.weights.astype(precision))
        self._round_off = None if round_off is None else net.split(round_off.astype(precision))
        spread = None if self._round_off is None else self._round_off[2] @ rows.squares
        self._points = Points(inner @ rows.values, spread)
        self._tanh = np.tanh(self._points.values, out=self._points.values)
        self.units = self._points.average(self._tanh)
        self.mean: Floats = direct @ rows.values + self._output @ self.units
        self.variance: Floats | None = None
        if self._round_off is not None:
            by_direct, by_output, _ = self._round_off
            self._unit_variances = self._points.average((self._tanh - self.units) ** 2)
            by_units = (self._output**2 + by_output) @ self._unit_variances
            self.variance = by_direct @ rows.squares + by_output @ self.units**2 + by_units

    def backward(self, by_mean: Floats, by_variance: Floats | None) -> tuple[Floats, Floats]:
        """A cost's derivatives by each weight and by each weight's variance. The arguments are its
        derivatives by the mean and the variance of each row's output."""
        x, squares = self.rows.values, self.rows.squares
        by_mean = by_mean.astype(x.dtype)
        by_output = self.units @ by_mean
        by_unit = np.multiply.outer(self._output, by_mean)
        if self._round_off is None or by_variance is None:
            by_input = (1 - self._tanh**2) * by_unit
            by_round_off: Floats = np.zeros(len(self.net.weights))
        else:
            by_variance = by_variance.astype(x.dtype)
            output_round_off = self._round_off[1][:, None]
            exposure = self._unit_variances @ by_variance
            by_output += 2 * self._output * exposure
            by_input = self._tanh - self.units
            by_input *= self._output[:, None] ** 2 + output_round_off
            by_input += output_round_off * self.units
            by_input *= 2 * by_variance
            by_input += by_unit
            by_input *= 1 - self._tanh**2
            by_inner = np.asarray(self._points.variance_slope(by_input)) @ squares.T
            by_outer = squares @ by_variance, self.units**2 @ by_variance + exposure
            by_round_off = np.hstack([*by_outer, by_inner.ravel()], dtype=float)
        by_inner = self._points.average(by_input) @ x.T
        return np.hstack([x @ by_mean, by_output, by_inner.ravel()], dtype=float), by_round_off

    def jacobians(self, scales: Floats) -> Iterator[Floats]:
        """The output's derivative by each live weight, each row scaled, a few rows at a time."""
        direct, _, inner = self.net.split(self.net.live)
        units, columns = inner.nonzero()
        start = int(direct.sum())
        stop = start + self.net.hidden
        for some in pieces(len(scales), max(_JACOBIAN_CELLS // (stop + len(units)), 1024)):
            x = self.rows.values[:, some] * scales[some]
            slopes = (1 - self._tanh[0, :, some] ** 2) * self._output[:, None]
            jacobian = np.empty((stop + len(units), x.shape[1]), x.dtype)
            jacobian[:start], jacobian[start:stop] = x[direct], self.units[:, some] * scales[some]
            np.take(x, columns, axis=0, out=jacobian[stop:], mode="clip")  # "raise" would buffer
            jacobian[stop:] *= slopes[units]
            yield jacobian

    def taylor(self, round_off: Floats) -> tuple[Floats, Floats]:
        """For exact weights: the output's shift and variance, to first order in a round-off."""
        by_direct, by_output, by_inner = self.net.split(round_off)
        slopes, spread = 1 - self.units**2, by_inner @ self.rows.squares
        variance = by_direct @ self.rows.squares + by_output @ self.units**2
        variance += self._output**2 @ (slopes**2 * spread)
        return -self._output @ (self.units * slopes * spread), variance
