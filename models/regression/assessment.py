"""A network in the table's own units: its weights, what they cost to send, and its predictions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError
from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression.planning.objective.lengths import LengthMeter, weight_nats
from mixcode.models.regression.planning.objective.losses import row_variances
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.v1.base import Standardiser, TargetScaling, real_array
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.noise import LN2
from mixcode.models.regression.v1.perceptron import MAX_HIDDEN, Floats, Perceptron

_MAX_WEIGHT = 1e4  # in standard units; far beyond the widest prior


class Weights(NamedTuple):
    """f(x) = offset + direct·x + output·tanh(inner·x + biases); `inner` has a row for each unit."""

    offset: float
    direct: ArrayLike
    inner: ArrayLike = ()
    biases: ArrayLike = ()
    output: ArrayLike = ()


class Assessment(NamedTuple):
    """The length of a message that sends given weights, and each weight's part in it."""

    expected_bits: float  # L_E by propagation, at the accuracies that the message can state
    taylor_bits: float  # the same by the second-order formula
    accuracies: Weights  # the best step for each weight by itself; inf where it is not sent
    bits: Weights  # the cost of each weight at that step


class Conversion:
    """Between weights on standardised inputs and targets, and weights in the table's units."""

    def __init__(self, standardiser: Standardiser, scaling: TargetScaling, accuracy: float) -> None:
        self.standardiser, self.scaling, self.accuracy = standardiser, scaling, accuracy
        self.unit, self.origin = accuracy * 2.0**scaling.exponent, accuracy * scaling.origin

    def sizes(self, net: Perceptron, values: Floats) -> Weights:
        """One value for each weight, scaled as that weight is, with no change of origin."""
        gains, unit = self.standardiser.gains, self.unit
        offset, direct, inner, biases, output = _arranged(net, values)
        return Weights(offset * unit, direct * gains * unit, inner * gains, biases, output * unit)

    def raw(self, net: Perceptron) -> Weights:
        weights, centres = self.sizes(net, net.weights), self.standardiser.centres
        offset = float(weights.offset + self.origin - np.dot(weights.direct, centres))
        biases = weights.biases - np.dot(weights.inner, centres)
        return weights._replace(offset=offset, biases=biases)

    def standard(self, weights: Weights) -> Perceptron:
        centres, gains = self.standardiser.centres, self.standardiser.gains
        offset, direct, inner, biases, output = _checked(weights, len(centres))
        deviations = np.divide(1, gains, out=np.zeros_like(gains), where=gains > 0)
        offset = (offset + direct @ centres) / self.unit - self.scaling.offset
        centred = biases + inner @ centres
        centred[np.abs(centred) < 1e-12 * np.abs(biases)] = 0  # a dropped bias stays dropped
        units = np.column_stack([centred, inner * deviations]).ravel()
        values = np.hstack([offset, direct * deviations / self.unit, output / self.unit, units])
        if not np.abs(values).max() < _MAX_WEIGHT:
            raise ArgumentError("the weights are far too large for these inputs and targets")
        net = Perceptron(len(centres) + 1, values, values != 0)
        net.live[~net.optional] = True
        return net


def _arranged(net: Perceptron, values: Floats) -> tuple[float, Floats, Floats, Floats, Floats]:
    direct, output, inner = net.split(values.copy())
    return float(direct[0]), direct[1:], inner[:, 1:], inner[:, 0], output


def _checked(weights: Weights, inputs: int) -> list[Floats]:
    hidden = np.size(weights.output)
    if hidden > MAX_HIDDEN:
        raise ArgumentError(f"{hidden} hidden units are over the limit of {MAX_HIDDEN}")
    shapes = (), (inputs,), (hidden, inputs), (hidden,), (hidden,)
    arrays: list[Floats] = []
    for name, values, shape in zip(Weights._fields, weights, shapes, strict=True):
        array = real_array(values, name)
        if array.shape != shape and (array.size or 0 not in shape):
            raise ArgumentError(f"{name} must be shaped {shape}, not {array.shape}")
        arrays.append(array.reshape(shape))
    return arrays


def assess(
    weights: Weights, conversion: Conversion, meter: LengthMeter, heavy_tails: bool
) -> Assessment:
    """Choose all but the weights: the noise, the priors and the accuracies."""
    net = conversion.standard(weights)
    candidate = Candidate(Workspace(meter.rows, False, heavy_tails), net, meter.first_loss())
    for _ in range(2):
        for _ in range(20):
            candidate = candidate.retuned()
        candidate = candidate.with_best_tail()
    hypothesis = Hypothesis(candidate.net, candidate.loss.noise)
    length = meter.by_formula(hypothesis)
    if length is None:
        hypothesis = meter.with_real_best_noise(hypothesis, heavy_tails)
        length = meter.well_sampled(hypothesis)
    steps = _free_steps(candidate)
    bits = np.where(net.live, weight_nats(net.weights, candidate.net.priors, steps) / LN2, 0)
    accuracies = conversion.sizes(net, steps * net.live)
    unsent = [np.where(np.equal(values, 0), np.inf, values) for values in accuracies[1:]]
    return Assessment(
        length.total / LN2,
        max(length.total + meter.taylor_excess(hypothesis), length.model) / LN2,
        Weights(accuracies.offset, *unsent),
        Weights(*_arranged(net, bits)),
    )


def _free_steps(candidate: Candidate) -> Floats:
    """The steps that would minimise L_E if every weight could have its own for nothing."""
    net, information = candidate.net, candidate.information
    for _ in range(8):
        moments = Moments(net, candidate.space.rows, net.live / information)
        costs = candidate.loss(moments.mean, moments.variance)
        by_round_off = moments.backward(costs.by_mean, costs.by_variance)[1]
        information = np.sqrt(information * (2 * np.maximum(by_round_off, 0) + net.priors**-2))
    return np.sqrt(12 / information)


class Prediction(NamedTuple):
    mean: Floats
    std: Floats


class Predictor:
    """For new rows, with the uncertainty of the noise and of the weights. It keeps no old row."""

    def __init__(self, hypothesis: Hypothesis, meter: LengthMeter, conversion: Conversion) -> None:
        self._hypothesis, self._conversion = hypothesis, conversion
        loss, noise = meter.mean_loss(hypothesis), hypothesis.noise
        candidate = Candidate(Workspace(meter.rows, False), hypothesis.mean, loss, unrounded=True)
        self._covariance = candidate.covariance() * noise.inefficiency
        self._variance_range = loss.variances.min(), loss.variances.max()
        # Student's t may have no variance, so its ratio to the squared scale is measured.
        squares = (candidate.moments.mean - loss.targets) ** 2 + self._doubts(candidate.moments)
        self._inflation = max(float(np.mean(squares / loss.variances)), 1.0) if noise.tail else 1.0

    def predict(self, inputs: ArrayLike) -> Prediction:
        mean, variances, doubts = self._moments(inputs)
        std = np.sqrt(variances * self._inflation + doubts)
        return Prediction(mean, std * self._conversion.unit)

    def distribution(self, inputs: ArrayLike) -> Gaussian | StudentT:
        mean, variances, doubts = self._moments(inputs)
        noise, units = self._hypothesis.noise, self._conversion
        scales = noise.unrounded_scales(variances + doubts) * units.unit
        return noise.distribution(mean, scales, units.accuracy)

    def _moments(self, inputs: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The mean; and in standard units the noise's squared scale, and the doubts."""
        hypothesis, units = self._hypothesis, self._conversion
        rows = Rows(units.standardiser.new_design(inputs))
        log_scales = None if hypothesis.scale is None else Moments(hypothesis.scale, rows).mean
        # An exponential is not to be trusted beyond the rows that it was fitted on.
        variances = row_variances(hypothesis.noise, log_scales).clip(*self._variance_range)
        moments = Moments(hypothesis.mean, rows)
        return units.origin + moments.mean * units.unit, variances, self._doubts(moments)

    def _doubts(self, moments: Moments) -> Floats:
        """The variance that each row's mean owes to the weights."""
        jacobians = moments.jacobians(np.ones(len(moments.mean)))
        parts = (np.einsum("ij,ij->j", self._covariance @ each, each) for each in jacobians)
        return np.hstack([[], *parts]).clip(0)
