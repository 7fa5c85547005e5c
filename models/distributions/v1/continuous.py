"""Distributions with a mean and a scale, over all multiples of an accuracy."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixcode import Channel, kernel, native
from mixcode.grid import checked_accuracy
from mixcode.models.distributions.v1 import base, shapes
from mixcode.models.distributions.v1.base import Elementwise, Rule, Series, Shape, parameter
from mixcode.plugin import Batch, Direct, range_check

_LARGEST, _SMALLEST = sys.float_info.max, 5e-324
_MEAN = Rule(-_LARGEST, _LARGEST, "finite")
_SCALE = Rule(_SMALLEST, _LARGEST, "finite and positive")
_DOF = Rule(_SMALLEST, math.inf, "positive")
_ONE = 1  # a small integer is one object, which tells it from 1.0 and True in one step
_IN_RANGE = range_check(_MEAN[:2], _SCALE[:2])
_STUDENT_IN_RANGE = range_check(_DOF[:2], _MEAN[:2], _SCALE[:2])


class _Wholes(Direct):
    """The direct way at accuracy 1. `_Reals` turns it into that at a float one."""

    bins: Any

    def accuracy(self, batch: Batch, number: int) -> Any:
        return 1

    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        means, scales, accuracy = batch.reals(0), batch.reals(1), self.accuracy(batch, 2)
        for index in range(len(symbols)):
            bins = self.bins(means[index], scales[index], accuracy)
            symbols[index] = channel.code(bins, symbols[index])


class _Reals(Direct):
    dtype = np.float64

    def accuracy(self, batch: Batch, number: int) -> Any:
        return batch.reals(number)[0]


@native(boundscheck=False)
class Students(_Wholes):
    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        dofs, means, scales = batch.reals(0), batch.reals(1), batch.reals(2)
        accuracy = self.accuracy(batch, 3)
        for index in range(len(symbols)):
            bins = shapes.student_bins(dofs[index], means[index], scales[index], accuracy)
            symbols[index] = channel.code(bins, symbols[index])


Gaussians = base.variant("Gaussians", _Wholes, bins=shapes.GaussianBins)
Laplaces = base.variant("Laplaces", _Wholes, bins=shapes.LaplaceBins)
Logistics = base.variant("Logistics", _Wholes, bins=shapes.LogisticBins)
RealGaussians = base.variant("RealGaussians", _Reals, Gaussians)
RealLaplaces = base.variant("RealLaplaces", _Reals, Laplaces)
RealLogistics = base.variant("RealLogistics", _Reals, Logistics)
RealStudents = base.variant("RealStudents", _Reals, Students)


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
    def __init__(self, standard: Any, means: np.ndarray, scales: np.ndarray) -> None:
        super().__init__(len(means))
        self.standard, self.means, self.scales = standard, means, scales

    def predict(self) -> Any:
        at = self.here()
        return self.standard.__class__(self.means[at], self.scales[at], self.standard.accuracy)


class Gaussian(_LocationScale):
    """`scale` is the standard deviation."""

    bins, direct, real_direct = shapes.GaussianBins, Gaussians, RealGaussians

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return shapes.GaussianBins(float(mean), float(scale), accuracy)


class Laplace(_LocationScale):
    """The density is `exp(-|x - mean| / scale) / (2 * scale)`."""

    bins, direct, real_direct = shapes.LaplaceBins, Laplaces, RealLaplaces

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return shapes.LaplaceBins(float(mean), float(scale), accuracy)


class Logistic(_LocationScale):
    """The CDF is `1 / (1 + exp(-(x - mean) / scale))`."""

    bins, direct, real_direct = shapes.LogisticBins, Logistics, RealLogistics

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return shapes.LogisticBins(float(mean), float(scale), accuracy)


class StudentT(_LocationScale):
    """Student's t with `dof` degrees of freedom, moved to `mean` and stretched by `scale`."""

    bins = in_kernel = staticmethod(shapes.student_bins)
    direct, real_direct, dof = Students, RealStudents, parameter("dof")
    rules: Mapping[str, Rule] = {"dof": _DOF, "mean": _MEAN, "scale": _SCALE}

    def __init__(
        self, dof: ArrayLike, mean: ArrayLike, scale: ArrayLike, accuracy: float = 1
    ) -> None:
        self.parameters = given = dof, mean, scale, accuracy
        if accuracy is not _ONE or not _STUDENT_IN_RANGE(given):
            self._check(_STUDENT_IN_RANGE)

    def series(self, shape: Shape, piece: slice) -> Any:
        return _MovingStudent(self.accuracy, *self.columns(shape, piece))


@native(boundscheck=False)
class _MovingStudent(Series):
    def __init__(self, accuracy: float, *columns: np.ndarray) -> None:
        super().__init__(len(columns[0]))
        self.accuracy = accuracy
        self.dofs, self.means, self.scales = columns

    def predict(self) -> Any:
        at = self.here()
        return shapes.student_bins(self.dofs[at], self.means[at], self.scales[at], self.accuracy)
