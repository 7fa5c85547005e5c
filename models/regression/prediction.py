"""Predictions for new rows, with the uncertainty of the noise and of the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression.assessment import Conversion
from mixcode.models.regression.planning.objective.expected import mean_loss
from mixcode.models.regression.planning.objective.lengths import LengthMeter
from mixcode.models.regression.planning.objective.losses import scale_factors
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import Floats


class Prediction(NamedTuple):
    mean: Floats
    std: Floats


class Predictor:
    """A fitted hypothesis in the table's own units. It keeps none of the rows."""

    def __init__(self, hypothesis: Hypothesis, meter: LengthMeter, conversion: Conversion) -> None:
        self._hypothesis, self._standardiser = hypothesis, conversion.standardiser
        self._accuracy, self._unit = conversion.accuracy, conversion.unit
        self._origin = meter.scaling.origin * conversion.accuracy
        loss = mean_loss(hypothesis, meter.rows, meter.targets)
        candidate = Candidate(Workspace(meter.rows, False), hypothesis.mean, loss, unrounded=True)
        self._covariance = candidate.covariance() * loss.noise.inefficiency
        factors = np.ones(1) if loss.factors is None else loss.factors
        self._factor_range = factors.min(), factors.max()
        # Student's t may have no variance, so its ratio to the squared scale is measured.
        squares = (candidate.moments.mean - loss.targets) ** 2
        squares += self._weight_variance(candidate.moments)
        squares /= loss.noise.variances(loss.factors)
        self._inflation = max(float(squares.mean()), 1.0) if loss.noise.tail else 1.0

    def predict(self, inputs: ArrayLike) -> Prediction:
        mean, noise_variances, weight_variance = self._standard(inputs)
        std = np.sqrt(noise_variances * self._inflation + weight_variance)
        return Prediction(self._origin + mean * self._unit, std * self._unit)

    def distribution(self, inputs: ArrayLike) -> Gaussian | StudentT:
        mean, noise_variances, weight_variance = self._standard(inputs)
        noise = self._hypothesis.noise
        scales = noise.unrounded_scales(noise_variances + weight_variance) * self._unit
        return noise.distribution(self._origin + mean * self._unit, scales, self._accuracy)

    def _standard(self, inputs: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The mean, the noise's squared scale, and the variance owed to the weights."""
        rows, hypothesis = Rows(self._standardiser.new_design(inputs)), self._hypothesis
        moments = Moments(hypothesis.mean, rows, None)
        factors = None
        if hypothesis.scale is not None:
            # An exponential is not to be trusted beyond the rows that it was fitted on.
            log_scales = Moments(hypothesis.scale, rows, None).mean
            factors = np.clip(scale_factors(log_scales), *self._factor_range)
        return moments.mean, hypothesis.noise.variances(factors), self._weight_variance(moments)

    def _weight_variance(self, moments: Moments) -> Floats:
        weight_variance = np.zeros(len(moments.mean))
        for chosen in moments.slices():
            jacobian = moments.jacobian(chosen)
            weight_variance[chosen] = np.einsum("ij,ij->j", self._covariance @ jacobian, jacobian)
        return np.maximum(weight_variance, 0)
