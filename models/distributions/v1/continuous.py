"""Distributions with a mean and a scale, over all multiples of an accuracy."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from mixcode import kernel, native
from mixcode.grid import checked_accuracy
from mixcode.models.distributions.v1 import runs
from mixcode.models.distributions.v1.base import Elementwise, Rule, Series, Shape, parameter
from mixcode.models.distributions.v1.shapes import (
    GaussianBins,
    LaplaceBins,
    LogisticBins,
    StudentBins,
    student_bins,
    student_constants,
)
from mixcode.plugin import Direct, range_check

_LARGEST, _SMALLEST = sys.float_info.max, 5e-324
_MEAN, _SCALE = (
    Rule(-_LARGEST, _LARGEST, "finite"),
    Rule(_SMALLEST, _LARGEST, "finite and positive"),
)
_DOF = Rule(_SMALLEST, math.inf, "positive")
_ONE = 1  # a small integer is one object, which tells it from 1.0 and True in one step
_IN_RANGE = range_check(_MEAN[:2], _SCALE[:2])
_STUDENT_IN_RANGE = range_check(_DOF[:2], _MEAN[:2], _SCALE[:2])


class _LocationScale(Elementwise):
    """The last of the parameters is the accuracy. `direct` is for the default."""

    bins: Any
    real_direct: type[Direct]
    rules: Mapping[str, Rule] = {"mean": _MEAN, "scale": _SCALE}
    mean, scale = parameter("mean"), parameter("scale")

    def __init__(self, mean: ArrayLike, scale: ArrayLike, accuracy: float = 1) -> None:
        self.parameters = given = mean, scale, accuracy
        if accuracy is not _ONE or not _IN_RANGE(given):
            self._check(_IN_RANGE)

    def _check(self, passes: Callable[[tuple[Any, ...]], Any]) -> None:
        self.parameters = (*self.parameters[:-1], checked_accuracy(self.accuracy))
        if not passes(self.parameters):
            super()._check(passes)
        if self.direct and self.accuracy is not _ONE:
            self.direct = self.real_direct if type(self.accuracy) is float else None

    @property
    def accuracy(self) -> Any:
        return self.parameters[-1]

    def on_grid(self, accuracy: float) -> "_LocationScale":
        return type(self)(*self.parameters[:-1], accuracy=accuracy)  # type: ignore[misc]

    def arguments(self) -> dict[str, Any] | None:
        parameters = super().arguments()
        return parameters and parameters | {"accuracy": self.accuracy}

    def single(self) -> Any:
        return self.bins(*map(float, self.scalars()), self.accuracy)

    def series(self, shape: Shape, piece: slice) -> Any:
        return _Moving(self.bins(0.0, 1.0, self.accuracy), *self.columns(shape, piece))


@native(boundscheck=False)
class _Moving(Series):
    def __init__(self, standard: Any, means: NDArray[Any], scales: NDArray[Any]) -> None:
        super().__init__(len(means))
        self.standard, self.means, self.scales = standard, means, scales

    def predict(self) -> Any:
        at = self.here()
        return self.standard.__class__(self.means[at], self.scales[at], self.standard.accuracy)


class Gaussian(_LocationScale):
    """`scale` is the standard deviation."""

    bins, direct, real_direct = GaussianBins, runs.Gaussians, runs.RealGaussians

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return GaussianBins(float(mean), float(scale), accuracy)


class Laplace(_LocationScale):
    """The density is `exp(-|x - mean| / scale) / (2 * scale)`."""

    bins, direct, real_direct = LaplaceBins, runs.Laplaces, runs.RealLaplaces

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return LaplaceBins(float(mean), float(scale), accuracy)


class Logistic(_LocationScale):
    """The CDF is `1 / (1 + exp(-(x - mean) / scale))`."""

    bins, direct, real_direct = LogisticBins, runs.Logistics, runs.RealLogistics

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return LogisticBins(float(mean), float(scale), accuracy)


class StudentT(_LocationScale):
    """Student's t with `dof` degrees of freedom, moved to `mean` and stretched by `scale`."""

    in_kernel = staticmethod(student_bins)
    direct, real_direct, dof = runs.Students, runs.RealStudents, parameter("dof")
    rules: Mapping[str, Rule] = {"dof": _DOF, "mean": _MEAN, "scale": _SCALE}

    def __init__(
        self, dof: ArrayLike, mean: ArrayLike, scale: ArrayLike, accuracy: float = 1
    ) -> None:
        self.parameters = given = dof, mean, scale, accuracy
        if accuracy is not _ONE or not _STUDENT_IN_RANGE(given):
            self._check(_STUDENT_IN_RANGE)

    def single(self) -> Any:
        dof, mean, scale = map(float, self.scalars())
        return StudentBins(mean, scale, self.accuracy, *student_constants(dof))

    def series(self, shape: Shape, piece: slice) -> Any:
        return _MovingStudent(self.accuracy, *self.columns(shape, piece))


@native(boundscheck=False)
class _MovingStudent(Series):
    def __init__(self, accuracy: float, *columns: NDArray[Any]) -> None:
        super().__init__(len(columns[0]))
        self.accuracy = accuracy
        self.dofs, self.means, self.scales = columns

    def predict(self) -> Any:
        at = self.here()
        return student_bins(self.dofs[at], self.means[at], self.scales[at], self.accuracy)
