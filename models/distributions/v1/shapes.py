"""The densities and tails of the standard shapes."""

import math
from dataclasses import dataclass

from mixcode import PredictionError, exact, kernel, native
from mixcode.models.distributions.v1.bins import Bins, TabulatedBins

_HALF_LOG_2PI = 0.9189385332046728
_CONVERGED = 2.0**-50
_MAX_TERMS = 1000
_LARGEST_DOF = 1e7  # already Gaussian to seven digits; beyond it `log_gamma` cancels


@native(boundscheck=False)
class GaussianBins(TabulatedBins):
    reach, resolution, core = 7, 256, 5

    def log_density(self, z: float) -> float:
        return -0.5 * z * z - _HALF_LOG_2PI

    def log_tail(self, z: float) -> float:
        if z < 2.5:
            return exact.log(0.5 - exact.exp(self.log_density(z)) * _central_series(z))
        return self.log_density(z) - exact.log(_inverse_mills_ratio(z))


@kernel(inline=False)
def _central_series(z: float) -> float:
    """The mass between 0 and z, over the density at z."""
    term = total = z
    odd = 1.0
    while term > total * _CONVERGED:
        odd += 2.0
        term *= z * z / odd
        total += term
    return total


@kernel(inline=False)
def _inverse_mills_ratio(z: float) -> float:
    """The density over the tail, by Laplace's continued fraction."""
    ratio = z
    for depth in range(10 + int(400.0 / (z * z)), 0, -1):
        ratio = z + depth / ratio
    return ratio


@native(boundscheck=False)
class LaplaceBins(TabulatedBins):
    reach, resolution, core = 23, 128, 13

    def log_density(self, z: float) -> float:
        return -z - exact.LN2

    log_tail = log_density


@native(boundscheck=False)
class LogisticBins(TabulatedBins):
    reach, resolution, core = 23, 128, 13

    def log_density(self, z: float) -> float:
        return 2.0 * self.log_tail(z) + z

    def log_tail(self, z: float) -> float:
        return -z - exact.log1p(exact.exp(-z))


@native(boundscheck=False)
@dataclass
class StudentBins(Bins):
    dof: float
    log_peak: float

    def log_density(self, z: float) -> float:
        spread = z * z / self.dof
        finite = spread < math.inf
        growth = exact.log1p(spread) if finite else exact.log(z * z) - exact.log(self.dof)
        return self.log_peak - 0.5 * (self.dof + 1.0) * growth

    def log_tail(self, z: float) -> float:
        """Half an incomplete beta function, from whichever end converges."""
        half, whole = 0.5 * self.dof, self.dof + z * z
        if self.dof / whole < (half + 1.0) / (half + 2.5):
            fraction = _beta_fraction(half, 0.5, self.dof / whole)
            return self.log_density(z) + exact.log(z * fraction) - exact.log(self.dof)
        fraction = _beta_fraction(0.5, half, z * z / whole)
        return exact.log(0.5 - exact.exp(self.log_density(z)) * z * fraction)


@kernel
def student_bins(dof: float, mean: float, scale: float, accuracy: float = 1) -> StudentBins:
    if not dof > 0.0:
        raise PredictionError("dof must be positive")
    dof = min(max(float(dof), 1e-300), _LARGEST_DOF)
    gammas = exact.log_gamma(0.5 * dof + 0.5) - exact.log_gamma(0.5 * dof)
    log_peak = gammas - 0.5 * exact.log(dof * math.pi)
    return StudentBins(float(mean), float(scale), accuracy, dof, log_peak)


@kernel(inline=False)
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of I_x(a, b), by the three-term recurrence of its convergents."""
    top_before, bottom_before, value = 0.0, 1.0, 1.0  # the latest bottom is scaled to 1
    for m in range(_MAX_TERMS):
        n = a + 2.0 * m
        odd = -(a + m) * (a + b + m) * x / (n * (n + 1.0))
        even = (m + 1.0) * (b - m - 1.0) * x / ((n + 1.0) * (n + 2.0))
        top, bottom = value + odd * top_before, 1.0 + odd * bottom_before
        rescale = 1.0 / (bottom + even)
        previous, value = value, (top + even * value) * rescale
        top_before, bottom_before = top * rescale, bottom * rescale
        if abs(value - previous) <= abs(value) * _CONVERGED:
            break
    return value
