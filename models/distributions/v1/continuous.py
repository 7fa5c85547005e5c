"""Distributions with a mean and a scale, over all multiples of an accuracy."""

import sys
from typing import Any

from numpy.typing import ArrayLike, NDArray

from mixcode import kernel, native
from mixcode.grid import checked_accuracy
from mixcode.models.distributions.v1.base import Elementwise, Series, Shape, numbers, within
from mixcode.models.distributions.v1.shapes import (
    GaussianBins,
    LaplaceBins,
    LogisticBins,
    StudentBins,
    student_constants,
)

_LARGEST, _SMALLEST = sys.float_info.max, 5e-324


class _LocationScale(Elementwise):
    bins: Any

    def __init__(self, mean: ArrayLike, scale: ArrayLike, accuracy: float = 1) -> None:
        self._set(mean, scale, accuracy)

    def _set(self, mean: ArrayLike, scale: ArrayLike, accuracy: float, **others: Any) -> None:
        self.accuracy = checked_accuracy(accuracy)
        super().__init__(
            **others,
            mean=within("mean", numbers("mean", mean), -_LARGEST, _LARGEST, "finite"),
            scale=within(
                "scale", numbers("scale", scale), _SMALLEST, _LARGEST, "finite and positive"
            ),
        )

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

    bins = GaussianBins

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return GaussianBins(float(mean), float(scale), accuracy)


class Laplace(_LocationScale):
    """The density is `exp(-|x - mean| / scale) / (2 * scale)`."""

    bins = LaplaceBins

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return LaplaceBins(float(mean), float(scale), accuracy)


class Logistic(_LocationScale):
    """The CDF is `1 / (1 + exp(-(x - mean) / scale))`."""

    bins = LogisticBins

    @staticmethod
    @kernel
    def in_kernel(mean: float, scale: float, accuracy: float = 1) -> Any:
        return LogisticBins(float(mean), float(scale), accuracy)


@kernel
def _student_bins(dof: float, mean: float, scale: float, accuracy: float = 1) -> Any:
    return StudentBins(float(mean), float(scale), accuracy, *student_constants(dof))


class StudentT(_LocationScale):
    """Student's t with `dof` degrees of freedom, moved to `mean` and stretched by `scale`."""

    in_kernel = staticmethod(_student_bins)

    def __init__(
        self, dof: ArrayLike, mean: ArrayLike, scale: ArrayLike, accuracy: float = 1
    ) -> None:
        dofs = within("dof", numbers("dof", dof), _SMALLEST, float("inf"), "positive")
        self._set(mean, scale, accuracy, dof=dofs)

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
        return _student_bins(self.dofs[at], self.means[at], self.scales[at], self.accuracy)
