"""Predictions for new rows, with the uncertainty of the noise and of the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixcode.models import Gaussian, StudentT
from mixcode.models.regression.descent import Trial, Workspace
from mixcode.models.regression.hypothesis import Hypothesis
from mixcode.models.regression.lengths import Yardstick
from mixcode.models.regression.losses import scale_factors
from mixcode.models.regression.moments import Moments
from mixcode.models.regression.perceptron import Floats
from mixcode.models.regression.units import Standardiser


class Prediction(NamedTuple):
    mean: Floats
    std: Floats


class Predictor:
    """A fitted hypothesis in the table's own units. It keeps none of the rows."""

    def __init__(
        self,
        hypothesis: Hypothesis,
        yardstick: Yardstick,
        standardiser: Standardiser,
        accuracy: float,
    ) -> None:
        self._hypothesis, self._standardiser, self._accuracy = hypothesis, standardiser, accuracy
        self._origin = yardstick.frame.origin * accuracy
        self._unit = accuracy / hypothesis.noise.accuracy
        loss = hypothesis.mean_loss(yardstick.rows, yardstick.targets)
        trial = Trial(Workspace(yardstick.rows, False), hypothesis.mean, loss, sharp=True)
        self._covariance = trial.covariance() * loss.noise.inefficiency
        factors = np.ones(1) if loss.factors is None else loss.factors
        self._factor_range = factors.min(), factors.max()
        # Student's t may have no variance, so its ratio to the squared scale is measured.
        squares = (trial.moments.mean - loss.targets) ** 2 + self._doubt(trial.moments)
        squares /= loss.noise.variances(loss.factors)
        self._inflation = max(float(squares.mean()), 1.0) if loss.noise.tail else 1.0

    def predict(self, inputs: ArrayLike) -> Prediction:
        mean, noise_variances, doubt = self._standard(inputs)
        std = np.sqrt(noise_variances * self._inflation + doubt)
        return Prediction(self._origin + mean * self._unit, std * self._unit)

    def distribution(self, inputs: ArrayLike) -> Gaussian | StudentT:
        mean, noise_variances, doubt = self._standard(inputs)
        noise = self._hypothesis.noise
        scales = noise.unrounded_scales(noise_variances + doubt) * self._unit
        return noise.distribution(self._origin + mean * self._unit, scales, self._accuracy)

    def _standard(self, inputs: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The mean, the noise's squared scale, and the variance owed to the weights."""
        rows, hypothesis = self._standardiser.new_rows(inputs), self._hypothesis
        moments = Moments(hypothesis.mean, rows, None)
        factors = None
        if hypothesis.scale is not None:
            # An exponential is not to be trusted beyond the rows that it was fitted on.
            log_scales = Moments(hypothesis.scale, rows, None).mean
            factors = np.clip(scale_factors(log_scales), *self._factor_range)
        return moments.mean, hypothesis.noise.variances(factors), self._doubt(moments)

    def _doubt(self, moments: Moments) -> Floats:
        doubt = np.zeros(len(moments.mean))
        for chosen in moments.slices():
            jacobian = moments.jacobian(chosen)
            doubt[chosen] = np.einsum("ij,ij->j", self._covariance @ jacobian, jacobian)
        return np.maximum(doubt, 0)
