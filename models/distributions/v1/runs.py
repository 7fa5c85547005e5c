"""The direct way of each distribution with a mean and a scale, for whole and for real symbols."""

from typing import Any

import numpy as np

from mixcode import Channel, native
from mixcode.models.distributions.v1.shapes import (
    GaussianBins,
    LaplaceBins,
    LogisticBins,
    student_bins,
)
from mixcode.plugin import Direct, Parameters


class _Wholes(Direct):
    bins: Any

    def accuracy(self, view: Any) -> Any:
        return view.integer(0)

    def code(self, channel: Channel, parameters: Parameters) -> Any:
        means, scales = parameters.get(0), parameters.get(1)
        value = accuracy = self.accuracy(parameters.get(2))
        for index in range(parameters.start, parameters.stop):
            bins = self.bins(means.real(index), scales.real(index), accuracy)
            value = parameters.code(channel, index, bins, accuracy)
        return value


class _Reals(Direct):
    dtype = np.float64

    def accuracy(self, view: Any) -> Any:
        return view.real(0)


@native(boundscheck=False)
class Students(_Wholes):
    def code(self, channel: Channel, parameters: Parameters) -> Any:
        dofs, means, scales = parameters.get(0), parameters.get(1), parameters.get(2)
        value = accuracy = self.accuracy(parameters.get(3))
        for index in range(parameters.start, parameters.stop):
            bins = student_bins(dofs.real(index), means.real(index), scales.real(index), accuracy)
            value = parameters.code(channel, index, bins, accuracy)
        return value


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
