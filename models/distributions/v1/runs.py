"""The direct way of the distributions with a mean and a scale, at accuracy 1 or a float one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, native
from mixcode.models.distributions.v1.shapes import (
    GaussianBins,
    LaplaceBins,
    LogisticBins,
    student_bins,
)
from mixcode.plugin import Batch, Direct


class _Wholes(Direct):
    bins: Any

    def accuracy(self, batch: Batch, number: int) -> Any:
        return 1

    def code(self, channel: Channel, batch: Batch, symbols: NDArray[Any]) -> None:
        means, scales, accuracy = batch.reals(0), batch.reals(1), self.accuracy(batch, 2)
        for index in range(len(symbols)):
            symbols[index] = channel.code(
                self.bins(means[index], scales[index], accuracy), symbols[index]
            )


class _Reals(Direct):
    dtype = np.float64

    def accuracy(self, batch: Batch, number: int) -> Any:
        return batch.reals(number)[0]


@native(boundscheck=False)
class Students(_Wholes):
    def code(self, channel: Channel, batch: Batch, symbols: NDArray[Any]) -> None:
        dofs, means, scales = batch.reals(0), batch.reals(1), batch.reals(2)
        accuracy = self.accuracy(batch, 3)
        for index in range(len(symbols)):
            symbols[index] = channel.code(
                student_bins(dofs[index], means[index], scales[index], accuracy), symbols[index]
            )


@native(boundscheck=False)
class Gaussians(_Wholes):
    bins = GaussianBins


@native(boundscheck=False)
class Laplaces(_Wholes):
    bins = LaplaceBins


@native(boundscheck=False)
class Logistics(_Wholes):
    bins = LogisticBins


@native(boundscheck=False)
class RealStudents(_Reals, Students):
    pass


@native(boundscheck=False)
class RealGaussians(_Reals, Gaussians):
    pass


@native(boundscheck=False)
class RealLaplaces(_Reals, Laplaces):
    pass


@native(boundscheck=False)
class RealLogistics(_Reals, Logistics):
    pass
